//! Arguments as operators type them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::Display;

use clap::builder::{PossibleValue, TypedValueParser};
use cyclesd_protocol::admin::{ScopePattern, TenantId, Term};
use cyclesd_protocol::{Amount, BudgetScope, Text, Timestamp, Unit, money, stored_spelling};
use jiff::{Span, SpanRelativeTo, ZonedDateTime};

/// Takes one of the API's constants in any letter case, and offers them in help and completions.
#[derive(Clone)]
pub struct OneOf<T: 'static>(pub &'static [T]);

impl<T: Copy + Display + Send + Sync> TypedValueParser for OneOf<T> {
    type Value = T;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<T, clap::Error> {
        let options = self.0;
        let choose = move |typed: &str| {
            let matches = |it: &&T| it.to_string().eq_ignore_ascii_case(&typed.replace('-', "_"));
            options.iter().find(matches).copied().ok_or_else(|| {
                let names: Vec<_> =
                    options.iter().map(|it| it.to_string().to_lowercase()).collect();
                format!("must be one of {}", names.join(", "))
            })
        };
        choose.parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let names = self.0.iter().map(|it| &*it.to_string().to_lowercase().leak());
        Some(Box::new(names.map(PossibleValue::new)))
    }
}

/// The unit is required: a shell turns an unquoted `$12.50` into `2.50`, which must not pass.
pub fn amount(text: &str) -> Result<Amount, String> {
    money::parse_amount(text).map_err(|problem| {
        let advice = ". In a shell, quote dollars as '$12.50' or write 12.50usd";
        if text.contains('$') { problem } else { problem + advice }
    })
}

pub fn unit(text: &str) -> Result<Unit, &'static str> {
    let (unit, _) = money::parse(&format!("0 {}", text.replace('-', " ")), None)
        .map_err(|_| "must be usd, tokens, credits or risk-points")?;
    Ok(unit)
}

/// `acme/agent:bot` is short for `tenant:acme/agent:bot`.
fn rooted(text: &str) -> String {
    let root = text.split('/').next().unwrap_or_default();
    if root.contains(':') { text.into() } else { format!("tenant:{text}") }
}

/// A scope, or the start of one.
pub fn scope(text: &str) -> Result<Term, String> {
    let path = rooted(text);
    if !path.starts_with("tenant:") {
        return Err("must start with its tenant, as in acme/agent:bot".into());
    }
    let ledger = BudgetScope::of_any_ledger(&path).map(|scope| scope.path().to_string());
    ledger.unwrap_or_else(|_| stored_spelling(&path)).parse()
}

/// The scope of a budget, or of an allowance's ledger.
pub fn ledger(text: &str) -> Result<BudgetScope, String> {
    let scope = BudgetScope::of_any_ledger(&scope(text)?)?;
    scope.tenant().parse::<TenantId>().map_err(|problem| format!("a tenant's id {problem}"))?;
    Ok(scope)
}

/// An id as a filter, which is long enough for any.
pub fn term<const MAX: usize>(id: impl Display) -> Option<Text<MAX>> {
    id.to_string().parse().ok()
}

pub fn pattern(text: &str) -> Result<ScopePattern, String> {
    rooted(text).parse()
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("must be NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

pub fn duration_ms(text: &str) -> Result<i64, &'static str> {
    let span = text.parse::<Span>().ok().filter(|span| !span.is_negative());
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    let ms = duration.and_then(|duration| duration.as_millis().try_into().ok());
    ms.ok_or("must be a duration such as 90s, 15m, 12h or 7d")
}

/// A time, or how long ago.
pub fn past(text: &str) -> Result<Timestamp, &'static str> {
    moment(text, -1)
}

/// A time, or how long from now.
pub fn future(text: &str) -> Result<Timestamp, &'static str> {
    moment(text, 1)
}

fn moment(text: &str, direction: i64) -> Result<Timestamp, &'static str> {
    let now = ZonedDateTime::now();
    let zoned = match text.parse::<Span>() {
        Ok(span) => now.checked_add(span.abs() * direction),
        Err(_) if let Ok(instant) = text.parse() => return Ok(instant),
        Err(_) => text.parse().and_then(|local| now.time_zone().to_zoned_datetime(local)),
    };
    let ms = zoned.map(|zoned| Timestamp(zoned.timestamp().as_millisecond()));
    ms.map_err(|_| "must be a duration (2h, 7d), a local date (2027-01-31) or an RFC 3339 time")
}

#[derive(clap::Args)]
pub struct Window {
    /// From this long ago (2h, 7d), or from a date or time
    #[arg(long = "since", alias = "from", value_name = "WHEN", value_parser = past)]
    pub from: Option<Timestamp>,

    /// Up to this long ago, or up to a date or time
    #[arg(long = "until", alias = "to", value_name = "WHEN", value_parser = past)]
    pub to: Option<Timestamp>,
}

/// Repeated `NAME=VALUE` flags as an object, if there are any.
pub fn object(pairs: &[(String, String)]) -> Option<BTreeMap<String, String>> {
    (!pairs.is_empty()).then(|| pairs.iter().cloned().collect())
}

/// A blank value is none, since CI systems and Compose pass an unset variable on as an empty one.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}
