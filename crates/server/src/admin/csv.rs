//! Answers that can also be had as CSV.

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use cyclesd_protocol::spreadsheet_text;
use cyclesd_store::Result;
use futures_util::{Stream, StreamExt, stream};
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::{Described, Json, Operation};

pub(super) enum Table<T> {
    Json(Json<T>),
    Csv { file_name: &'static str, body: Body },
}

impl<T> Table<T> {
    /// An error among the lines breaks the response off, so that it cannot pass for a whole file.
    pub fn csv(
        file_name: &'static str,
        header: Vec<u8>,
        lines: impl Stream<Item = Result<Vec<u8>>> + Send + 'static,
    ) -> Self {
        Self::Csv { file_name, body: Body::from_stream(stream::iter([Ok(header)]).chain(lines)) }
    }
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
