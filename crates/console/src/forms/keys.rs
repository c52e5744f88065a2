use axum::http::Method;
use cyclesd_protocol::HOUR_MS;
use cyclesd_protocol::admin::Permission;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::form::{self, Form, Then, reason};
use crate::api::{Problem, Result};
use crate::json::Members;
use crate::link::child;
use crate::pages::keys::API;
use crate::session::Session;
use crate::ui::{Field, Kind, copyable, field, names};

async fn named(session: &Session) -> Result<Value> {
    let id = session.param("key_id");
    let found = session.api.items(API, &[("tenant_id", session.tenant()), ("search", id)]).await?;
    found.into_iter().find(|key| key["key_id"] == id).ok_or_else(|| Problem::not_found("key"))
}

fn name() -> Field {
    field("name", "Name", Kind::Text).required()
}

fn powers() -> Vec<Field> {
    vec![
        field("description", "Description", Kind::Text),
        field("scope_filter", "Only these scopes", Kind::Words)
            .hint("Such as workspace:prod, agent:*"),
        field("permissions", "Permissions", Kind::Checks(names(Permission::ALL)))
            .required()
            .hint("A key with budgets:write can fund itself."),
    ]
}

/// Secrets are shown once, in the answer to the form, and never at an address.
pub(super) fn reveal(what: &str, secret: &str) -> Markup {
    html! { p.notice.warn { "Copy the " (what) " now. It is not shown again." } (copyable(secret)) }
}

fn expiry() -> Field {
    field("expires_at", "New key expires (UTC)", Kind::Instant).hint("In 90 days if blank.")
}

const REVEAL_KEY: Then = Then::Show(|_, key| reveal("key", key.text("key_secret")));

pub(super) async fn create(session: &Session) -> Result<Form> {
    Ok(Form {
        fields: vec![form::tenant(session), name(), expiry()],
        more: powers(),
        current: json!({"tenant_id": session.tenant(), "permissions": Permission::DEFAULT}),
        then: REVEAL_KEY,
        ..Form::new("New API key", "Create key", Method::POST, API.into())
    })
}

pub(super) async fn rotate(session: &Session) -> Result<Form> {
    let key = named(session).await?;
    let path = child("/v1/x-cyclesd/api-keys", key.text("key_id")) + "/rotate";
    let overlap = field("overlap_ms", "Old key lasts (hours)", Kind::Number).required();
    let form = Form {
        fields: vec![overlap.hint("Or until it expires, if that is sooner."), expiry()],
        current: json!({"overlap_ms": 24}),
        finish: |_, body| {
            let hours = body["overlap_ms"].as_f64().unwrap_or_default();
            body["overlap_ms"] = ((hours * HOUR_MS as f64) as i64).into();
        },
        then: REVEAL_KEY,
        ..Form::new("Rotate key", "Rotate", Method::POST, path)
    };
    Ok(form.about(
        html! { "A new key gets the name and powers of " strong { (key.text("name")) } "." },
    ))
}

pub(super) async fn edit(session: &Session) -> Result<Form> {
    Ok(Form {
        fields: [vec![name()], powers()].concat(),
        current: named(session).await?,
        ..Form::new("Edit key", "Save", Method::PATCH, child(API, session.param("key_id")))
    })
}

pub(super) async fn revoke(session: &Session) -> Result<Form> {
    let key = named(session).await?;
    let path = child(API, key.text("key_id")) + "?reason={reason}";
    let form = Form::new("Revoke key", "Revoke", Method::DELETE, path);
    Ok(Form { dangerous: true, fields: vec![reason()], ..form }.about(html! {
        strong { (key.text("name")) } " (" code { (key.text("key_prefix")) "…" } ") of "
        (key.text("tenant_id")) " stops working at once and for good, even for calls in flight."
    }))
}
