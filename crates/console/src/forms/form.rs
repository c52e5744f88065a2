//! A form, and what to do with the request that it spells.

use cyclesd_client::{BoxFuture, Call};
use cyclesd_protocol::admin::{Edit, TenantId};
use cyclesd_protocol::{BudgetScope, Timestamp, Unit};
use maud::{Markup, Render, html};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::{self, Field, Inputs, Kind, Page, alert, field, layout, show};

pub(super) const AUDITED: &str = "Kept in the audit log.";

/// Where the visitor goes once it is done.
pub(super) enum Then {
    Back,
    /// Back, since there was nothing to do.
    Unchanged,
    Go(String),
    Show(Markup),
}

pub(super) async fn back<T: DeserializeOwned + 'static>(call: Call<T>) -> Result<Then> {
    Ok(call.await.map(|_| Then::Back)?)
}

/// For what cannot be undone.
pub(super) fn acknowledgement(label: &'static str) -> Vec<Field> {
    vec![field("acknowledged", label, Kind::Flag).required()]
}

/// For a form whose request has no idempotency key. See [`is_since_opened`].
pub(super) fn opened(session: &Session) -> Vec<Field> {
    vec![field("opened", "Opened", Kind::Hidden).initially(session.now_ms)]
}

/// What has been made since the form was opened, and is like what it asks for, was made by an
/// earlier sending of it: a double click, a reload, or one whose answer was lost.
pub(super) fn is_since_opened(session: &Session, made_at: Timestamp) -> bool {
    session.entered.get("opened").parse().is_ok_and(|opened_ms| made_at.0 >= opened_ms)
}

/// Carries what the form shows until it is sent, by when that may have changed.
pub(super) fn showing(what: impl Serialize) -> Vec<Field> {
    vec![field("shown", "Shown", Kind::Previewed).initially(json!(what).to_string())]
}

/// What the form was [`showing`] to whoever sent it.
pub(super) fn shown<T: DeserializeOwned>(session: &Session) -> Option<T> {
    serde_json::from_str(session.entered.get("shown")).ok()
}

/// Asks for the tenant, unless one is in view.
pub(super) fn tenant(session: &Session) -> Kind {
    if session.tenant().is_empty() { Kind::Tenant } else { Kind::Hidden }
}

/// The admin must name the tenant of a new thing's scope, and a tenant's key must not.
pub(super) fn owner(session: &Session, scope: &BudgetScope) -> Result<Option<TenantId>> {
    let named = session.is_admin().then(|| scope.tenant().parse());
    named.transpose().map_err(|problem| Problem::at("scope", format!("a tenant's id {problem}")))
}

/// Takes what the form began with, and what it says now.
type Submit<'a> = Box<dyn FnOnce(Value, Value) -> BoxFuture<'a, Result<Then>> + Send + 'a>;

#[derive(Default)]
pub(super) struct Form<'a> {
    title: String,
    button: &'static str,
    about: Markup,
    dangerous: bool,
    fields: Vec<Field>,
    /// How many of the last fields are folded away.
    folded: usize,
    unit: Option<Unit>,
    /// What it edits, as that is now.
    edited: Option<Value>,
    /// Why there is nothing to send. It is still sent if it was open before.
    obstacle: Option<Problem>,
    submit: Option<Submit<'a>>,
}

impl<'a> Form<'a> {
    /// `send` runs only when the form is submitted and its fields make a valid `R`.
    pub fn new<R: DeserializeOwned + Send, F: Future<Output = Result<Then>> + Send>(
        title: impl Into<String>,
        button: &'static str,
        send: impl FnOnce(R) -> F + Send + 'a,
    ) -> Self {
        let submit: Submit<'a> =
            Box::new(|_, it| Box::pin(async move { send(ui::typed(&it)?).await }));
        Self { title: title.into(), button, submit: Some(submit), ..Self::default() }
    }

