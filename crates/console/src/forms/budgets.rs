use axum::http::Method;
use cyclesd_protocol::admin::FundingOperation;
use cyclesd_protocol::{OveragePolicy, Unit};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::allowances;
use super::form::{Form, Then, idempotency_key, name_owner, reason};
use crate::api::Result;
use crate::json::Members;
use crate::pages::budgets::{API, Ledger, allowance_of, named, tenant_of};
use crate::session::Session;
use crate::ui::{Field, Kind, choice, field, show};

pub(super) const AMOUNT_HINT: &str = "Such as $12.50, or 5000 in another unit.";

fn summary(ledger: &Value) -> Markup {
    let sum = |name| show::sum(Ledger(ledger).unit(), ledger.int(name));
    html! {
        p { (show::path(ledger.text("scope"))) }
        p {
            strong { (sum("remaining")) } " left of " (sum("allocated")) ", with "
            (sum("reserved")) " held by calls in flight"
            @if ledger.int("debt") > 0 { " and " (sum("debt")) " of debt" } "."
        }
    }
}

fn overage() -> Vec<Field> {
    vec![
        field("overdraft_limit", "Overdraft limit", Kind::Amount),
        choice("commit_overage_policy", "Overage policy", OveragePolicy::ALL),
    ]
}

/// `name` is what the request calls the operation.
pub(super) fn funding(name: &'static str) -> Vec<Field> {
    let operations = "Credit and Debit move the allocation, and Reset sets it. Reset spent also \
                      starts spend again.";
    vec![
        field("amount", "Amount", Kind::Amount).required().hint(AMOUNT_HINT),
        choice(name, "Operation", FundingOperation::ALL).required().hint(operations),
        reason(),
        idempotency_key(),
    ]
}

pub(super) fn starting_spend() -> Vec<Field> {
    vec![field("spent", "Spend starts at", Kind::Amount).hint("Only for Reset spent. 0 if blank.")]
}

pub(super) async fn create(session: &Session) -> Result<Form> {
    let scope = match session.param("scope") {
        "" => format!("tenant:{}", session.tenant()),
        given => given.into(),
    };
    let levels = "tenant:acme, then any of workspace, app, workflow, agent and toolset in that \
                  order: tenant:acme/agent:writer";
    Ok(Form {
        fields: vec![
            field("scope", "Scope", Kind::Text).required().hint(levels),
            field("allocated", "Amount", Kind::Amount).required().hint(AMOUNT_HINT),
            choice("unit", "Unit", Unit::ALL).required(),
        ],
        more: overage(),
        current: json!({"scope": scope, "unit": session.param("unit")}),
        finish: |session, body| name_owner(session, body, "scope"),
        then: Then::Go(|_, ledger| Ledger(ledger).page()),
        ..Form::new("New budget", "Create budget", Method::POST, API.into())
    })
}

pub(super) async fn fund(session: &Session) -> Result<Form> {
    let scope = session.param("scope");
    let ledger = match (named(session).await, allowance_of(scope)) {
        // An allowance that has refused every call has made no ledger yet.
        (Err(problem), Some(name)) if problem.status == 404 => {
            return allowances::edit_named(session, tenant_of(scope), name).await;
        }
        (found, _) => found?,
    };
    let form = Form {
        fields: funding("operation"),
        more: starting_spend(),
        current: json!({"operation": session.param("operation")}),
        unit: ledger.unit(),
        ..Form::new("Fund budget", "Fund", Method::POST, Ledger(&ledger).api_path("/fund"))
    };
    Ok(form.about(html! {
        (summary(&ledger))
        @if Ledger(&ledger).allowance().is_some() {
            p { "A credit lasts until the allowance renews." }
        }
    }))
}

pub(super) async fn edit(session: &Session) -> Result<Form> {
    let ledger = named(session).await?;
    let form = Form::new("Configure budget", "Save", Method::PATCH, Ledger(&ledger).api_path(""));
    Ok(Form { fields: overage(), unit: ledger.unit(), current: ledger.clone(), ..form }
        .about(summary(&ledger)))
}

pub(super) async fn freeze(session: &Session) -> Result<Form> {
    let effect = "New reservations and funding are refused. Calls in flight can still settle.";
    Ok(Form { dangerous: true, ..change_status(session, "Freeze", effect).await? })
}

pub(super) async fn unfreeze(session: &Session) -> Result<Form> {
    change_status(session, "Unfreeze", "Agents can spend from it again.").await
}

async fn change_status(session: &Session, verb: &'static str, effect: &str) -> Result<Form> {
    let ledger = named(session).await?;
    let path = Ledger(&ledger).api_path(&format!("/{}", verb.to_lowercase()));
    let form = Form::new(format!("{verb} budget"), verb, Method::POST, path);
    Ok(Form { fields: vec![reason()], ..form }.about(html! { (summary(&ledger)) p { (effect) } }))
}
