use anyhow::Result;
use cyclesd_client::{Call, Error};
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{Amount, BudgetList, BudgetScope, OveragePolicy, Text, Unit};
use serde::Serialize;
use serde_json::json;

use super::funding::Funding;
use super::{in_flight, prepaid};
use crate::failure::Exit;
use crate::fields::{Clearable, Fields, cleared, edit, merged};
use crate::input::{self, OneOf, term};
use crate::session::Session;
use crate::view::{Column, exact, time};

pub const COLUMNS: &[Column<BudgetLedger>] = &[
    ("SCOPE", |it| json!(it.scope)),
    ("ALLOCATED", |it| json!(it.allocated)),
    ("SPENT", |it| json!(it.spent)),
    ("RESERVED", |it| json!(it.reserved)),
    ("REMAINING", |it| json!(it.remaining)),
    ("DEBT", |it| json!((it.debt.amount != 0).then_some(it.debt))),
    ("USED %", |it| {
        let share = (i128::from(it.spent.amount) * 100).checked_div(it.allocated.amount.into());
        json!(share.and_then(|share| i64::try_from(share).ok()))
    }),
    ("STATUS", |it| match it.status {
        BudgetStatus::Active if it.is_over_limit => json!("OVER LIMIT"),
        status => json!(status),
    }),
    ("PERIOD ENDS", |it| json!(it.period_end.map(time))),
];

const CLEARABLE: Clearable<2> =
    [("overdraft", "overdraft_limit"), ("overage", "commit_overage_policy")];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List budgets, and the ledgers of allowances
    List(Filter),
    /// Show a budget's exact figures
    Show(Named),
    /// Create a budget
    Create {
        #[command(flatten)]
        sum: Sum,
        #[command(flatten)]
        terms: Terms,
    },
    /// Change a budget's overdraft or overage policy
    Update {
        #[command(flatten)]
        budget: Named,
        #[command(flatten)]
        terms: Terms,
        /// Take these settings away
        #[arg(long, value_name = "SETTING", value_delimiter = ',', value_parser = CLEARABLE.map(|it| it.0))]
        clear: Vec<String>,
    },
    /// Add to the allocation
    Fund(Funding),
    /// Pay off debt; what is left over adds to the allocation
    Repay(Funding),
    /// Take from the allocation
    Debit(Funding),
    /// Set the allocation, and keep what was spent
    Set(Funding),
    /// Start a new period: set the allocation, and forget what was spent
    Reset(Funding),
    /// Refuse new spending at and below a scope
    Freeze {
        #[command(flatten)]
        budget: Named,
        /// For the audit log
        #[arg(long)]
        reason: Option<Text<512>>,
    },
    /// Let a frozen budget be spent again
    Unfreeze(Named),
}

#[derive(clap::Args)]
pub struct Filter {
    #[arg(long, short)]
    tenant: Option<TenantId>,
    /// Scopes that begin with this
    #[arg(long = "scope", value_name = "PREFIX", value_parser = input::scope)]
    scope_prefix: Option<Term>,
    /// usd, tokens, credits or risk-points
    #[arg(long, value_parser = input::unit)]
    unit: Option<Unit>,
    #[arg(long, value_parser = OneOf(BudgetStatus::ALL))]
    status: Option<BudgetStatus>,
    /// Only those that refuse spending until they are funded
    #[arg(long, num_args = 0, default_missing_value = "true")]
    over_limit: Option<bool>,
    /// Only those with debt
    #[arg(long, num_args = 0, default_missing_value = "true")]
    has_debt: Option<bool>,
    /// Text in the scope
    #[arg(long, value_name = "TEXT")]
    search: Option<Search>,
}

#[derive(clap::Args)]
pub struct Named {
    /// Such as acme, or acme/workspace:prod/agent:bot
    #[arg(value_parser = input::ledger)]
    scope: BudgetScope,
    /// Needed only if the scope has budgets in several: usd, tokens, credits or risk-points
    #[arg(long, value_parser = input::unit)]
    unit: Option<Unit>,
}

#[derive(clap::Args)]
pub struct Sum {
    /// Such as acme, or acme/workspace:prod/agent:bot
    #[arg(value_parser = input::ledger)]
    pub scope: BudgetScope,
    /// Such as '$12.50', 12.50usd or '2M tokens'
    #[arg(value_parser = input::amount)]
    pub amount: Amount,
}

#[derive(clap::Args, Serialize)]
pub struct Terms {
    /// The most debt that it may run up
    #[arg(long = "overdraft", value_name = "AMOUNT", value_parser = input::amount)]
    overdraft_limit: Option<Amount>,
    /// What happens when a call costs more than it reserved
    #[arg(long = "overage", value_name = "POLICY", value_parser = OneOf(OveragePolicy::ALL))]
    commit_overage_policy: Option<OveragePolicy>,
}

pub fn by_scope(session: &Session, filter: BudgetFilter) -> Call<BudgetList> {
    session.api.budgets(&filter, &Sort::ascending(BudgetSort::Scope))
}

pub fn beginning_with(session: &Session, prefix: &str) -> Call<BudgetList> {
    by_scope(session, BudgetFilter { scope_prefix: term(prefix), ..Default::default() })
}

