//! Calls that were refused, why, and the form that lifts each cause.

use cyclesd_protocol::admin::*;
use cyclesd_protocol::{
    Amount, Count, Denial, ErrorCode, LedgerDenial, Obstacle, Page, ScopePath, SignedAmount,
    Subject, Timestamp,
};
use maud::{Markup, html};
use serde::Deserialize;

use super::budgets::{self, Ledger};
use super::stops;
use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::{self, Columns, Show, card, columns, excerpt, show, time};

const DENIED: EventType = EventType::ReservationDenied;
const MOST_SHOWN: usize = 8;

#[derive(Deserialize)]
struct Call {
    #[serde(flatten)]
    data: DenialData,
    subject: Subject,
    obstacle: Option<Obstacle>,
}

pub(super) struct Denied {
    event: Event,
    call: Call,
    /// What the same call would meet now, if the visitor may ask.
    now: Option<Explanation>,
    /// The policy whose rate limit refused, unless it has been edited since. Such a refusal passes
    /// by itself, and comes back.
    policy: Option<Policy>,
}

impl Denied {
    async fn review(session: &Session, event: Event, call: Call) -> Result<Self> {
        let Call { data, subject, .. } = &call;
        let subject = Subject { tenant: event.tenant_id.parse().ok(), ..subject.clone() };
        let (mut now, mut policy) = (None, None);
        if let Some(amount) = Count::new(data.requested_amount)
            && session.may(Permission::BalancesRead)
        {
            let (action, estimate) = (data.action.clone(), Amount { unit: data.unit, amount });
            let asked = session.api.explain(&ExplainRequest { subject, action, estimate }).await;
            now = match asked.map_err(Problem::from) {
                Err(problem) if problem.status.is_server_error() => return Err(problem),
                answer => answer.ok(),
            };
        }
        let mut met = now.iter().flat_map(|it| &it.policies);
        if let Some(met) = met.find(|it| Some(&it.policy_id) == data.policy_id.as_ref())
            && session.may(Permission::PoliciesRead)
        {
            let pattern = met.scope_pattern.to_string();
            let own = session.with(&[("tenant_id", &event.tenant_id), ("scope_pattern", &pattern)]);
            let unedited =
                |it: &Policy| it.policy_id == met.policy_id && it.updated_at <= event.timestamp;
            policy = session.api.policies(&own.asked()?).all().await?.into_iter().find(unedited);
        }
        Ok(Self { event, call, now, policy })
    }

    pub fn is_fixed(&self) -> bool {
        self.policy.is_none() && self.now.as_ref().is_some_and(|it| it.reason_code.is_none())
    }

    fn caller(&self, session: &Session) -> Markup {
        let note =
            html! { (self.call.data.action.name) " " (show::tags(&self.call.subject.dimensions)) };
        show::noted(self.event.scope.show(session), note)
    }

    fn cause(&self) -> Markup {
        let Call { data, obstacle, .. } = &self.call;
        let left = data.remaining.map(|it| data.unit.of(it));
        in_words(data.reason_code, *obstacle, Some(&data.scope), left)
    }

    /// What is in the way now, and so what the fix is for.
    fn present_cause(&self) -> Option<Markup> {
        if self.is_fixed() {
            return Some(show::badge("good", "Allowed now"));
        }
        let now = self.now.as_ref()?;
        let cause = match &now.cause {
            Some(Denial::Ledger(it)) => {
                let left = it.unit.of(it.remaining);
                in_words(now.reason_code?, Some(it.obstacle), Some(&it.scope), Some(left))
            }
            _ => in_words(now.reason_code?, None, None, None),
        };
        Some(if cause.0 == self.cause().0 {
            html! { span.muted { "The same" } }
        } else {
            cause
        })
    }

    /// For what is in the way now, which may not be what was then.
    fn fix(&self, session: &Session) -> Option<Markup> {
        let (now, tenant) = (self.now.as_ref()?, ("tenant_id", &*self.event.tenant_id));
        let edit_policy = |id| {
            let button = ui::action("Edit policy", "edit-policy", &[tenant, ("policy_id", id)]);
            session.may(Permission::PoliciesWrite).then_some(button)
        };
        match &now.cause {
            _ if now.reason_code.is_none() => edit_policy(&self.policy.as_ref()?.policy_id),
            Some(Denial::RateLimit { policy_id, .. }) => edit_policy(policy_id),
            Some(Denial::Ledger(denial)) => ledger_fix(session, denial),
            Some(Denial::NoBudget { scope } | Denial::WrongUnit { scope, .. }) => {
                let button =
                    Ledger(scope, self.call.data.unit).action("Add budget", "create-budget");
                budgets::may_fund(session, scope).then_some(button)
            }
            _ if now.reason_code == Some(ErrorCode::TenantSuspended) && session.is_admin() => {
                let active = ("status", TenantStatus::Active.as_str());
                Some(ui::action("Reactivate", "set-tenant-status", &[tenant, active]))
            }
            _ => None,
        }
    }
}

