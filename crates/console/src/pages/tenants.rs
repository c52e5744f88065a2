use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use cyclesd_protocol::SortDirection::Ascending;
use cyclesd_protocol::admin::{Sort, Tenant, TenantFilter, TenantSort, TenantStatus};
use maud::{Markup, html};

use super::{budgets, keys};
use crate::api::Result;
use crate::link::link;
use crate::session::Session;
use crate::ui::show::Exactly;
use crate::ui::{
    self, Columns, Listing, Page, Show, card, columns, excerpt, facts, fields, one_of, show, time,
};

const NONE: &str =
    "No tenants yet. A tenant is a customer or a team, with its own keys and budgets.";

const MOST_OFFERED: usize = 100;

pub(super) const COLUMNS: Columns<Tenant> = columns! { |session, it: Tenant|
    "Id".sorted(TenantSort::TenantId) => it.tenant_id;
    "Name".sorted(TenantSort::Name).wide() => it.name;
    "Parent" => it.parent_tenant_id;
    "Status".sorted(TenantSort::Status) => it.status;
    "Created".sorted(TenantSort::CreatedAt) => it.created_at;
};

const FACTS: Columns<Tenant> = columns! { |session, it: Tenant|
    "Overage policy" => it.default_commit_overage_policy;
    "Default hold" => time::exact_duration(it.default_reservation_ttl_ms);
    "Longest hold" => time::exact_duration(it.max_reservation_ttl_ms);
    "Most extensions" => it.max_reservation_extensions;
    "Lapsed holds" => it.reservation_expiry_policy;
    "Parent" => it.parent_tenant_id;
    "Created" => Exactly(it.created_at);
    "Suspended" => it.suspended_at.map(Exactly);
    "Closed" => it.closed_at.map(Exactly);
    "Metadata" => show::tags(&it.metadata);
};

/// Enough to choose from, in the order of their ids.
pub(crate) async fn first(session: &Session) -> Result<Vec<Tenant>> {
    let by_id = Sort::ascending(TenantSort::TenantId);
    Ok(session.api.tenants(&TenantFilter::default(), &by_id).first(MOST_OFFERED).await?)
}

/// For a list that the API gives only for one tenant: the way to choose one, unless one is in view.
pub(super) async fn chooser(session: &Session, page: &Page) -> Result<Option<Response>> {
    if !session.tenant().is_empty() {
        return Ok(None);
    }
    let tenants = first(session).await?;
    let address = |tenant: &Tenant| session.here(&[("tenant_id", &tenant.tenant_id)]);
    let body = match &*tenants {
        [only] => return Ok(Some(Redirect::to(&address(only)).into_response())),
        [] => card(
            "Choose a tenant",
            ui::creator(session, "New tenant", "create-tenant"),
            ui::empty(NONE),
        ),
        _ => card(
            "Choose a tenant",
            html! {
                @if tenants.len() == MOST_OFFERED { "The first " (MOST_OFFERED) }
                a href="/tenants" { "Find a tenant" }
            },
            html! {
                ul.choices { @for tenant in &tenants { li {
                    a href=(address(tenant)) {
                        strong { (tenant.tenant_id) } small { (tenant.name) }
                    }
                } } }
            },
        ),
    };
    Ok(Some(Page { body, actions: Markup::default(), live: false, ..page.clone() }.into_response()))
}

pub(super) async fn list(session: Session) -> Result<Response> {
    let filters = fields! { [TenantFilter]
        search: "Search", Text;
        status: "Status", one_of(TenantStatus::ALL);
        parent_tenant_id: "Parent", Tenant;
    };
    let order = Some((TenantSort::TenantId.as_str(), Ascending));
    let listing = Listing { order, ..Listing::new(COLUMNS, filters, NONE) };
    let bulk = session.carrying_query("/do/bulk-tenants", &[("tenant_id", "")]);
    let actions = html! {
        (ui::opener("Bulk action", &bulk))
        (ui::creator(&session, "New tenant", "create-tenant"))
    };
    let page = Page::new("Tenants", "Each has its own keys, budgets and records.");
    let list = |filter: &_, sort: &_| session.api.tenants(filter, sort);
    listing.below(&session, Page { actions, ..page }, list).await
}

pub(super) async fn show(session: Session, Path(id): Path<String>) -> Result<Page> {
    let (session, own) = (&session, [("tenant_id", &*id)]);
    let tenant = session.api.tenant(&id).await?;
    let cyclesd_protocol::Page { items, next_cursor } = budgets::under(session, "", 15).await?;
    let ledgers = cyclesd_protocol::Page { items: budgets::as_tree(items), next_cursor };
    let newest_keys =
        session.api.keys(&session.in_view()?, &Sort::default()).page(10, None).await?;

    let related =
        ["usage", "reservations", "allowances", "policies", "webhooks", "events", "audit"];
    let is_open = tenant.status != TenantStatus::Closed;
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
            excerpt(session, budgets::COLUMNS, &ledgers, "No budgets yet.", &link("/budgets", &own))))
        (card("API keys", aside("/keys", "New key", "create-key"),
            excerpt(session, keys::COLUMNS, &newest_keys, "No keys yet.", &link("/keys", &own))))
        (card("Settings", html! { @if is_open { (ui::action("Edit", "edit-tenant", &own)) } },
            facts(session, FACTS, &tenant)))
    };
    let turn = |label, to: TenantStatus| {
        ui::action(label, "set-tenant-status", &[own[0], ("status", to.as_str())])
    };
    let actions = html! {
        @if is_open {
            (ui::action("Freeze all budgets", "freeze-tenant", &own))
            @if tenant.status == TenantStatus::Active { (turn("Suspend", TenantStatus::Suspended)) }
            @else { (turn("Reactivate", TenantStatus::Active)) }
            (turn("Close", TenantStatus::Closed))
        }
    };
    let subtitle = html! { code { (id) } " " (tenant.status.show(session)) };
    Ok(Page { body, actions, ..Page::new(&*tenant.name, subtitle) })
}