pub async fn of_tenant(session: &Session, tenant: &str) -> Result<Vec<BudgetLedger>, Error> {
    by_scope(session, BudgetFilter { tenant_id: term(tenant), ..Default::default() }).all().await
}

impl Named {
    /// An allowance's ledger has one before its first use too.
    async fn address(self, session: &Session) -> Result<BudgetQuery> {
        let unit = match (self.unit, self.scope.path().allowance()) {
            (Some(unit), _) => unit,
            (_, Some(name)) => session.api.allowance(self.scope.tenant(), name).await?.rule.unit,
            _ => return Ok(self.get(session).await?.address()),
        };
        Ok(BudgetQuery::new(self.scope, unit))
    }

    async fn get(self, session: &Session) -> Result<BudgetLedger> {
        if let Some(unit) = self.unit {
            return Ok(session.api.budget(&BudgetQuery::new(self.scope, unit)).await?);
        }
        // A scope sorts before all that it is the beginning of.
        let scope = self.scope.path();
        let mut found = beginning_with(session, scope).first(Unit::ALL.len()).await?;
        found.retain(|budget| budget.scope == *scope);
        if found.len() > 1 {
            let amounts = exact(found.iter().map(|it| it.allocated).collect::<Vec<_>>());
            let advice = format!("{scope} has several budgets ({amounts}): pass --unit");
            return Err(Exit::Invalid.because(advice));
        }
        found.pop().ok_or_else(|| Exit::NotFound.because(format!("{} has no budget", exact(scope))))
    }
}

fn standing(BudgetLedger { scope, remaining, allocated, .. }: &BudgetLedger) -> String {
    format!("{} has {remaining} left of {allocated}.", exact(scope))
}

/// How a ledger stands, in a sentence, and the ledger unless it is an allowance's that is yet unused.
pub async fn before_change(
    session: &Session,
    address: &BudgetQuery,
) -> Result<(String, Option<BudgetLedger>)> {
    match session.api.budget(address).await {
        Ok(budget) => Ok((standing(&budget), Some(budget))),
        Err(error) if error.is_not_found() && address.scope.path().allowance().is_some() => {
            Ok((format!("{} has not been used yet.", exact(&address.scope)), None))
        }
        Err(error) => Err(error.into()),
    }
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let api = &session.api;
        match self {
            Self::List(flags) => {
                let filter = BudgetFilter {
                    tenant_id: flags.tenant.and_then(term),
                    scope_prefix: flags.scope_prefix,
                    unit: flags.unit,
                    status: flags.status,
                    over_limit: flags.over_limit,
                    has_debt: flags.has_debt,
                    search: flags.search,
                    ..Default::default()
                };
                session.list("budgets", COLUMNS, by_scope(session, filter).all().await?);
            }
            Self::Show(named) => {
                let budget = named.get(session).await?;
                let prepaid =
                    if session.json { None } else { prepaid::of(session, &budget).await? };
                let credit = prepaid.map(|it| it.credit);
                let credit = json!({"prepaid_credit": credit.filter(|it| it.amount != 0)});
                session.show(&merged::<Fields>(budget, credit)?);
            }
            Self::Create { sum: Sum { scope, amount }, terms } => {
                let tenant_id = session.on_behalf_of(scope.tenant());
                let sum = json!({"tenant_id": tenant_id, "scope": scope, "unit": amount.unit, "allocated": amount});
                let budget = api.create_budget(&merged(sum, terms)?).await?;
                session.done(&budget, format!("Created a budget of {amount} at {}.", budget.scope));
            }
            Self::Update { mut budget, terms, clear } => {
                budget.unit = budget.unit.or(terms.overdraft_limit.map(|limit| limit.unit));
                let old = budget.get(session).await?;
                let edit = edit(&old, &cleared(&CLEARABLE, &clear), terms)?;
                let call = api.edit_budget(&old.address(), &edit);
                session.update(exact(&old.scope), old, &edit, call).await?;
            }
            Self::Fund(funding) => funding.run(session, FundingOperation::Credit).await?,
            Self::Repay(funding) => funding.run(session, FundingOperation::RepayDebt).await?,
            Self::Debit(funding) => funding.cut(session, FundingOperation::Debit).await?,
            Self::Set(funding) => funding.cut(session, FundingOperation::Reset).await?,
            Self::Reset(funding) => funding.cut(session, FundingOperation::ResetSpent).await?,
            Self::Freeze { budget, reason } => {
                let address = budget.address(session).await?;
                let (standing, budget) = before_change(session, &address).await?;
                session.confirm(&[
                    format!("{standing} It will refuse new spending until it is unfrozen."),
                    in_flight::held_at(budget.as_slice(), "They can still commit."),
                ])?;
                let frozen =
                    api.freeze(&address, &StatusChangeRequest { reason, metadata: None }).await?;
                session.done(&frozen, format!("Froze {}.", exact(&frozen.scope)));
            }
            Self::Unfreeze(named) => {
                let address = named.get(session).await?.address();
                let budget = api.unfreeze(&address, &StatusChangeRequest::default()).await?;
                session.done(&budget, format!("Unfroze it: {}", standing(&budget)));
            }
        }
        Ok(())
    }
}
