//! One input, of a form or of a list's filters.

use std::fmt::Display;

use cyclesd_protocol::admin::{
    AuditFilter, DeliveryFilter, EventFilter, ReplayRequest, SpendQuery,
};
use maud::{Markup, html};
use serde::Serialize;
use serde_json::Value;

use super::show::{in_words, json};

#[derive(Clone, PartialEq)]
pub(crate) enum Kind {
    Text,
    /// Text, with the tenants' ids as suggestions.
    Tenant,
    Hidden,
    /// Hidden: an idempotency key, which makes a second click on the button harmless.
    Nonce,
    /// No input: it is sent as it began.
    Kept,
    /// Hidden: how many rows the form previews.
    Count,
    Number,
    /// Sent as milliseconds.
    Hours,
    Flag,
    /// A date and time in UTC.
    Instant,
    /// An object with `unit` and `amount`, typed as `$12.50`.
    Amount,
    /// As [`Self::Amount`], sent as a bare number.
    BareAmount,
    Choice(Vec<String>),
    /// Any number of the options.
    Checks(Vec<String>),
    /// Texts between commas.
    Words,
    /// Numbers between commas.
    Numbers,
    /// One text on each line.
    Lines,
    /// One `name=value` on each line.
    Pairs,
    /// One `$50 for name=value, name=value` on each line.
    Exceptions,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Whoever made the form reads it.
    Apart,
    /// A member of the request.
    Sent,
    /// A member of a PATCH, which keeps what it is not sent.
    Patched,
}

#[derive(Clone)]
pub(crate) struct Field {
    /// Where the value goes in the request, as a dotted path.
    pub name: &'static str,
    pub label: &'static str,
    pub kind: Kind,
    pub required: bool,
    pub hint: &'static str,
    /// What it begins with.
    pub current: Value,
    pub role: Role,
}

pub(crate) fn field(name: &'static str, label: &'static str, kind: Kind) -> Field {
    Field { name, label, kind, required: false, hint: "", current: Value::Null, role: Role::Apart }
}

/// Fields for members that each of the types has, or else it does not compile. Each line is a
/// member, its label, its [`Kind`], and methods of [`Field`]. A dotted member is in an optional
/// group of the first type.
macro_rules! fields {
    (@check [$first:ty $(, $other:ty)*] $member:ident $($inner:ident)?) => {
        let _ = |it: $first| Some(it.$member $(?.$inner)?);
        $(let _ = |it: $other| it.$member;)*
    };
    ($types:tt $(
        $member:ident $(.$inner:ident)?: $label:literal, $kind:expr
        $(, $method:ident $(($value:expr))?)*;
    )+) => {{
        $($crate::ui::fields!(@check $types $member $($inner)?);)+
        vec![$({
            #[allow(unused_imports)]
            use $crate::ui::Kind::*;
            let name = concat!(stringify!($member) $(, ".", stringify!($inner))?);
            $crate::ui::field(name, $label, $kind).sent_as(name) $(.$method($($value)?))*
        }),+]
    }};
}

pub(crate) use fields;

pub(crate) fn names(options: &[impl Display]) -> Vec<String> {
    options.iter().map(ToString::to_string).collect()
}

pub(crate) fn one_of(options: &[impl Display]) -> Kind {
    Kind::Choice(names(options))
}

pub(crate) fn window() -> Vec<Field> {
    fields! { [AuditFilter, DeliveryFilter, EventFilter, ReplayRequest, SpendQuery]
        from: "From (UTC)", Instant;
        to: "To (UTC)", Instant;
    }
}

impl Field {
    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    pub fn initially(self, value: impl Serialize) -> Self {
        Self { current: json(&value), ..self }
    }

    pub fn sent_as(self, name: &'static str) -> Self {
        Self { name, role: Role::Sent, ..self }
    }

    /// `ids` keeps a form's inputs apart from those of the page under it. `blank` names the option
    /// of choosing none.
    pub fn input(&self, ids: &str, typed: &[&str], blank: &str) -> Markup {
        let Self { name, label, kind, required, hint, .. } = self;
        let (id, value) = (format!("{ids}-{name}"), typed.first().unwrap_or(&""));
        let hint_id = (!hint.is_empty()).then(|| format!("{id}-hint"));
        let hint = html! { @if let Some(id) = &hint_id { small id=(id) { (hint) } } };
        let check = |value: &str, label: &str| {
            html! {
                label.check {
                    input type="checkbox" name=(name) value=(value) checked[typed.contains(&value)];
                    (label)
                }
            }
        };
        let control = match kind {
            Kind::Kept => return Markup::default(),
            Kind::Hidden | Kind::Nonce | Kind::Count => {
                return html! { input type="hidden" name=(name) value=(value); };
            }
            Kind::Flag => return html! { div.field.flag { (check("true", label)) (hint) } },
            Kind::Checks(options) => {
                return html! {
                    fieldset.field.whole {
                        legend { (label) }
                        div.checks { @for option in options { (check(option, option)) } }
                        (hint)
                    }
                };
            }
            Kind::Choice(options) => html! {
                select id=(id) name=(name) aria-describedby=[&hint_id] {
                    @if !required { option value="" { (blank) } }
                    @for option in options {
                        option value=(option) selected[option == value] {
                            @if option.contains('.') { (option) } @else { (in_words(option)) }
                        }
                    }
                }
            },
            Kind::Lines | Kind::Pairs | Kind::Exceptions => html! {
                textarea id=(id) name=(name) rows=(value.lines().count().clamp(2, 10))
                    spellcheck="false" aria-describedby=[&hint_id] { (value) }
            },
            _ => html! {
                @let is_instant = *kind == Kind::Instant;
                input id=(id) name=(name) value=(value) required[*required] autocomplete="off"
                    type=(if is_instant { "datetime-local" } else { "text" })
                    step=[(is_instant && !value.is_empty()).then_some(1)]
                    list=[(*kind == Kind::Tenant).then_some("tenants")]
                    spellcheck="false" aria-describedby=[&hint_id];
            },
        };
        let is_long = matches!(*name, "scope" | "scope_pattern" | "url" | "description" | "reason");
        html! { div.field.whole[is_long] { label for=(id) { (label) } (control) (hint) } }
    }
}
