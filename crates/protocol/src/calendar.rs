//! Periods that follow the calendar.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use jiff::Span;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay, skip_serializing_none};

use crate::wire::objects_only;
use crate::{ApiError, DAY_MS, HOUR_MS, Timestamp, described};

/// Without an anchor, periods are counted from this local midnight. It begins a week and a year.
const ORIGIN: DateTime = DateTime::constant(2024, 1, 1, 0, 0, 0, 0);

/// The years 1970 to 2199, from which any period can be reached without overflow.
const ANCHORS_MS: Range<i64> = 0..7_258_118_400_000;

const IN_RANGE: &str = "anchors and the clock are far from the calendar's ends";

/// An ISO 8601 duration with one component, from a second to a year.
#[derive(Clone, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct Every {
    text: String,
    step: Step,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Seconds(i64),
    Days(i64),
    Months(i64),
}

impl Step {
    fn about_ms(self) -> i64 {
        match self {
            Self::Seconds(count) => count * 1_000,
            Self::Days(count) => count * DAY_MS,
            Self::Months(count) => count * (DAY_MS * 487 / 16),
        }
    }
}

impl Every {
    /// As a time of idleness, in which a day has 24 hours and a month 31 days.
    pub fn longest_ms(&self) -> i64 {
        match self.step {
            Step::Months(count) => (count * 31).min(366) * DAY_MS,
            step => step.about_ms(),
        }
    }
}

impl FromStr for Every {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.to_ascii_uppercase();
        let read = || {
            let (prefix, rest) = text.split_at(text.find(|it: char| it.is_ascii_digit())?);
            let (count, unit) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
            let count = i64::from(count.parse::<u32>().ok()?);
            Some(match (prefix, unit) {
                ("PT", "S") => Step::Seconds(count),
                ("PT", "M") => Step::Seconds(count * 60),
                ("PT", "H") => Step::Seconds(count * 3_600),
                ("P", "D") => Step::Days(count),
                ("P", "W") => Step::Days(count * 7),
                ("P", "M") => Step::Months(count.min(13)),
                ("P", "Y") => Step::Months(count.min(2) * 12),
                _ => return None,
            })
        };
        let step = read().filter(|step| (1..=366 * DAY_MS).contains(&step.about_ms())).ok_or(
            "must be an ISO 8601 duration with one component, from PT1S to P1Y, such as P1D",
        )?;
        Ok(Self { text, step })
    }
}

impl fmt::Display for Every {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A time zone of the IANA database that is built into the binary.
#[derive(Clone, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub enum Zone {
    Known(TimeZone),
    /// A stored rule may have a name from another release's database, and must still load.
    /// [`Schedule::check`] keeps such names out of new rules.
    Unknown(String),
}

impl Zone {
    const UNKNOWN: &str = "must be an IANA time zone such as Asia/Tokyo";

    /// The instant in RFC 3339, as the zone's clocks show it.
    pub fn label(&self, at: Timestamp) -> String {
        let instant = jiff::Timestamp::from_millisecond(at.0).expect(IN_RANGE);
        match self.rules().to_offset(instant) {
            offset if offset.is_zero() => at.to_string(),
            offset => instant.display_with_offset(offset).to_string(),
        }
    }

    pub fn rules(&self) -> TimeZone {
        match self {
            Self::Known(rules) => rules.clone(),
            // The hosts that have this file make it a link to New York.
            Self::Unknown(name) if name == "posixrules" => {
                TimeZone::get("America/New_York").expect("it is built in")
            }
            Self::Unknown(_) => TimeZone::UTC,
        }
    }
}

fn any_zone<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Zone>, D::Error> {
    let name = Option::<String>::deserialize(from)?;
    Ok(name.map(|name| name.parse().unwrap_or(Zone::Unknown(name))))
}

impl FromStr for Zone {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let zone = TimeZone::get(name).ok().filter(|zone| zone.iana_name().is_some());
        zone.map(Self::Known).ok_or(Self::UNKNOWN)
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Known(rules) => rules.iana_name().unwrap_or_default(),
            Self::Unknown(name) => name,
        })
    }
}

described!(Every => { "type": "string", "format": "duration", "examples": ["P1D", "P1M", "PT1H"] });
described!(Zone => { "type": "string", "examples": ["Asia/Tokyo"] });

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote)]
pub struct Schedule {
    pub every: Every,
    #[serde(default, deserialize_with = "any_zone")]
    pub time_zone: Option<Zone>,
    /// The start of any one period.
    pub anchor: Option<Timestamp>,
}

objects_only!(Schedule);

impl Schedule {
    pub fn check(&self, field: &str) -> Result<(), ApiError> {
        if let Some(Zone::Unknown(_)) = self.time_zone {
            return Err(ApiError::invalid(&format!("{field}.time_zone"), Zone::UNKNOWN));
        }
        if self.anchor.is_some_and(|anchor| !ANCHORS_MS.contains(&anchor.0)) {
            let problem = "must be in the years 1970 to 2199";
            return Err(ApiError::invalid(&format!("{field}.anchor"), problem));
        }
        Ok(())
    }

    pub fn period_at(&self, now: Timestamp) -> Range<Timestamp> {
        let index = self.index_at(now);
        self.start(index)..self.start(index + 1)
    }

