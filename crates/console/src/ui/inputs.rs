//! Fields as inputs, with a refusal beside the one that it is about.

use cyclesd_protocol::Unit;
use maud::{Markup, html};

use super::show::in_words;
use super::{Field, Kind, alert};
use crate::api::Problem;
use crate::link::Entries;
use crate::session::Session;

/// One form's inputs, or one list's filters.
pub(crate) struct Inputs<'a> {
    session: &'a Session,
    entries: &'a Entries,
    /// The field at fault if it is in sight, and what to say.
    refusal: Option<(Option<&'static str>, String)>,
    is_filter: bool,
}

impl<'a> Inputs<'a> {
    pub fn of_form(session: &'a Session, entries: &'a Entries) -> Self {
        Self { session, entries, refusal: None, is_filter: false }
    }

    pub fn of_filters(session: &'a Session) -> Self {
        Self { is_filter: true, ..Self::of_form(session, &session.query) }
    }

    /// `unit` is that of the amounts.
    pub fn refused(self, problem: Option<&Problem>, fields: &[Field], unit: Option<Unit>) -> Self {
        Self { refusal: problem.map(|it| super::refusal::in_words(it, fields, unit)), ..self }
    }

    /// A refusal that is about no one field.
    pub fn alert(&self) -> Markup {
        html! { @if let Some((None, message)) = &self.refusal { (alert(message)) } }
    }

    pub fn faults_any(&self, fields: &[Field]) -> bool {
        fields.iter().any(|field| self.fault(field).is_some())
    }

    /// Of those that may be left blank.
    pub fn fills_any(&self, fields: &[Field]) -> bool {
        fields.iter().any(|field| !field.required && !self.entries.get(field.name).is_empty())
    }

    pub fn all(&self, fields: &[Field]) -> Markup {
        html! { @for field in fields { (self.one(field)) } }
    }

    fn fault(&self, field: &Field) -> Option<&str> {
        self.refusal.as_ref().filter(|it| it.0 == Some(field.name)).map(|it| &*it.1)
    }

    fn one(&self, field: &Field) -> Markup {
        let Field { name, label, kind, required, hint, .. } = field;
        // A form's ids must differ from those of the page under it.
        let (ids, blank) = if self.is_filter { ("filter", "Any") } else { ("form", "Default") };
        let (typed, fault) = (self.entries.all(name), self.fault(field));
        let (id, value) = (format!("{ids}-{name}"), typed.first().unwrap_or(&""));
        let notes_id = (fault.is_some() || !hint.is_empty()).then(|| format!("{id}-notes"));
        let notes = html! { @if let Some(id) = &notes_id { div id=(id) {
            @if let Some(message) = fault { small.fault role="alert" { (message) } }
            @if !hint.is_empty() { small { (hint) } }
        } } };
        let (is_invalid, invalid) = (fault.is_some(), fault.map(|_| "true"));
        let check = |value: &str, label: &str| {
            html! {
                label.check {
                    input type="checkbox" name=(name) value=(value) checked[typed.contains(&value)]
                        aria-invalid=[invalid] autofocus[is_invalid];
                    (label)
                }
            }
        };
        let is_instant = *kind == Kind::Instant;
        let input_type = match kind {
            Kind::Instant => "datetime-local",
            Kind::Month => "month",
            _ => "text",
        };
        let control = match kind {
            Kind::Kept => return Markup::default(),
            _ if !field.is_visible() => {
                return html! { input type="hidden" name=(name) value=(value); };
            }
            Kind::Flag => return html! { div.field.flag { (check("true", label)) (notes) } },
            Kind::Checks(options) => {
                return html! {
                    fieldset.field.whole {
                        legend { (label) }
                        div.checks { @for option in options { (check(option, option)) } }
                        (notes)
                    }
                };
            }
            Kind::Choice(options) => html! {
                select id=(id) name=(name) aria-describedby=[&notes_id] aria-invalid=[invalid]
                    autofocus[is_invalid] {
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
                    spellcheck="false" aria-describedby=[&notes_id] aria-invalid=[invalid]
                    autofocus[is_invalid] { (value) }
            },
            _ => html! {
                input id=(id) name=(name) value=(value) required[*required] autocomplete="off"
                    type=(input_type)
                    step=[(is_instant && !value.is_empty()).then_some(1)]
                    list=[(*kind == Kind::Tenant).then_some("tenants")] spellcheck="false"
                    aria-describedby=[&notes_id] aria-invalid=[invalid] autofocus[is_invalid];
            },
        };
        let zone = self.session.zone.iana_name().filter(|_| is_instant);
        let is_long = matches!(*name, "scope" | "scope_pattern" | "url" | "description" | "reason");
        html! {
            div.field.whole[is_long] {
                label for=(id) data-zone=[zone] { (label) } (control) (notes)
            }
        }
    }
}
