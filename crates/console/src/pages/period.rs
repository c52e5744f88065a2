//! The time that a report covers, on the visitor's calendar.

use std::ops::Range;

use cyclesd_protocol::admin::{Bucket, SpendQuery};
use cyclesd_protocol::{DAY_MS, HOUR_MS, Schedule, Timestamp, Zone};
use maud::Markup;

use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::{self, time};

pub(super) type Period = Range<Timestamp>;

pub(super) const LAST_DAY: &str = "24h";

const NAMED: [(&str, &str); 7] = [
    ("today", "Today"),
    (LAST_DAY, "24 hours"),
    ("7d", "7 days"),
    ("30d", "30 days"),
    ("90d", "90 days"),
    ("month", "This month"),
    ("last-month", "Last month"),
];

/// The hour, day, week or month that holds `at_ms`.
pub(super) fn around(session: &Session, bucket: Bucket, at_ms: i64) -> Period {
    let every = match bucket {
        Bucket::Hour => "PT1H",
        Bucket::Day => "P1D",
        Bucket::Week => "P1W",
        Bucket::Month => "P1M",
    };
    let (every, zone) = (every.parse().expect("it is valid"), Zone::Known(session.zone.clone()));
    Schedule { every, time_zone: Some(zone), anchor: None }.period_at(Timestamp(at_ms))
}

fn name(session: &Session) -> &str {
    Some(session.param("period")).filter(|it| !it.is_empty()).unwrap_or("7d")
}

/// Each ends with the present hour, day or month, so that it holds still while someone follows it
/// from a figure to the details.
pub(super) fn named(session: &Session, name: &str) -> Result<Period> {
    let present = |bucket| around(session, bucket, session.now_ms);
    let (hour, day, month) = (present(Bucket::Hour), present(Bucket::Day), present(Bucket::Month));
    // Counted from noon, since not every day has 24 hours.
    let days = |count: i64| {
        around(session, Bucket::Day, day.start.0 + 12 * HOUR_MS - (count - 1) * DAY_MS).start
            ..day.end
    };
    Ok(match name {
        "today" => days(1),
        LAST_DAY => Timestamp(hour.end.0 - DAY_MS)..hour.end,
        "7d" => days(7),
        "30d" => days(30),
        "90d" => days(90),
        "month" => month,
        "last-month" => around(session, Bucket::Month, month.start.0 - 1),
        _ => return Err(Problem::not_found("period")),
    })
}

/// From and To, where the page's query has them, and else the period that it names.
pub(super) fn asked(session: &Session) -> Result<Period> {
    let (SpendQuery { from, to, .. }, named) = (session.asked()?, named(session, name(session))?);
    let period = match (from, to) {
        (None, None) => named,
        (None, Some(to)) => Timestamp(to.0 - (named.end.0 - named.start.0))..to,
        (Some(from), to) => from..to.unwrap_or(around(session, Bucket::Hour, session.now_ms).end),
    };
    let decade_ms = 3_660 * DAY_MS;
    match period.end.0 - period.start.0 {
        _ if period.end.0 > session.now_ms + decade_ms => {
            Err(Problem::at("to", "is too far ahead"))
        }
        ..=0 if to.is_none() => Err(Problem::at("from", "must not be in the future")),
        ..=0 => Err(Problem::at("from", "must be before to")),
        ms if ms > decade_ms => Err(Problem::at("from", "must be at most ten years before to")),
        _ => Ok(period),
    }
}

pub(super) fn in_words(session: &Session, period: &Period) -> String {
    let [from, to] = [period.start, period.end].map(|at| time::exact(at.0, &session.zone));
    format!("From {from} up to {to}.")
}

pub(super) fn tabs(session: &Session) -> Markup {
    let is_named = session.param("from").is_empty() && session.param("to").is_empty();
    let chosen = if is_named { name(session) } else { "" };
    ui::tabs(&session.with(&[("from", ""), ("to", "")]), "period", chosen, &NAMED)
}