fn in_words(
    code: ErrorCode,
    obstacle: Option<Obstacle>,
    scope: Option<&ScopePath>,
    left: Option<SignedAmount>,
) -> Markup {
    let names_a_budget = obstacle.map_or(left.is_some(), |it| it != Obstacle::Stopped);
    let left = left.filter(|_| obstacle != Some(Obstacle::MaxLedgers));
    html! {
        @match (obstacle, code) {
            (Some(Obstacle::MaxLedgers), _) => "The allowance has made its most budgets",
            (Some(Obstacle::ZeroAllowance), _) => "The allowance is 0",
            (Some(Obstacle::Stopped), _) => "An operator has stopped it",
            (_, ErrorCode::BudgetNotFound | ErrorCode::NotFound) => "No budget or allowance applies",
            (_, ErrorCode::LimitExceeded) => "Over a limit",
            (_, ErrorCode::UnitMismatch) => "No budget in this unit",
            (_, other) => (show::in_words(other.as_str())),
        }
        @if let Some(scope) = scope.filter(|_| names_a_budget) {
            small {
                @if let Some(left) = left { (show::sum(left.unit, left.amount)) " left at " }
                (show::path(scope))
            }
        }
    }
}

fn ledger_fix(session: &Session, denial: &LedgerDenial) -> Option<Markup> {
    use Obstacle::*;
    let (scope, ledger) = (&denial.scope, Ledger(&denial.scope, denial.unit));
    let allowance =
        [("tenant_id", budgets::tenant_of(scope)), ("name", scope.allowance().unwrap_or_default())];
    let button = match denial.obstacle {
        Closed => return None,
        Frozen => return session.is_admin().then(|| ledger.action("Unfreeze", "unfreeze")),
        Short | OverLimit | OverdraftSpent => ledger.action("Fund", "fund"),
        InDebt => ledger.repay_button(),
        ZeroAllowance => ui::action("Edit allowance", "edit-allowance", &allowance),
        Stopped => return stops::button_at(session, scope),
        MaxLedgers => ui::action("Allow more", "allow-more-budgets", &allowance),
    };
    budgets::may_fund(session, scope).then_some(button)
}

const COLUMNS: Columns<Denied> = columns! { |session, it: Denied|
    "Caller".wide() => it.caller(session);
    "Cause".wide() => it.cause();
    "Asked for".numeric() => it.call.data.unit.of(it.call.data.requested_amount);
    "When" => it.event.timestamp;
    "Now".wide() => it.present_cause();
    "Actions".buttons() => it.fix(session);
};

/// The latest of each caller and cause.
pub(super) async fn recent(session: &Session, since: Timestamp) -> Result<Page<Denied>> {
    let mut denials = Page { items: Vec::new(), next_cursor: None };
    if !session.may(Permission::EventsRead) {
        return Ok(denials);
    }
    let query =
        DenialQuery { tenant_id: session.in_view::<OverviewQuery>()?.tenant_id, from: since };
    let latest = session.api.denials(&query).page(MOST_SHOWN, None).await?;
    denials.next_cursor = latest.next_cursor;
    for event in latest.items {
        if let Ok(call) = event.data.parse() {
            denials.items.push(Denied::review(session, event, call).await?);
        }
    }
    Ok(denials)
}

pub(super) fn shown(session: &Session, denials: &Page<Denied>, since: Timestamp) -> Markup {
    let from = time::for_input(since.0, &session.zone);
    let all = session.link("/events", &[("event_type", DENIED.as_str()), ("from", &from)]);
    let rows = excerpt(session, COLUMNS, denials, "No call was denied in the last day.", &all);
    html! {
        @if session.may(Permission::EventsRead) {
            (card("Recent denials", html! { a href=(all) { "See all" } }, rows))
        }
    }
}
