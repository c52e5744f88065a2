//! A list as a file.

use std::collections::BTreeSet;

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use cyclesd_protocol::spreadsheet_text;
use maud::{Markup, html};
use serde_json::Value;

use crate::api::Result;
use crate::json::Members;
use crate::session::Session;

const MOST_ROWS: usize = 10_000;

pub(crate) async fn download(session: &Session, address: &str, format: &str) -> Result<Response> {
    let rows = session.api.all(address, MOST_ROWS).await?;
    let (kind, content) = match format {
        "csv" => ("text/csv; charset=utf-8", to_csv(&rows).expect("it is written to memory")),
        _ => ("application/json", format!("{:#}\n", Value::from(rows)).into_bytes()),
    };
    let name = session.path.split('/').nth(1).unwrap_or_default();
    let attachment = format!("attachment; filename=\"{name}.{format}\"");
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, &attachment)], content).into_response())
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
    let names: BTreeSet<_> = rows.iter().flat_map(|row| row.entries("").map(|it| it.0)).collect();
    let mut content = Vec::new();
    let mut file = csv::Writer::from_writer(&mut content);
    file.write_record(&names)?;
    for row in rows {
        file.write_record(names.iter().map(|name| match &row[name] {
            Value::String(text) => spreadsheet_text(text),
            // An amount in the row's own unit is a number that a spreadsheet can add up.
            amount if amount.unit().is_some_and(|unit| row.unit() == Some(unit)) => {
                amount.plain("amount")
            }
            other => other.plain(""),
        }))?;
    }
    drop(file);
    Ok(content)
}
