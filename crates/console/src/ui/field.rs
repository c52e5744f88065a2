//! One input, of a form or of a list's filters.

use std::fmt::Display;

use maud::{Markup, html};

use super::show::in_words;

#[derive(Clone, PartialEq)]
pub(crate) enum Kind {
    Text,
    /// Text, with the tenants' ids as suggestions.
    Tenant,
    Hidden,
    /// Hidden: how many rows the form previews.
    Count,
    Number,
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

#[derive(Clone)]
pub(crate) struct Field {
    /// Where the value goes in the request, as a dotted path.
    pub name: &'static str,
    pub label: &'static str,
    pub kind: Kind,
    pub required: bool,
    pub hint: &'static str,
}

pub(crate) fn field(name: &'static str, label: &'static str, kind: Kind) -> Field {
    Field { name, label, kind, required: false, hint: "" }
}

pub(crate) fn names(options: &[impl Display]) -> Vec<String> {
    options.iter().map(ToString::to_string).collect()
}

pub(crate) fn choice(name: &'static str, label: &'static str, options: &[impl Display]) -> Field {
    field(name, label, Kind::Choice(names(options)))
}

pub(crate) fn window() -> Vec<Field> {
    vec![field("from", "From (UTC)", Kind::Instant), field("to", "To (UTC)", Kind::Instant)]
}

impl Field {
    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    /// `ids` keeps a form's inputs apart from those of the page under it. `blank` names the option
    /// of choosing none.
    pub fn input(&self, ids: &str, typed: &[&str], blank: &str) -> Markup {
        let Self { name, label, kind, required, hint } = self;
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
            Kind::Hidden | Kind::Count => {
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
