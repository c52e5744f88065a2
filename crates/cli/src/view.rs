//! The API's JSON as people read it: money in its unit, and times in the local zone.

use std::collections::BTreeMap;

use comfy_table::{CellAlignment, Table, presets};
use cyclesd_protocol::{SignedAmount, Timestamp, Unit, money};
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::Value;

use crate::terminal::{self, inert};

/// Each has its heading first.
#[derive(Clone, Copy)]
pub enum Column {
    /// The value at a JSON pointer.
    Field(&'static str, &'static str),
    Derived(&'static str, fn(&Value) -> Value),
}

type Money = fn(Unit, i64) -> String;

/// Text without quotes, lists with commas, and nothing for null.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

pub fn amount(value: &Value) -> Option<SignedAmount> {
    value.as_object().filter(|fields| fields.len() == 2)?;
    SignedAmount::deserialize(value).ok()
}

/// A field that is a bare number in the unit of its `holder`, as an amount like any other.
pub fn in_unit_of(holder: &Value, number: &Value) -> Value {
    match number {
        Value::Number(_) => serde_json::json!({"unit": holder["unit"], "amount": number}),
        other => other.clone(),
    }
}

/// Any value in full.
pub fn exact(value: &Value) -> String {
    readable("", value, money::display)
}

/// The sum in each unit: `$1.50 and 300 tokens`.
pub fn totals(amounts: impl Iterator<Item = Value>) -> String {
    let mut sums = BTreeMap::<Unit, i64>::new();
    for SignedAmount { unit, amount } in amounts.filter_map(|value| amount(&value)) {
        let sum = sums.entry(unit).or_default();
        *sum = sum.saturating_add(amount);
    }
    sums.into_iter().map(|(unit, sum)| money::display(unit, sum)).collect::<Vec<_>>().join(" and ")
}

pub fn epoch_ms(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| Some(value.as_str()?.parse::<Timestamp>().ok()?.0))
}

pub fn time(value: &Value) -> String {
    match epoch_ms(value).and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok()) {
        Some(instant) => {
            instant.to_zoned_datetime(TimeZone::system()).strftime("%F %T %Z").to_string()
        }
        None => plain(value),
    }
}

/// `1 key`, `2 keys`.
pub fn counted(count: usize, singular: &str) -> String {
    format!("{count} {singular}{}", if count == 1 { "" } else { "s" })
}

fn readable(name: &str, value: &Value, money: Money) -> String {
    let time_endings = ["_at", "_at_ms", "timestamp", "_start", "_end", "_from", "_until"];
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
                inner => format!("{name}={inner}"),
            });
            pairs.collect::<Vec<_>>().join(" ")
        }
        _ if time_endings.iter().any(|ending| name.ends_with(ending)) => time(value),
        _ => plain(value),
    }
}

impl Column {
    fn heading(&self) -> &'static str {
        let (Self::Field(heading, _) | Self::Derived(heading, _)) = self;
        heading
    }

    /// The text, and whether it is a quantity.
    fn cell(&self, item: &Value) -> (String, bool) {
        let (name, value) = match *self {
            Self::Field(_, pointer) => {
                (pointer, item.pointer(pointer).cloned().unwrap_or_default())
            }
            Self::Derived(_, derive) => ("", derive(item)),
        };
        let is_quantity =
            amount(&value).is_some() || value.is_number() && !name.ends_with("_at_ms");
        (readable(name, &value, money::rounded), is_quantity)
    }
}

/// Leaves out the columns in which no item has a value.
pub fn table(columns: &[Column], items: &[Value]) {
    let cells = |column: &Column| items.iter().map(|item| column.cell(item)).collect::<Vec<_>>();
    let filled: Vec<_> = columns
        .iter()
        .map(|column| (column.heading(), cells(column)))
        .filter(|(_, cells)| cells.iter().any(|(text, _)| !text.is_empty()))
        .collect();
    let mut table = Table::new();
    table.set_header(filled.iter().map(|(heading, _)| heading));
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
pub fn details(item: &Value) {
    let mut table = Table::new();
    for (name, value) in item.as_object().into_iter().flatten() {
        let text = readable(name, value, money::display);
        if !text.is_empty() {
            table.add_row([inert(name), inert(&text)]);
        }
    }
    print(table);
}

fn print(mut table: Table) {
    table.load_style(presets::NOTHING);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    terminal::write(&(table.trim_fmt() + "\n"));
}