    /// Periods are numbered without gaps.
    pub fn index_at(&self, now: Timestamp) -> i64 {
        let mut index = (now.0 - self.start(0).0).div_euclid(self.every.step.about_ms());
        while self.start(index) > now {
            index -= 1;
        }
        while self.start(index + 1) <= now {
            index += 1;
        }
        index
    }

    /// Each start is counted from the origin, so that January 31 leads back to March 31.
    fn start(&self, index: i64) -> Timestamp {
        let zone = self.time_zone.as_ref().map_or(TimeZone::UTC, Zone::rules);
        let instant = |local| Timestamp(zone.to_timestamp(local).expect(IN_RANGE).as_millisecond());
        let origin = || self.anchor.unwrap_or_else(|| instant(ORIGIN));
        let span = match self.every.step {
            _ if index == 0 => return origin(),
            // On the wall clock, the hour that autumn repeats would be one long period.
            Step::Seconds(count) if self.anchor.is_some() || count * 1_000 <= HOUR_MS => {
                return Timestamp(origin().0 + index * count * 1_000);
            }
            Step::Seconds(count) => {
                let local = ORIGIN.checked_add(Span::new().seconds(index * count));
                return first_instant_from(&zone, local.expect(IN_RANGE));
            }
            Step::Days(count) => Span::new().days(index * count),
            Step::Months(count) => Span::new().months(index * count),
        };
        let local_origin = self.anchor.map_or(ORIGIN, |anchor| {
            zone.to_datetime(jiff::Timestamp::from_millisecond(anchor.0).expect(IN_RANGE))
        });
        instant(local_origin.checked_add(span).expect(IN_RANGE))
    }
}

/// A time that the clock skips is taken as the moment of the jump. Moved on by the jump's length,
/// as is usual, it could pass the start of the next period.
fn first_instant_from(zone: &TimeZone, local: DateTime) -> Timestamp {
    let mut instant = zone.to_timestamp(local).expect(IN_RANGE);
    if zone.to_datetime(instant) != local {
        let just_after = instant.checked_add(Span::new().seconds(1)).expect(IN_RANGE);
        instant = zone.preceding(just_after).next().map_or(instant, |jump| jump.timestamp());
    }
    Timestamp(instant.as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_follow_the_calendar() {
        const NEW_YORK: &str = "America/New_York";
        #[rustfmt::skip]
        let cases = [
            ("P1D", "UTC", None, "2027-01-15T00:00", "2027-01-15T00:00", "2027-01-16T00:00"),
            ("P1W", "UTC", None, "2027-01-17T23:59", "2027-01-11T00:00", "2027-01-18T00:00"),
            ("P1M", "Asia/Tokyo", None, "2027-01-31T14:59", "2026-12-31T15:00", "2027-01-31T15:00"),
            ("P3M", "UTC", None, "2027-05-05T00:00", "2027-04-01T00:00", "2027-07-01T00:00"),
            ("P1Y", "UTC", None, "2021-05-05T00:00", "2021-01-01T00:00", "2022-01-01T00:00"),
            ("P1D", NEW_YORK, None, "2027-03-14T12:00", "2027-03-14T05:00", "2027-03-15T04:00"),
            ("P1D", NEW_YORK, None, "2027-11-07T12:00", "2027-11-07T04:00", "2027-11-08T05:00"),
            ("PT1M", NEW_YORK, None, "2027-11-07T06:30", "2027-11-07T06:30", "2027-11-07T06:31"),
            ("PT6H", NEW_YORK, None, "2027-07-01T05:00", "2027-07-01T04:00", "2027-07-01T10:00"),
            ("PT90M", "Antarctica/Troll", None, "2027-03-28T01:10", "2027-03-28T01:00", "2027-03-28T02:30"),
            ("PT1H", "Asia/Kolkata", None, "2027-01-15T08:00", "2027-01-15T07:30", "2027-01-15T08:30"),
            ("P1M", "UTC", Some("2027-01-31T00:00"), "2027-03-01T00:00", "2027-02-28T00:00", "2027-03-31T00:00"),
            ("P2D", "UTC", Some("2030-01-01T09:00"), "2029-12-29T00:00", "2029-12-28T09:00", "2029-12-30T09:00"),
        ];
        let at = |text: &str| format!("{text}:00Z").parse::<Timestamp>().unwrap();
        for (every, zone, anchor, now, start, end) in cases {
            let schedule = Schedule {
                every: every.parse().unwrap(),
                time_zone: zone.parse().ok(),
                anchor: anchor.map(at),
            };
            assert_eq!(schedule.period_at(at(now)), at(start)..at(end), "{every} {zone} {now}");
        }
    }

    #[test]
    fn a_duration_has_one_component_within_a_year() {
        for good in ["PT1S", "pt90m", "PT24H", "P366D", "P52W", "P12M", "P1Y"] {
            assert!(good.parse::<Every>().is_ok(), "{good}");
        }
        for bad in ["", "P", "1D", "P1", "PT0S", "PT0.5S", "P1DT1H", "-P1D", "P13M", "P2Y", "P1H"] {
            assert!(bad.parse::<Every>().is_err(), "{bad}");
        }
    }
}
