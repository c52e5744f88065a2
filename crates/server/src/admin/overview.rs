use cyclesd_ledger::Budget;
use cyclesd_protocol::admin::{
    Counts, DebtScope, Event, EventCounts, EventFilter, EventType, FailingWebhook, OverLimitScope,
    Overview, OverviewQuery, Sort, Subscription,
};
use cyclesd_protocol::{PageRequest, Timestamp};
use cyclesd_store::events::{self, Selection};
use cyclesd_store::{Result, Tx, overview};

use crate::auth::Admin;
use crate::http::{Answer, Json, Query};

const EVENT_WINDOW_SECONDS: i64 = 3_600;

pub(super) async fn get(admin: Admin, Query(query): Query<OverviewQuery>) -> Answer<Overview> {
    admin.app.await_edits(query.tenant_id.as_deref()).await?;
    Ok(Json(admin.app.store.scan(admin.party(), |tx| gather(tx, query)).await?))
}

async fn gather(tx: Tx, query: OverviewQuery) -> Result<Overview> {
    let tenant = query.tenant_id.as_deref();
    let as_of = Timestamp(tx.now_ms().await?);
    let since = Timestamp(as_of.0 - EVENT_WINDOW_SECONDS * 1_000);
    let budget_counts = overview::budget_counts(&tx, tenant).await?;
    let any = |name: &str| budget_counts.counts[name] > 0;
    let over_limit =
        if any("over_limit") { overview::most_over_limit(&tx, tenant).await? } else { Vec::new() };
    let indebted =
        if any("with_debt") { overview::most_indebted(&tx, tenant).await? } else { Vec::new() };
    let mut by_category = Counts::new();
    for (event_type, count) in
        EventType::ALL.iter().zip(events::counts_by_type(&tx, &since, tenant).await?)
    {
        if count > 0 {
            *by_category.entry(event_type.category().to_string()).or_default() += count;
        }
    }
    Ok(Overview {
        as_of,
        event_window_seconds: EVENT_WINDOW_SECONDS,
        tenant_counts: overview::tenant_counts(&tx, tenant).await?,
        budget_counts,
        over_limit_scopes: over_limit.into_iter().map(over_limit_scope).collect(),
        debt_scopes: indebted.into_iter().map(debt_scope).collect(),
        webhook_counts: overview::webhook_counts(&tx, tenant).await?,
        failing_webhooks: overview::most_failing(&tx, tenant)
            .await?
            .into_iter()
            .map(failing_webhook)
            .collect(),
        event_counts: EventCounts { total_recent: by_category.values().sum(), by_category },
        recent_denials: recent(&tx, &query, EventType::ReservationDenied, since).await?,
        recent_expiries: recent(&tx, &query, EventType::ReservationExpired, since).await?,
    })
}

async fn recent(
    tx: &Tx,
    query: &OverviewQuery,
    event_type: EventType,
    since: Timestamp,
) -> Result<Vec<Event>> {
    let filter = EventFilter {
        tenant_id: query.tenant_id.clone(),
        event_type: Some(event_type),
        from: Some(since),
        ..EventFilter::default()
    };
    let first_ten = PageRequest { limit: 10, cursor: None };
    Ok(events::list(tx, &filter, &Selection::default(), &Sort::default(), &first_ten).await?.items)
}

fn over_limit_scope(Budget { scope, unit, figures, .. }: Budget) -> OverLimitScope {
    OverLimitScope {
        scope,
        unit,
        allocated: figures.allocated,
        remaining: figures.remaining(),
        debt: figures.debt,
    }
}

fn debt_scope(Budget { scope, unit, figures, .. }: Budget) -> DebtScope {
    DebtScope { scope, unit, debt: figures.debt, overdraft_limit: figures.overdraft_limit }
}

fn failing_webhook(subscription: Subscription) -> FailingWebhook {
    let Subscription { subscription_id, url, consecutive_failures, last_failure_at, .. } =
        subscription;
    FailingWebhook { subscription_id, url, consecutive_failures, last_failure_at }
}
