//! What a call would meet, without making it.

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use cyclesd_protocol::money::reworded;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::budgets::scope_link;
use super::spend::level_filters;
use super::tenants;
use crate::api::Result;
use crate::json::Members;
use crate::session::Session;
use crate::ui::{
    self, Cell, Column, Field, Kind, Page, card, column, facts, field, filter_bar, read_filters,
    show, table,
};

fn verdict(cell: Cell<'_>) -> Markup {
    match cell.row["denial"].as_str() {
        Some(why) => html! { (show::badge("bad", "Denies")) small { (reworded(why)) } },
        None => show::badge("good", "Allows"),
    }
}

fn ledger(cell: Cell<'_>) -> Markup {
    html! {
        @if cell.row["exists"] == true { (scope_link(cell)) }
        @else { (show::scope(cell)) small { "Made on first use" } }
    }
}

const LEDGERS: &[Column] = &[
    column("Scope", "scope", ledger).wide(),
    column("Remaining", "remaining", show::amount).numeric(),
    column("Allocated", "allocated", show::amount).numeric(),
    column("Period ends", "period_end", show::when),
    column("Verdict", "", verdict).wide(),
];

const POLICIES: &[Column] = &[
    column("Name", "name", show::text),
    column("Applies to", "scope_pattern", show::scope).wide(),
    column("Priority", "priority", show::count).numeric(),
    column("Verdict", "", verdict).wide(),
];

const TERMS: &[Column] = &[
    column("Overage policy", "overage_policy", show::words),
    column("Default hold", "default_ttl_ms", show::duration),
    column("Longest hold", "max_ttl_ms", show::duration),
    column("Most extensions", "max_extensions", show::count),
    column("Caps", "caps", show::tags).wide(),
];

fn call_fields() -> Vec<Field> {
    vec![
        field("amount", "Estimate", Kind::Amount).required(),
        field("name", "Model or tool", Kind::Text),
    ]
}

fn rare_fields() -> Vec<Field> {
    vec![
        field("kind", "Action kind", Kind::Text),
        field("dimensions", "Dimensions, as name=value", Kind::Pairs),
    ]
}

async fn explanation(session: &Session) -> Result<Markup> {
    let call = read_filters(session, &[call_fields(), rare_fields()].concat())?;
    let mut subject = read_filters(session, &level_filters())?;
    subject["tenant"] = session.tenant().into();
    subject["dimensions"] = call["dimensions"].clone();
    let kind = call["kind"].as_str().unwrap_or("llm.completion");
    let action = json!({"kind": kind, "name": call.text("name")});
    let request = json!({"subject": subject, "action": action, "estimate": call["amount"]});
    let answer = session.api.send(Method::POST, "/v1/x-cyclesd/explain", &request).await?;
    let mut ledgers: Vec<Value> = answer.list("ledgers").into();
    ledgers.iter_mut().for_each(|ledger| ledger["unit"] = call["amount"]["unit"].clone());
    Ok(html! {
        @if answer["decision"] == "DENY" {
            p.notice.bad { strong { "Denied. " } (reworded(answer.text("message"))) }
        } @else {
            p.notice.good { strong { "Allowed. " } "Every budget and policy below has room." }
        }
        (card("Budgets and allowances", "", table(session, LEDGERS, &ledgers, "None applies.")))
        (card("Policies", "", table(session, POLICIES, answer.list("policies"), "None applies.")))
        (card("Terms of the reservation", "", facts(session, TERMS, &answer)))
    })
}

pub(super) async fn show(session: Session) -> Result<Response> {
    let page = Page::new("Explain", "Which budgets, allowances and policies a call would meet.");
    if let Some(chooser) = tenants::chooser(&session, &page).await? {
        return Ok(chooser);
    }
    let invitation = "Describe a call, with an estimate such as $0.25. Nothing is reserved.";
    let outcome = match session.param("amount") {
        "" => Ok(html! { section.card { (ui::empty(invitation)) } }),
        _ => explanation(&session).await,
    };
    let status = outcome.as_ref().map_or_else(|problem| problem.status, |_| StatusCode::OK);
    let outcome = outcome.unwrap_or_else(|problem| ui::alert(&problem.message));
    let fields = [call_fields(), level_filters(), rare_fields()].concat();
    let body = html! { section.card { (filter_bar(&session, &fields, "Explain")) } (outcome) };
    Ok((status, Page { body, live: false, ..page }).into_response())
}
