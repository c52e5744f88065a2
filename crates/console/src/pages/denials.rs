//! Calls that were refused, why, and the form that lifts each cause.

use std::collections::BTreeSet;

use cyclesd_protocol::admin::{DenialData, Event, EventFilter, EventType, Permission, Sort};
use cyclesd_protocol::{ErrorCode, Timestamp};
use maud::{Markup, html};

use super::budgets::{self, Ledger, tenant_of};
use crate::api::Result;
use crate::session::Session;
use crate::ui::{self, Columns, Show, card, columns, show, table};

const DENIED: EventType = EventType::ReservationDenied;

struct Denial {
    event: Event,
    data: DenialData,
}

fn cause(denial: &DenialData) -> Markup {
    html! {
        @match denial.reason_code {
            ErrorCode::BudgetNotFound | ErrorCode::NotFound => "No budget or allowance applies",
            ErrorCode::LimitExceeded => "Over a limit",
            other => (show::in_words(other.as_str())),
        }
        @if let Some(left) = denial.remaining {
            small { (show::sum(denial.unit, left)) " left at " (show::path(&denial.scope)) }
        }
    }
}

fn fix(session: &Session, denial: &DenialData) -> Option<Markup> {
    use ErrorCode::*;
    let ledger = Ledger(&denial.scope, denial.unit);
    let may_fund = budgets::may_fund(session, &denial.scope);
    Some(match denial.reason_code {
        BudgetFrozen if session.is_admin() => ledger.action("Unfreeze", "unfreeze"),
        BudgetExceeded | OverdraftLimitExceeded if may_fund => ledger.action("Fund", "fund"),
        DebtOutstanding if may_fund => ledger.repay_button(),
        BudgetNotFound | NotFound if may_fund => ledger.action("Add budget", "create-budget"),
        _ => {
            let id =
                denial.policy_id.as_ref().filter(|_| session.may(Permission::PoliciesWrite))?;
            let policy = [("tenant_id", tenant_of(&denial.scope)), ("policy_id", id)];
            ui::action("Edit policy", "edit-policy", &policy)
        }
    })
}

const COLUMNS: Columns<Denial> = columns! { |session, it: Denial|
    "Caller".wide() => show::noted(it.event.scope.show(session), &*it.data.action.name);
    "Cause".wide() => cause(&it.data);
    "Asked for".numeric() => it.data.unit.of(it.data.requested_amount);
    "When" => it.event.timestamp;
    "Actions".buttons() => fix(session, &it.data);
};

/// The latest of each caller and cause.
pub(super) async fn recent(session: &Session, since: Timestamp) -> Result<Markup> {
    if !session.may(Permission::EventsRead) {
        return Ok(Markup::default());
    }
    let filter = EventFilter { event_type: Some(DENIED), from: Some(since), ..session.in_view()? };
    let (mut denials, mut seen) = (Vec::new(), BTreeSet::new());
    for event in session.api.events(&filter, &Sort::default()).first(50).await? {
        if let Ok(data) = event.data.parse::<DenialData>()
            && denials.len() < 6
            && seen.insert((event.scope.clone(), data.reason_code))
        {
            denials.push(Denial { event, data });
        }
    }
    let all = session.link("/events", &[("event_type", DENIED.as_str())]);
    let rows = table(session, COLUMNS, &denials, "No call was denied in the last day.");
    Ok(card("Recent denials", html! { a href=(all) { "See all" } }, rows))
}
