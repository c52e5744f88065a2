//! A form, and what to do with the request that it spells.

use cyclesd_client::{BoxFuture, Call};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{BudgetScope, Timestamp, Unit};
use maud::{Markup, Render, html};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::api::{Problem, Result};
use crate::link::{Entries, local};
use crate::session::Session;
use crate::ui::{self, Field, Inputs, Kind, Page, Role, field, layout, show};

pub(super) const AUDITED: &str = "Kept in the audit log.";

/// Where the visitor goes once it is done.
pub(super) enum Then {
    Back,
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

/// Asks for the tenant, unless one is in view.
pub(super) fn tenant(session: &Session) -> Kind {
    if session.tenant().is_empty() { Kind::Tenant } else { Kind::Hidden }
}

/// The admin must name the tenant of a new thing's scope, and a tenant's key must not.
pub(super) fn owner(session: &Session, scope: &BudgetScope) -> Result<Option<TenantId>> {
    let named = session.is_admin().then(|| scope.tenant().parse());
    named.transpose().map_err(|problem| Problem::at("scope", format!("a tenant's id {problem}")))
}

type Submit<'a> = Box<dyn FnOnce(Value) -> BoxFuture<'a, Result<Then>> + Send + 'a>;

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
            Box::new(|it| Box::pin(async move { send(ui::typed(&it)?).await }));
        Self { title: title.into(), button, submit: Some(submit), ..Self::default() }
    }

    pub fn about(self, about: impl Render) -> Self {
        Self { about: html! { div.about { (about) } }, ..self }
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

    /// Fills the fields so far with the members of `current`.
    pub fn editing(mut self, current: &impl Serialize, role: Role) -> Self {
        let current = show::json(current);
        self.fields.iter_mut().for_each(|field| field.fill(&current, role));
        self
    }

    pub fn initial_entries(&self, session: &Session, back: &str) -> Entries {
        let mut entries = vec![("back".into(), back.into())];
        for field in &self.fields {
            let texts = field.spell(self.unit, &session.zone);
            entries.extend(texts.into_iter().map(|it| (field.name.into(), it)));
        }
        Entries(entries)
    }

    pub fn sheet(&self, content: Markup) -> Page {
        let body = html! { section.card.padded #sheet { (content) } };
        Page { body, live: false, ..Page::new(&self.title, "") }
    }

    pub fn page(&self, session: &Session, entries: &Entries, refusal: Option<Problem>) -> Page {
        // A count must be that of the preview beside it, which is made afresh after a refusal.
        let (mut entries, fresh) = (entries.clone(), self.initial_entries(session, ""));
        for field in self.fields.iter().filter(|it| it.kind == Kind::Count) {
            entries.0.insert(0, (field.name.into(), fresh.get(field.name).into()));
        }
        let unit = entries.get("unit").parse().ok().or(self.unit);
        let inputs =
            Inputs::of_form(session, &entries).refused(refusal.as_ref(), &self.fields, unit);
        let (main, more) = self.fields.split_at(self.fields.len() - self.folded);
        let back = local(entries.get("back"));
        self.sheet(html! {
            (self.about)
            (inputs.alert())
            form method="post" action=(session.here(&[])) {
                (layout::token_input(session))
                input type="hidden" name="back" value=(back);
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
        let request = ui::read(&self.fields, &session.entered, self.unit, &session.zone)?;
        self.submit.take().expect("each request makes its own form")(request).await
    }
}
