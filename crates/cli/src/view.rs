//! The API's values as people read it: money in its unit, and times in the local zone.

use std::collections::BTreeMap;
use std::fmt::Display;

use comfy_table::{CellAlignment, Table, presets};
use cyclesd_protocol::{DAY_MS, SignedAmount, Timestamp, Unit, inert, money, scope_for_people};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::fields::given;
use crate::terminal;

/// A heading, and what an item shows under it.
pub type Column<T> = (&'static str, fn(&T) -> Value);

type Money = fn(Unit, i64) -> String;

pub fn amount(value: &Value) -> Option<SignedAmount> {
    value.as_object().filter(|fields| fields.len() == 2)?;
    SignedAmount::deserialize(value).ok()
}

/// Any value in full.
pub fn exact(value: impl Serialize) -> String {
    readable("", &json!(value), money::display)
}

/// The sum in each unit that has any: `$1.50 and 300 tokens`.
pub fn totals(amounts: impl Iterator<Item = SignedAmount>) -> String {
    let mut sums = BTreeMap::<Unit, i64>::new();
    for SignedAmount { unit, amount } in amounts {
        let sum = sums.entry(unit).or_default();
        *sum = sum.saturating_add(amount);
    }
    if sums.values().any(|&sum| sum != 0) {
        sums.retain(|_, sum| *sum != 0);
    }
    sums.into_iter().map(|(unit, sum)| money::display(unit, sum)).collect::<Vec<_>>().join(" and ")
}

pub fn time(at: Timestamp) -> String {
    time_in(at, &TimeZone::system(), "%F %T %Z")
}

pub fn time_in(at: Timestamp, zone: &TimeZone, format: &str) -> String {
    let local =
        jiff::Timestamp::from_millisecond(at.0).map(|it| it.to_zoned_datetime(zone.clone()));
    local.map_or(at.to_string(), |local| local.strftime(format).to_string())
}

/// As a flag takes it: `1h 30m`.
pub fn duration(ms: i64) -> String {
    match ms {
        DAY_MS.. if ms % DAY_MS == 0 => format!("{}d", ms / DAY_MS),
        _ => format!("{:#}", jiff::SignedDuration::from_millis(ms)),
    }
}

/// A field's name, without the unit that its value is not shown in.
fn label(name: &str) -> &str {
    name.strip_suffix("_ms").unwrap_or(name)
}

/// `1 key`, `2 keys`.
pub fn counted(count: usize, singular: &str) -> String {
    format!("{count} {singular}{}", if count == 1 { "" } else { "s" })
}

fn readable(name: &str, value: &Value, money: Money) -> String {
    let time_endings = ["_at", "timestamp", "_start", "_end", "_from", "_until"];
    let is_time = time_endings.iter().any(|ending| name.ends_with(ending));
    match value {
        _ if let Some(SignedAmount { unit, amount }) = amount(value) => money(unit, amount),
        Value::Array(items) => {
            let separator = if items.iter().any(Value::is_object) { "; " } else { ", " };
            items.iter().map(|it| readable(name, it, money)).collect::<Vec<_>>().join(separator)
        }
        Value::Object(fields) => {
            let set = fields.iter().filter(|(_, value)| !value.is_null());
            let pairs = set.map(|(name, value)| match readable(name, value, money) {
                inner if value.is_object() && amount(value).is_none() => {
                    format!("{name}=({inner})")
                }
                inner if value.is_i64() => format!("{}={inner}", label(name)),
                inner => format!("{name}={inner}"),
            });
            pairs.collect::<Vec<_>>().join(" ")
        }
        Value::String(text) if is_time && let Ok(at) = text.parse() => time(at),
        Value::String(text) if text.starts_with("tenant:") => scope_for_people(text).into(),
        Value::String(text) => text.clone(),
        _ if name.ends_with("_ms")
            && let Some(ms) = value.as_i64() =>
        {
            if name.ends_with("_at_ms") {
                time(Timestamp(ms))
            } else {
                duration(ms)
            }
        }
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Leaves out the columns in which no item has a value.
pub fn table<T>(columns: &[(impl Display, impl Fn(&T) -> Value)], items: &[T]) {
    let cell = |value: Value| {
        let is_quantity = value.is_number() || amount(&value).is_some();
        (readable("", &value, money::rounded), is_quantity)
    };
    let filled: Vec<_> = columns
        .iter()
        .map(|(heading, value)| (heading, items.iter().map(value).map(cell).collect::<Vec<_>>()))
        .filter(|(_, cells)| cells.iter().any(|(text, _)| !text.is_empty()))
        .collect();
    let mut table = Table::new();
    table.set_header(filled.iter().map(|(heading, _)| inert(&heading.to_string())));
    for row in 0..items.len() {
        table.add_row(filled.iter().map(|(_, cells)| match &*cells[row].0 {
            "" => "-".into(),
            text => inert(text),
        }));
    }
    for (column, (_, cells)) in table.column_iter_mut().zip(&filled) {
        if cells.iter().any(|(_, is_quantity)| *is_quantity) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    print(table);
}

/// One item, a field to a line.
pub fn details(item: impl Serialize) {
    let mut table = Table::new();
    for (name, value) in &given(item) {
        let text = readable(name, value, money::display);
        if !text.is_empty() {
            table.add_row([inert(label(name)), inert(&text)]);
        }
    }
    print(table);
}

fn print(mut table: Table) {
    table.load_style(presets::NOTHING);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    terminal::write(&(table.trim_fmt() + "\n"));
}
