//! A usage report as JSON or CSV, which takes its room in memory while it is written.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use cyclesd_protocol::admin::{Bucket, Format, Grouping, UsageReport, UsageRow};
use cyclesd_protocol::{ApiError, RawJson};
use futures_util::stream;

use super::csv::{self, Table};
use crate::http::Call;

const ROWS_OF_A_PIECE: usize = 1_000;

/// A bucket with more is read again, once there is room for its rows.
const FEW_ROWS: usize = 10_000;

/// What a [`UsageReport`] writes around its rows.
const OPENING: &str = r#"{"rows":["#;
const CLOSING: &str = "]}";

pub(super) struct ReportText {
    call: Arc<Call>,
    format: Format,
    names: Vec<String>,
    pieces: Vec<Vec<u8>>,
    bytes: usize,
    room_for_rows: usize,
}

impl ReportText {
    pub fn new(
        call: Arc<Call>,
        format: Format,
        groupings: &[Grouping],
        bucket: Option<Bucket>,
    ) -> Self {
        let names: Vec<_> = groupings.iter().map(Grouping::to_string).collect();
        let columns = bucket.map(|_| "bucket").into_iter();
        let columns = columns.chain(names.iter().map(|it| &**it)).chain(UsageReport::FIGURES);
        let header = csv::lines([columns]);
        let opening = match format {
            Format::Json => OPENING.into(),
            Format::Csv => header,
        };
        Self { call, format, names, bytes: opening.len(), pieces: vec![opening], room_for_rows: 0 }
    }

    pub fn most_rows_at_once(&self) -> usize {
        if self.room_for_rows == 0 { FEW_ROWS } else { usize::MAX }
    }

    /// Their size is not known before they are read, so a caller gets room for one such bucket.
    pub fn make_room_for_many_rows(&mut self) -> Result<(), ApiError> {
        self.room_for_rows = self.call.app.memory.largest_answer() / 2;
        self.make_room()
    }

    fn make_room(&self) -> Result<(), ApiError> {
        self.call.make_room_for_answer(self.bytes.max(self.room_for_rows))
    }

    pub fn add(&mut self, start: Option<String>, rows: Vec<UsageRow>) -> Result<(), ApiError> {
        let (mut rows, largest) = (rows.into_iter(), self.call.app.memory.largest_answer());
        while rows.len() > 0 {
            let rows = rows.by_ref().take(ROWS_OF_A_PIECE).collect();
            let mut piece = match self.format {
                Format::Json => self.json(start.clone(), rows),
                Format::Csv => csv_lines(&start, rows),
            };
            piece.shrink_to_fit();
            self.bytes += piece.len();
            self.pieces.push(piece);
            if self.bytes > largest {
                let problem =
                    format!("gives more than {} MiB; narrow it with from and to", largest >> 20);
                return Err(ApiError::invalid("query", problem));
            }
            self.make_room()?;
        }
        Ok(())
    }

    fn json(&self, bucket: Option<String>, rows: Vec<UsageRow>) -> Vec<u8> {
        let part = RawJson::of(&UsageReport { names: self.names.clone(), bucket, rows });
        let rows = part.as_str().strip_prefix(OPENING).and_then(|it| it.strip_suffix(CLOSING));
        let comma = if self.pieces.len() > 1 { "," } else { "" };
        [comma, rows.expect("a report has only rows")].concat().into()
    }

    pub fn finish(mut self) -> Result<Table<UsageReport>, ApiError> {
        self.call.make_room_for_answer(self.bytes)?;
        self.pieces.extend((self.format == Format::Json).then(|| CLOSING.into()));
        let body =
            Body::from_stream(stream::iter(self.pieces.into_iter().map(Ok::<_, Infallible>)));
        Ok(match self.format {
            Format::Json => Table::WrittenJson(body),
            Format::Csv => Table::Csv { file_name: "usage.csv", body },
        })
    }
}

fn csv_lines(start: &Option<String>, rows: Vec<UsageRow>) -> Vec<u8> {
    csv::lines(rows.into_iter().map(|row| {
        let groups = row.groups.into_iter().map(Option::unwrap_or_default);
        let figures = row.figures.map(|figure| figure.to_string());
        start.clone().into_iter().chain(groups).chain(figures)
    }))
}
