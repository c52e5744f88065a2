//! How each kind of value is shown.

use std::borrow::Cow;

use cyclesd_protocol::admin::Permission;
use cyclesd_protocol::{Unit, money};
use maud::{Markup, html};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Cell, time};
use crate::json::Members;
use crate::link::child;

/// `ALLOW_IF_AVAILABLE` as `Allow if available`.
pub(crate) fn in_words(name: &str) -> String {
    match name {
        "USD_MICROCENTS" => return "US dollars".into(),
        "api_key" => return "API key".into(),
        _ => {}
    }
    let words = name.to_lowercase().replace('_', " ");
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(number: i64) -> String {
    let digits = number.unsigned_abs().to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    (if number < 0 { "-" } else { "" }).to_owned() + &groups.collect::<Vec<_>>().join(",")
}

/// `1 budget`, `2 budgets`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as i64), if count == 1 { "" } else { "s" })
}

/// Rounded, with the exact amount for whoever points at it.
pub(crate) fn sum(unit: Unit, amount: i64) -> Markup {
    html! { span.amount title=(money::display(unit, amount)) { (money::rounded(unit, amount)) } }
}

pub(crate) fn badge(tone: &str, label: &str) -> Markup {
    html! { span class={ "badge " (tone) } { (label) } }
}

/// An allowance's scopes have their callers' values percent-encoded.
pub(crate) fn decoded(name: &str) -> Cow<'_, str> {
    percent_decode_str(name).decode_utf8_lossy()
}

/// Whole, and free to wrap between its segments.
pub(crate) fn path(scope: &str) -> Markup {
    html! {
        span.scope { @for (index, segment) in scope.split('/').enumerate() {
            @let (level, name) = segment.split_at(segment.find(':').map_or(0, |colon| colon + 1));
            span { span.level { @if index > 0 { "/" } (level) } (decoded(name)) }
        } }
    }
}

pub(crate) fn pretty(value: &Value) -> Markup {
    html! { pre { (format!("{value:#}")) } }
}

pub(crate) fn text(cell: Cell<'_>) -> Markup {
    html! { (cell.value.plain("")) }
}

pub(crate) fn words(cell: Cell<'_>) -> Markup {
    html! { (in_words(cell.text())) }
}

pub(crate) fn code(cell: Cell<'_>) -> Markup {
    html! { code { (cell.value.plain("")) } }
}

pub(crate) fn count(cell: Cell<'_>) -> Markup {
    html! { (grouped(cell.value.int(""))) }
}

pub(crate) fn scope(cell: Cell<'_>) -> Markup {
    path(cell.text())
}

/// An amount with its own unit, or a number in its row's.
pub(crate) fn amount(cell: Cell<'_>) -> Markup {
    match cell.value.unit().or(cell.row.unit()) {
        Some(unit) => sum(unit, cell.value.int("")),
        None => count(cell),
    }
}

pub(crate) fn when(cell: Cell<'_>) -> Markup {
    cell.value.ms("").map(|ms| time::relative(ms, cell.session.now_ms)).unwrap_or_default()
}

pub(crate) fn exactly_when(cell: Cell<'_>) -> Markup {
    html! { @if let Some(ms) = cell.value.ms("") { (time::exact(ms)) small { (when(cell)) } } }
}

pub(crate) fn duration(cell: Cell<'_>) -> Markup {
    html! { (time::duration(cell.value.int(""))) }
}

pub(crate) fn status(cell: Cell<'_>) -> Markup {
    let name = cell.text().to_uppercase();
    let tone = match &*name {
        "ACTIVE" | "SUCCESS" | "ALLOW" | "ALLOW_WITH_CAPS" => "good",
        "FROZEN" | "PENDING" | "COMMITTED" => "info",
        "SUSPENDED" | "PAUSED" | "RETRYING" | "EXPIRED" => "warn",
        "FAILED" | "DISABLED" | "DENY" => "bad",
        _ => "quiet",
    };
    badge(tone, &in_words(&name))
}

/// A list's items, or an object's members.
pub(crate) fn tags(cell: Cell<'_>) -> Markup {
    html! {
        @for item in cell.value.list("") { code.tag { (item.plain("")) } " " }
        @for (name, value) in cell.value.entries("") {
            code.tag { (name) "=" (value.plain("")) } " "
        }
    }
}

pub(crate) fn json(cell: Cell<'_>) -> Markup {
    pretty(cell.value)
}

/// The whole row, folded away under `summary`.
pub(crate) fn record(cell: Cell<'_>, summary: Markup) -> Markup {
    html! { details.record { summary { (summary) } (pretty(cell.row)) } }
}

pub(crate) fn tenant(cell: Cell<'_>) -> Markup {
    let id = cell.text();
    html! {
        @if id == "__unauth__" { span.muted { "Not signed in" } }
        @else if id.starts_with("__") { span.muted { (in_words(id.trim_matches('_'))) } }
        @else if cell.session.is_admin() { a href=(child("/tenants", id)) { (id) } }
        @else { (id) }
    }
}

pub(crate) fn trace(cell: Cell<'_>) -> Markup {
    if !cell.session.may(Permission::EventsRead) {
        return code(cell);
    }
    let id = cell.text();
    html! { a href=(child("/traces", id)) title=(id) { code { (id.get(..8).unwrap_or(id)) } } }
}

pub(crate) fn actor(cell: Cell<'_>) -> Markup {
    html! { @match cell.text() {
        "api_key" => "Key",
        "admin_on_behalf_of" => "Admin",
        other => (in_words(other)),
    } }
}
