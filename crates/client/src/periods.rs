//! An allowance's periods, as people write them.

use cyclesd_protocol::Every;
use jiff::Span;

/// How a period is spoken, and how the API writes it.
const PERIODS: [(&str, &str); 6] = [
    ("minute", "PT1M"),
    ("hour", "PT1H"),
    ("day", "P1D"),
    ("week", "P1W"),
    ("month", "P1M"),
    ("year", "P1Y"),
];

pub fn spoken_period(every: &Every) -> String {
    let iso = every.to_string();
    match PERIODS.iter().find(|(_, it)| *it == iso) {
        Some((word, _)) => (*word).into(),
        None => iso.parse::<Span>().map_or(iso, |span| {
            format!("{span:#}{}", if span.get_minutes() > 0 { "in" } else { "" })
        }),
    }
}

/// A word such as `month`, a duration such as `6h`, or the API's own `PT6H`.
pub fn parse_period(text: &str) -> Result<Every, String> {
    let named = PERIODS.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
    let spelled = match (named, text.parse::<Span>()) {
        (Some((_, iso)), _) => (*iso).into(),
        // Taken for a minute, a month's money would be given 40,000 times.
        _ if text.strip_suffix(['m', 'M']).is_some_and(|it| it.trim().parse::<u32>().is_ok()) => {
            return Err(format!("{text} is ambiguous: end it in min or mo"));
        }
        (_, Ok(span)) if text.parse::<Every>().is_err() => span.to_string(),
        _ => text.into(),
    };
    spelled.parse().map_err(|cause| {
        format!("unless it is hour, day, week, month, year or such as 6h, it {cause}")
    })
}
