use axum::extract::Path;
use axum::response::Response;
use cyclesd_protocol::admin::{DeliveryStatus, EventType, Permission, WebhookStatus};
use maud::{Markup, html};
use serde_json::Value;

use crate::api::Result;
use crate::json::Members;
use crate::link::child;
use crate::session::Session;
use crate::ui::chart::{self, Slice};
use crate::ui::window;
use crate::ui::{
    self, Cell, Column, Kind, Listing, Page, card, choice, column, facts, field, show,
};

pub(crate) const URL_POLICY: &str = "/v1/admin/config/webhook-security";

pub(crate) fn api(session: &Session) -> &'static str {
    if session.is_admin() { "/v1/admin/webhooks" } else { "/v1/webhooks" }
}

pub(super) fn url_link(Cell { row, .. }: Cell<'_>) -> Markup {
    let page = child("/webhooks", row.text("subscription_id"));
    html! { a href=(page) { (row.text("url")) } small { (row.text("name")) } }
}

fn outcome(cell: Cell<'_>) -> Markup {
    html! {
        (show::status(cell))
        @if cell.text() == "RETRYING" { small { (show::when(cell.member("next_retry_at"))) } }
    }
}

fn response(Cell { row, .. }: Cell<'_>) -> Markup {
    html! {
        @match row["error_message"].as_str() {
            Some(error) => (error),
            None => (row.plain("response_status")),
        }
        @if let Some(ms) = row["response_time_ms"].as_i64() { small { (ms) " ms" } }
    }
}

const COLUMNS: &[Column] = &[
    column("URL", "url", url_link).sorted().wide(),
    column("Tenant", "tenant_id", show::tenant).sorted(),
    column("Status", "status", show::status).sorted(),
    column("Failures in a row", "consecutive_failures", show::count).sorted().numeric(),
    column("Last success", "last_success_at", show::when),
];

/// The first is for deliveries of more than one webhook.
pub(super) const DELIVERIES: &[Column] = &[
    column("To", "url", url_link).wide(),
    column("Event", "event_type", |it| show::record(it, show::text(it))).wide(),
    column("Status", "status", outcome),
    column("Response", "", response),
    column("Attempts", "attempts", show::count).numeric(),
    column("Queued", "attempted_at", show::when),
    column("Trace", "trace_id", show::trace),
];

const FACTS: &[Column] = &[
    column("Events", "event_types", show::tags).wide(),
    column("And all events of", "event_categories", show::tags),
    column("Tenant", "tenant_id", show::tenant),
    column("Only this scope", "scope_filter", show::scope),
    column("Failures in a row", "consecutive_failures", |it| {
        let most = show::count(it.member("disable_after_failures"));
        html! { (show::count(it)) small { "Disabled at " (most) } }
    }),
    column("Last success", "last_success_at", show::when),
    column("Last failure", "last_failure_at", show::when),
    column("Description", "description", show::text),
    column("Headers", "headers", show::tags).wide(),
    column("Thresholds", "thresholds", show::tags).wide(),
    column("Retries", "retry_policy", show::tags).wide(),
];

pub(crate) fn listing(session: &Session) -> Listing {
    Listing {
        filters: vec![
            field("search", "Search", Kind::Text),
            choice("status", "Status", WebhookStatus::ALL),
            choice("event_type", "Event", EventType::ALL),
        ],
        order: session.is_admin().then_some(("consecutive_failures", "desc")),
        ..Listing::new(
            session.link(api(session), &[]),
            COLUMNS,
            "No webhooks yet. One can warn you before a budget runs out.",
        )
    }
}

pub(super) async fn list(session: Session) -> Result<Response> {
    let actions = html! {
        @if session.is_admin() {
            (ui::action("URL policy", "edit-url-policy", &[]))
            (ui::opener("Bulk action", &session.carrying_query("/do/bulk-webhooks", &[])))
        }
        @if session.may(Permission::WebhooksWrite) {
            (ui::creator(&session, "New webhook", "create-webhook"))
        }
    };
    let page = Page::new("Webhooks", "Signed events, sent to your systems until they arrive.");
    listing(&session).below(&session, Page { actions, ..page }).await
}

fn health(session: &Session, latest: &[Value]) -> Markup {
    use DeliveryStatus::*;
    let slices = [Success, Retrying, Failed, Pending].map(|status| Slice {
        label: show::in_words(status.as_str()),
        count: latest.iter().filter(|it| it["status"] == status.as_str()).count() as i64,
        address: session.here(&[("status", status.as_str())]),
    });
    let mut times: Vec<_> =
        latest.iter().filter_map(|it| it["response_time_ms"].as_i64()).collect();
    times.sort_unstable();
    let ranks = [("Median", 50), ("95th percentile", 95), ("Slowest", 100)].into_iter();
    let ranks = ranks.filter_map(|(label, rank)| {
        Some((label, *times.get(times.len().checked_sub(1)? * rank / 100)?))
    });
    let bars = ranks.map(|(label, ms)| (html! { (label) }, ms)).collect::<Vec<_>>();
    html! {
        (chart::donut("Latest deliveries", &slices))
        (card("Response time", "",
            chart::ranking(&bars, |ms| html! { span { (ms) " ms" } }, "No answers yet.")))
    }
}

pub(super) async fn show(session: Session, Path(id): Path<String>) -> Result<Response> {
    let path = child(api(&session), &id);
    let webhook = session.api.get(&path, &[]).await?;
    let deliveries = Listing {
        filters: [vec![choice("status", "Deliveries", DeliveryStatus::ALL)], window()].concat(),
        ..Listing::new(path + "/deliveries", &DELIVERIES[1..], "Nothing has been sent yet.")
    };
    let latest = session.api.items(&deliveries.source, &[("limit", "100")]).await?;
    let status = show::status(Cell::of(&session, &webhook).member("status"));
    let body = html! {
        (card("Details", status, facts(&session, FACTS, &webhook)))
        div.grid { (health(&session, &latest)) }
    };
    let button =
        |label, action, status| ui::action(label, action, &[("id", &id), ("status", status)]);
    let actions = html! {
        @if session.may(Permission::WebhooksWrite) {
            (button("Test", "test-webhook", ""))
            @if session.is_admin() { (button("Replay", "replay-events", "")) }
            @if webhook["status"] == "ACTIVE" { (button("Pause", "set-webhook-status", "PAUSED")) }
            @else { (button("Resume", "set-webhook-status", "ACTIVE")) }
            (button("Edit", "edit-webhook", ""))
            (button("Rotate secret", "rotate-secret", ""))
            (button("Delete", "delete-webhook", ""))
        }
    };
    let title = Some(webhook.text("name")).filter(|name| !name.is_empty()).unwrap_or("Webhook");
    let page = Page::new(title, html! { code { (webhook.text("url")) } });
    deliveries.below(&session, Page { body, actions, ..page }).await
}
