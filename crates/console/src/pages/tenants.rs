use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use cyclesd_protocol::admin::TenantStatus;
use maud::{Markup, html};
use serde_json::Value;

use super::{budgets, keys};
use crate::api::Result;
use crate::json::Members;
use crate::link::{child, link};
use crate::session::Session;
use crate::ui::{
    self, Cell, Column, Kind, Listing, Page, card, choice, column, facts, field, show, table,
};

pub(crate) const API: &str = "/v1/admin/tenants";

const NONE: &str =
    "No tenants yet. A tenant is a customer or a team, with its own keys and budgets.";

const COLUMNS: &[Column] = &[
    column("Id", "tenant_id", show::tenant).sorted(),
    column("Name", "name", show::text).sorted().wide(),
    column("Parent", "parent_tenant_id", show::text),
    column("Status", "status", show::status).sorted(),
    column("Created", "created_at", show::when).sorted(),
];

const FACTS: &[Column] = &[
    column("Overage policy", "default_commit_overage_policy", show::words),
    column("Default hold", "default_reservation_ttl_ms", show::duration),
    column("Longest hold", "max_reservation_ttl_ms", show::duration),
    column("Most extensions", "max_reservation_extensions", show::count),
    column("Lapsed holds", "reservation_expiry_policy", show::words),
    column("Parent", "parent_tenant_id", show::text),
    column("Created", "created_at", show::exactly_when),
    column("Suspended", "suspended_at", show::exactly_when),
    column("Closed", "closed_at", show::exactly_when),
    column("Metadata", "metadata", show::tags),
];

/// Enough to choose from, in the order of their ids.
pub(crate) async fn first(session: &Session) -> Result<Vec<Value>> {
    session.api.items(API, &[("sort_by", "tenant_id"), ("sort_dir", "asc"), ("limit", "100")]).await
}

/// For a list that the API gives only for one tenant: the way to choose one, unless one is in view.
pub(super) async fn chooser(session: &Session, page: &Page) -> Result<Option<Response>> {
    if !session.tenant().is_empty() {
        return Ok(None);
    }
    let tenants = first(session).await?;
    let address = |tenant: &Value| session.here(&[("tenant_id", tenant.text("tenant_id"))]);
    let body = match &*tenants {
        [only] => return Ok(Some(Redirect::to(&address(only)).into_response())),
        [] => card(
            "Choose a tenant",
            ui::creator(session, "New tenant", "create-tenant"),
            ui::empty(NONE),
        ),
        _ => card(
            "Choose a tenant",
            html! { a href="/tenants" { "Find a tenant" } },
            html! {
                ul.choices { @for tenant in &tenants { li {
                    a href=(address(tenant)) {
                        strong { (tenant.text("tenant_id")) } small { (tenant.text("name")) }
                    }
                } } }
            },
        ),
    };
    Ok(Some(Page { body, actions: Markup::default(), live: false, ..page.clone() }.into_response()))
}

pub(crate) fn listing() -> Listing {
    Listing {
        filters: vec![
            field("search", "Search", Kind::Text),
            choice("status", "Status", TenantStatus::ALL),
            field("parent_tenant_id", "Parent", Kind::Tenant),
        ],
        order: Some(("tenant_id", "asc")),
        ..Listing::new(API.into(), COLUMNS, NONE)
    }
}

pub(super) async fn list(session: Session) -> Result<Response> {
    let bulk = session.carrying_query("/do/bulk-tenants", &[("tenant_id", "")]);
    let actions = html! {
        (ui::opener("Bulk action", &bulk))
        (ui::creator(&session, "New tenant", "create-tenant"))
    };
    let page = Page::new("Tenants", "Each has its own keys, budgets and records.");
    listing().below(&session, Page { actions, ..page }).await
}

pub(super) async fn show(session: Session, Path(id): Path<String>) -> Result<Page> {
    let tenant = session.api.get(&child(API, &id), &[]).await?;

    let (session, own) = (&session, [("tenant_id", &*id)]);
    let by_path = [("sort_by", "scope"), ("sort_dir", "asc"), ("limit", "15")];
    let ledgers = budgets::as_tree(session.api.items(&budgets::source(session), &by_path).await?);
    let newest_keys = session.api.items(keys::API, &[own[0], ("limit", "10")]).await?;

    let related =
        ["usage", "reservations", "allowances", "policies", "webhooks", "events", "audit"];
    let is_open = tenant["status"] != "CLOSED";
    let aside = |page: &str, label: &str, action: &str| {
        html! {
            a href=(link(page, &own)) { "See all" } @if is_open {
                (ui::action(label, action, &own))
            }
        }
    };
    let body = html! {
        div.tabs { @for page in related {
            a href=(link(&format!("/{page}"), &own)) { (show::in_words(page)) }
        } }
        (card("Budgets", aside("/budgets", "New budget", "create-budget"),
            table(session, budgets::COLUMNS, &ledgers, "No budgets yet.")))
        (card("API keys", aside("/keys", "New key", "create-key"),
            table(session, keys::COLUMNS, &newest_keys, "No keys yet.")))
        (card("Settings", html! { @if is_open { (ui::action("Edit", "edit-tenant", &own)) } },
            facts(session, FACTS, &tenant)))
    };
    let turn =
        |label, status| ui::action(label, "set-tenant-status", &[own[0], ("status", status)]);
    let actions = html! {
        @if is_open {
            (ui::action("Freeze all budgets", "freeze-tenant", &own))
            @if tenant["status"] == "ACTIVE" { (turn("Suspend", "SUSPENDED")) }
            @else { (turn("Reactivate", "ACTIVE")) }
            (turn("Close", "CLOSED"))
        }
    };
    let subtitle =
        html! { code { (id) } " " (show::status(Cell::of(session, &tenant).member("status"))) };
    Ok(Page { body, actions, ..Page::new(tenant.text("name"), subtitle) })
}
