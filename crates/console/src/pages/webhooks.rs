use axum::extract::Path;
use axum::response::Response;
use cyclesd_protocol::SortDirection::Descending;
use cyclesd_protocol::admin::*;
use maud::{Markup, html};

use crate::api::Result;
use crate::link::child;
use crate::session::Session;
use crate::ui::chart::{self, Slice};
use crate::ui::{
    self, Columns, Listing, Nothing, Page, Show, card, columns, facts, fields, one_of, show, window,
};

fn url_link(webhook: &Subscription) -> Markup {
    let page = child("/webhooks", &webhook.subscription_id);
    show::noted(html! { a href=(page) { (webhook.url) } }, webhook.name.as_deref().unwrap_or(""))
}

fn outcome(session: &Session, it: &Delivery) -> Markup {
    html! {
        (it.status.show(session))
        @if it.status == DeliveryStatus::Retrying { small { (it.next_retry_at.show(session)) } }
    }
}

fn response(delivery: &Delivery) -> Markup {
    html! {
        @if let Some(error) = &delivery.error_message { (error) }
        @else if let Some(status) = delivery.response_status { (status) }
        @if let Some(ms) = delivery.response_time_ms { small { (ms) " ms" } }
    }
}

fn redeliver_button(session: &Session, it: &Delivery) -> Option<Markup> {
    let is_lost =
        it.status == DeliveryStatus::Failed && it.event_type != EventType::SystemWebhookTest;
    let named = [("id", &*it.subscription_id), ("delivery_id", &it.delivery_id)];
    (is_lost && session.may(Permission::WebhooksWrite))
        .then(|| ui::action("Send again", "redeliver", &named))
}

const COLUMNS: Columns<Subscription> = columns! { |session, it: Subscription|
    "URL".sorted(WebhookSort::Url).wide() => url_link(it);
    "Tenant".sorted(WebhookSort::TenantId) => it.tenant_id;
    "Status".sorted(WebhookSort::Status) => it.status;
    "Failures in a row".sorted(WebhookSort::ConsecutiveFailures).numeric()
        => it.consecutive_failures;
    "Last success" => it.last_success_at;
};

pub(super) struct Sent {
    /// For deliveries of more than one webhook, as the first column is.
    pub to: Option<Subscription>,
    pub delivery: Delivery,
}

pub(super) const DELIVERIES: Columns<Sent> = columns! { |session, it: Sent|
    "To".wide() => it.to.as_ref().map(url_link);
    "Event".wide() => show::record(&it.delivery, it.delivery.event_type.as_str());
    "Status" => outcome(session, &it.delivery);
    "Response" => response(&it.delivery);
    "Attempts".numeric() => it.delivery.attempts;
    "Queued" => it.delivery.attempted_at;
    "Trace" => show::trace(session, &it.delivery.trace_id);
    "Actions".buttons() => redeliver_button(session, &it.delivery);
};

const FACTS: Columns<Subscription> = columns! { |session, it: Subscription|
    "Events".wide() => show::tags(&it.event_types);
    "And all events of" => show::tags(&it.event_categories);
    "Tenant" => it.tenant_id;
    "Only this scope" => it.scope_filter.as_deref().map(show::path);
    "Failures in a row" => html! {
        (it.consecutive_failures.show(session))
        small { "Disabled at " (it.disable_after_failures.show(session)) }
    };
    "Last success" => it.last_success_at;
    "Last failure" => it.last_failure_at;
    "Description" => it.description;
    "Headers".wide() => show::tags(&it.headers);
    "Thresholds".wide() => show::tags(&it.thresholds);
    "Retries".wide() => show::tags(&it.retry_policy);
};

pub(super) async fn list(session: Session) -> Result<Response> {
    let filters = fields! { [WebhookFilter]
        search: "Search", Text;
        status: "Status", one_of(WebhookStatus::ALL);
        event_type: "Event", one_of(EventType::ALL);
    };
    let listing = Listing {
        order: session
            .is_admin()
            .then_some((WebhookSort::ConsecutiveFailures.as_str(), Descending)),
        ..Listing::new(
            COLUMNS,
            filters,
            "No webhooks yet. One can warn you before a budget runs out.",
        )
    };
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
    let list = |filter: &_, sort: &_| session.api.webhooks(filter, sort);
    listing.below(&session, Page { actions, ..page }, list).await
}

fn health(session: &Session, latest: &[Delivery]) -> Markup {
    use DeliveryStatus::*;
    let slices = [Success, Retrying, Failed, Pending].map(|status| Slice {
        label: show::in_words(status.as_str()),
        count: latest.iter().filter(|it| it.status == status).count() as i64,
        address: session.here(&[("status", status.as_str())]),
    });
    let mut times: Vec<_> = latest.iter().filter_map(|it| it.response_time_ms).collect();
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
    let webhook = session.api.webhook(&id).await?;
    let latest = session.api.deliveries(&id, &DeliveryFilter::default()).first(100).await?;
    let status = fields! { [DeliveryFilter] status: "Deliveries", one_of(DeliveryStatus::ALL); };
    let deliveries = Listing {
        filters: [status, window()].concat(),
        columns: &DELIVERIES[1..],
        order: None,
        none: "Nothing has been sent yet.",
        arrange: |all| all.into_iter().map(|delivery| Sent { to: None, delivery }).collect(),
    };
    let body = html! {
        (card("Details", webhook.status.show(&session), facts(&session, FACTS, &webhook)))
        div.grid { (health(&session, &latest)) }
    };
    let button =
        |label, action, status| ui::action(label, action, &[("id", &id), ("status", status)]);
    let actions = html! {
        @if session.may(Permission::WebhooksWrite) {
            (button("Test", "test-webhook", ""))
            @if webhook.status == WebhookStatus::Active {
                @if session.is_admin() { (button("Replay", "replay-events", "")) }
                (button("Pause", "set-webhook-status", WebhookStatus::Paused.as_str()))
            } @else { (button("Resume", "set-webhook-status", WebhookStatus::Active.as_str())) }
            (button("Edit", "edit-webhook", ""))
            (button("Rotate secret", "rotate-secret", ""))
            (button("Delete", "delete-webhook", ""))
        }
    };
    let title = webhook.name.as_deref().filter(|name| !name.is_empty()).unwrap_or("Webhook");
    let page = Page::new(title, show::code(&webhook.url));
    let list = |filter: &_, _: &Nothing| session.api.deliveries(&id, filter);
    deliveries.below(&session, Page { body, actions, ..page }, list).await
}
