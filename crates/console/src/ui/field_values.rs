//! From what is typed into fields to a request, and back. Each value goes through serde, so that
//! the request's own type checks it.

use cyclesd_protocol::admin::Exception;
use cyclesd_protocol::{Count, HOUR_MS, SignedAmount, Timestamp, Unit, money, parse_json};
use cyclesd_server::random_secret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Number, Value, json};

use super::show::{in_words, items, members, plain};
use super::{Field, Kind, Role, time};
use crate::api::{Problem, Result};
use crate::link::Entries;

/// The request that the entries spell. `unit` is that of the amounts, unless an entry names one.
pub(crate) fn read(fields: &[Field], entries: &Entries, unit: Option<Unit>) -> Result<Value> {
    let mut request = json!({});
    for field in fields {
        let value = field.read(entries, unit).map_err(|it| Problem::at(field.name, it))?;
        if field.role != Role::Apart && !value.is_null() {
            *field.name.split('.').fold(&mut request, |within, name| &mut within[name]) = value;
        } else if field.role == Role::Patched && !field.current.is_null() {
            field.clear(&mut request)?;
        }
    }
    Ok(request)
}

pub(crate) fn typed<T: DeserializeOwned>(request: &Value) -> Result<T> {
    Ok(parse_json(request.to_string().as_bytes())?)
}

/// The API names a field by its path, and the visitor knows it by its label.
pub(crate) fn labelled(problem: Problem, fields: &[Field]) -> Problem {
    let at_fault = fields.iter().find(|it| Some(it.name) == problem.field.as_deref());
    Problem { field: at_fault.map(|it| it.label.into()).or(problem.field), ..problem }
}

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

fn joined_pairs(pairs: &Value, separator: &str) -> String {
    let pairs = members(pairs).map(|(name, value)| format!("{name}={}", plain(value)));
    pairs.collect::<Vec<_>>().join(separator)
}

impl Field {
    /// Begins with its member of `whole`.
    pub fn fill(&mut self, whole: &Value, role: Role) {
        self.current = self.name.split('.').fold(whole, |within, name| &within[name]).clone();
        self.role = role;
    }

    /// What the input begins with.
    pub fn spell(&self, unit: Option<Unit>) -> Vec<String> {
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
            Kind::Hours => value.as_i64().map(|ms| (ms / HOUR_MS).to_string()),
            Kind::Instant => Timestamp::deserialize(value).ok().map(|at| time::to_the_second(at.0)),
            Kind::Amount => SignedAmount::deserialize(value).ok().and_then(|it| amount(it.amount)),
            Kind::BareAmount => value.as_i64().and_then(amount),
            Kind::Words | Kind::Numbers => Some(texts().join(", ")),
            Kind::Lines => Some(texts().join("\n")),
            Kind::Pairs => Some(joined_pairs(value, "\n")),
            Kind::Exceptions => Some(Vec::from_iter(items(value).flat_map(exception)).join("\n")),
            _ => Some(plain(value)),
        })
    }

    /// Null if it was left blank.
    fn read(&self, entries: &Entries, shown_in: Option<Unit>) -> Result<Value, String> {
        let (typed, unit) = (entries.all(self.name), entries.get("unit").parse().ok().or(shown_in));
        let spelled = self.spell(shown_in).concat();
        let untouched = unit == shown_in && typed.concat().lines().eq(spelled.trim().lines());
        match &*typed {
            _ if self.kind == Kind::Kept => Ok(self.current.clone()),
            [] if self.required => Err("is required".into()),
            [] => Ok(Value::Null),
            // It goes back as it came, even if its text loses something.
            _ if untouched => Ok(self.current.clone()),
            [text, ..] => self.parse(text, &typed, unit),
        }
    }

    fn parse(&self, text: &str, all: &[&str], unit: Option<Unit>) -> Result<Value, String> {
        let exception = |line: &str| {
            let shape = || format!("{line:?} is not like \"$50 for agent=research\"");
            let (amount, subject) = line.split_once(" for ").ok_or_else(shape)?;
            let conditions = typed(&pairs(subject, ',')?).map_err(|it| it.message)?;
            let amount = Count::new(amount_in(amount, unit)?.amount).ok_or_else(shape)?;
            Ok(json!(Exception { conditions, amount }))
        };
        match self.kind {
            Kind::Text
            | Kind::Tenant
            | Kind::Hidden
            | Kind::Nonce
            | Kind::Kept
            | Kind::Choice(_) => Ok(text.into()),
            Kind::Hours => {
                let hours = number(text)?.as_f64().unwrap_or_default();
                Ok(((hours * HOUR_MS as f64) as i64).into())
            }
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

    fn clear(&self, patch: &mut Value) -> Result<()> {
        // A group of fields is replaced as a whole.
        if let Some((group, _)) = self.name.split_once('.') {
            if patch[group].is_null() {
                patch[group] = json!({});
            }
            return Ok(());
        }
        patch[self.name] = match self.kind {
            Kind::Text => "".into(),
            Kind::Flag => false.into(),
            Kind::Checks(_) | Kind::Words | Kind::Numbers | Kind::Lines => json!([]),
            Kind::Pairs => json!({}),
            _ => return Err(Problem::at(self.name, "can be changed, but not removed")),
        };
        Ok(())
    }
}
