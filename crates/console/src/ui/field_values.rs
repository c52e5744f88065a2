//! From what is typed into fields to a request, and back. Each value goes through serde, so that
//! the request's own type checks it.

use std::collections::BTreeSet;

use cyclesd_client::{parse_period, spoken_period};
use cyclesd_protocol::admin::Exception;
use cyclesd_protocol::{
    Count, Every, SignedAmount, Timestamp, Unit, duration_ms, money, parse_json,
};
use cyclesd_server::random_secret;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Number, Value, json};

use super::quoting::{between_commas, joined_pairs, lines, pairs, quoted, words};
use super::show::{in_words, items, plain};
use super::{Field, Kind, time};
use crate::api::{Problem, Result};
use crate::link::Entries;

/// The request that the entries spell. `unit` is that of the amounts, unless an entry names one.
pub(crate) fn read(
    fields: &[Field],
    entries: &Entries,
    unit: Option<Unit>,
    zone: &TimeZone,
) -> Result<Value> {
    read_over(json!({}), fields, entries, unit, zone)
}

/// `request` with the entries in place of its own values.
pub(crate) fn read_over(
    mut request: Value,
    fields: &[Field],
    entries: &Entries,
    unit: Option<Unit>,
    zone: &TimeZone,
) -> Result<Value> {
    for field in fields {
        let value = field.read(entries, unit, zone).map_err(|it| Problem::at(field.name, it))?;
        if field.is_sent && !value.is_null() {
            *field.name.split('.').fold(&mut request, |within, name| &mut within[name]) = value;
        } else if let Some(member) = request.get_mut(field.member()) {
            field.clear(member);
        }
    }
    Ok(request)
}

pub(crate) fn typed<T: DeserializeOwned>(request: &Value) -> Result<T> {
    Ok(parse_json(request.to_string().as_bytes())?)
}

fn number(text: &str) -> Result<Value, String> {
    text.parse::<Number>().map(Value::from).map_err(|_| format!("{text:?} is not a number"))
}

fn amount_in(text: &str, expected: Option<Unit>) -> Result<SignedAmount, String> {
    let (unit, amount) = money::parse(text, expected)?;
    match expected.filter(|&expected| expected != unit) {
        Some(expected) => Err(format!("must be in this unit: {}", in_words(expected.as_str()))),
        None => Ok(unit.of(amount)),
    }
}

impl Field {
    /// Begins with its member of `whole`.
    pub fn fill(&mut self, whole: &Value) {
        self.current = self.name.split('.').fold(whole, |within, name| &within[name]).clone();
    }

    /// What the input begins with.
    pub fn spell(&self, unit: Option<Unit>, zone: &TimeZone) -> Vec<String> {
        let value = &self.current;
        let amount = |it| unit.map(|unit| money::display(unit, it));
        let exception = |it: &Value| {
            let it = Exception::deserialize(it).ok()?;
            let subject = joined_pairs(&json!(it.conditions), ", ");
            Some(format!("{} for {subject}", amount(it.amount.get())?))
        };
        let texts = || items(value).map(plain).collect::<Vec<_>>();
        Vec::from_iter(match self.kind {
            Kind::Nonce => Some(random_secret()),
            _ if value.is_null() => None,
            Kind::Checks(_) => return texts(),
            Kind::Duration => value.as_i64().map(time::exact_duration),
            Kind::Period => Every::deserialize(value).ok().as_ref().map(spoken_period),
            Kind::Instant => {
                Timestamp::deserialize(value).ok().map(|at| time::for_input(at.0, zone))
            }
            Kind::Amount => SignedAmount::deserialize(value).ok().and_then(|it| amount(it.amount)),
            Kind::BareAmount => value.as_i64().and_then(amount),
            Kind::Words | Kind::Numbers => {
                Some(Vec::from_iter(texts().iter().map(|it| quoted(it, ","))).join(", "))
            }
            Kind::Lines => Some(texts().join("\n")),
            Kind::Pairs => Some(joined_pairs(value, "\n")),
            Kind::Exceptions => Some(Vec::from_iter(items(value).flat_map(exception)).join("\n")),
            _ => Some(plain(value)),
        })
    }

