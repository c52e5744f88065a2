use cyclesd_protocol::OveragePolicy;
use cyclesd_protocol::admin::*;
use maud::html;

use super::budgets::reason;
use super::form::{Form, Then, acknowledgement, back, showing, shown};
use crate::api::{self, Problem, Result};
use crate::link::child;
use crate::pages::reservations::in_flight;
use crate::session::Session;
use crate::ui::show::counted;
use crate::ui::{Field, fields, one_of, show};

fn settings() -> Vec<Field> {
    fields! { [TenantCreateRequest, TenantUpdateRequest, Tenant]
        default_commit_overage_policy: "Overage policy", one_of(OveragePolicy::ALL);
        default_reservation_ttl_ms: "Default hold", Duration, hint("Such as 90s or 5m.");
        max_reservation_ttl_ms: "Longest hold", Duration;
        max_reservation_extensions: "Most extensions", Number;
        metadata: "Metadata", Pairs, hint("One name=value on each line.");
    }
}

pub(super) async fn create(session: &Session) -> Result<Form<'_>> {
    let form = Form::new("New tenant", "Create tenant", async move |request| {
        let (tenant, is_new) = session.api.create_tenant(&request).created().await?;
        if !is_new {
            let status = tenant.status.as_str().to_lowercase();
            return Err(Problem::at("tenant_id", format!("belongs to a tenant that is {status}")));
        }
        Ok(Then::Go(child("/tenants", &tenant.tenant_id)))
    });
    let identity = fields! { [TenantCreateRequest]
        tenant_id: "Tenant id", Text, required, hint("Lowercase letters, digits and hyphens.");
        name: "Name", Text, required;
    };
    let fixed = fields! { [TenantCreateRequest]
        reservation_expiry_policy: "Lapsed holds", one_of(ExpiryPolicy::ALL);
        parent_tenant_id: "Parent tenant", Tenant, hint("Only a label.");
    };
    Ok(form.fields(identity).more(fixed).more(settings()))
}

pub(super) async fn edit(session: &Session) -> Result<Form<'_>> {
    let id = session.tenant();
    let tenant = session.api.tenant(id).await?;
    let form = Form::edit(format!("Edit {id}"), &tenant, |it| session.api.edit_tenant(id, it));
    let name = fields! { [TenantUpdateRequest, Tenant] name: "Name", Text, required; };
    Ok(form.fields(name).fields(settings()))
}

pub(super) async fn set_status(session: &Session) -> Result<Form<'_>> {
    let (id, status) =
        (session.tenant(), session.param("status").parse().map_err(Problem::invalid)?);
    let (verb, effect) = match status {
        TenantStatus::Active => ("Reactivate", "Its agents can spend again."),
        TenantStatus::Suspended => {
            ("Suspend", "Its agents can reserve nothing more. Calls in flight can still settle.")
        }
        TenantStatus::Closed => (
            "Close",
            "Its holds are released, its budgets closed, its keys revoked and its webhooks \
             disabled.",
        ),
    };
    let calls = in_flight(session).await?;
    let form = Form::new(format!("{verb} {id}"), verb, |it| back(session.api.edit_tenant(id, &it)))
        .dangerous(status != TenantStatus::Active)
        .fields(fields! { [TenantUpdateRequest] status: "Status", Kept, initially(status); })
        .about(html! { p { (effect) } p { "Calls in flight: " strong { (calls) } } });
    let understood = acknowledgement("I understand that this cannot be undone");
    Ok(if status == TenantStatus::Closed { form.fields(understood) } else { form })
}

pub(super) async fn freeze_all(session: &Session) -> Result<Form<'_>> {
    if session.tenant().is_empty() {
        return Err(Problem::not_found("tenant"));
    }
    let active = BudgetFilter { status: Some(BudgetStatus::Active), ..session.in_view()? };
    let active = session.api.budgets(&active, &Sort::ascending(BudgetSort::Scope));
    let active = api::all(active, MOST_MATCHES).await.map_err(|mut problem| {
        problem.message += " Suspending the tenant stops all of them.";
        problem
    })?;
    let calls = in_flight(session).await?;
    let about = html! {
        p {
            "This freezes " strong { (counted(active.len(), "active budget")) } ". An allowance \
            still gives a new agent a new budget: to stop everything, suspend the tenant."
        }
        p { "Calls in flight, which can still settle: " strong { (calls) } }
    };
    let none = active.is_empty().then(|| Problem::invalid("It has no active budget to freeze."));
    let title = format!("Freeze all of {}", session.tenant());
    let ids = showing(Vec::from_iter(active.iter().map(|it| it.ledger_id.to_string())));
    let form = Form::new(title, "Freeze all", async move |why| {
        let ids: Vec<String> = shown(session).unwrap_or_default();
        let (meant, newer): (Vec<_>, _) =
            active.into_iter().partition(|it| ids.contains(&it.ledger_id.to_string()));
        // One refusal does not spare the rest.
        let mut outcome = Ok(Then::Back);
        for ledger in &meant {
            outcome = outcome.and(back(session.api.freeze(&ledger.address(), &why)).await);
        }
        if newer.is_empty() {
            return outcome;
        }
        outcome.and(Ok(Then::Show(html! {
            p.notice.warn {
                "Froze " (counted(meant.len(), "budget")) ". These became active after the form \
                was opened, and still are:"
            }
            ul.preview tabindex="0" { @for it in &newer { li { (show::path(&it.scope)) } } }
        })))
    });
    Ok(form.unless(none).dangerous(true).fields(reason()).fields(ids).about(about))
}
