//! All that one trace id has left behind.

use std::collections::BTreeSet;

use axum::extract::Path;
use cyclesd_protocol::admin::{Permission, TenantId};
use maud::html;
use serde_json::Value;

use super::{audit, events, webhooks};
use crate::api::Result;
use crate::json::Members;
use crate::link::{child, link};
use crate::session::Session;
use crate::ui::{Page, card, table};

/// Deliveries are listed only by webhook, so each that may have some costs a query.
const MOST_WEBHOOKS: usize = 100;

pub(super) async fn show(session: Session, Path(id): Path<String>) -> Result<Page> {
    let (session, traced) = (&session, [("trace_id", &*id), ("sort_dir", "asc"), ("limit", "100")]);
    let all = |page| html! { a href=(link(page, &traced[..1])) { "Open as a list" } };
    let mut cards = Vec::new();
    if session.is_admin() {
        let entries = session.api.items(audit::API, &traced).await?;
        let rows = table(session, audit::COLUMNS, &entries, "No audit entry has this trace id.");
        cards.push(card("Audit entries", all("/audit"), rows));
    }
    let events = session.api.items(&events::source(session), &traced).await?;
    let rows = table(session, events::COLUMNS, &events, "No event has this trace id.");
    cards.push(card("Events", all("/events"), rows));
    if session.may(Permission::WebhooksRead) {
        let (deliveries, is_partial) = deliveries(session, &id, &events).await?;
        let rows =
            table(session, webhooks::DELIVERIES, &deliveries, "No webhook was sent these events.");
        let limit = html! { @if is_partial { "There may be more, on the webhooks' own pages" } };
        cards.push(card("Webhook deliveries", limit, rows));
    }
    let body = html! { @for card in cards { (card) } };
    Ok(Page { body, ..Page::new("Trace", html! { code { (id) } }) })
}

/// An event's deliveries are queued at the event's own time, which is how they are found. Also
/// returns whether a limit was reached.
async fn deliveries(session: &Session, id: &str, events: &[Value]) -> Result<(Vec<Value>, bool)> {
    let [first, last] =
        [events.first(), events.last()].map(|it| it.map_or("", |it| it.text("timestamp")));
    let system = TenantId::SYSTEM;
    let mut owners: BTreeSet<_> = events.iter().map(|event| event.text("tenant_id")).collect();
    owners.extend((session.is_admin() && !events.is_empty()).then_some(&*system));
    let (api, mut receivers, mut is_partial) = (webhooks::api(session), Vec::new(), false);
    for owner in owners {
        let page = session.api.page(api, &[("tenant_id", owner), ("limit", "100")]).await?;
        is_partial |= page.next_cursor.is_some();
        receivers.extend(page.items);
    }
    is_partial |= receivers.len() > MOST_WEBHOOKS;
    let mut found = Vec::new();
    for webhook in receivers.iter().take(MOST_WEBHOOKS) {
        let path = child(api, webhook.text("subscription_id")) + "/deliveries";
        let page =
            session.api.page(&path, &[("from", first), ("to", last), ("limit", "100")]).await?;
        is_partial |= page.next_cursor.is_some();
        for mut delivery in page.items.into_iter().filter(|it| it["trace_id"] == id) {
            delivery["url"] = webhook["url"].clone();
            found.push(delivery);
        }
    }
    Ok((found, is_partial))
}
