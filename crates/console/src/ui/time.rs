//! Instants and durations, as people say them.

use cyclesd_protocol::{DAY_MS, HOUR_MS, MINUTE_MS, Timestamp};
use maud::{Markup, html};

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

/// `2027-01-31T12:00:00`, in UTC.
pub(crate) fn to_the_second(ms: i64) -> String {
    Timestamp(ms - ms.rem_euclid(1_000)).to_string().replace('Z', "")
}

pub(crate) fn exact(ms: i64) -> String {
    to_the_second(ms).replace('T', " ") + " UTC"
}

fn written(ms: i64, format: &str) -> String {
    jiff::Timestamp::from_millisecond(ms)
        .map(|at| at.strftime(format).to_string())
        .unwrap_or_default()
}

pub(crate) fn hour(ms: i64) -> String {
    written(ms, "%H:%M")
}

pub(crate) fn day(ms: i64) -> String {
    written(ms, "%b %-d")
}

pub(crate) fn relative(ms: i64, now_ms: i64) -> Markup {
    html! { time datetime=(Timestamp(ms).to_string()) title=(exact(ms)) { (distance(ms, now_ms)) } }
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
