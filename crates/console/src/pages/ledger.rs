//! One budget.

use cyclesd_protocol::admin::Permission;
use maud::html;

use super::budgets::{self, Ledger, tenant_of};
use super::{events, forecast};
use crate::api::Result;
use crate::json::Members;
use crate::link::link;
use crate::session::Session;
use crate::ui::{self, Cell, Column, Page, card, column, facts, show, stat, table};

const FACTS: &[Column] = &[
    column("Utilization", "spent", budgets::utilization).wide(),
    column("Tenant", "tenant_id", show::tenant),
    column("Debt", "debt", show::amount),
    column("Overdraft limit", "overdraft_limit", show::amount),
    column("Overage policy", "commit_overage_policy", show::words),
    column("Period began", "period_start", show::exactly_when),
    column("Period ends", "period_end", show::exactly_when),
    column("Created", "created_at", show::exactly_when),
    column("Ledger id", "ledger_id", show::code),
];

pub(super) async fn show(session: Session) -> Result<Page> {
    let mut row = budgets::named(&session).await?;

    if session.may(Permission::BalancesRead) {
        forecast::Pace::recent(&session, row.text("scope"), Ledger(&row).unit())
            .await?
            .annotate(&mut row);
    }
    let (ledger, cell) = (Ledger(&row), Cell::of(&session, &row));
    let below = [("scope_prefix", &*format!("{}/", ledger.scope()))];
    let first = [below[0], ("sort_by", "scope"), ("sort_dir", "asc"), ("limit", "10")];
    let children = session.api.items(&budgets::source(&session), &first).await?;
    let history = events::of_ledger(&session, ledger).await?;

    let sum = |name| show::amount(cell.member(name));
    let body = html! {
        div.stats {
            (stat("Remaining", sum("remaining"), html! { "of " (sum("allocated")) }))
            (stat("Spent", sum("spent"), forecast::rate(cell)))
            (stat("Held", sum("reserved"), "by calls in flight"))
            (stat("Runs out", forecast::outlook(cell), "at the recent rate"))
        }
        (card("Details", budgets::state(cell), facts(&session, FACTS, &row)))
        @if !children.is_empty() {
            (card("Budgets below it", html! { a href=(link("/budgets", &below)) { "See all" } },
                table(&session, budgets::COLUMNS, &children, "")))
        }
        @if let Some(history) = history { (history) }
    };
    let actions = html! {
        (budgets::buttons(cell))
        @if session.is_admin() && row["status"] != "CLOSED" { @match ledger.allowance() {
            Some(name) => {
                @let named = [("tenant_id", tenant_of(ledger.scope())), ("name", name)];
                (ui::action("Edit allowance", "edit-allowance", &named))
            }
            None => (ledger.action("Configure", "edit-budget", &[])),
        } }
    };
    let title = show::decoded(ledger.scope().rsplit('/').next().unwrap_or_default());
    Ok(Page { body, actions, ..Page::new(title, show::path(ledger.scope())) })
}
