//! What the operator should look at, and how much there is of everything.

use cyclesd_protocol::admin::*;
use maud::{Markup, html};

use super::budgets::Ledger;
use super::keys;
use super::period::LAST_DAY;
use super::spend::capped;
use crate::api::Result;
use crate::link::{child, link};
use crate::session::Session;
use crate::ui::chart::{Slice, donut};
use crate::ui::{self, Show, card, show, time};

const MOST_OF_A_KIND: usize = 4;
const MOST_KEYS: usize = 100;

fn item(tone: &str, label: &str, subject: Markup, fix: Markup) -> Markup {
    html! { li { (show::badge(tone, label)) div { (subject) } (fix) } }
}

/// The API names each count after its status, in lowercase.
fn count_of(counts: &Counts, status: &str) -> Option<i64> {
    counts.get(&status.to_lowercase()).copied()
}

/// Only the admin has these. `day` is each unit's spend in 24 hours.
pub(super) async fn cards(session: &Session, day: &[UsageTotal]) -> Result<Markup> {
    if !session.is_admin() {
        return Ok(Markup::default());
    }
    let overview = session.api.overview(&session.in_view()?).await?;
    let needed = needed(session, &overview, day).await?;
    Ok(html! { (needed) @if session.tenant().is_empty() { (inventory(session, &overview)) } })
}

/// The first of a kind, and a line for the rest, which are at `all`.
fn some_of(items: impl Iterator<Item = Markup>, count: i64, kind: &str, all: &str) -> Markup {
    let items: Vec<_> = items.take(MOST_OF_A_KIND).collect();
    let rest = count - items.len() as i64;
    html! {
        @for item in items { (item) }
        @if rest > 0 {
            li {
                div.muted { (show::grouped(rest)) " more " (kind) }
                a.button href=(all) { "See all" }
            }
        }
    }
}

fn budgets(session: &Session, overview: &Overview, frozen: &[BudgetLedger]) -> Markup {
    let count = |name| count_of(&overview.budget_counts.counts, name).unwrap_or_default();
    let all = |filter, value| session.link("/budgets", &[(filter, value)]);
    let over_limit = overview.over_limit_scopes.iter().map(|it| {
        let ledger = Ledger(&it.scope, it.unit);
        item("bad", "Over limit", ledger.link(), ledger.action("Fund", "fund"))
    });
    let in_debt = overview.debt_scopes.iter().map(|it| {
        let ledger = Ledger(&it.scope, it.unit);
        let subject = html! { (ledger.link()) small { "Owes " (show::sum(it.unit, it.debt)) } };
        item("warn", "In debt", subject, ledger.repay_button())
    });
    let frozen = frozen.iter().map(Ledger::of);
    let frozen =
        frozen.map(|it| item("info", "Frozen", it.link(), it.action("Unfreeze", "unfreeze")));
    html! {
        (some_of(over_limit, count("over_limit"), "over their limits", &all("over_limit", "true")))
        (some_of(in_debt, count("with_debt"), "in debt", &all("has_debt", "true")))
        (some_of(frozen, count("frozen"), "frozen", &all("status", BudgetStatus::Frozen.as_str())))
    }
}

fn failing_webhooks(session: &Session, overview: &Overview) -> Markup {
    let failing = overview.failing_webhooks.iter().map(
        |FailingWebhook { subscription_id: id, url, .. }| {
            let subject = html! { a href=(child("/webhooks", id)) { (url) } };
            item("bad", "Failing", subject, ui::action("Test", "test-webhook", &[("id", id)]))
        },
    );
    let count = count_of(&overview.webhook_counts, "with_failures").unwrap_or_default();
    some_of(failing, count, "failing", &session.link("/webhooks", &[]))
}

async fn expiring_keys(session: &Session) -> Result<Markup> {
    let soonest =
        [("status", KeyStatus::Active.as_str()), ("sort_by", "expires_at"), ("sort_dir", "asc")];
    let active = KeyFilter { status: Some(KeyStatus::Active), ..session.in_view()? };
    let mut keys =
        session.api.keys(&active, &Sort::ascending(KeySort::ExpiresAt)).first(MOST_KEYS).await?;
    let kind = if keys.get(MOST_KEYS - 1).is_some_and(|it| keys::expires_soon(it, session.now_ms)) {
        "expiring, at least"
    } else {
        "expiring"
    };
    keys.retain(|key| keys::expires_soon(key, session.now_ms));
    let expiring = keys.iter().map(|it| {
        let when = it.expires_at.show(session);
        let subject = html! { (it.name) small { "Key of " (it.tenant_id) ", expires " (when) } };
        item("warn", "Expiring", subject, keys::button(it, "Rotate", "rotate-key"))
    });
    Ok(some_of(expiring, keys.len() as i64, kind, &session.link("/keys", &soonest)))
}

/// A refused direct event is no denial, so only this tells of it.
fn uncharged(session: &Session, day: &[UsageTotal]) -> Markup {
    html! { @for total in day.iter().filter(|it| it.uncharged > 0) {
        @if let Some(unit) = total.unit {
            @let view = [("unit", unit.as_str()), ("period", LAST_DAY)];
            @let all = html! { a.button href=(session.link("/usage/charges", &view)) { "Line items" } };
            @let subject = html! {
                (show::sum(unit, capped(total.uncharged))) " in 24 hours is on no budget"
                small { "From direct events or commits that were refused or capped" }
            };
            (item("warn", "Uncharged", subject, all))
        }
    } }
}

async fn needed(session: &Session, overview: &Overview, day: &[UsageTotal]) -> Result<Markup> {
    let frozen = BudgetFilter { status: Some(BudgetStatus::Frozen), ..session.in_view()? };
    let by_tenant = Sort { sort_by: Some(BudgetSort::TenantId), sort_dir: None };
    let frozen = match count_of(&overview.budget_counts.counts, BudgetStatus::Frozen.as_str()) {
        Some(0) => Vec::new(),
        _ => session.api.budgets(&frozen, &by_tenant).first(MOST_OF_A_KIND).await?,
    };
    let keys = expiring_keys(session).await?;
    let items = html! {
        (budgets(session, overview, &frozen)) (failing_webhooks(session, overview)) (keys)
        (uncharged(session, day))
        @if let Some(it) = overview.recent_expiries.first() {
            @let when = it.timestamp.show(session);
            @let subject = html! { (it.scope.show(session)) small { "A hold ran out " (when) } };
            @let all = session.link("/events", &[("event_type", it.event_type.as_str())]);
            (item("quiet", "Lapsed", subject, html! { a.button href=(all) { "See all" } }))
        }
    };
    let list = match items.0.is_empty() {
        true => ui::empty("Nothing needs attention."),
        false => html! { ul.attention { (items) } },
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