    /// Browsers send boxes in the page's order, and change or drop the ends of lines.
    fn is_spelled(&self, typed: &[&str], spelled: Vec<String>) -> bool {
        let (text, spelled_text) = (typed.concat(), spelled.concat());
        match self.kind {
            Kind::Checks(_) => {
                BTreeSet::from_iter(spelled.iter().map(|it| &**it))
                    == typed.iter().copied().collect()
            }
            Kind::Text => text == spelled_text.replace(['\r', '\n'], "").trim(),
            _ => text.lines().eq(spelled_text.trim().lines()),
        }
    }

    /// Null if it was left blank.
    fn read(
        &self,
        entries: &Entries,
        shown_in: Option<Unit>,
        zone: &TimeZone,
    ) -> Result<Value, String> {
        let (typed, unit) = (entries.all(self.name), entries.get("unit").parse().ok().or(shown_in));
        let untouched = unit == shown_in && self.is_spelled(&typed, self.spell(shown_in, zone));
        match &*typed {
            _ if self.kind == Kind::Kept => Ok(self.current.clone()),
            _ if self.needs.is_some_and(|other| entries.get(other).is_empty()) => Ok(Value::Null),
            [] if self.required => Err("is required".into()),
            // It goes back as it came, even if its text loses something.
            _ if untouched => Ok(self.current.clone()),
            [] => Ok(Value::Null),
            [text, ..] => self.parse(text, &typed, unit, zone),
        }
    }

    fn parse(
        &self,
        text: &str,
        all: &[&str],
        unit: Option<Unit>,
        zone: &TimeZone,
    ) -> Result<Value, String> {
        let exception = |line: &str| {
            let shape = || format!("{line:?} is not like \"$50 for agent=research\"");
            let (amount, subject) = line.split_once(" for ").ok_or_else(shape)?;
            let conditions = typed(&pairs(between_commas(subject))?).map_err(|it| it.message)?;
            let amount = Count::new(amount_in(amount, unit)?.amount).ok_or_else(shape)?;
            Ok(json!(Exception { conditions, amount }))
        };
        match self.kind {
            Kind::Text
            | Kind::Tenant
            | Kind::Month
            | Kind::Hidden
            | Kind::Nonce
            | Kind::Kept
            | Kind::Choice(_) => Ok(text.into()),
            Kind::Duration => Ok(duration_ms(text)?.into()),
            Kind::Period => Ok(json!(parse_period(text)?)),
            Kind::Number => number(text),
            Kind::Previewed => serde_json::from_str(text).map_err(|it| it.to_string()),
            Kind::Flag => Ok((text == "true").into()),
            Kind::Instant => Ok(json!(time::typed(text, zone)?)),
            Kind::Amount => amount_in(text, unit).map(|it| json!(it)),
            Kind::BareAmount => amount_in(text, unit).map(|it| it.amount.into()),
            Kind::Checks(_) => Ok(all.into()),
            Kind::Words => words(text),
            Kind::Numbers => between_commas(text).map(number).collect(),
            Kind::Lines => Ok(lines(text).collect()),
            Kind::Pairs => pairs(lines(text)),
            Kind::Exceptions => lines(text).map(exception).collect(),
        }
    }

    /// Null takes a setting back to its default, which for a list need not be empty.
    fn clear(&self, member: &mut Value) {
        if let (Some((_, name)), Some(group)) = (self.name.split_once('.'), member.as_object_mut())
        {
            group.remove(name);
            if !group.is_empty() {
                return;
            }
        }
        *member = match member {
            Value::Bool(_) => false.into(),
            Value::Array(_) => json!([]),
            _ => Value::Null,
        };
    }
}
