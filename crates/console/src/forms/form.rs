//! A form, and the request to the API that it stands for.

use axum::http::Method;
use cyclesd_protocol::Unit;
use cyclesd_server::random_secret;
use maud::{Markup, Render, html};
use serde_json::{Value, json};

use crate::api::{Problem, Result};
use crate::json::{Members, slot};
use crate::link::{Entries, escaped, local};
use crate::session::Session;
use crate::ui::{Field, Kind, Page, alert, field, layout};

const ACKNOWLEDGED: &str = "acknowledged";

pub(super) enum Then {
    Back,
    /// To an address made from the answer.
    Go(fn(&Session, &Value) -> String),
    /// A report made from the request and the answer.
    Show(fn(&Value, &Value) -> Markup),
}

pub(super) struct Form {
    pub title: String,
    pub button: &'static str,
    pub about: Markup,
    pub dangerous: bool,
    pub fields: Vec<Field>,
    /// Fields that are folded away.
    pub more: Vec<Field>,
    /// What the fields begin with.
    pub current: Value,
    /// That of the amounts, unless a field named `unit` sets it.
    pub unit: Option<Unit>,
    pub method: Method,
    /// The request goes to each in turn. `{name}` takes that field's value out of the body.
    pub paths: Vec<String>,
    /// For a PUT that is meant to create, and would otherwise overwrite.
    pub must_be_new: bool,
    /// The members that no field sets.
    pub body: Value,
    /// The last word on the body.
    pub finish: fn(&Session, &mut Value),
    pub then: Then,
}

/// Makes a second click on the button harmless.
pub(super) fn idempotency_key() -> Field {
    field("idempotency_key", "Idempotency key", Kind::Hidden).required()
}

/// For what cannot be undone. It is not sent on.
pub(super) fn acknowledgement() -> Field {
    field(ACKNOWLEDGED, "I understand that this cannot be undone", Kind::Flag).required()
}

pub(super) fn reason() -> Field {
    field("reason", "Reason", Kind::Text).hint("Kept in the audit log.")
}

/// Asks for the tenant, unless one is in view.
pub(super) fn tenant(session: &Session) -> Field {
    let kind = if session.tenant().is_empty() { Kind::Tenant } else { Kind::Hidden };
    field("tenant_id", "Tenant", kind).required()
}

/// The admin must name the tenant of the scope in `member`, and a tenant's key must not.
pub(super) fn name_owner(session: &Session, body: &mut Value, member: &str) {
    if session.is_admin() {
        body["tenant_id"] = crate::pages::budgets::tenant_of(body.text(member)).into();
    }
}

impl Form {
    pub fn new(
        title: impl Into<String>,
        button: &'static str,
        method: Method,
        path: String,
    ) -> Self {
        Self {
            title: title.into(),
            button,
            about: Markup::default(),
            dangerous: false,
            fields: Vec::new(),
            more: Vec::new(),
            current: json!({}),
            unit: None,
            method,
            paths: vec![path],
            must_be_new: false,
            body: json!({}),
            finish: |_, _| (),
            then: Then::Back,
        }
    }

    pub fn about(self, about: impl Render) -> Self {
        Self { about: html! { div.about { (about) } }, ..self }
    }

