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
    let (format, rows) = (session.param("export"), Vec::from_iter(rows.iter().map(json)));
    let (kind, content) = match format {
        "csv" => ("text/csv; charset=utf-8", to_csv(&rows).expect("it is written to memory")),
        _ => ("application/json", format!("{:#}\n", Value::from(rows)).into_bytes()),
    };
    let name = session.path.split('/').nth(1).unwrap_or_default();
    let attachment = format!("attachment; filename=\"{name}.{format}\"");
    ([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, &attachment)], content).into_response()
}

pub(crate) fn links(session: &Session) -> Markup {
    html! {
        span {
            "Export as " a href=(session.here(&[("export", "csv")])) { "CSV" }
            " or " a href=(session.here(&[("export", "json")])) { "JSON" }
        }
    }
}

fn to_csv(rows: &[Value]) -> csv::Result<Vec<u8>> {
    let names: BTreeSet<_> = rows.iter().flat_map(members).map(|it| it.0).collect();
    let mut content = Vec::new();
    let mut file = csv::Writer::from_writer(&mut content);
    file.write_record(&names)?;
    for row in rows {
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
