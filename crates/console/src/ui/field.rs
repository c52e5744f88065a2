//! One input, of a form or of a list's filters.

use std::fmt::Display;

use cyclesd_protocol::admin::{
    AuditFilter, DeliveryFilter, EventFilter, ReplayRequest, SpendQuery,
};
use serde::Serialize;
use serde_json::Value;

use super::show::json;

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
    /// Hidden: what the form previews, as JSON. A refusal brings it up to date.
    Previewed,
    Number,
    /// Typed as `90s`, and sent as milliseconds.
    Duration,
    /// Typed as `month` or `7d`, and sent as an ISO 8601 duration.
    Period,
    Flag,
    /// A date and time in the visitor's zone.
    Instant,
    /// Such as `2027-01`.
    Month,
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
    /// Whether it is a member of the request. If not, whoever made the form reads it.
    pub is_sent: bool,
    /// Another field, without which this one means nothing and counts as blank.
    pub needs: Option<&'static str>,
}

pub(crate) fn field(name: &'static str, label: &'static str, kind: Kind) -> Field {
    let (current, is_sent) = (Value::Null, false);
    Field { name, label, kind, required: false, hint: "", current, is_sent, needs: None }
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
        from: "From", Instant;
        to: "To", Instant;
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

    pub fn needs(self, name: &'static str) -> Self {
        Self { needs: Some(name), ..self }
    }

    /// The member of the request that it is, or is in.
    pub fn member(&self) -> &'static str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub fn is_visible(&self) -> bool {
        !matches!(self.kind, Kind::Kept | Kind::Hidden | Kind::Nonce | Kind::Previewed)
    }

    pub fn sent_as(self, name: &'static str) -> Self {
        Self { name, is_sent: true, ..self }
    }
}
