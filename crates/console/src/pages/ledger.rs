//! One budget.

use cyclesd_protocol::admin::{BudgetLedger, BudgetStatus};
use maud::html;

use super::budgets::{self, Ledger};
use super::forecast::Forecast;
use super::{events, stops};
use crate::api::Result;
use crate::link::link;
use crate::session::Session;
use crate::ui::show::Exactly;
use crate::ui::{self, Columns, Page, Show, card, columns, excerpt, facts, show, stat};

const FACTS: Columns<BudgetLedger> = columns! { |session, it: BudgetLedger|
    "Utilization".wide() => budgets::utilization(it);
    "Tenant" => it.tenant_id;
    "Debt" => it.debt;
    "Overdraft limit" => it.overdraft_limit;
    "Overage policy" => it.commit_overage_policy;
    "Period began" => it.period_start.map(Exactly);
    "Period ends" => it.period_end.map(Exactly);
    "Created" => Exactly(it.created_at);
    "Ledger id" => show::code(it.ledger_id.to_string());
};

pub(super) async fn show(session: Session) -> Result<Page> {
    let session = &session;
    let forecast = Forecast::of(session, budgets::named(session).await?).await?;
    let (ledger, below) = (&forecast.ledger, format!("{}/", forecast.ledger.scope));
    let children = budgets::under(session, &below, 10).await?.map(budgets::row);
    let history = events::of_ledger(session, ledger).await?;

    let mut credit = None;
    if session.is_admin() && ledger.scope.allowance().is_some() {
        credit = session.api.credit(&ledger.address()).find().await?.map(|it| it.credit);
    }

    let allocated = html! { "of " (ledger.allocated.show(session)) };
    let all_below = link("/budgets", &[("tenant_id", &ledger.tenant_id), ("scope_prefix", &below)]);
    let body = html! {
        div.stats {
            (stat("Remaining", ledger.remaining.show(session), allocated))
            @if let Some(credit) = credit.filter(|it| it.amount > 0) {
                (stat("Prepaid credit", credit.show(session), "of that, and spent last"))
            }
            (stat("Spent", ledger.spent.show(session), forecast.rate()))
            (stat("Held", ledger.reserved.show(session), "by calls in flight"))
            (stat("Runs out", forecast.outlook(), "at the recent rate"))
        }
        (card("Details", budgets::state(ledger), facts(session, FACTS, ledger)))
        @if !children.items.is_empty() {
            (card("Budgets below it", html! { a href=(all_below) { "See all" } },
                excerpt(session, budgets::COLUMNS, &children, "", &all_below)))
        }
        (history)
    };
    let actions = html! {
        (budgets::buttons(session, ledger))
        @if session.is_admin() && ledger.status != BudgetStatus::Closed && !stops::owns(&ledger.scope) {
            @if let Some(name) = ledger.scope.allowance() {
                @let named = [("tenant_id", &*ledger.tenant_id), ("name", name)];
                (Ledger::of(ledger).action("Add credit", "add-credit"))
                (ui::action("Edit allowance", "edit-allowance", &named))
            } @else { (Ledger::of(ledger).action("Configure", "edit-budget")) }
        }
    };
    let title = show::decoded(ledger.scope.last_segment(), &ledger.scope);
    Ok(Page { body, actions, ..Page::new(title, show::path(&ledger.scope)) })
}
