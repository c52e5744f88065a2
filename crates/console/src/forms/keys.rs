use cyclesd_protocol::DAY_MS;
use cyclesd_protocol::admin::*;
use maud::html;

use super::form::{self, AUDITED, Form, Then, back, is_since_opened, opened};
use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::{Field, copyable, fields, names};

async fn find(session: &Session, id: &str) -> Result<ApiKey> {
    let filter = KeyFilter { search: id.parse().ok(), ..session.in_view()? };
    let found = session.api.keys(&filter, &Sort::default()).first(50).await?;
    found.into_iter().find(|key| key.key_id == id).ok_or_else(|| Problem::not_found("key"))
}

async fn named(session: &Session) -> Result<ApiKey> {
    find(session, session.param("key_id")).await
}

fn powers() -> Vec<Field> {
    fields! { [KeyCreateRequest, KeyUpdateRequest, ApiKey]
        description: "Description", Text;
        scope_filter: "Only these scopes", Words, hint("Such as workspace:prod, agent:*");
        permissions: "Permissions", Checks(names(Permission::ALL)), required,
            initially(Permission::DEFAULT), hint("A key with budgets:write can fund itself.");
    }
}

/// Secrets are shown once, in the answer to the form, and never at an address.
pub(super) fn reveal(what: &str, secret: &str) -> Then {
    Then::Show(html! {
        p.notice.warn { "Copy the " (what) " now. It is not shown again." } (copyable(secret))
    })
}

/// Refuses to make a second key for one form.
async fn require_first(session: &Session, tenant: &TenantId, name: &str) -> Result<()> {
    let siblings = KeyFilter { tenant_id: tenant.parse().ok(), ..Default::default() };
    let newest = session.api.keys(&siblings, &Sort::default()).first(100).await?;
    let twin =
        newest.iter().find(|it| *it.name == *name && is_since_opened(session, it.created_at));
    twin.map_or(Ok(()), |ApiKey { key_prefix, .. }| {
        let advice = "If nobody has its secret, rotate that key.";
        Err(Problem::new(
            409,
            format!(
                "This form or another has just made the key {key_prefix}… of this name. {advice}"
            ),
        ))
    })
}

fn expiry() -> Vec<Field> {
    fields! { [KeyCreateRequest, KeyRotateRequest]
        expires_at: "New key expires", Instant, hint("In 90 days if blank.");
    }
}

pub(super) async fn create(session: &Session) -> Result<Form<'_>> {
    let form = Form::new("New API key", "Create key", async move |request: KeyCreateRequest| {
        require_first(session, &request.tenant_id, &request.name).await?;
        Ok(reveal("key", &session.api.create_key(&request).await?.key_secret))
    });
    let identity = fields! { [KeyCreateRequest]
        tenant_id: "Tenant", form::tenant(session), required, initially(session.tenant());
        name: "Name", Text, required;
    };
    Ok(form.fields(identity).fields(expiry()).fields(opened(session)).more(powers()))
}

pub(super) async fn rotate(session: &Session) -> Result<Form<'_>> {
    let key = named(session).await?;
    let about = html! { "A new key gets the name and powers of " strong { (key.name) } "." };
    if let Some(successor) = key.replaced_by() {
        let prefix = find(session, &successor).await?.key_prefix;
        let replaced = format!(
            "This key is replaced already: a rotation has made the key {prefix}… If nobody has \
             its secret, rotate that key."
        );
        return Err(Problem::new(409, replaced));
    }
    let form = Form::new("Rotate key", "Rotate", async move |request| {
        Ok(reveal("key", &session.api.rotate_key(&key.key_id, &request).await?.key_secret))
    });
    let overlap = fields! { [KeyRotateRequest]
        overlap_ms: "Old key lasts", Duration, required, initially(DAY_MS),
            hint("Such as 30m or 7d, unless it expires sooner.");
    };
    Ok(form.fields(overlap).fields(expiry()).about(about))
}

pub(super) async fn edit(session: &Session) -> Result<Form<'_>> {
    let save = |edit: &_| session.api.edit_key(session.param("key_id"), edit);
    let name = fields! { [KeyUpdateRequest, ApiKey] name: "Name", Text, required; };
    Ok(Form::edit("Edit key", &named(session).await?, save).fields(name).fields(powers()))
}

pub(super) async fn revoke(session: &Session) -> Result<Form<'_>> {
    let key = named(session).await?;
    let revoke = move |why| back(session.api.revoke_key(&key.key_id, &why));
    let reason = fields! { [KeyRevokeQuery] reason: "Reason", Text, hint(AUDITED); };
    Ok(Form::new("Revoke key", "Revoke", revoke).dangerous(true).fields(reason).about(html! {
        strong { (key.name) } " (" code { (key.key_prefix) "…" } ") of " (key.tenant_id)
        " stops working at once and for good, even for calls in flight."
    }))
}
