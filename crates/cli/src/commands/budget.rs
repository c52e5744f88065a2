use anyhow::{Context, Result};
use cyclesd_protocol::admin::{BudgetStatus, FundingOperation, TenantId};
use cyclesd_protocol::{OveragePolicy, SignedAmount, Unit};
use serde::Serialize;
use serde_json::{Value, json};

use super::in_flight;
use crate::client::Request;
use crate::failure::Exit;
use crate::input::{self, OneOf, Scope};
use crate::session::Session;
use crate::terminal::Consent;
use crate::view::Column::{self, Derived, Field};
use crate::view::{amount, exact, plain};

pub const PATH: &str = "/v1/admin/budgets";

pub const COLUMNS: &[Column] = &[
    Field("SCOPE", "/scope"),
    Field("ALLOCATED", "/allocated"),
    Field("SPENT", "/spent"),
    Field("RESERVED", "/reserved"),
    Field("REMAINING", "/remaining"),
    Derived("DEBT", |it| if it["debt"]["amount"] == 0 { Value::Null } else { it["debt"].clone() }),
    Derived("USED %", |it| {
        let figure = |name: &str| amount(&it[name]).map(|it| i128::from(it.amount));
        json!(figure("spent").zip(figure("allocated")).and_then(|(spent, allocated)| {
            i64::try_from((spent * 100).checked_div(allocated)?).ok()
        }))
    }),
    Derived("STATUS", |it| match it["is_over_limit"] == true && it["status"] == "ACTIVE" {
        true => "OVER LIMIT".into(),
        false => it["status"].clone(),
    }),
    Field("PERIOD ENDS", "/period_end"),
];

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
    },
    /// Add to the allocation
    Fund(Funding),
    /// Pay off debt; what is left over adds to the allocation
    Repay(Funding),
    /// Take from the allocation
    Debit(Cut),
    /// Set the allocation, and keep what was spent
    Set(Cut),
    /// Start a new period: set the allocation, and forget what was spent
    Reset(Cut),
    /// Refuse new spending at and below a scope
    Freeze {
        #[command(flatten)]
        budget: Named,
        /// For the audit log
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Let a frozen budget be spent again
    Unfreeze(Named),
}

#[derive(clap::Args, Default, Serialize)]
pub struct Filter {
    #[arg(long = "tenant", short, value_name = "TENANT")]
    tenant_id: Option<TenantId>,
    /// Scopes that begin with this
    #[arg(long = "scope", value_name = "PREFIX", value_parser = input::scope)]
    scope_prefix: Option<Scope>,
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
    search: Option<String>,
}

#[derive(clap::Args, Serialize)]
pub struct Named {
    /// Such as acme, or acme/workspace:prod/agent:bot
    #[arg(value_parser = input::scope)]
    scope: Scope,
    /// Needed only if the scope has budgets in several: usd, tokens, credits or risk-points
    #[arg(long, value_parser = input::unit)]
    unit: Option<Unit>,
}

#[derive(clap::Args)]
pub struct Sum {
    /// Such as acme, or acme/workspace:prod/agent:bot
    #[arg(value_parser = input::scope)]
    scope: Scope,
    /// Such as '$12.50', 12.50usd or '2M tokens'
    #[arg(value_parser = input::amount)]
    amount: SignedAmount,
}

#[derive(clap::Args, Serialize)]
pub struct Terms {
    /// The most debt that it may run up
    #[arg(long = "overdraft", value_name = "AMOUNT", value_parser = input::amount)]
    overdraft_limit: Option<SignedAmount>,
    /// What happens when a call costs more than it reserved
    #[arg(long = "overage", value_name = "POLICY", value_parser = OneOf(OveragePolicy::ALL))]
    commit_overage_policy: Option<OveragePolicy>,
}

#[derive(clap::Args)]
pub struct Funding {
    #[command(flatten)]
    sum: Sum,
    /// For the audit log
    #[arg(long)]
    reason: Option<String>,
    /// Makes it safe to repeat the command for a day
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

// Funding that can take money away.
#[derive(clap::Args)]
pub struct Cut {
    #[command(flatten)]
    funding: Funding,
    #[command(flatten)]
    consent: Consent,
}

pub fn by_scope(session: &Session, filter: impl Serialize) -> Request<'_> {
    session.admin.get(PATH).query(filter).query(json!({"sort_by": "scope", "sort_dir": "asc"}))
}

impl Named {
    async fn get(&self, session: &Session) -> Result<Value> {
        if self.unit.is_some() {
            return session.admin.get(PATH).at("lookup").query(self).send().await;
        }
        // A scope sorts before all that it is the beginning of.
        let Scope(scope) = &self.scope;
        let candidates = by_scope(session, json!({"scope_prefix": scope}));
        let mut found = candidates.first(Unit::ALL.len(), "ledgers").await?;
        found.retain(|budget| budget["scope"] == **scope);
        match &found[..] {
            [] => Err(Exit::NotFound.because(format!("{scope} has no budget"))),
            [budget] => Ok(budget.clone()),
            several => {
                let amounts = exact(&several.iter().map(|it| it["allocated"].clone()).collect());
                Err(Exit::Invalid
                    .because(format!("{scope} has several budgets ({amounts}): pass --unit")))
            }
        }
    }
}

