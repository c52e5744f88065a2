//! Instants and durations, as people say them.

use cyclesd_protocol::{DAY_MS, HOUR_MS, MINUTE_MS, Timestamp};
use jiff::SignedDuration;
use jiff::tz::TimeZone;
use maud::{Markup, html};

use crate::session::Session;

/// In the largest unit that gives two or more of it.
pub(crate) fn duration(ms: i64) -> String {
    let units = [(365 * DAY_MS, "years"), (DAY_MS, "days"), (HOUR_MS, "h"), (MINUTE_MS, "min")];
    let (size, name) = units.into_iter().find(|(size, _)| ms >= 2 * size).unwrap_or((1_000, "s"));
    format!("{} {name}", ms.saturating_add(size / 2) / size)
}

fn distance(ms: i64, now_ms: i64) -> String {
    match ms - now_ms {
        ahead @ 1.. => format!("in {}", duration(ahead.max(1_000))),
        -4_999..=0 => "just now".into(),
        behind => format!("{} ago", duration(-behind)),
    }
}

/// To the millisecond, as it may be typed: `1m 30s`.
pub(crate) fn exact_duration(ms: i64) -> String {
    format!("{:#}", SignedDuration::from_millis(ms))
}

/// The calendar ends a day before the customary "never", which is then shown as its last moment.
pub(crate) fn written(ms: i64, zone: &TimeZone, format: &str) -> String {
    let at = jiff::Timestamp::from_millisecond(ms).unwrap_or(jiff::Timestamp::MAX);
    at.to_zoned_datetime(zone.clone()).strftime(format).to_string()
}

pub(crate) fn exact(ms: i64, zone: &TimeZone) -> String {
    written(ms, zone, "%F %T %Z")
}

/// As the browser's input for a time holds it.
pub(crate) fn for_input(ms: i64, zone: &TimeZone) -> String {
    let text = written(ms, zone, "%FT%T");
    text.strip_suffix(":00").unwrap_or(&text).into()
}

/// In `zone`, unless it has an offset of its own.
pub(crate) fn typed(text: &str, zone: &TimeZone) -> Result<Timestamp, &'static str> {
    let local = |_| text.parse().and_then(|local| zone.to_timestamp(local));
    let instant = text.parse().or_else(|it| local(it).map(|at| Timestamp(at.as_millisecond())));
    instant.map_err(|_| "must be a date and a time")
}

pub(crate) fn relative(ms: i64, session: &Session) -> Markup {
    html! {
        time datetime=(Timestamp(ms).to_string()) title=(exact(ms, &session.zone)) {
            (distance(ms, session.now_ms))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_future_is_never_just_now() {
        for (offset_ms, said) in [
            (1, "in 1 s"),
            (90 * DAY_MS - 1, "in 90 days"),
            (0, "just now"),
            (-90_000, "90 s ago"),
            (-30 * HOUR_MS, "30 h ago"),
        ] {
            assert_eq!(distance(offset_ms, 0), said);
        }
    }
}
