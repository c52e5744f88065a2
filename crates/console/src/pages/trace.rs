//! All that one trace id has left behind.

use std::collections::BTreeSet;

use axum::extract::Path;
use cyclesd_protocol::admin::*;
use maud::html;

use super::webhooks::{self, Sent};
use super::{audit, events};
use crate::api::{Problem, Result};
use crate::link::link;
use crate::session::Session;
use crate::ui::{Page, card, excerpt, table};

/// Deliveries are listed only by webhook, so each that may have some costs a query.
const MOST_WEBHOOKS: usize = 100;

pub(super) async fn show(session: Session, Path(id): Path<String>) -> Result<Page> {
    let (session, trace_id) =
        (&session, Some(id.parse().map_err(|it| Problem::at("Trace id", it))?));
    let list = |page| link(page, &[("trace_id", &id)]);
    let all = |page| html! { a href=(list(page)) { "Open as a list" } };
    let mut cards = Vec::new();
    if session.is_admin() {
        let traced = AuditFilter { trace_id: Option::clone(&trace_id), ..Default::default() };
        let oldest_first = Sort::ascending(AuditSort::Timestamp);
        let entries = session.api.audit_log(&traced, &oldest_first).page(100, None).await?;
        let rows = excerpt(
            session,
            audit::COLUMNS,
            &entries,
            "No audit entry has this trace id.",
            &list("/audit"),
        );
        cards.push(card("Audit entries", all("/audit"), rows));
    }
    let traced = EventFilter { trace_id, ..session.in_view()? };
    let events =
        session.api.events(&traced, &Sort::ascending(EventSort::Timestamp)).page(100, None).await?;
    let rows =
        excerpt(session, events::COLUMNS, &events, "No event has this trace id.", &list("/events"));
    cards.push(card("Events", all("/events"), rows));
    if session.may(Permission::WebhooksRead) {
        let (deliveries, is_partial) = deliveries(session, &id, &events.items).await?;
        let rows =
            table(session, webhooks::DELIVERIES, &deliveries, "No webhook was sent these events.");
        let is_partial = is_partial || events.next_cursor.is_some();
        let limit = html! { @if is_partial { "There may be more, on the webhooks' own pages" } };
        cards.push(card("Webhook deliveries", limit, rows));
    }
    let body = html! { @for card in cards { (card) } };
    Ok(Page { body, ..Page::new("Trace", html! { code { (id) } }) })
}

/// An event's deliveries are queued at the event's own time, which is how they are found. Also
/// returns whether a limit was reached.
async fn deliveries(session: &Session, id: &str, events: &[Event]) -> Result<(Vec<Sent>, bool)> {
    let [from, to] = [events.first(), events.last()].map(|it| it.map(|event| event.timestamp));
    let mut owners: BTreeSet<_> = events.iter().map(|event| event.tenant_id.clone()).collect();
    owners.extend((session.is_admin() && !events.is_empty()).then_some(TenantId::SYSTEM));
    let (api, mut receivers, mut is_partial) = (&session.api, Vec::new(), false);
    for owner in owners {
        let owned = WebhookFilter { tenant_id: owner.parse().ok(), ..Default::default() };
        let page = api.webhooks(&owned, &Sort::default()).page(100, None).await?;
        is_partial |= page.next_cursor.is_some();
        receivers.extend(page.items);
    }
    is_partial |= receivers.len() > MOST_WEBHOOKS;
    let (meanwhile, mut found) = (DeliveryFilter { status: None, from, to }, Vec::new());
    for webhook in receivers.iter().take(MOST_WEBHOOKS) {
        let page = api.deliveries(&webhook.subscription_id, &meanwhile).page(100, None).await?;
        is_partial |= page.next_cursor.is_some();
        let traced = page.items.into_iter().filter(|it| it.trace_id == id);
        found.extend(traced.map(|delivery| Sent { to: Some(webhook.clone()), delivery }));
    }
    Ok((found, is_partial))
}
