//! One action on all that a list's filters match. The form previews the rows and sends their count,
//! so the API refuses if they have changed since.

use axum::http::Method;
use cyclesd_protocol::admin::{TenantBulkAction, WebhookBulkAction};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::budgets::{funding, starting_spend};
use super::form::{Form, Then, acknowledgement, idempotency_key};
use crate::api::{Problem, Result};
use crate::json::Members;
use crate::pages::{self, budgets::Ledger};
use crate::session::Session;
use crate::ui::show::counted;
use crate::ui::{Field, Kind, Listing, choice, field, read_filters, stat};

pub(super) const MOST_MATCHES: usize = 500;

struct Selection {
    filter: Value,
    rows: Vec<Value>,
}

impl Selection {
    async fn of(session: &Session, listing: Listing) -> Result<Self> {
        let mut filter = read_filters(session, &listing.filters)?;
        if filter.entries("").next().is_none() && session.tenant().is_empty() {
            return Err(Problem::invalid(
                "Filter the list first. A bulk action takes what it shows.",
            ));
        }
        if listing.source.contains("tenant_id=") {
            filter["tenant_id"] = session.tenant().into();
        }
        Ok(Self { filter, rows: session.api.all(&listing.address(session)?, MOST_MATCHES).await? })
    }

    /// `label` is the member that names a row.
    fn form(self, api: &str, noun: &str, label: &str, mut fields: Vec<Field>) -> Result<Form> {
        let Self { filter, rows } = self;
        if rows.is_empty() {
            return Err(Problem::invalid(format!("No {noun} matches these filters.")));
        }
        fields.push(field("expected_count", "Count", Kind::Count).required());
        let title = format!("Change {}", counted(rows.len(), noun));
        let form = Form {
            dangerous: true,
            fields,
            current: json!({"expected_count": rows.len()}),
            body: json!({"filter": filter}),
            then: Then::Show(|_, outcome| report(outcome)),
            ..Form::new(title, "Apply to all", Method::POST, format!("{api}/bulk-action"))
        };
        Ok(form.about(html! {
            ul.preview tabindex="0" { @for row in &rows { li { code { (row.text(label)) } } } }
        }))
    }
}

fn report(outcome: &Value) -> Markup {
    let lists = [("Changed", "succeeded"), ("Skipped", "skipped"), ("Failed", "failed")];
    html! {
        div.stats {
            @for (label, rows) in lists {
                (stat(label, outcome.list(rows).len(), ""))
            }
        }
        @for row in outcome.list("failed") {
            p.notice.bad { code { (row.text("id")) } " " (row.text("message")) }
        }
    }
}

fn fields(action: Field) -> Vec<Field> {
    let checked = Field { label: "I have checked the list", ..acknowledgement() };
    vec![action.required(), checked, idempotency_key()]
}

pub(super) async fn tenants(session: &Session) -> Result<Form> {
    let action =
        choice("action", "Action", TenantBulkAction::ALL).hint("Closing cannot be undone.");
    let selection = Selection::of(session, pages::tenants::listing()).await?;
    selection.form(pages::tenants::API, "tenant", "tenant_id", fields(action))
}

pub(super) async fn webhooks(session: &Session) -> Result<Form> {
    let action =
        choice("action", "Action", WebhookBulkAction::ALL).hint("Deleting cannot be undone.");
    let selection = Selection::of(session, pages::webhooks::listing(session)).await?;
    selection.form(pages::webhooks::api(session), "webhook", "url", fields(action))
}

pub(super) async fn budgets(session: &Session) -> Result<Form> {
    let unit = session.param("unit").parse().ok().filter(|_| !session.tenant().is_empty());
    let unit =
        unit.ok_or_else(|| Problem::invalid("Choose a tenant and filter by a unit first."))?;
    let mut selection = Selection::of(session, pages::budgets::listing(session)).await?;
    // Unlike the list, the action reads the prefix as whole segments, and takes an allowance's
    // ledgers only if the prefix names the allowance.
    let prefix = session.param("scope_prefix").trim_end_matches('/').to_lowercase();
    selection.rows.retain(|row| {
        let below = prefix.is_empty()
            || format!("{}/", row.text("scope")).starts_with(&format!("{prefix}/"));
        below && (Ledger(row).allowance().is_none() || prefix.contains("/allowance:"))
    });
    let form = selection.form(pages::budgets::API, "budget", "scope", funding("action"))?;
    Ok(Form { unit: Some(unit), more: starting_spend(), ..form })
}