    fn all_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().chain(&self.more)
    }

    pub fn initial_entries(&self, back: &str) -> Entries {
        let mut entries =
            vec![("back".into(), back.into()), ("idempotency_key".into(), random_secret())];
        for field in self.all_fields() {
            let spelled = field.spell(self.current.at(field.name), self.unit);
            entries.extend(spelled.into_iter().map(|text| (field.name.into(), text)));
        }
        Entries(entries)
    }

    pub fn sheet(&self, content: Markup) -> Page {
        let body = html! { section.card.padded #sheet { (content) } };
        Page { body, live: false, ..Page::new(&self.title, "") }
    }

    pub fn page(&self, session: &Session, entries: &Entries, refusal: Option<&Problem>) -> Page {
        // A count must be that of the preview beside it, which is made afresh after a refusal.
        let fresh = self.initial_entries("");
        let typed = |it: &Field| if it.kind == Kind::Count { &fresh } else { entries }.all(it.name);
        let inputs = |fields: &[Field]| {
            html! { div.fields { @for it in fields { (it.input("form", &typed(it), "Default")) } } }
        };
        let has_more = self.more.iter().any(|it| !entries.get(it.name).is_empty());
        let back = local(entries.get("back"));
        self.sheet(html! {
            (self.about)
            @if let Some(problem) = refusal { (alert(&self.in_its_own_words(&problem.message))) }
            form method="post" action=(session.here(&[])) {
                (layout::token_input(session))
                input type="hidden" name="back" value=(back);
                (inputs(&self.fields))
                @if !self.more.is_empty() {
                    details open[refusal.is_some() && has_more] {
                        summary { "More options" } (inputs(&self.more))
                    }
                }
                footer.buttons {
                    a.button data-cancel href=(back) { "Cancel" }
                    button.button.primary.danger[self.dangerous] { (self.button) }
                }
            }
        })
    }

    /// The API names a field by its path, and the visitor knows it by its label.
    fn in_its_own_words(&self, message: &str) -> String {
        let labelled = self.all_fields().find_map(|field| {
            Some(format!(
                "{}:{}",
                field.label,
                message.strip_prefix(field.name)?.strip_prefix(':')?
            ))
        });
        labelled.unwrap_or_else(|| message.into())
    }

    fn body(&self, entries: &Entries) -> Result<Value> {
        let unit = entries.get("unit").parse().ok().or(self.unit);
        let mut body = self.body.clone();
        for field in self.all_fields() {
            let (typed, current) = (entries.all(field.name), self.current.at(field.name));
            // What the visitor left alone goes back as it came, even if its text loses something.
            let spelled = field.spell(current, self.unit).concat();
            let untouched = unit == self.unit && typed.concat().lines().eq(spelled.trim().lines());
            let value = match untouched && !typed.is_empty() {
                true => current.clone(),
                false => field.read(&typed, unit)?,
            };
            if !value.is_null() {
                *slot(&mut body, field.name) = value;
            } else if self.method == Method::PATCH && !current.is_null() {
                clear(field, &mut body)?;
            }
        }
        Ok(body)
    }

    /// Returns the body that it sent, and the last answer.
    pub async fn send(&self, session: &Session, entries: &Entries) -> Result<(Value, Value)> {
        let (mut body, mut paths) = (self.body(entries)?, self.paths.clone());
        for Field { name, .. } in self.all_fields() {
            let place = format!("{{{name}}}");
            if *name == ACKNOWLEDGED || paths.iter().any(|path| path.contains(&place)) {
                let value = escaped(&body.plain(name));
                paths.iter_mut().for_each(|path| *path = path.replace(&place, &value));
                body.as_object_mut().map(|members| members.remove(*name));
            }
        }
        if self.must_be_new && session.api.get(&paths[0], &[]).await.is_ok() {
            return Err(Problem::invalid("There is one with this name already."));
        }
        (self.finish)(session, &mut body);
        // One refusal does not spare the rest.
        let mut outcome = Ok(Value::Null);
        for path in paths {
            outcome = outcome.and(session.api.send(self.method.clone(), &path, &body).await);
        }
        Ok((body, outcome?))
    }
}

/// A PATCH keeps what it is not sent, and replaces a group of fields as a whole.
fn clear(field: &Field, body: &mut Value) -> Result<()> {
    match (field.name.rsplit_once('.'), field.cleared()) {
        (Some((group, _)), _) if body.at(group).is_null() => *slot(body, group) = json!({}),
        (Some(_), _) => {}
        (None, Some(empty)) => body[field.name] = empty,
        (None, None) => {
            return Err(Problem::invalid(format!(
                "{}: can be changed, but not removed",
                field.label
            )));
        }
    }
    Ok(())
}
