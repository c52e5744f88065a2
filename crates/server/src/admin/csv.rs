//! Answers that can also be had as CSV.

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use cyclesd_protocol::spreadsheet_text;
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::{Described, Json, Operation};

pub(super) enum Table<T> {
    Json(Json<T>),
    /// The JSON of a `T` that is too large to hold in any other form.
    WrittenJson(Body),
    Csv {
        file_name: &'static str,
        body: Body,
    },
}

pub(super) fn lines(rows: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        let cells = row.into_iter().map(|cell| spreadsheet_text(cell.as_ref()));
        writer.write_record(cells).expect("rows of one length, written to memory");
    }
    writer.into_inner().expect("written to memory")
}

impl<T: Serialize> IntoResponse for Table<T> {
    fn into_response(self) -> Response {
        match self {
            Self::Json(json) => json.into_response(),
            Self::WrittenJson(body) => ([(CONTENT_TYPE, "application/json")], body).into_response(),
            Self::Csv { file_name, body } => {
                let disposition = format!("attachment; filename=\"{file_name}\"");
                let csv = "text/csv; charset=utf-8".to_owned();
                ([(CONTENT_TYPE, csv), (CONTENT_DISPOSITION, disposition)], body).into_response()
            }
        }
    }
}

impl<T: JsonSchema> Described for Table<T> {
    fn describe(operation: &mut Operation<'_>) {
        Json::<T>::describe(operation);
    }
}
