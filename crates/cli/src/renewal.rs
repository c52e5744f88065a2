//! When an allowance renews, as people write it in flags and in files.

use cyclesd_client::parse_period;
use cyclesd_protocol::{ApiError, Schedule, Timestamp, Zone};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::fields::{Fields, given};
use crate::{period, view};

fn on_its_clocks(schedule: &Schedule, at: Timestamp, format: &str) -> String {
    view::time_in(at, &schedule.time_zone.as_ref().map_or(TimeZone::UTC, Zone::rules), format)
}

pub fn next(schedule: &Schedule) -> String {
    on_its_clocks(schedule, schedule.period_at(period::now()).end, "%F %T %Z")
}

/// Without its offset, so that it keeps its day and time in another zone.
pub fn local_anchor(schedule: &Schedule) -> Option<String> {
    Some(on_its_clocks(schedule, schedule.anchor?, "%FT%T%.f"))
}

/// Rewrites one field of `fields` as the API takes it. `path` is what a refusal calls it.
pub fn spell_out_period(fields: &mut Fields, path: &str) -> Result<(), ApiError> {
    if let Some(Value::String(text)) = path.rsplit('.').next().and_then(|it| fields.get_mut(it)) {
        *text = parse_period(text).map_err(|problem| ApiError::invalid(path, problem))?.to_string();
    }
    Ok(())
}

/// Rewrites a schedule as the API takes it. A date begins at midnight in the schedule's own zone,
/// so that it means the same on every machine.
pub fn spell_out(renew: &mut Fields) -> Result<(), ApiError> {
    spell_out_period(renew, "renew.every")?;
    let text = |field| renew.get(field)?.as_str();
    let anchor = text("anchor").map(|anchor| {
        let zone = match text("time_zone").map(str::parse) {
            Some(Ok(Zone::Known(zone))) => zone,
            _ => TimeZone::UTC,
        };
        let problem = "must be a date (2027-01-31), a date and a time, or an RFC 3339 time";
        period::instant(anchor, &zone).ok_or_else(|| ApiError::invalid("renew.anchor", problem))
    });
    let spelled = json!({"anchor": anchor.transpose()?});
    renew.extend(given(spelled));
    Ok(())
}
