//! How each kind of value is shown.

use std::borrow::Cow;

use cyclesd_protocol::admin::*;
use cyclesd_protocol::{
    OveragePolicy, RawJson, ReservationStatus, ScopePath, SignedAmount, Text, Timestamp, Unit,
    money, scope_for_people,
};
use maud::{Markup, Render, html};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::Value;

use super::time;
use crate::link::child;
use crate::session::Session;

/// A value that has one usual look.
pub(crate) trait Show {
    fn show(&self, session: &Session) -> Markup;
}

/// An instant to the second, where a bare one says how long ago it was.
pub(crate) struct Exactly(pub Timestamp);

macro_rules! shown {
    ($($($type:ty),+ => |$it:ident, $session:pat_param| $markup:expr;)+) => {$($(
        impl Show for $type {
            fn show(&self, $session: &Session) -> Markup {
                let $it = self;
                $markup
            }
        }
    )+)+};
}

shown! {
    Markup, String => |it, _| it.render();
    i64 => |it, _| grouped(*it).render();
    SignedAmount => |it, _| sum(it.unit, it.amount);
    ScopePath => |it, _| path(it);
    ScopePattern => |it, _| path(&it.to_string());
    RawJson => |it, _| pretty(it);
    TenantId => |it, session| tenant(session, it);
    Timestamp => |it, session| time::relative(it.0, session);
    Exactly => |it, session| noted(time::exact(it.0.0, &session.zone), it.0.show(session));
    ChargeKind, ExpiryPolicy, OveragePolicy => |it, _| in_words(it.as_str()).render();
    BudgetStatus, DeliveryStatus, KeyStatus, PolicyStatus, ReservationStatus, TenantStatus,
        WebhookStatus => |it, _| status(it.as_str());
}

impl<const MAX: usize> Show for Text<MAX> {
    fn show(&self, _: &Session) -> Markup {
        html! { (self) }
    }
}

impl<T: Show> Show for Option<T> {
    fn show(&self, session: &Session) -> Markup {
        self.as_ref().map(|it| it.show(session)).unwrap_or_default()
    }
}

/// `ALLOW_IF_AVAILABLE` as `Allow if available`.
pub(crate) fn in_words(name: &str) -> String {
    match name {
        "USD_MICROCENTS" => return "US dollars".into(),
        "api_key" => return "API key".into(),
        "true" => return "Yes".into(),
        "false" => return "No".into(),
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

/// A part of `scope`, whose values are percent-encoded if it is an allowance's.
pub(crate) fn decoded<'a>(part: &'a str, scope: &str) -> Cow<'a, str> {
    let is_readable = scope_for_people(scope) != scope;
    if is_readable { percent_decode_str(part).decode_utf8_lossy() } else { part.into() }
}

/// Whole, and free to wrap between its segments.
pub(crate) fn path(scope: &str) -> Markup {
    segments(scope, scope)
}

pub(crate) fn segments(part: &str, scope: &str) -> Markup {
    html! {
        span.scope { @for (index, segment) in part.split('/').enumerate() {
            @let (level, name) = segment.split_at(segment.find(':').map_or(0, |colon| colon + 1));
            span {
                span.level { @if index > 0 { "/" } (decoded(level, scope)) } (decoded(name, scope))
            }
        } }
    }
}

pub(crate) fn code(text: impl Render) -> Markup {
    html! { code { (text) } }
}

/// With a note in small print.
pub(crate) fn noted(main: impl Render, note: impl Render) -> Markup {
    html! { (main) small { (note) } }
}

pub(crate) fn status(name: &str) -> Markup {
    let tone = match &*name.to_uppercase() {
        "ACTIVE" | "SUCCESS" => "good",
        "FROZEN" | "PENDING" | "COMMITTED" => "info",
        "SUSPENDED" | "PAUSED" | "RETRYING" | "EXPIRED" => "warn",
        "FAILED" | "DISABLED" => "bad",
        _ => "quiet",
    };
    badge(tone, &in_words(name))
}

pub(crate) fn tenant(session: &Session, id: &str) -> Markup {
    html! {
        @if id == UNAUTHENTICATED_SENTINEL { span.muted { "Not signed in" } }
        @else if id.starts_with("__") { span.muted { (in_words(id.trim_matches('_'))) } }
        @else if session.is_admin() { a href=(child("/tenants", id)) { (id) } }
        @else { (id) }
    }
}

pub(crate) fn trace(session: &Session, id: &str) -> Markup {
    if !session.may(Permission::EventsRead) {
        return code(id);
    }
    // The server's ids begin with the time.
    let end = id.get(id.len().saturating_sub(8)..).unwrap_or(id);
    html! { a href=(child("/traces", id)) title=(id) { code { "…" (end) } } }
}

pub(crate) fn actor(kind: &str) -> String {
    match kind.parse() {
        Ok(ActorType::ApiKey) => "Key".into(),
        Ok(ActorType::AdminOnBehalfOf) => "Admin".into(),
        _ => in_words(kind),
    }
}

/// As the API writes it, for what is shown whole whatever members it has.
pub(crate) fn json(value: &impl Serialize) -> Value {
    let text = RawJson::of(value);
    text.parse().unwrap_or_else(|_| text.as_str().into())
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// As a person would type it: a string without its quotes, and null as nothing.
pub(crate) fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn pretty(value: &impl Serialize) -> Markup {
    html! { pre { (format!("{:#}", json(value))) } }
}

/// A list's items, or an object's members.
pub(crate) fn tags(value: &impl Serialize) -> Markup {
    let value = json(value);
    html! {
        @for item in items(&value) { code.tag { (plain(item)) } " " }
        @for (name, value) in members(&value) { code.tag { (name) "=" (plain(value)) } " " }
    }
}

/// The whole row, folded away under `summary`.
pub(crate) fn record(row: &impl Serialize, summary: impl Render) -> Markup {
    html! { details.record { summary { (summary) } (pretty(row)) } }
}