/// The query that names a budget.
pub fn address(budget: &Value) -> Value {
    json!({"scope": budget["scope"], "unit": budget["unit"]})
}

fn standing(budget: &Value) -> String {
    let [remaining, allocated] = ["remaining", "allocated"].map(|it| exact(&budget[it]));
    format!("{} has {remaining} left of {allocated}.", plain(&budget["scope"]))
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let admin = &session.admin;
        match self {
            Self::List(filter) => {
                session.list("budgets", COLUMNS, by_scope(session, filter).all("ledgers").await?);
            }
            Self::Show(named) => session.show(&named.get(session).await?),
            Self::Create { sum: Sum { scope, amount }, terms } => {
                let request = admin.post(PATH).body(session.on_behalf_of(scope.tenant()));
                let fields = json!({"scope": scope, "unit": amount.unit, "allocated": amount});
                let budget = request.body(fields).body(terms).send().await?;
                let allocated = exact(&budget["allocated"]);
                session.done(&budget, format!("Created a budget of {allocated} at {}.", scope.0));
            }
            Self::Update { mut budget, terms } => {
                budget.unit = budget.unit.or(terms.overdraft_limit.map(|limit| limit.unit));
                let request = admin.patch(PATH).query(address(&budget.get(session).await?));
                session.done(
                    &request.body(terms).send().await?,
                    format!("Updated {}.", budget.scope.0),
                );
            }
            Self::Fund(funding) => funding.run(session, FundingOperation::Credit).await?,
            Self::Repay(funding) => funding.run(session, FundingOperation::RepayDebt).await?,
            Self::Debit(cut) => cut.run(session, FundingOperation::Debit).await?,
            Self::Set(cut) => cut.run(session, FundingOperation::Reset).await?,
            Self::Reset(cut) => cut.run(session, FundingOperation::ResetSpent).await?,
            Self::Freeze { budget: named, reason, consent } => {
                let budget = named.get(session).await?;
                consent.obtain(&[
                    format!(
                        "{} It will refuse new spending until it is unfrozen.",
                        standing(&budget)
                    ),
                    in_flight::held_at(std::slice::from_ref(&budget), "They can still commit."),
                ])?;
                let request = admin.post(PATH).at("freeze").query(address(&budget));
                let frozen = request.body(json!({"reason": reason})).send().await?;
                session.done(&frozen, format!("Froze {}.", named.scope.0));
            }
            Self::Unfreeze(named) => {
                let request =
                    admin.post(PATH).at("unfreeze").query(address(&named.get(session).await?));
                let budget = request.send().await?;
                session.done(&budget, format!("Unfroze it: {}", standing(&budget)));
            }
        }
        Ok(())
    }
}

impl Funding {
    async fn run(self, session: &Session, operation: FundingOperation) -> Result<()> {
        let Self { sum: Sum { scope, amount }, reason, idempotency_key } = self;
        let key = idempotency_key.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let request = (session.admin.post(PATH).at("fund"))
            .query(json!({"scope": scope, "unit": amount.unit, "tenant_id": scope.tenant()}))
            .body(json!({"operation": operation, "amount": amount, "reason": reason, "idempotency_key": key}));
        let funded = match request.send().await {
            Err(error) if Exit::of(&error) == Some(Exit::Unavailable) => {
                Err(error).context(format!("to repeat this safely, add --idempotency-key {key}"))
            }
            answer => answer,
        }?;
        let after = json!({"scope": scope, "remaining": funded["new_remaining"], "allocated": funded["new_allocated"]});
        session.done(&funded, standing(&after));
        Ok(())
    }
}

impl Cut {
    async fn run(self, session: &Session, operation: FundingOperation) -> Result<()> {
        let Sum { scope, amount: sum } = &self.funding.sum;
        let budget = Named { scope: scope.clone(), unit: Some(sum.unit) }.get(session).await?;
        let (new, spent) = (exact(&json!(sum)), exact(&budget["spent"]));
        let is_raise = amount(&budget["allocated"]).is_some_and(|old| old.amount <= sum.amount);
        let effect = match operation {
            FundingOperation::Debit => Some(format!("{new} will be taken from it.")),
            FundingOperation::Reset if is_raise => None,
            FundingOperation::Reset => {
                Some(format!("Its allocation will fall to {new}, with {spent} spent."))
            }
            _ => Some(format!("It will start again with {new}, and forget the {spent} spent.")),
        };
        if let Some(effect) = effect {
            let calls = in_flight::held_at(std::slice::from_ref(&budget), "They keep their holds.");
            self.consent.obtain(&[format!("{} {effect}", standing(&budget)), calls])?;
        }
        self.funding.run(session, operation).await
    }
}
