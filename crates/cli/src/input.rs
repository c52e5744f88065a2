//! Arguments as operators type them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::Display;

use clap::builder::{PossibleValue, TypedValueParser};
use cyclesd_protocol::admin::{Field, Grouping, ScopePattern, TenantId, Term, event_scope_filter};
pub use cyclesd_protocol::duration_ms;
use cyclesd_protocol::{Amount, BudgetScope, Text, Unit, money, stored_spelling};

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
        let lacks_unit = money::parse(text, Some(Unit::UsdMicrocents)).is_ok();
        let is_cut = lacks_unit || !text.contains(|c: char| c.is_ascii_digit());
        problem + &lookalike(text) + if is_cut { advice } else { "" }
    })
}

pub fn unit(text: &str) -> Result<Unit, &'static str> {
    let (unit, _) = money::parse(&format!("0 {}", text.replace('-', " ")), None)
        .map_err(|_| "must be usd, tokens, credits or risk-points")?;
    Ok(unit)
}

/// Hyphens do for underscores, as in other constants, but a dimension's key is taken as it is.
pub fn grouping(text: &str) -> Result<Grouping, String> {
    text.parse().or_else(|_| text.to_lowercase().replace('-', "_").parse())
}

/// `acme/agent:bot` is short for `tenant:acme/agent:bot`.
fn rooted(text: &str) -> String {
    let root = text.split('/').next().unwrap_or_default();
    if root.contains(':') { text.into() } else { format!("tenant:{text}") }
}

fn tenants_path(text: &str) -> Result<String, &'static str> {
    let path = Some(rooted(text)).filter(|path| path.starts_with("tenant:"));
    Ok(path.ok_or("must start with its tenant, as in acme/agent:bot")?.to_ascii_lowercase())
}

/// A scope, or the start of one.
pub fn scope(text: &str) -> Result<Term, String> {
    stored_spelling(&tenants_path(text)?).parse()
}

/// A webhook's scope, which may end in `*`.
pub fn scope_filter(text: &str) -> Result<Text<1024>, String> {
    let filter = event_scope_filter(&tenants_path(text)?).map_err(|error| error.message)?;
    Ok(filter.expect("it begins with its tenant"))
}

/// The scope of a budget, or of an allowance's ledger.
pub fn ledger(text: &str) -> Result<BudgetScope, String> {
    let scope = BudgetScope::of_any_ledger(&tenants_path(text)?)?;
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

/// `agent=bot,dimensions.user=Doe, Jane`. A comma is part of a value unless a field follows it.
pub fn conditions(text: &str) -> Result<BTreeMap<String, String>, &'static str> {
    let mut pairs: Vec<(String, String)> = Vec::new();
    for part in text.split(',') {
        let begins_pair = pair(part).is_ok_and(|(name, _)| name.parse::<Field>().is_ok());
        match pairs.last_mut() {
            Some((_, value)) if !begins_pair => value.extend([",", part]),
            _ => pairs.push(pair(part)?),
        }
    }
    Ok(pairs.into_iter().collect())
}

/// To add to an error about `text`, if it has what a word processor or a web page slips in unseen.
pub fn lookalike(text: &str) -> String {
    let named = text.chars().find_map(|letter| {
        let (name, remedy) = match letter {
            '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", "type a plain space"),
            '\u{200b}' | '\u{2060}' => ("a zero-width space", "delete it"),
            '\u{2018}'..='\u{201f}' => ("a curly quote", "type straight quotes"),
            _ => return None,
        };
        Some(format!(". It has {name} (U+{:04X}): {remedy}", u32::from(letter)))
    });
    named.unwrap_or_default()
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
