use cyclesd_protocol::admin::{
    BudgetCreateRequest, BudgetLedger, BudgetQuery, BudgetUpdateRequest, StatusChangeRequest,
};
use cyclesd_protocol::{OveragePolicy, SignedAmount, Unit};
use maud::{Markup, html};

use super::form::{AUDITED, Form, Then, back, owner};
use crate::api::Result;
use crate::pages::budgets::{Ledger, named};
use crate::session::Session;
use crate::ui::{Field, fields, one_of, show};

pub(super) const AMOUNT_HINT: &str = "Such as $12.50, or 5000 in another unit.";

fn summary(ledger: &BudgetLedger) -> Markup {
    let sum = |it: SignedAmount| show::sum(it.unit, it.amount);
    html! {
        p { (show::path(&ledger.scope)) }
        p {
            strong { (sum(ledger.remaining)) } " left of " (sum(ledger.allocated)) ", with "
            (sum(ledger.reserved)) " held by calls in flight"
            @if ledger.debt.amount > 0 { " and " (sum(ledger.debt)) " of debt" } "."
        }
    }
}

/// The ledger that the query names.
pub(super) struct Target {
    pub which: BudgetQuery,
    /// `None` for an allowance's that has not been used yet.
    pub ledger: Option<BudgetLedger>,
    /// How it stands.
    pub about: Markup,
}

impl Target {
    pub async fn named(session: &Session) -> Result<Self> {
        let which: BudgetQuery = session.asked()?;
        let which = BudgetQuery::new(which.scope, which.unit);
        let scope = which.scope.path();
        let ledger = match named(session).await {
            Err(problem) if problem.status == 404 && scope.allowance().is_some() => None,
            found => Some(found?),
        };
        let about = html! {
            @if let Some(ledger) = &ledger { (summary(ledger)) } @else {
                p { (show::path(scope)) }
                p { "It has not been used yet, so it has all of its allowance." }
            }
        };
        Ok(Self { which, ledger, about })
    }
}

fn overage() -> Vec<Field> {
    fields! { [BudgetCreateRequest, BudgetUpdateRequest, BudgetLedger]
        overdraft_limit: "Overdraft limit", Amount;
        commit_overage_policy: "Overage policy", one_of(OveragePolicy::ALL);
    }
}

pub(super) async fn create(session: &Session) -> Result<Form<'_>> {
    let scope = match session.param("scope") {
        "" => format!("tenant:{}", session.tenant()),
        given => given.into(),
    };
    let levels = "tenant:acme, then any of workspace, app, workflow, agent and toolset in that \
                  order: tenant:acme/agent:writer";
    let form =
        Form::new("New budget", "Create budget", async move |mut it: BudgetCreateRequest| {
            it.tenant_id = owner(session, &it.scope)?;
            Ok(Then::Go(Ledger::of(&session.api.create_budget(&it).await?).page()))
        });
    Ok(form.more(overage()).fields(fields! { [BudgetCreateRequest]
        scope: "Scope", Text, required, hint(levels), initially(scope);
        allocated: "Amount", Amount, required, hint(AMOUNT_HINT);
        unit: "Unit", one_of(Unit::ALL), required, initially(session.param("unit"));
    }))
}

pub(super) async fn edit(session: &Session) -> Result<Form<'_>> {
    let ledger = named(session).await?;
    let which = ledger.address();
    let form =
        Form::edit("Configure budget", &ledger, move |it| session.api.edit_budget(&which, it));
    Ok(form.unit(ledger.unit).fields(overage()).about(summary(&ledger)))
}

pub(super) fn reason() -> Vec<Field> {
    fields! { [StatusChangeRequest] reason: "Reason", Text, hint(AUDITED); }
}

pub(super) async fn freeze(session: &Session) -> Result<Form<'_>> {
    let Target { which, about, .. } = Target::named(session).await?;
    let effect = "New reservations and funding are refused. Calls in flight can still settle.";
    let about = html! { (about) p { (effect) } };
    let freeze = move |why| back(session.api.freeze(&which, &why));
    Ok(Form::new("Freeze budget", "Freeze", freeze).dangerous(true).fields(reason()).about(about))
}

pub(super) async fn unfreeze(session: &Session) -> Result<Form<'_>> {
    let ledger = named(session).await?;
    let about = html! { (summary(&ledger)) p { "Agents can spend from it again." } };
    let unfreeze = move |why| back(session.api.unfreeze(&ledger.address(), &why));
    Ok(Form::new("Unfreeze budget", "Unfreeze", unfreeze).fields(reason()).about(about))
}
