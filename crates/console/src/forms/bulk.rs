//! One action on all that a list's filters match. The form previews the rows and sends their count,
//! so the API refuses if they have changed since.

use cyclesd_client::Call;
use cyclesd_protocol::admin::*;
use maud::html;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::budgets::{OPERATIONS, funding};
use super::form::{Form, Then, acknowledgement};
use crate::api::{self, Problem, Result};
use crate::session::Session;
use crate::ui::show::{counted, json};
use crate::ui::{fields, one_of, stat};

pub(super) const MOST_MATCHES: usize = 500;

const CHECKED: &str = "I have checked the list";

fn filter<F: DeserializeOwned + Serialize + Default>(session: &Session) -> Result<F> {
    let filter = session.asked()?;
    if json(&filter) == json(&F::default()) {
        return Err(Problem::invalid("Filter the list first. A bulk action takes what it shows."));
    }
    Ok(filter)
}

/// `names` are those of the rows that `filter` matches.
fn preview<'a, R: DeserializeOwned + Send + 'a>(
    noun: &str,
    filter: impl Serialize,
    names: Vec<&str>,
    call: impl FnOnce(&R) -> Call<BulkResponse> + Send + 'a,
) -> Result<Form<'a>> {
    if names.is_empty() {
        return Err(Problem::invalid(format!("No {noun} matches these filters.")));
    }
    let title = format!("Change {}", counted(names.len(), noun));
    let form = Form::new(title, "Apply to all", |request: R| report(call(&request)));
    let selection = fields! { [TenantBulkRequest, WebhookBulkRequest, BudgetBulkRequest]
        filter: "Filter", Kept, initially(filter);
        expected_count: "Count", Count, required, initially(names.len());
    };
    let list = html! { ul.preview tabindex="0" { @for name in names { li { code { (name) } } } } };
    Ok(form.dangerous(true).fields(selection).about(list))
}

async fn report(call: Call<BulkResponse>) -> Result<Then> {
    let BulkResponse { succeeded, skipped, failed, .. } = call.await?;
    let lists = [("Changed", &succeeded), ("Skipped", &skipped), ("Failed", &failed)];
    Ok(Then::Show(html! {
        div.stats { @for (label, rows) in lists { (stat(label, rows.len(), "")) } }
        @for row in failed {
            p.notice.bad { code { (row.id) } " " (row.message.unwrap_or_default()) }
        }
    }))
}

pub(super) async fn tenants(session: &Session) -> Result<Form<'_>> {
    let (filter, by_id) = (filter(session)?, Sort::ascending(TenantSort::TenantId));
    let rows = api::all(session.api.tenants(&filter, &by_id), MOST_MATCHES).await?;
    let names = rows.iter().map(|it| &*it.tenant_id).collect();
    let action = fields! { [TenantBulkRequest]
        action: "Action", one_of(TenantBulkAction::ALL), required,
            hint("Closing cannot be undone.");
        idempotency_key: "Idempotency key", Nonce, required;
    };
    let form = preview("tenant", filter, names, |it| session.api.bulk_tenants(it))?;
    Ok(form.fields(action).fields(acknowledgement(CHECKED)))
}

pub(super) async fn webhooks(session: &Session) -> Result<Form<'_>> {
    let filter = filter(session)?;
    let rows = api::all(session.api.webhooks(&filter, &session.asked()?), MOST_MATCHES).await?;
    let names = rows.iter().map(|it| &*it.url).collect();
    let action = fields! { [WebhookBulkRequest]
        action: "Action", one_of(WebhookBulkAction::ALL), required,
            hint("Deleting cannot be undone.");
        idempotency_key: "Idempotency key", Nonce, required;
    };
    let form = preview("webhook", filter, names, |it| session.api.bulk_webhooks(it))?;
    Ok(form.fields(action).fields(acknowledgement(CHECKED)))
}

pub(super) async fn budgets(session: &Session) -> Result<Form<'_>> {
    let (filter, by_path): (BudgetFilter, _) =
        (session.asked()?, Sort::ascending(BudgetSort::Scope));
    let unit = filter.unit.filter(|_| filter.tenant_id.is_some());
    let unit =
        unit.ok_or_else(|| Problem::invalid("Choose a tenant and filter by a unit first."))?;
    let mut rows = api::all(session.api.budgets(&filter, &by_path), MOST_MATCHES).await?;
    // Unlike the list, the action reads the prefix as whole segments, and takes an allowance's
    // ledgers only if the prefix names the allowance.
    let prefix = session.param("scope_prefix").trim_end_matches('/').to_lowercase();
    rows.retain(|BudgetLedger { scope, .. }| {
        let below = prefix.is_empty() || scope.lineage().any(|above| above == prefix);
        below && (scope.allowance().is_none() || prefix.contains("/allowance:"))
    });
    let names = rows.iter().map(|it| &*it.scope).collect();
    let action = fields! { [BudgetBulkRequest]
        action: "Operation", one_of(FundingOperation::ALL), required, hint(OPERATIONS);
    };
    let form = preview("budget", filter, names, |it| session.api.bulk_budgets(it))?;
    Ok(funding(form, action).unit(unit))
}
