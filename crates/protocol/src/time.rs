use std::fmt;
use std::str::FromStr;

use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const MINUTE_MS: i64 = 60_000;
pub const HOUR_MS: i64 = 60 * MINUTE_MS;
pub const DAY_MS: i64 = 24 * HOUR_MS;

/// A duration as people type it.
pub fn duration_ms(text: &str) -> Result<i64, &'static str> {
    let span = text.parse::<Span>().ok().filter(|span| !span.is_negative());
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    let ms = duration.and_then(|duration| duration.as_millis().try_into().ok());
    ms.ok_or("must be a duration such as 90s, 15m, 12h or 7d")
}

/// Milliseconds since the Unix epoch, written as an RFC 3339 date-time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(pub i64);

/// Counted on the civil calendar, because jiff's instants end a day before the customary "never",
/// `9999-12-31T23:59:59Z`.
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// The instants that RFC 3339 can write in UTC.
const WRITABLE_MS: std::ops::RangeInclusive<i64> = -62_167_219_200_000..=253_402_300_799_999;

impl FromStr for Timestamp {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let instant_ms = |pieces: Pieces<'_>| {
            let local = pieces.date().to_datetime(pieces.time()?).duration_since(EPOCH);
            let offset_ms = i64::from(pieces.to_numeric_offset()?.seconds()) * 1_000;
            Some(local.as_millis() as i64 - offset_ms)
        };
        let ms =
            Pieces::parse(text).ok().and_then(instant_ms).filter(|ms| WRITABLE_MS.contains(ms));
        ms.map(Self).ok_or("must be an RFC 3339 date-time such as 2027-01-31T12:00:00Z")
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}Z", EPOCH.saturating_add(SignedDuration::from_millis(self.0)))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        crate::parse_string(from)
    }
}
