use std::collections::BTreeSet;

use axum::response::Response;
use cyclesd_client::Call;
use cyclesd_protocol::AllowanceList;
use cyclesd_protocol::admin::{Allowance, AllowanceRule, Permission};
use maud::{Markup, html};

use super::stops;
use crate::api::Result;
use crate::link::link;
use crate::session::Session;
use crate::ui::{self, Columns, Listing, Nothing, Page, columns, show};

/// `P1D` as `1 day`, and `PT6H` as `6 hours`.
fn period(every: &str) -> String {
    let is_time = every.contains('T');
    let noun = match every.chars().last() {
        Some('Y') => "year",
        Some('M') if !is_time => "month",
        Some('W') => "week",
        Some('D') => "day",
        Some('H') => "hour",
        Some('M') => "minute",
        _ => "second",
    };
    match every.trim_matches(char::is_alphabetic).parse() {
        Ok(count) => show::counted(count, noun),
        Err(_) => every.into(),
    }
}

fn amount(AllowanceRule { unit, amount, exceptions, .. }: &AllowanceRule) -> Markup {
    html! {
        (show::sum(*unit, amount.get()))
        @if !exceptions.is_empty() { small { (show::counted(exceptions.len(), "exception")) } }
    }
}

fn renewal(rule: &AllowanceRule) -> Markup {
    html! {
        @if let Some(renew) = &rule.renew {
            "Every " (period(&renew.every.to_string()).trim_start_matches("1 "))
            @if let Some(zone) = &renew.time_zone { small { (zone) } }
        } @else { "Never" }
        @if let Some(idle) = &rule.forget_after {
            small { "Forgets when idle for " (period(&idle.to_string())) }
        }
        @if let Some(most) = rule.carry_over_up_to.filter(|it| it.get() > 0) {
            small { "Carries over " (show::sum(rule.unit, most.get())) }
        }
    }
}

fn or_else(shown: Markup, otherwise: &str) -> Markup {
    html! { @if shown.0.is_empty() { span.muted { (otherwise) } } @else { (shown) } }
}

fn ledgers(Allowance { tenant_id, name, rule, ledgers, .. }: &Allowance) -> Markup {
    let below = if rule.per.is_empty() { "" } else { "/" };
    let prefix = format!("tenant:{tenant_id}/allowance:{name}{below}");
    let list = link("/budgets", &[("tenant_id", tenant_id), ("scope_prefix", &prefix)]);
    html! { a href=(list) { (show::counted(*ledgers as usize, "budget")) } }
}

fn buttons(allowance: &Allowance) -> Markup {
    let named = [("tenant_id", &*allowance.tenant_id), ("name", &allowance.name)];
    html! {
        (ui::action("Add credit", "credit-caller", &named))
        (ui::action("Edit", "edit-allowance", &named))
        (ui::action("Delete", "delete-allowance", &named))
    }
}

/// A stop has an allowance for each unit, and the first stands for them all.
fn one_row_for_a_stop(mut allowances: Vec<Allowance>) -> Vec<Allowance> {
    let mut seen = BTreeSet::new();
    allowances.retain(|it| {
        stops::agent(it)
            .is_none_or(|agent| seen.insert((it.tenant_id.to_string(), agent.to_lowercase())))
    });
    allowances
}

fn is_stop(allowance: &Allowance) -> bool {
    stops::agent(allowance).is_some()
}

const COLUMNS: Columns<Allowance> = columns! { |session, it: Allowance|
    "Name" => if is_stop(it) { stops::badge() } else { show::record(it, &it.name) };
    "Tenant" => it.tenant_id;
    "Amount".numeric() => (!is_stop(it)).then(|| amount(&it.rule));
    "For each".wide() => (!is_stop(it)).then(|| or_else(show::tags(&it.rule.per), "Shared"));
    "Applies to" => or_else(show::tags(&it.rule.conditions), "Every call");
    "Renews" => (!is_stop(it)).then(|| renewal(&it.rule));
    "In use" => (!is_stop(it)).then(|| ledgers(it));
    "Actions".buttons() => match is_stop(it) {
        true => Some(stops::resume_button(session, &it.tenant_id, &it.name)),
        false => session.is_admin().then(|| buttons(it)),
    };
};

/// Those of the tenant in view, or of all.
fn source(session: &Session) -> Call<AllowanceList> {
    match session.tenant() {
        "" => session.api.all_allowances(),
        tenant => session.api.allowances(tenant),
    }
}

pub(super) fn may_read(session: &Session) -> bool {
    session.may(Permission::BudgetsRead) && session.identity.scope_filter.is_none()
}

/// The first in view, or none if the visitor may not read them.
pub(super) async fn readable(session: &Session, most: usize) -> Result<Vec<Allowance>> {
    if !may_read(session) {
        return Ok(Vec::new());
    }
    Ok(source(session).first(most).await?)
}

pub(super) async fn list(session: Session) -> Result<Response> {
    let list = |_: &Nothing, _: &Nothing| source(&session);
    let mut page =
        Page::new("Allowances", "Budgets that renew, one for each agent, tool, model or user.");
    if session.is_admin() {
        page.actions = ui::creator(&session, "New allowance", "create-allowance");
    }
    let none = "No allowances yet. One can give every agent $5 a day, new agents included.";
    let listing =
        Listing { arrange: one_row_for_a_stop, ..Listing::new(COLUMNS, Vec::new(), none) };
    listing.below(&session, page, list).await
}
