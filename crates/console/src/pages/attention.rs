//! What the operator should look at, and how much there is of everything.

use maud::{Markup, html};
use serde_json::Value;

use super::budgets::{self, Ledger, tenant_of};
use super::{keys, webhooks};
use crate::api::Result;
use crate::json::Members;
use crate::link::link;
use crate::session::Session;
use crate::ui::chart::{Slice, donut};
use crate::ui::{self, Cell, card, show};

const MOST_OF_A_KIND: usize = 4;

fn item(tone: &str, label: &str, subject: Markup, fix: Markup) -> Markup {
    html! { li { (show::badge(tone, label)) div { (subject) } (fix) } }
}

/// `overview` is the API's, which is of all tenants.
pub(super) async fn needed(session: &Session, overview: &Value) -> Result<Markup> {
    let tenant = session.tenant();
    let in_view = |name: &str| {
        let rows = overview.list(name).iter();
        rows.filter(|it| tenant.is_empty() || tenant_of(it.text("scope")) == tenant)
            .take(MOST_OF_A_KIND)
    };
    let first_frozen = [("status", "FROZEN"), ("sort_by", "tenant_id"), ("limit", "4")];
    let frozen = match overview.int("budget_counts.frozen") {
        0 => Vec::new(),
        _ => session.api.items(&budgets::source(session), &first_frozen).await?,
    };
    let soonest =
        [("status", "ACTIVE"), ("sort_by", "expires_at"), ("sort_dir", "asc"), ("limit", "4")];
    let expiring = session.api.items(&session.link(keys::API, &[]), &soonest).await?;
    let failing =
        session.api.items(&session.link(webhooks::api(session), &[]), &[("limit", "4")]).await?;

    let (cell, mut items) = (|row| Cell::of(session, row), Vec::new());
    for it in in_view("over_limit_scopes") {
        let fix = Ledger(it).action("Fund", "fund", &[]);
        items.push(item("bad", "Over limit", budgets::scope_link(cell(it)), fix));
    }
    for it in in_view("debt_scopes") {
        let debt = show::amount(cell(it).member("debt"));
        let subject = html! { (budgets::scope_link(cell(it))) small { "Owes " (debt) } };
        items.push(item("warn", "In debt", subject, Ledger(it).repay_button()));
    }
    for it in failing.iter().filter(|it| it.int("consecutive_failures") > 0) {
        let fix = ui::action("Test", "test-webhook", &[("id", it.text("subscription_id"))]);
        items.push(item("bad", "Failing", webhooks::url_link(cell(it)), fix));
    }
    for it in expiring.iter().filter(|key| keys::expires_soon(key, session.now_ms)) {
        let when = show::when(cell(it).member("expires_at"));
        let subject = html! {
            (it.text("name")) small { "Key of " (it.text("tenant_id")) ", expires " (when) }
        };
        items.push(item("warn", "Expiring", subject, keys::button(it, "Rotate", "rotate-key")));
    }
    for it in &frozen {
        let fix = Ledger(it).action("Unfreeze", "unfreeze", &[]);
        items.push(item("info", "Frozen", budgets::scope_link(cell(it)), fix));
    }
    if let Some(it) = in_view("recent_expiries").next() {
        let when = show::when(cell(it).member("timestamp"));
        let subject = html! { (show::path(it.text("scope"))) small { "A hold ran out " (when) } };
        let all = session.link("/events", &[("event_type", "reservation.expired")]);
        items.push(item("quiet", "Lapsed", subject, html! { a.button href=(all) { "See all" } }));
    }
    let list = match items.is_empty() {
        true => ui::empty("Nothing needs attention."),
        false => html! { ul.attention { @for item in items { (item) } } },
    };
    Ok(card("Needs attention", "", list))
}

pub(super) fn inventory(overview: &Value) -> Markup {
    let slice = |page: &str, filter: &str, name: &str, count| Slice {
        label: show::in_words(name),
        count,
        address: link(page, &[(filter, name)]),
    };
    let by_status = |kind: &str, names: [&str; 3]| {
        let (page, counts) = (format!("/{kind}s"), &overview[format!("{kind}_counts")]);
        // The webhooks' counts leave out the paused ones.
        let rest = counts.int("total") - counts.int("active") - counts.int("disabled");
        let count = |name: &str| counts[name.to_lowercase()].as_i64().unwrap_or(rest);
        names.map(|name| slice(&page, "status", name, count(name)))
    };
    let events = overview.entries("event_counts.by_category");
    let mut events: Vec<_> =
        events.map(|(name, it)| slice("/events", "category", name, it.int(""))).collect();
    events.sort_by_key(|slice| -slice.count);
    let count = events.split_off(events.len().min(3)).iter().map(|slice| slice.count).sum();
    events.push(Slice { label: "Other".into(), count, address: "/events".into() });
    html! {
        div.grid.small {
            (donut("Tenants", &by_status("tenant", ["ACTIVE", "SUSPENDED", "CLOSED"])))
            (donut("Budgets", &by_status("budget", ["ACTIVE", "FROZEN", "CLOSED"])))
            (donut("Webhooks", &by_status("webhook", ["ACTIVE", "PAUSED", "DISABLED"])))
            (donut("Events, last hour", &events))
        }
    }
}
