//! The five ways to change a ledger's allocation, and prepaid credit.

use anyhow::Result;
use cyclesd_client::effect_of_cut;
use cyclesd_protocol::Text;
use cyclesd_protocol::admin::*;

use super::budget::{Sum, before_change};
use super::{in_flight, prepaid};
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
        self.send(session, operation, None).await
    }

    async fn send(
        self,
        session: &Session,
        operation: FundingOperation,
        expected: Option<ExpectedFunds>,
    ) -> Result<()> {
        let Self { sum: Sum { scope, amount }, reason, once } = self;
        let (address, request) =
            (BudgetQuery::new(scope.clone(), amount.unit), FundRequest::new(operation, amount));
        let request = |key| FundRequest { reason, idempotency_key: Some(key), expected, ..request };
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
        let prepaid = match &budget {
            Some(budget) => prepaid::of(session, budget).await?,
            None => None,
        };
        let is_hidden =
            !session.api.is_admin && budget.is_some() && scope.path().allowance().is_some();
        let effect = effect_of_cut(operation, *new, budget.as_ref(), prepaid.as_ref());
        let caveat = match operation {
            _ if !is_hidden => "",
            FundingOperation::Debit => " That may take prepaid credit, which this key cannot read.",
            _ => " Any prepaid credit, which this key cannot read, comes on top.",
        };
        if let Some(effect) = effect {
            session.confirm(&[
                format!("{standing} {effect}{caveat}"),
                in_flight::held_at(budget.as_slice(), "They keep their holds."),
            ])?;
        }
        // A debit is relative, and so undoes nobody's funding.
        let expected = ExpectedFunds { allocated: budget.map(|it| it.allocated) };
        self.send(session, operation, (operation != FundingOperation::Debit).then_some(expected))
            .await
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
        let PrepaidCredit { scope, credit, remaining, .. } = &answer;
        let standing = format!("{credit} of prepaid credit, and {remaining} in all");
        session.done(&answer, format!("That left {} with {standing}.", exact(scope)));
        Ok(())
    }
}
