//! The five ways to change a budget's allocation.

use cyclesd_client::effect_of_cut;
use cyclesd_protocol::admin::{
    BudgetBulkRequest, BudgetLedger, ExpectedFunds, FundRequest, FundingOperation, PrepaidCredit,
};
use cyclesd_protocol::{Amount, Count, Unit, money};
use maud::{Markup, html};

use super::budgets::{AMOUNT_HINT, Target};
use super::form::{AUDITED, Form, back, showing, shown};
use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::{Field, Kind, field, fields, one_of, show};

pub(super) const EXCESS: &str = "Repay debt adds what exceeds the debt to the allocation.";
pub(super) const PREPAID: &str = "Prepaid credit comes on top of a reset's amount. A debit takes from it, for good, \
    what the period's own funds do not cover.";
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

/// The operation and the amount that the form was sent with, if they can be read.
fn entered(session: &Session, unit: Unit) -> Option<(FundingOperation, Amount)> {
    let (unit, amount) = money::parse(session.entered.get("amount"), Some(unit)).ok()?;
    let operation = session.entered.get("operation").parse().ok()?;
    Some((operation, Amount { unit, amount: Count::new(amount)? }))
}

/// The credit that is part of the ledger's allocation, if any is.
async fn prepaid(session: &Session, target: &Target) -> Result<Option<PrepaidCredit>> {
    let may_have = |it: &&BudgetLedger| session.is_admin() && it.scope.allowance().is_some();
    let Some(ledger) = target.ledger.as_ref().filter(may_have) else {
        return Ok(None);
    };
    let found = session.api.credit(&ledger.address()).find().await?;
    Ok(found.filter(|it| it.credit.amount > 0 || it.drawn.amount > 0))
}

/// How far a change to an allowance's ledger goes.
fn reach(prepaid: Option<&PrepaidCredit>) -> Markup {
    html! {
        p { "This changes no other budget of the allowance. "
            @if prepaid.is_some() { "A change to the period's own funds" } @else { "It" }
            " lasts until the allowance renews."
        }
        @if let Some(PrepaidCredit { credit, .. }) = prepaid { p {
            "It has " strong { (show::sum(credit.unit, credit.amount)) } " of prepaid credit left. "
            (PREPAID)
        } }
    }
}

pub(super) async fn fund(session: &Session) -> Result<Form<'_>> {
    use FundingOperation::{RepayDebt, Reset, ResetSpent};
    let target = Target::named(session).await?;
    let prepaid = prepaid(session, &target).await?;
    let Target { which, ledger, about } = target;
    let (unit, owes) = (which.unit, ledger.as_ref().is_some_and(|it| it.debt.amount > 0));
    // With credit, a cut's outcome is not plain from its amount, so it is shown before it is made.
    let cut = entered(session, unit).filter(|_| prepaid.is_some());
    let effect = cut.and_then(|(operation, amount)| {
        effect_of_cut(operation, amount, ledger.as_ref(), prepaid.as_ref())
    });
    let about = html! {
        (about)
        @if which.scope.path().allowance().is_some() { (reach(prepaid.as_ref())) }
        @if owes { p { (EXCESS) } }
        @if let Some(effect) = &effect { p.notice.warn { (effect) } }
    };
    let no_debt = || Problem::new(409, "It has no debt now, so there is nothing to repay.");

    let form = Form::new("Fund budget", "Fund", async move |mut request: FundRequest| {
        if request.operation == RepayDebt && !owes {
            return Err(no_debt());
        }
        if effect.is_some() && shown(session) != cut {
            let ask = "Nothing is changed yet. If that is what you mean, send it again.";
            return Err(Problem::new(409, ask));
        }
        // The others are relative, and so undo nobody's funding.
        if matches!(request.operation, Reset | ResetSpent) {
            let allocated = session.entered.get("allocated").parse().ok().map(|it| unit.of(it));
            request.expected = Some(ExpectedFunds { allocated });
        }
        back(session.api.fund(&which, &request)).await
    });
    let offered =
        Vec::from_iter(FundingOperation::ALL.iter().filter(|&&it| owes || it != RepayDebt));
    let operation = fields! { [FundRequest]
        operation: "Operation", one_of(&offered), required, hint(OPERATIONS),
            initially(session.param("operation"));
    };
    let allocated = field("allocated", "The allocation", Kind::Hidden)
        .initially(ledger.map(|it| it.allocated.amount));
    let is_moot = !owes && session.param("operation") == RepayDebt.as_str();
    let form = funding(form, operation).fields(vec![allocated]).fields(showing(cut));
    Ok(form.unless(is_moot.then(no_debt)).unit(unit).about(about))
}
