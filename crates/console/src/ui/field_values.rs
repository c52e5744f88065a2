//! From what is typed into a field to JSON, and back.

use cyclesd_protocol::{SignedAmount, Timestamp, Unit, money};
use serde_json::{Map, Number, Value, json};

use super::show::in_words;
use super::{Field, Kind, time};
use crate::api::{Problem, Result};
use crate::json::Members;

fn parts(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator).map(str::trim).filter(|part| !part.is_empty())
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

fn pairs(text: &str, separator: char) -> Result<Value, String> {
    let mut members = Map::new();
    for pair in parts(text, separator) {
        let (name, value) = pair.split_once('=').ok_or(format!("{pair:?} is not name=value"))?;
        if members.insert(name.trim().into(), value.trim().into()).is_some() {
            return Err(format!("{:?} is given twice", name.trim()));
        }
    }
    Ok(members.into())
}

fn joined_pairs(members: &Value, separator: &str) -> String {
    let pairs = members.entries("").map(|(name, value)| format!("{name}={}", value.plain("")));
    pairs.collect::<Vec<_>>().join(separator)
}

impl Field {
    /// What to put in the input for a value of the API's.
    pub fn spell(&self, value: &Value, unit: Option<Unit>) -> Vec<String> {
        let amount = |value: &Value| match unit {
            Some(unit) => money::display(unit, value.int("")),
            None => value.plain(""),
        };
        let exception =
            |it: &Value| format!("{} for {}", amount(it), joined_pairs(&it["for"], ", "));
        let items = || value.list("").iter().map(|item| item.plain("")).collect::<Vec<_>>();
        let text = match self.kind {
            _ if value.is_null() => return Vec::new(),
            Kind::Checks(_) => return items(),
            Kind::Instant => value.ms("").map(time::to_the_second).unwrap_or_default(),
            Kind::Amount | Kind::BareAmount => amount(value),
            Kind::Words | Kind::Numbers => items().join(", "),
            Kind::Lines => items().join("\n"),
            Kind::Pairs => joined_pairs(value, "\n"),
            Kind::Exceptions => value.list("").iter().map(exception).collect::<Vec<_>>().join("\n"),
            _ => value.plain(""),
        };
        vec![text]
    }

    /// Null if it was left blank.
    pub fn read(&self, typed: &[&str], unit: Option<Unit>) -> Result<Value> {
        let read = match typed {
            [] if self.required => Err("is required".into()),
            [] => Ok(Value::Null),
            [text, ..] => self.parse(text, typed, unit),
        };
        read.map_err(|problem| Problem::invalid(format!("{}: {problem}", self.label)))
    }

    fn parse(&self, text: &str, all: &[&str], unit: Option<Unit>) -> Result<Value, String> {
        let exception = |line: &str| {
            let shape = || format!("{line:?} is not like \"$50 for agent=research\"");
            let (amount, subject) = line.split_once(" for ").ok_or_else(shape)?;
            Ok(json!({"for": pairs(subject, ',')?, "amount": amount_in(amount, unit)?.amount}))
        };
        match self.kind {
            Kind::Text | Kind::Tenant | Kind::Hidden | Kind::Choice(_) => Ok(text.into()),
            Kind::Number | Kind::Count => number(text),
            Kind::Flag => Ok((text == "true").into()),
            Kind::Instant => Ok(format!("{text}Z").parse::<Timestamp>()?.to_string().into()),
            Kind::Amount => amount_in(text, unit).map(|it| json!(it)),
            Kind::BareAmount => amount_in(text, unit).map(|it| it.amount.into()),
            Kind::Checks(_) => Ok(all.into()),
            Kind::Words => Ok(parts(text, ',').collect()),
            Kind::Numbers => parts(text, ',').map(number).collect(),
            Kind::Lines => Ok(parts(text, '\n').collect()),
            Kind::Pairs => pairs(text, '\n'),
            Kind::Exceptions => parts(text, '\n').map(exception).collect(),
        }
    }

    /// The value that empties it in a PATCH, if there is one.
    pub fn cleared(&self) -> Option<Value> {
        match self.kind {
            Kind::Text => Some("".into()),
            Kind::Flag => Some(false.into()),
            Kind::Checks(_) | Kind::Words | Kind::Numbers | Kind::Lines => Some(json!([])),
            Kind::Pairs => Some(json!({})),
            _ => None,
        }
    }
}
