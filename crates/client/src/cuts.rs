//! Funding that can take money away, in words for whoever is about to send it.

use cyclesd_protocol::Amount;
use cyclesd_protocol::admin::{BudgetLedger, FundingOperation, PrepaidCredit};

/// What the operation will leave, or `None` if it takes nothing.
pub fn effect_of_cut(
    operation: FundingOperation,
    amount: Amount,
    budget: Option<&BudgetLedger>,
    prepaid: Option<&PrepaidCredit>,
) -> Option<String> {
    let (unit, figure) = (amount.unit, amount.amount.get());
    let (allocated, spent) = budget.map_or((0, unit.of(0)), |it| (it.allocated.amount, it.spent));
    let (left, drawn) = prepaid.map_or((0, 0), |it| (it.credit.amount, it.drawn.amount));
    let own_funds = allocated - left - drawn;
    let plus = |credit: i64| match credit {
        0 => amount.to_string(),
        _ => {
            let (sum, credit) = (unit.of(figure.saturating_add(credit)), unit.of(credit));
            format!("{sum} ({amount} and {credit} of prepaid credit)")
        }
    };
    Some(match operation {
        FundingOperation::Debit => {
            let unspent = own_funds.saturating_sub(spent.amount).max(0);
            match (figure - unspent).min(left) {
                ..=0 => format!("{amount} will be taken from it."),
                taken => format!(
                    "{amount} will be taken from it, {} of that from its prepaid credit.",
                    unit.of(taken)
                ),
            }
        }
        FundingOperation::Reset if budget.is_some() && own_funds <= figure => return None,
        FundingOperation::Reset => {
            format!("Its allocation will be {}, with {spent} spent.", plus(left + drawn))
        }
        FundingOperation::ResetSpent => {
            format!("It will start again with {}, and forget the {spent} spent.", plus(left))
        }
        FundingOperation::Credit | FundingOperation::RepayDebt => return None,
    })
}
