//! Calls that were refused, why, and the form that lifts each cause.

use std::collections::BTreeSet;

use cyclesd_protocol::admin::Permission;
use maud::{Markup, html};

use super::budgets::{self, Ledger, tenant_of};
use super::events;
use crate::api::Result;
use crate::json::Members;
use crate::link::link;
use crate::session::Session;
use crate::ui::{self, Cell, Column, card, column, show, table};

const DENIED: (&str, &str) = ("event_type", "reservation.denied");

fn cause(cell: Cell<'_>) -> Markup {
    let cell = Cell::of(cell.session, cell.value);
    let (reason, blocker) = (cell.row.text("reason_code"), cell.row.text("scope"));
    html! {
        @match reason {
            "BUDGET_NOT_FOUND" | "NOT_FOUND" => "No budget or allowance applies",
            "LIMIT_EXCEEDED" => "Over a limit",
            _ => (show::in_words(reason)),
        }
        @if !cell.row["remaining"].is_null() {
            small { (show::amount(cell.member("remaining"))) " left at " (show::path(blocker)) }
        }
    }
}

fn fix(cell: Cell<'_>) -> Markup {
    let (session, denial) = (cell.session, &cell.row["data"]);
    let (ledger, may_fund) = (Ledger(denial), budgets::may_fund(Cell::of(session, denial)));
    let policy =
        [("tenant_id", tenant_of(ledger.scope())), ("policy_id", denial.text("policy_id"))];
    match denial.text("reason_code") {
        "BUDGET_FROZEN" if session.is_admin() => ledger.action("Unfreeze", "unfreeze", &[]),
        "BUDGET_EXCEEDED" | "OVERDRAFT_LIMIT_EXCEEDED" if may_fund => {
            ledger.action("Fund", "fund", &[])
        }
        "DEBT_OUTSTANDING" if may_fund => ledger.repay_button(),
        "BUDGET_NOT_FOUND" | "NOT_FOUND" if may_fund => {
            ledger.action("Add budget", "create-budget", &[])
        }
        _ if !policy[1].1.is_empty() && session.may(Permission::PoliciesWrite) => {
            ui::action("Edit policy", "edit-policy", &policy)
        }
        _ => Markup::default(),
    }
}

const COLUMNS: &[Column] = &[
    column(
        "Caller",
        "scope",
        |it| html! { (show::scope(it)) small { (it.row.text("data.action.name")) } },
    )
    .wide(),
    column("Cause", "data", cause).wide(),
    column("Asked for", "data", |it| {
        show::amount(Cell::of(it.session, it.value).member("requested_amount"))
    })
    .numeric(),
    column("When", "timestamp", show::when),
    Column::buttons(fix),
];

/// The latest of each caller and cause.
pub(super) async fn recent(session: &Session, since: &str) -> Result<Markup> {
    if !session.may(Permission::EventsRead) {
        return Ok(Markup::default());
    }
    let mut denials =
        session.api.items(&events::source(session), &[DENIED, ("from", since)]).await?;
    let mut seen = BTreeSet::new();
    denials.retain(|it| seen.insert([it.plain("scope"), it.plain("data.reason_code")]));
    denials.truncate(6);
    let all = html! { a href=(link(&session.link("/events", &[]), &[DENIED])) { "See all" } };
    Ok(card(
        "Recent denials",
        all,
        table(session, COLUMNS, &denials, "No call was denied in the last day."),
    ))
}
