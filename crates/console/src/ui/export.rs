//! A list as a file.

use std::collections::BTreeSet;

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use cyclesd_protocol::{SignedAmount, spreadsheet_text};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::show::{json, members, plain};
use crate::session::Session;

pub(crate) const MOST_ROWS: usize = 10_000;

pub(crate) fn is_wanted(session: &Session) -> bool {
    matches!(session.param("export"), "csv" | "json")
}

pub(crate) fn download(session: &Session, rows: &[impl Serialize]) -> Response {
    let format = session.param("export");
    let content = match format {
        "csv" => to_csv(rows).ok(),
        _ => serde_json::to_vec_pretty(rows).ok().map(|it| [it, b"\n".into()].concat()),
    };
    let name = session.path.split('/').nth(1).unwrap_or_default();
    attachment(&format!("{name}.{format}"), content.expect("it is written to memory"))
}

pub(crate) fn attachment(name: &str, content: Vec<u8>) -> Response {
    let kind = if name.ends_with(".csv") { "text/csv; charset=utf-8" } else { "application/json" };
    let disposition = format!("attachment; filename=\"{name}\"");
    ([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, &disposition)], content).into_response()
}

pub(crate) fn links(session: &Session) -> Markup {
    html! {
        span {
            "Export as " a href=(session.here(&[("export", "csv")])) { "CSV" }
            " or " a href=(session.here(&[("export", "json")])) { "JSON" }
        }
    }
}

/// A row is large as a `Value`, so only one at a time is.
fn to_csv(rows: &[impl Serialize]) -> csv::Result<Vec<u8>> {
    let names_in = |row: Value| Vec::from_iter(members(&row).map(|it| it.0.clone()));
    let names: BTreeSet<_> = rows.iter().map(json).flat_map(names_in).collect();
    let mut content = Vec::new();
    let mut file = csv::Writer::from_writer(&mut content);
    file.write_record(&names)?;
    for row in rows.iter().map(json) {
        file.write_record(names.iter().map(|name| match &row[name] {
            Value::String(text) => spreadsheet_text(text),
            // An amount in the row's own unit is a number that a spreadsheet can add up.
            value
                if let Ok(it) = SignedAmount::deserialize(value)
                    && row["unit"] == it.unit.as_str() =>
            {
                it.amount.to_string()
            }
            other => plain(other),
        }))?;
    }
    drop(file);
    Ok(content)
}