    /// Its fields begin with the members of `edited`. Only those that the visitor changes are sent,
    /// and the API refuses them if someone else has changed them since the form was opened.
    pub fn edit<R: Serialize + DeserializeOwned + Send, T: DeserializeOwned + 'static>(
        title: impl Into<String>,
        edited: &impl Serialize,
        save: impl FnOnce(&Edit<R>) -> Call<T> + Send + 'a,
    ) -> Self {
        let submit: Submit<'a> = Box::new(|seen, wanted| {
            Box::pin(async move {
                let edit = Edit::between(&seen, &wanted)?;
                if edit.is_empty() { Ok(Then::Unchanged) } else { back(save(&edit)).await }
            })
        });
        let (title, edited) = (title.into(), Some(show::json(edited)));
        Self { title, button: "Save", edited, submit: Some(submit), ..Self::default() }
    }

    pub fn unless(self, obstacle: Option<Problem>) -> Self {
        Self { obstacle, ..self }
    }

    pub fn about(self, about: impl Render) -> Self {
        Self { about: html! { (self.about) (about) }, ..self }
    }

    pub fn dangerous(self, dangerous: bool) -> Self {
        Self { dangerous, ..self }
    }

    /// That of the amounts, unless a field named `unit` sets it.
    pub fn unit(self, unit: Unit) -> Self {
        Self { unit: Some(unit), ..self }
    }

    pub fn fields(mut self, fields: Vec<Field>) -> Self {
        let end = self.fields.len() - self.folded;
        self.fields.splice(end..end, fields);
        self
    }

    /// Fields that are folded away.
    pub fn more(mut self, fields: Vec<Field>) -> Self {
        self.folded += fields.len();
        self.fields.extend(fields);
        self
    }

    /// Each field begins with its part of `seen`.
    fn begin_with(&mut self, seen: &Value) {
        self.fields.iter_mut().filter(|_| self.edited.is_some()).for_each(|it| it.fill(seen));
    }

    /// The members that the form edits, as they were when it was opened.
    fn seen(&self, session: &Session) -> Value {
        let Some(edited) = &self.edited else { return json!({}) };
        let opened_with =
            serde_json::from_str(session.entered.get("seen")).ok().filter(Value::is_object);
        let members = self.fields.iter().map(|it| (it.member(), edited[it.member()].clone()));
        opened_with.unwrap_or_else(|| members.filter(|it| !it.1.is_null()).collect())
    }

    pub fn sheet(&self, content: Markup) -> Page {
        let body = html! { section.card.padded #sheet { (content) } };
        Page { body, live: false, ..Page::new(&self.title, "") }
    }

    /// After a refusal it keeps what was typed, but for what is out of date: the rows of a preview,
    /// which is made afresh, and a field that someone else has changed.
    pub fn page(mut self, session: &Session, back: &str, refusal: Option<Problem>) -> Page {
        if let Some(obstacle) = &self.obstacle {
            return self.sheet(alert(obstacle));
        }
        let (mut seen, conflict) =
            (self.seen(session), refusal.as_ref().and_then(Problem::conflict));
        if let Some((member, edited)) = conflict.zip(self.edited.as_ref()) {
            seen[member] = edited[member].clone();
        }
        self.begin_with(&seen);
        let mut entries = session.entered.clone();
        for field in &self.fields {
            if refusal.is_none()
                || field.kind == Kind::Previewed
                || conflict == Some(field.member())
            {
                entries.set(field.name, field.spell(self.unit, &session.zone));
            }
        }
        let unit = entries.get("unit").parse().ok().or(self.unit);
        let inputs =
            Inputs::of_form(session, &entries).refused(refusal.as_ref(), &self.fields, unit);
        let (main, more) = self.fields.split_at(self.fields.len() - self.folded);
        self.sheet(html! {
            @if !self.about.0.is_empty() { div.about { (self.about) } }
            (inputs.alert())
            form method="post" action=(session.here(&[])) {
                (layout::token_input(session))
                input type="hidden" name="back" value=(back);
                @if self.edited.is_some() { input type="hidden" name="seen" value=(seen); }
                div.fields { (inputs.all(main)) }
                @if !more.is_empty() {
                    details open[inputs.faults_any(more)] {
                        summary { "More options" }
                        div.fields { (inputs.all(more)) }
                    }
                }
                footer.buttons {
                    a.button data-cancel href=(back) { "Cancel" }
                    button.button.primary.danger[self.dangerous] { (self.button) }
                }
            }
        })
    }

    pub async fn submit(&mut self, session: &Session) -> Result<Then> {
        let (seen, Session { entered, zone, .. }) = (self.seen(session), session);
        self.begin_with(&seen);
        let request = ui::read_over(seen.clone(), &self.fields, entered, self.unit, zone)?;
        self.submit.take().expect("each request makes its own form")(seen, request).await
    }
}
