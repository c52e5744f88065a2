//! A usage report as JSON or CSV, which takes its room in memory while it is written.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use cyclesd_protocol::admin::{Bucket, Format, Grouping, UsageReport, UsageRow};
use cyclesd_protocol::{ApiError, RawJson, Timestamp};
use futures_util::stream;

use super::csv::{self, Table};
use crate::http::Call;

const ROWS_OF_A_PIECE: usize = 1_000;

/// What a [`UsageReport`] writes around its rows.
const OPENING: &str = r#"{"rows":["#;
const CLOSING: &str = "]}";

pub(super) struct ReportText {
    call: Arc<Call>,
    format: Format,
    pub groupings: Vec<Grouping>,
    pieces: Vec<Vec<u8>>,
    bytes: usize,
}

impl ReportText {
    pub fn new(
        call: Arc<Call>,
        format: Format,
        groupings: Vec<Grouping>,
        bucket: Option<Bucket>,
    ) -> Self {
        let names = bucket.map(|_| "bucket").into_iter();
        let names = names.chain(groupings.iter().map(|it| it.as_str())).chain(UsageReport::FIGURES);
        let opening = match format {
            Format::Json => OPENING.into(),
            Format::Csv => csv::lines([names]),
        };
        Self { call, format, groupings, bytes: opening.len(), pieces: vec![opening] }
    }

    pub fn add(&mut self, start: Option<Timestamp>, rows: Vec<UsageRow>) -> Result<(), ApiError> {
        let (mut rows, largest) = (rows.into_iter(), self.call.app.memory.largest_answer());
        while rows.len() > 0 {
            let rows = rows.by_ref().take(ROWS_OF_A_PIECE).collect();
            let mut piece = match self.format {
                Format::Json => self.json(start, rows),
                Format::Csv => csv_lines(start, rows),
            };
            piece.shrink_to_fit();
            self.bytes += piece.len();
            self.pieces.push(piece);
            if self.bytes > largest {
                let problem =
                    format!("gives more than {} MiB; narrow it with from and to", largest >> 20);
                return Err(ApiError::invalid("query", problem));
            }
            self.call.make_room_for_answer(self.bytes)?;
        }
        Ok(())
    }

    fn json(&self, start: Option<Timestamp>, rows: Vec<UsageRow>) -> Vec<u8> {
        let part = UsageReport { groupings: self.groupings.clone(), buckets: vec![(start, rows)] };
        let part = RawJson::of(&part);
        let rows = part.as_str().strip_prefix(OPENING).and_then(|it| it.strip_suffix(CLOSING));
        let comma = if self.pieces.len() > 1 { "," } else { "" };
        [comma, rows.expect("a report has only rows")].concat().into()
    }

    pub fn finish(mut self) -> Table<UsageReport> {
        self.pieces.extend((self.format == Format::Json).then(|| CLOSING.into()));
        let body =
            Body::from_stream(stream::iter(self.pieces.into_iter().map(Ok::<_, Infallible>)));
        match self.format {
            Format::Json => Table::WrittenJson(body),
            Format::Csv => Table::Csv { file_name: "usage.csv", body },
        }
    }
}

fn csv_lines(start: Option<Timestamp>, rows: Vec<UsageRow>) -> Vec<u8> {
    csv::lines(rows.into_iter().map(|row| {
        let groups = row.groups.into_iter().map(Option::unwrap_or_default);
        let figures = row.figures.map(|figure| figure.to_string());
        start.map(|start| start.to_string()).into_iter().chain(groups).chain(figures)
    }))
}
