//! Prepaid credit, for the commands that would keep it, take from it or destroy it.

use anyhow::Result;
use cyclesd_protocol::SignedAmount;
use cyclesd_protocol::admin::{BudgetLedger, PrepaidCredit};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::allowance;
use crate::session::{AT_ONCE, Session};

/// Each ledger's credit takes a request.
const MOST_COUNTED: usize = 500;

/// `None` for a plain budget, which has none, and for a tenant's key, which cannot read it.
pub async fn of(session: &Session, ledger: &BudgetLedger) -> Result<Option<PrepaidCredit>> {
    if !session.api.is_admin || ledger.scope.allowance().is_none() {
        return Ok(None);
    }
    Ok(session.api.credit(&ledger.address()).find().await?)
}

/// The credit that goes with an allowance when it is deleted.
#[derive(Clone, Copy)]
pub enum Loss {
    Nothing,
    Of(SignedAmount),
    Uncounted,
}

impl Loss {
    pub async fn of_deleting(session: &Session, tenant: &str, name: &str) -> Result<Self> {
        let ledgers = allowance::ledgers(session, tenant, name, MOST_COUNTED + 1).await?;
        if ledgers.len() > MOST_COUNTED {
            return Ok(Self::Uncounted);
        }
        let each = stream::iter(&ledgers).map(|it| of(session, it)).buffer_unordered(AT_ONCE);
        let each: Vec<_> = each.try_collect().await?;
        let credits = each.into_iter().flatten().map(|it| it.credit).filter(|it| it.amount > 0);
        let sum = credits.reduce(|sum, it| sum.unit.of(sum.amount.saturating_add(it.amount)));
        Ok(sum.map_or(Self::Nothing, Self::Of))
    }

    /// Spending may have lessened it meanwhile, which is no reason to stop.
    pub fn exceeds(self, shown: Self) -> bool {
        match (self, shown) {
            (Self::Nothing, _) | (_, Self::Uncounted) => false,
            (Self::Of(now), Self::Of(shown)) => now.amount > shown.amount,
            _ => true,
        }
    }

    pub fn warning(self) -> Option<String> {
        match self {
            Self::Nothing => None,
            Self::Of(sum) => Some(format!("{sum} of prepaid credit will be lost.")),
            Self::Uncounted => Some("Any prepaid credit of its ledgers will be lost.".into()),
        }
    }
}
