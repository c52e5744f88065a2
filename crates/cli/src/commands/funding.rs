//! The five ways to change a ledger's allocation, and prepaid credit.

use anyhow::Result;
use cyclesd_protocol::Text;
use cyclesd_protocol::admin::*;

use super::budget::{Sum, before_change};
use super::in_flight;
use crate::once::Once;
use crate::session::Session;
use crate::view::exact;

#[derive(clap::Args)]
pub struct Funding {
    #[command(flatten)]
    sum: Sum,
    /// For the audit log
    #[arg(long)]
    reason: Option<Text<512>>,
    #[command(flatten)]
    once: Once,
}

#[derive(clap::Args)]
#[command(after_help = "Example: cyclesd credit acme/allowance:monthly '$50'")]
pub struct Credit {
    #[command(flatten)]
    funding: Funding,
}

impl Funding {
    pub async fn run(self, session: &Session, operation: FundingOperation) -> Result<()> {
        let Self { sum: Sum { scope, amount }, reason, once } = self;
        let (address, request) =
            (BudgetQuery::new(scope.clone(), amount.unit), FundRequest::new(operation, amount));
        let request = |key| FundRequest { reason, idempotency_key: Some(key), ..request };
        let funded = once.send(|key| session.api.fund(&address, &request(key))).await?;
        // In the past tense, since a repeat gets the first answer.
        let FundResponse { new_remaining, new_allocated, new_debt, .. } = funded;
        let debt = if new_debt.amount > 0 { format!(", owing {new_debt}") } else { String::new() };
        let standing = format!("{new_remaining} of {new_allocated}{debt}");
        session.done(&funded, format!("That left {} with {standing}.", exact(&scope)));
        Ok(())
    }

    /// Funding that can take money away.
    pub async fn cut(self, session: &Session, operation: FundingOperation) -> Result<()> {
        let Sum { scope, amount: new } = &self.sum;
        let (standing, budget) =
            before_change(session, &BudgetQuery::new(scope.clone(), new.unit)).await?;
        let spent = budget.as_ref().map_or(new.unit.of(0), |it| it.spent);
        let rises = budget.as_ref().is_some_and(|it| it.allocated.amount <= new.amount.get());
        let effect = match operation {
            FundingOperation::Debit => Some(format!("{new} will be taken from it.")),
            FundingOperation::Reset if rises => None,
            FundingOperation::Reset => {
                Some(format!("Its allocation will be {new}, with {spent} spent."))
            }
            _ => Some(format!("It will start again with {new}, and forget the {spent} spent.")),
        };
        if let Some(effect) = effect {
            let effect = format!("{standing} {effect}");
            session.confirm(&[
                effect,
                in_flight::held_at(budget.as_slice(), "They keep their holds."),
            ])?;
        }
        self.run(session, operation).await
    }
}

impl Credit {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Funding { sum: Sum { scope, amount }, reason, once } = self.funding;
        let amount = LooseAmount::InUnit(amount);
        let request = |idempotency_key| CreditRequest {
            idempotency_key,
            scope,
            amount,
            reason,
            tenant_id: None,
        };
        let answer = once.send(|key| session.api.add_credit(&request(key))).await?;
        let PrepaidCredit { scope, credit, remaining } = &answer;
        let standing = format!("{credit} of prepaid credit, and {remaining} in all");
        session.done(&answer, format!("That left {} with {standing}.", exact(scope)));
        Ok(())
    }
}
