use axum::http::Method;
use cyclesd_protocol::OveragePolicy;
use cyclesd_protocol::admin::{ExpiryPolicy, TenantStatus};
use maud::html;
use serde_json::json;

use super::bulk::MOST_MATCHES;
use super::form::{Form, Then, acknowledgement, reason};
use crate::api::{Problem, Result};
use crate::json::Members;
use crate::link::{child, link};
use crate::pages::budgets::{self, Ledger};
use crate::pages::reservations::in_flight;
use crate::pages::tenants::API;
use crate::session::Session;
use crate::ui::show::counted;
use crate::ui::{Field, Kind, choice, field};

fn settings() -> Vec<Field> {
    vec![
        choice("default_commit_overage_policy", "Overage policy", OveragePolicy::ALL),
        field("default_reservation_ttl_ms", "Default hold (ms)", Kind::Number),
        field("max_reservation_ttl_ms", "Longest hold (ms)", Kind::Number),
        field("max_reservation_extensions", "Most extensions", Kind::Number),
        field("metadata", "Metadata", Kind::Pairs).hint("One name=value on each line."),
    ]
}

fn name() -> Field {
    field("name", "Name", Kind::Text).required()
}

pub(super) async fn create(_: &Session) -> Result<Form> {
    let id = field("tenant_id", "Tenant id", Kind::Text).required();
    let fixed = [
        choice("reservation_expiry_policy", "Lapsed holds", ExpiryPolicy::ALL),
        field("parent_tenant_id", "Parent tenant", Kind::Tenant).hint("Only a label."),
    ];
    Ok(Form {
        fields: vec![id.hint("Lowercase letters, digits and hyphens."), name()],
        more: fixed.into_iter().chain(settings()).collect(),
        then: Then::Go(|_, tenant| child("/tenants", tenant.text("tenant_id"))),
        ..Form::new("New tenant", "Create tenant", Method::POST, API.into())
    })
}

pub(super) async fn edit(session: &Session) -> Result<Form> {
    let path = child(API, session.tenant());
    Ok(Form {
        fields: [vec![name()], settings()].concat(),
        current: session.api.get(&path, &[]).await?,
        ..Form::new(format!("Edit {}", session.tenant()), "Save", Method::PATCH, path)
    })
}

pub(super) async fn set_status(session: &Session) -> Result<Form> {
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
    let form = Form {
        dangerous: status != TenantStatus::Active,
        fields: Vec::from_iter((status == TenantStatus::Closed).then(acknowledgement)),
        body: json!({"status": status}),
        ..Form::new(format!("{verb} {id}"), verb, Method::PATCH, child(API, id))
    };
    let calls = in_flight(session, id).await?;
    Ok(form.about(html! { p { (effect) } p { "Calls in flight: " strong { (calls) } } }))
}

pub(super) async fn freeze_all(session: &Session) -> Result<Form> {
    let id = session.tenant();
    let active = [("tenant_id", id), ("status", "ACTIVE"), ("sort_by", "scope")];
    if id.is_empty() {
        return Err(Problem::not_found("tenant"));
    }
    let active =
        session.api.all(&link(budgets::API, &active), MOST_MATCHES).await.map_err(|it| {
            Problem {
                message: format!("{} Suspending the tenant stops all of them.", it.message),
                ..it
            }
        })?;
    let form = Form {
        dangerous: true,
        fields: vec![reason()],
        paths: active.iter().map(|it| Ledger(it).api_path("/freeze")).collect(),
        ..Form::new(format!("Freeze all of {id}"), "Freeze all", Method::POST, String::new())
    };
    let calls = in_flight(session, id).await?;
    Ok(form.about(html! {
        p {
            "This freezes " strong { (counted(active.len(), "active budget")) } ". An allowance \
            still gives a new agent a new budget: to stop everything, suspend the tenant."
        }
        p { "Calls in flight, which can still settle: " strong { (calls) } }
    }))
}
