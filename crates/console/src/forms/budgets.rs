use cyclesd_protocol::admin::{
    BudgetBulkRequest, BudgetCreateRequest, BudgetLedger, BudgetQuery, BudgetUpdateRequest,
    FundRequest, FundingOperation, StatusChangeRequest,
};
use cyclesd_protocol::{OveragePolicy, SignedAmount, Unit};
use maud::{Markup, html};

use super::form::{AUDITED, Form, Then, back, owner};
use crate::api::Result;
use crate::pages::budgets::{Ledger, named};
use crate::session::Session;
use crate::ui::{Field, fields, one_of, show};

pub(super) const AMOUNT_HINT: &str = "Such as $12.50, or 5000 in another unit.";
pub(super) const OPERATIONS: &str =
    "Credit and Debit move the allocation, and Reset sets it. Reset spent also starts spend again.";

pub(super) fn confirmation(operation: FundingOperation) -> &'static str {
    match operation {
        FundingOperation::Credit => "The budget is funded.",
        FundingOperation::Debit => "The budget is lowered.",
        FundingOperation::Reset => "The budget's allocation is set.",
        FundingOperation::ResetSpent => {
            "The budget's allocation is set, and its spend starts again."
        }
        FundingOperation::RepayDebt => "The repayment is made.",
    }
}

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

/// The ledger that the query names, and how it stands. An allowance's need not have been used yet.
pub(super) async fn target(session: &Session) -> Result<(BudgetQuery, Markup)> {
    let which: BudgetQuery = session.asked()?;
    let which = BudgetQuery::new(which.scope, which.unit);
    let scope = which.scope.path();
    let about = match named(session).await {
        Err(problem) if problem.status == 404 && scope.allowance().is_some() => html! {
            p { (show::path(scope)) }
            p { "It has not been used yet, so it has all of its allowance." }
        },
        found => summary(&found?),
    };
    Ok((which, about))
}

fn overage() -> Vec<Field> {
    fields! { [BudgetCreateRequest, BudgetUpdateRequest, BudgetLedger]
        overdraft_limit: "Overdraft limit", Amount;
        commit_overage_policy: "Overage policy", one_of(OveragePolicy::ALL);
    }
}

/// The two requests have different names for the `operation`.
pub(super) fn funding<'a>(form: Form<'a>, operation: Vec<Field>) -> Form<'a> {
    let amount = fields! { [FundRequest, BudgetBulkRequest]
        amount: "Amount", Amount, required, hint(AMOUNT_HINT);
    };
    let rest = fields! { [FundRequest, BudgetBulkRequest]
        reason: "Reason", Text, hint(AUDITED);
        idempotency_key: "Idempotency key", Nonce, required;
    };
    let spent = fields! { [FundRequest, BudgetBulkRequest]
        spent: "Spend starts at", Amount, hint("Only for Reset spent. 0 if blank.");
    };
    form.fields(amount).fields(operation).fields(rest).more(spent)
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

pub(super) async fn fund(session: &Session) -> Result<Form<'_>> {
    let (which, about) = target(session).await?;
    let (unit, is_allowances) = (which.unit, which.scope.path().allowance().is_some());
    let form = Form::new("Fund budget", "Fund", move |it| back(session.api.fund(&which, &it)));
    let operation = fields! { [FundRequest]
        operation: "Operation", one_of(FundingOperation::ALL), required, hint(OPERATIONS),
            initially(session.param("operation"));
    };
    let reach = "This changes no other budget of the allowance, and lasts until it renews.";
    Ok(funding(form, operation)
        .unit(unit)
        .about(html! { (about) @if is_allowances { p { (reach) } } }))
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
    let (which, about) = target(session).await?;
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
