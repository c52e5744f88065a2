//! What the operator should look at, and how much there is of everything.

use cyclesd_protocol::ScopePath;
use cyclesd_protocol::admin::*;
use maud::{Markup, html};

use super::budgets::{Ledger, tenant_of};
use super::{keys, webhooks};
use crate::api::Result;
use crate::link::link;
use crate::session::Session;
use crate::ui::chart::{Slice, donut};
use crate::ui::{self, Show, card, show, time};

const MOST_OF_A_KIND: usize = 4;

fn item(tone: &str, label: &str, subject: Markup, fix: Markup) -> Markup {
    html! { li { (show::badge(tone, label)) div { (subject) } (fix) } }
}

/// The API names each count after its status, in lowercase.
fn count_of(counts: &Counts, status: &str) -> Option<i64> {
    counts.get(&status.to_lowercase()).copied()
}

/// Only the admin has these.
pub(super) async fn cards(session: &Session) -> Result<Markup> {
    if !session.is_admin() {
        return Ok(Markup::default());
    }
    let overview = session.api.overview(&Default::default()).await?;
    let needed = needed(session, &overview).await?;
    Ok(html! { (needed) @if session.tenant().is_empty() { (inventory(session, &overview)) } })
}

async fn needed(session: &Session, overview: &Overview) -> Result<Markup> {
    let (api, tenant) = (&session.api, session.tenant());
    let in_view = |scope: &ScopePath| tenant.is_empty() || tenant_of(scope) == tenant;
    let frozen = BudgetFilter { status: Some(BudgetStatus::Frozen), ..session.in_view()? };
    let by_tenant = Sort { sort_by: Some(BudgetSort::TenantId), sort_dir: None };
    let frozen = match count_of(&overview.budget_counts.counts, BudgetStatus::Frozen.as_str()) {
        Some(0) => Vec::new(),
        _ => api.budgets(&frozen, &by_tenant).first(MOST_OF_A_KIND).await?,
    };
    let active = KeyFilter { status: Some(KeyStatus::Active), ..session.in_view()? };
    let keys =
        api.keys(&active, &Sort::ascending(KeySort::ExpiresAt)).first(MOST_OF_A_KIND).await?;
    let webhooks =
        api.webhooks(&session.in_view()?, &Sort::default()).first(MOST_OF_A_KIND).await?;

    let mut items = Vec::new();
    for it in overview.over_limit_scopes.iter().filter(|it| in_view(&it.scope)).take(MOST_OF_A_KIND)
    {
        let ledger = Ledger(&it.scope, it.unit);
        items.push(item("bad", "Over limit", ledger.link(), ledger.action("Fund", "fund")));
    }
    for it in overview.debt_scopes.iter().filter(|it| in_view(&it.scope)).take(MOST_OF_A_KIND) {
        let ledger = Ledger(&it.scope, it.unit);
        let subject = html! { (ledger.link()) small { "Owes " (show::sum(it.unit, it.debt)) } };
        items.push(item("warn", "In debt", subject, ledger.repay_button()));
    }
    for it in webhooks.iter().filter(|it| it.consecutive_failures > 0) {
        let fix = ui::action("Test", "test-webhook", &[("id", &it.subscription_id)]);
        items.push(item("bad", "Failing", webhooks::url_link(it), fix));
    }
    for it in keys.iter().filter(|key| keys::expires_soon(key, session.now_ms)) {
        let when = it.expires_at.show(session);
        let subject = html! { (it.name) small { "Key of " (it.tenant_id) ", expires " (when) } };
        items.push(item("warn", "Expiring", subject, keys::button(it, "Rotate", "rotate-key")));
    }
    for ledger in frozen.iter().map(Ledger::of) {
        items.push(item("info", "Frozen", ledger.link(), ledger.action("Unfreeze", "unfreeze")));
    }
    if let Some(it) = overview.recent_expiries.iter().find(|it| it.scope.iter().all(in_view)) {
        let when = it.timestamp.show(session);
        let subject = html! { (it.scope.show(session)) small { "A hold ran out " (when) } };
        let all = session.link("/events", &[("event_type", it.event_type.as_str())]);
        items.push(item("quiet", "Lapsed", subject, html! { a.button href=(all) { "See all" } }));
    }
    let list = match items.is_empty() {
        true => ui::empty("Nothing needs attention."),
        false => html! { ul.attention { @for item in items { (item) } } },
    };
    Ok(card("Needs attention", "", list))
}

fn slice(page: &str, filter: &str, name: &str, count: i64) -> Slice {
    Slice { label: show::in_words(name), count, address: link(page, &[(filter, name)]) }
}

fn by_status(title: &str, page: &str, counts: &Counts, statuses: &[impl ToString]) -> Markup {
    let statuses: Vec<_> = statuses.iter().map(ToString::to_string).collect();
    // The webhooks' counts leave out the paused ones.
    let listed: i64 = statuses.iter().filter_map(|it| count_of(counts, it)).sum();
    let rest = count_of(counts, "total").unwrap_or(listed) - listed;
    let slices =
        statuses.iter().map(|it| slice(page, "status", it, count_of(counts, it).unwrap_or(rest)));
    donut(title, &slices.collect::<Vec<_>>())
}

fn inventory(session: &Session, overview: &Overview) -> Markup {
    let since_ms = overview.as_of.0 - overview.event_window_seconds * 1_000;
    let recent = link("/events", &[("from", &time::for_input(since_ms, &session.zone))]);
    let events = overview.event_counts.by_category.iter();
    let mut events: Vec<_> =
        events.map(|(name, it)| slice(&recent, "category", name, *it)).collect();
    events.sort_by_key(|slice| -slice.count);
    let count = events.split_off(events.len().min(3)).iter().map(|slice| slice.count).sum();
    events.push(Slice { label: "Other".into(), count, address: recent });
    html! {
        div.grid.small {
            (by_status("Tenants", "/tenants", &overview.tenant_counts, TenantStatus::ALL))
            (by_status("Budgets", "/budgets", &overview.budget_counts.counts, BudgetStatus::ALL))
            (by_status("Webhooks", "/webhooks", &overview.webhook_counts, WebhookStatus::ALL))
            (donut("Events, last hour", &events))
        }
    }
}
