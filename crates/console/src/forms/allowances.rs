use axum::http::Method;
use cyclesd_protocol::Unit;
use maud::html;
use serde_json::json;

use super::budgets::AMOUNT_HINT;
use super::form::{self, Form, Then};
use crate::api::Result;
use crate::json::Members;
use crate::link::{child, link};
use crate::pages::allowances::api;
use crate::session::Session;
use crate::ui::show::counted;
use crate::ui::{Field, Kind, choice, field};

fn path(tenant: &str, name: &str) -> String {
    child(&api(tenant), name)
}

fn terms() -> Vec<Field> {
    vec![
        field("amount", "Amount", Kind::BareAmount).required().hint(AMOUNT_HINT),
        field("renew.every", "Renews every", Kind::Text)
            .hint("PT1H for an hour, P1D, P1W or P1M. Never if blank."),
        field("match", "Only calls with", Kind::Pairs).hint("One on each line: workspace=prod"),
        field("exceptions", "Exceptions", Kind::Exceptions)
            .hint("One on each line: $50 for agent=research"),
    ]
}

fn fine_print() -> Vec<Field> {
    vec![
        field("renew.time_zone", "Time zone", Kind::Text).hint("Such as Asia/Tokyo. UTC if blank."),
        field("renew.anchor", "Periods count from (UTC)", Kind::Instant),
        field("carry_over_up_to", "Carry over up to", Kind::BareAmount),
        field("max_ledgers", "Most budgets", Kind::Number),
    ]
}

pub(super) async fn create(session: &Session) -> Result<Form> {
    let identity = vec![
        form::tenant(session),
        field("name", "Name", Kind::Text).required(),
        field("per", "One budget for each", Kind::Words)
            .hint("Subject levels, action_name or dimensions.user"),
        choice("unit", "Unit", Unit::ALL).required(),
    ];
    let path = "/v1/x-cyclesd/tenants/{tenant_id}/allowances/{name}".into();
    Ok(Form {
        fields: [identity, terms()].concat(),
        more: fine_print(),
        current: json!({
            "tenant_id": session.tenant(), "per": ["agent"], "renew": {"every": "P1D"},
        }),
        then: Then::Go(|_, made| link("/allowances", &[("tenant_id", made.text("tenant_id"))])),
        must_be_new: true,
        ..Form::new("New allowance", "Create allowance", Method::PUT, path)
    })
}

pub(super) async fn edit(session: &Session) -> Result<Form> {
    edit_named(session, session.tenant(), session.param("name")).await
}

pub(super) async fn edit_named(session: &Session, tenant: &str, name: &str) -> Result<Form> {
    let current = session.api.get(&path(tenant, name), &[]).await?;
    let form = Form {
        fields: terms(),
        more: fine_print(),
        unit: current.unit(),
        body: json!({"per": current["per"], "unit": current["unit"]}),
        current,
        ..Form::new(format!("Edit {name}"), "Save", Method::PUT, path(tenant, name))
    };
    Ok(form.about("A change applies at once, and erases no spend."))
}

pub(super) async fn delete(session: &Session) -> Result<Form> {
    let path = path(session.tenant(), session.param("name"));
    let allowance = session.api.get(&path, &[]).await?;
    let form =
        Form::new(format!("Delete {}", allowance.text("name")), "Delete", Method::DELETE, path);
    Ok(Form { dangerous: true, ..form }.about(html! {
        "It stops limiting " (allowance.text("tenant_id")) " at once. It has "
        strong { (counted(allowance.int("ledgers") as usize, "budget")) }
        ". Calls in flight still settle."
    }))
}
