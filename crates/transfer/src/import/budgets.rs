use anyhow::{Context, Result, anyhow, ensure};
use cyclesd_ledger::{Budget, Figures, Grant};
use cyclesd_protocol::admin::{BudgetStatus, RolloverPolicy};
use cyclesd_protocol::{BudgetScope, Level, ScopePath, Timestamp, inert};
use cyclesd_store::budgets;
use uuid::Uuid;

use super::Importer;
use super::fields::Hash;
use super::redis::Record;
use super::tenants::tenant_id;
use crate::check::{LedgerKey, Recount, Totals};

pub(super) const FIELDS: &[&str] = &[
    "ledger_id",
    "tenant_id",
    "status",
    "allocated",
    "remaining",
    "spent",
    "reserved",
    "debt",
    "overdraft_limit",
    "is_over_limit",
    "commit_overage_policy",
    "rollover_policy",
    "period_start",
    "period_end",
    "created_at",
    "updated_at",
    "metadata_json",
    "caps_json",
];

/// Leaving a budget out would lift its cap.
const STAND_IN: &str = "an empty, frozen budget takes its place";
const RECOUNTED: &str = "reserved becomes what its active reservations hold";

impl Importer {
    pub(super) fn take_budget(&mut self, record: &Record) -> Result<()> {
        let (scope, unit) = record.id().rsplit_once(':').context("its key names no unit")?;
        let unit = unit.parse().map_err(|problem| anyhow!("its unit {problem}"))?;
        let scope = ScopePath::from_stored(scope);
        let owner = scope.name_at(Level::Tenant).or_else(|| record.hash().ok()?.text("tenant_id"));
        let owner = tenant_id(owner.context("it names no tenant")?)?;
        let closed = self.is_closed(&owner)?;
        let stand_in = self.stand_in((owner, scope, unit));

        let read = record.hash().and_then(|hash| {
            let metadata = hash.raw_json("metadata_json")?;
            Ok((self.read_budget(&record.key, &hash, stand_in.clone(), closed)?, metadata))
        });
        let (mut budget, metadata) =
            self.unless_fatal(read, &record.key, STAND_IN)?.unwrap_or((stand_in, None));
        if closed && (budget.status != BudgetStatus::Closed || budget.figures.reserved != 0) {
            self.report.repaired(format_args!(
                "{} was {} with reserved {}, and is now closed with none, as its tenant is",
                record.key, budget.status, budget.figures.reserved
            ));
            (budget.status, budget.updated_at) = (BudgetStatus::Closed, self.now);
            budget.figures.reserved = 0;
        }
        budgets::insert(&self.tx, &budget)?;
        metadata.map(|metadata| budgets::set_metadata(&self.tx, &budget, &metadata)).transpose()?;
        if !closed {
            self.describe_budget(&record.key, &budget);
        }
        if let Some(caps) = record.hash().ok().and_then(|hash| hash.text("caps_json")) {
            let taken = self.take_caps(&budget, caps).context("caps_json");
            self.unless_fatal(taken, &record.key, "its caps are left out")?;
        }
        Ok(())
    }

    fn stand_in(&self, (tenant_id, scope, unit): LedgerKey) -> Budget {
        Budget {
            ledger_id: Uuid::now_v7(),
            tenant_id,
            scope,
            unit,
            status: BudgetStatus::Frozen,
            commit_overage_policy: None,
            rollover_policy: RolloverPolicy::None,
            period_start: None,
            period_end: None,
            created_at: self.now,
            updated_at: self.now,
            figures: Figures::default(),
            grant: Grant::default(),
        }
    }

