use axum::response::Response;
use maud::{Markup, html};

use crate::api::Result;
use crate::json::Members;
use crate::link::{child, link};
use crate::session::Session;
use crate::ui::{self, Cell, Column, Listing, Page, column, show};

pub(crate) fn api(tenant: &str) -> String {
    child("/v1/x-cyclesd/tenants", tenant) + "/allowances"
}

/// `P1D` as `day`, and `PT6H` as `6 hours`.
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
        Ok(1) => noun.into(),
        Ok(count) => show::counted(count, noun),
        Err(_) => every.into(),
    }
}

fn amount(cell @ Cell { row, .. }: Cell<'_>) -> Markup {
    let exceptions = row.list("exceptions").len();
    html! {
        (show::amount(cell))
        @if exceptions > 0 { small { (show::counted(exceptions, "exception")) } }
    }
}

fn renewal(cell @ Cell { row, .. }: Cell<'_>) -> Markup {
    html! {
        @if row["renew"].is_null() { "Never" } @else {
            "Every " (period(row.text("renew.every"))) small { (row.text("renew.time_zone")) }
        }
        @if row.int("carry_over_up_to") > 0 {
            small { "Carries over " (show::amount(cell.member("carry_over_up_to"))) }
        }
    }
}

fn or_else(shown: Markup, otherwise: &str) -> Markup {
    html! { @if shown.0.is_empty() { span.muted { (otherwise) } } @else { (shown) } }
}

fn ledgers(cell @ Cell { row, .. }: Cell<'_>) -> Markup {
    let below = if row.list("per").is_empty() { "" } else { "/" };
    let prefix = format!("tenant:{}/allowance:{}{below}", row.text("tenant_id"), row.text("name"));
    let list = link("/budgets", &[("tenant_id", row.text("tenant_id")), ("scope_prefix", &prefix)]);
    html! { a href=(list) { (show::counted(cell.value.int("") as usize, "budget")) } }
}

fn buttons(Cell { session, row, .. }: Cell<'_>) -> Markup {
    let named = ["tenant_id", "name"].map(|name| (name, row.text(name)));
    html! { @if session.is_admin() {
        (ui::action("Edit", "edit-allowance", &named))
        (ui::action("Delete", "delete-allowance", &named))
    } }
}

const COLUMNS: &[Column] = &[
    column("Name", "name", |it| show::record(it, show::text(it))),
    column("Tenant", "tenant_id", show::tenant),
    column("Amount", "amount", amount).numeric(),
    column("For each", "", |it| or_else(show::tags(it.member("per")), "Shared")),
    column("Applies to", "", |it| or_else(show::tags(it.member("match")), "Every call")).wide(),
    column("Renews", "", renewal),
    column("In use", "ledgers", ledgers),
    Column::buttons(buttons),
];

pub(super) async fn list(session: Session) -> Result<Response> {
    let source = match session.tenant() {
        "" => "/v1/x-cyclesd/allowances".into(),
        tenant => api(tenant),
    };
    let mut page =
        Page::new("Allowances", "Budgets that renew, one for each agent, tool, model or user.");
    if session.is_admin() {
        page.actions = ui::creator(&session, "New allowance", "create-allowance");
    }
    let none = "No allowances yet. One can give every agent $5 a day, new agents included.";
    Listing::new(source, COLUMNS, none).below(&session, page).await
}
