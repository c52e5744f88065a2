//! Times as operators type them, and the range that a report or a log covers.

use std::fmt;

use anyhow::Result;
use cyclesd_client::Month;
use cyclesd_protocol::{Timestamp, Zone};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, ZonedDateTime};

use crate::failure::Exit;
use crate::{terminal, view};

/// An RFC 3339 time, or a date with or without a time on the clocks of `zone`.
pub fn instant(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let local = || zone.to_timestamp(text.parse().ok()?).ok();
    text.parse().ok().or_else(|| Some(Timestamp(local()?.as_millisecond())))
}

/// As [`instant`], or a duration before (-1) or after (1) now.
fn moment(text: &str, now: &ZonedDateTime, direction: i64) -> Result<Timestamp, &'static str> {
    let relative = || {
        let then = now.checked_add(text.parse::<Span>().ok()?.abs() * direction);
        Some(Timestamp(then.ok()?.timestamp().as_millisecond()))
    };
    let problem = "must be a duration (2h, 7d), a local date (2027-01-31) or an RFC 3339 time";
    relative().or_else(|| instant(text, now.time_zone())).ok_or(problem)
}

pub fn now() -> Timestamp {
    Timestamp(jiff::Timestamp::now().as_millisecond())
}

/// A time, or how long from now.
pub fn future(text: &str) -> Result<Timestamp, &'static str> {
    moment(text, &ZonedDateTime::now(), 1)
}

/// As [`future`], of something that would be useless if it had ended already.
pub fn end(text: &str) -> Result<Timestamp, &'static str> {
    Some(future(text)?).filter(|&at| at > now()).ok_or("must be in the future")
}

#[derive(clap::Args)]
pub struct Calendar {
    /// Whose calendar dates and periods follow, such as Asia/Kolkata [default: the local zone]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<Zone>,
}

impl Calendar {
    pub fn rules(&self) -> TimeZone {
        self.time_zone.as_ref().map_or_else(TimeZone::system, Zone::rules)
    }

    /// As the server can be told it, which is UTC for a local zone that has no name.
    pub fn named(&self) -> Zone {
        let named = self.rules().iana_name().and_then(|name| name.parse().ok());
        named.unwrap_or(Zone::Known(TimeZone::UTC))
    }
}

#[derive(clap::Args)]
pub struct Window {
    /// From this long ago (2h, 7d), or from a date or time
    #[arg(long = "since", alias = "from", value_name = "WHEN")]
    from: Option<String>,
    /// Up to this long ago, or up to a date or time, which is not included
    #[arg(long = "until", alias = "to", value_name = "WHEN")]
    to: Option<String>,
    /// One whole day, such as 2027-01-31
    #[arg(long, value_name = "DATE", conflicts_with_all = ["from", "to"], value_parser = day)]
    day: Option<Date>,
    /// One whole month, such as 2027-01
    #[arg(long, conflicts_with_all = ["from", "to", "day"])]
    month: Option<Month>,
    #[command(flatten)]
    pub calendar: Calendar,
}

fn day(text: &str) -> Result<Date, &'static str> {
    Date::strptime("%F", text).map_err(|_| "must be a date such as 2027-01-31")
}

/// From `from` up to `to`, which is not included.
pub struct Period {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub zone: TimeZone,
}

impl Window {
    /// Of a report, which always says what it covers.
    pub fn reported(&self) -> Result<Period> {
        self.read().inspect(Period::announce)
    }

    /// The first and the last instant, as the logs take them. Says them if there are any.
    pub fn inclusive(&self) -> Result<(Option<Timestamp>, Option<Timestamp>)> {
        if let Self { from: None, to: None, day: None, month: None, .. } = self {
            return Ok((None, None));
        }
        let Period { from, to, .. } = self.reported()?;
        Ok((from, to.map(|to| Timestamp(to.0 - 1))))
    }

    fn read(&self) -> Result<Period> {
        let zone = self.calendar.rules();
        let present = jiff::Timestamp::now().to_zoned_datetime(zone.clone());
        let read = |flag, text: Option<String>| {
            let at = text.map(|text| moment(&text, &present, -1)).transpose();
            at.map_err(|problem| Exit::Invalid.because(format!("{flag}: {problem}")))
        };
        let (from, to) = match (self.day, self.month.map(|month| month.range(&zone))) {
            (Some(day), _) => {
                let midnight = |day: Date| read("--day", Some(day.to_string()));
                (midnight(day)?, midnight(day.saturating_add(Span::new().days(1)))?)
            }
            (_, Some(month)) => (Some(month.start), Some(month.end)),
            _ => (read("--since", self.from.clone())?, read("--until", self.to.clone())?),
        };
        let period = Period { from, to, zone };
        if from.is_some_and(|from| to.map_or(from > now(), |to| from >= to)) {
            let advice = "--until is not included; for one whole day, pass --day";
            return Err(Exit::Invalid.because(format!("the range is empty: {period}. {advice}")));
        }
        Ok(period)
    }
}

impl Period {
    pub fn announce(&self) {
        terminal::note(format!("Range: {self}."));
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = |at| view::time_in(at, &self.zone, "%F %T%.f %Z");
        let from = self.from.map_or("the oldest record".into(), exact);
        write!(f, "from {from} up to {}", self.to.map_or("now".into(), exact))
    }
}