    fn read_budget(
        &mut self,
        key: &str,
        hash: &Hash<'_>,
        blank: Budget,
        closed: bool,
    ) -> Result<Budget> {
        let amount = |name| hash.optional::<i64>(name).map(Option::unwrap_or_default);
        let time = |name| hash.optional(name).map(|ms| ms.map(Timestamp));
        let remaining: i64 = hash.required("remaining")?;
        let stored = Figures {
            allocated: hash.required("allocated")?,
            spent: amount("spent")?,
            reserved: amount("reserved")?,
            debt: amount("debt")?,
            overdraft_limit: amount("overdraft_limit")?,
            is_over_limit: hash.text("is_over_limit") == Some("true"),
        };
        self.report.totals.add(blank.unit, &stored, remaining);
        let Figures { allocated, spent, reserved, debt, overdraft_limit, .. } = stored;
        let mut figures = Figures { reserved: reserved.max(0), ..stored };
        ensure!(
            allocated.min(spent).min(debt).min(overdraft_limit) >= 0 && figures.fits(),
            "one of its amounts is negative, or their sum exceeds 64 bits"
        );
        let created_at = time("created_at")?.unwrap_or(self.now);
        let budget = Budget {
            // A budget that was seeded by hand may have no id, or one that is no UUID.
            ledger_id: hash.optional("ledger_id").ok().flatten().unwrap_or(blank.ledger_id),
            status: hash.optional("status")?.unwrap_or(BudgetStatus::Active),
            commit_overage_policy: hash.optional("commit_overage_policy")?,
            rollover_policy: hash.optional("rollover_policy")?.unwrap_or(RolloverPolicy::None),
            period_start: time("period_start")?,
            period_end: time("period_end")?,
            created_at,
            updated_at: time("updated_at")?.unwrap_or(created_at),
            ..blank
        };

        let left =
            i128::from(allocated) - [spent, reserved, debt].map(i128::from).iter().sum::<i128>();
        if left != i128::from(remaining) {
            self.report.problem(
                format_args!(
                    "{key} does not add up: remaining is {remaining}, but allocated {allocated} less \
                     spent {spent}, reserved {reserved} and debt {debt} is {left}"
                ),
                "remaining follows from the other figures",
            );
        }
        if closed {
            // Closing zeroes it, and the reference then expires the tenant's holds all the same.
            figures.reserved = reserved;
        } else if reserved < 0 {
            self.report.problem(format_args!("{key} has reserved {reserved}"), RECOUNTED);
        }
        Ok(Budget { figures, ..budget })
    }

    fn describe_budget(&self, key: &str, budget: &Budget) {
        if let Some(policy) = budget.commit_overage_policy {
            self.report.changed(format_args!(
                "{key} sets {policy}, which now applies to requests that name no overage policy"
            ));
        }
        if !budget.scope.parse::<BudgetScope>().is_ok_and(|it| *it.path() == budget.scope) {
            self.report.changed(format_args!(
                "{key} has a scope that the admin API refuses, so it cannot be funded or edited"
            ));
        }
    }

    /// Makes every ledger agree with its reservations, and returns the totals as they then stand.
    pub(super) async fn reconcile_ledgers(&mut self) -> Result<Totals> {
        let recount = Recount::of(&self.tx).await?;
        if recount.miscounted.is_empty() && recount.missing.is_empty() {
            return Ok(recount.totals);
        }
        let remedies = recount.miscounted.iter().map(|_| RECOUNTED);
        let remedies = remedies.chain(recount.missing.iter().map(|_| STAND_IN));
        for (difference, remedy) in recount.differences().iter().zip(remedies) {
            self.report.problem(difference, remedy);
        }
        let holding = |mut budget: Budget, held: i128| {
            budget.figures.reserved = held.try_into().unwrap_or(i64::MAX);
            let fits = i128::from(budget.figures.reserved) == held && budget.figures.fits();
            ensure!(fits, "the holds on {} exceed 64 bits", inert(&budget.scope));
            Ok(budget)
        };
        for (budget, held) in recount.miscounted {
            budgets::restate(&self.tx, &[holding(budget, held)?])?;
        }
        for (key, held) in recount.missing {
            budgets::insert(&self.tx, &holding(self.stand_in(key), held)?)?;
        }
        Ok(Recount::of(&self.tx).await?.totals)
    }
}
