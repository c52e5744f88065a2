//! One action on the rows that a list shows. The form previews them and sends their ids, so the API
//! changes those and no other.

use cyclesd_client::Call;
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{ALLOWANCE_SEGMENT, ErrorCode, List, scope_for_people};
use maud::html;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::form::{Form, Then, acknowledgement};
use super::funding::{EXCESS, OPERATIONS, PREPAID, funding};
use crate::api::{self, Problem, Result};
use crate::session::Session;
use crate::ui::show::{counted, json};
use crate::ui::{fields, one_of, stat};

const CHECKED: &str = "I have checked the list";

fn filter<F: DeserializeOwned + Serialize + Default>(session: &Session) -> Result<F> {
    let filter = session.asked()?;
    if json(&filter) == json(&F::default()) {
        return Err(Problem::invalid("Filter the list first. A bulk action takes what it shows."));
    }
    Ok(filter)
}

/// A row's id, and what people know it by.
type Row = (String, String);

/// `rows` are what `filter` matches now. A form that is sent again may have changed that itself.
fn preview<'a, R: DeserializeOwned + Send + 'a>(
    noun: &str,
    filter: impl Serialize,
    rows: Result<Vec<Row>>,
    call: impl FnOnce(&R) -> Call<BulkResponse> + Send + 'a,
) -> Form<'a> {
    let none = Problem::invalid(format!("No {noun} matches these filters."));
    let obstacle =
        rows.as_ref().map_or_else(|it| Some(it.clone()), |it| it.is_empty().then_some(none));
    let rows = rows.unwrap_or_default();
    let selection = fields! { [TenantBulkRequest, WebhookBulkRequest, BudgetBulkRequest]
        filter: "Filter", Kept, initially(filter);
        ids: "The rows", Previewed, required, initially(Vec::from_iter(rows.iter().map(|it| &it.0)));
    };
    let list =
        html! { ul.preview tabindex="0" { @for (_, name) in &rows { li { code { (name) } } } } };
    let title = if rows.is_empty() {
        "Bulk action".into()
    } else {
        format!("Change {}", counted(rows.len(), noun))
    };
    let form = Form::new(title, "Apply to all", |request: R| report(call(&request), rows));
    form.unless(obstacle).dangerous(true).fields(selection).about(list)
}

async fn report(call: Call<BulkResponse>, rows: Vec<Row>) -> Result<Then> {
    let BulkResponse { succeeded, skipped, failed, .. } = call.await?;
    let lists = [("Changed", &succeeded), ("Skipped", &skipped), ("Failed", &failed)];
    Ok(Then::Show(html! {
        div.stats { @for (label, rows) in lists { (stat(label, rows.len(), "")) } }
        @for row in failed {
            @let name = rows.iter().find(|it| it.0 == row.id).map_or(&row.id, |it| &it.1);
            // The API's words for this one have microcents in them.
            @let is_short = row.error_code.as_deref() == Some(ErrorCode::BudgetExceeded.as_str());
            p.notice.bad {
                code { (name) } " "
                @if is_short { "has too little left." } @else { (row.message.unwrap_or_default()) }
            }
        }
    }))
}

async fn matching<L: List>(list: Call<L>, row: fn(L::Item) -> Row) -> Result<Vec<Row>> {
    Ok(api::all(list, MOST_MATCHES).await?.into_iter().map(row).collect())
}

pub(super) async fn tenants(session: &Session) -> Result<Form<'_>> {
    let (filter, by_id) = (filter(session)?, Sort::ascending(TenantSort::TenantId));
    let row = |it: Tenant| (it.tenant_id.to_string(), it.tenant_id.to_string());
    let rows = matching(session.api.tenants(&filter, &by_id), row).await;
    let action = fields! { [TenantBulkRequest]
        action: "Action", one_of(TenantBulkAction::ALL), required,
            hint("Closing cannot be undone.");
        idempotency_key: "Idempotency key", Nonce, required;
    };
    let form = preview("tenant", filter, rows, |it| session.api.bulk_tenants(it));
    Ok(form.fields(action).fields(acknowledgement(CHECKED)))
}

pub(super) async fn webhooks(session: &Session) -> Result<Form<'_>> {
    let filter = filter(session)?;
    let list = session.api.webhooks(&filter, &session.asked()?);
    let rows = matching(list, |it| (it.subscription_id, it.url)).await;
    let action = fields! { [WebhookBulkRequest]
        action: "Action", one_of(WebhookBulkAction::ALL), required,
            hint("Deleting cannot be undone.");
        idempotency_key: "Idempotency key", Nonce, required;
    };
    let form = preview("webhook", filter, rows, |it| session.api.bulk_webhooks(it));
    Ok(form.fields(action).fields(acknowledgement(CHECKED)))
}

pub(super) async fn budgets(session: &Session) -> Result<Form<'_>> {
    let (filter, by_path): (BudgetFilter, _) =
        (session.asked()?, Sort::ascending(BudgetSort::Scope));
    let unit = filter.unit.filter(|_| filter.tenant_id.is_some());
    let unit =
        unit.ok_or_else(|| Problem::invalid("Choose a tenant and filter by a unit first."))?;
    let row = |it: BudgetLedger| (it.ledger_id.to_string(), scope_for_people(&it.scope).into());
    let mut rows = matching(session.api.budgets(&filter, &by_path), row).await;
    let leaves_out = rows.is_err() && filter.allowance_ledgers.is_none();
    if leaves_out {
        let plain = BudgetFilter { allowance_ledgers: Some(false), ..filter.clone() };
        let plain = matching(session.api.budgets(&plain, &by_path), row).await;
        rows = plain.ok().filter(|it| !it.is_empty()).map_or(rows, Ok);
    }
    let action = fields! { [BudgetBulkRequest]
        action: "Operation", one_of(FundingOperation::ALL), required, hint(OPERATIONS);
    };
    let may_be_prepaid = rows.iter().flatten().any(|it| it.1.contains(ALLOWANCE_SEGMENT));
    let form = preview("budget", filter, rows, |it| session.api.bulk_budgets(it));
    let note = html! {
        @if leaves_out { p { "The allowances' budgets are too many, and left out." } }
        @if may_be_prepaid { p { (PREPAID) } }
        p { (EXCESS) " It skips a budget without debt." }
    };
    Ok(funding(form, action).unit(unit).about(note))
}
