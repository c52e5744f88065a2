//! Working out each ledger's `reserved` again from the reservations that hold it.

use std::collections::BTreeMap;

use anyhow::ensure;
use cyclesd_ledger::{Budget, Figures};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{ScopePath, Unit, inert};
use cyclesd_store::Tx;
use cyclesd_store::whole::{Location, Schema, Snapshot, recount};

pub(crate) type LedgerKey = (TenantId, ScopePath, Unit);

/// For each unit, the sums of [`Totals::FIGURES`] over all ledgers.
#[derive(Default)]
pub(crate) struct Totals(pub BTreeMap<Unit, [i128; 5]>);

impl Totals {
    pub const FIGURES: [&str; 5] = ["allocated", "spent", "reserved", "debt", "remaining"];

    pub fn add(&mut self, unit: Unit, figures: &Figures, remaining: i64) {
        let amounts = [figures.allocated, figures.spent, figures.reserved, figures.debt, remaining];
        for (sum, amount) in self.0.entry(unit).or_default().iter_mut().zip(amounts) {
            *sum += i128::from(amount);
        }
    }
}

#[derive(Default)]
struct Held {
    amount: i128,
    count: i64,
}

#[derive(Default)]
pub struct Recount {
    pub ledgers: u64,
    pub holds: u64,
    pub(crate) totals: Totals,
    /// Each with what its reservations hold.
    pub(crate) miscounted: Vec<(Budget, i128)>,
    /// What reservations hold on ledgers that do not exist.
    pub(crate) missing: BTreeMap<LedgerKey, i128>,
    faults: Vec<String>,
}

pub async fn check(location: &Location) -> anyhow::Result<Recount> {
    let snapshot = Snapshot::open(location).await?;
    ensure!(
        snapshot.schema.version == Schema::LATEST,
        "{location} was written by an older release. Check it with that release, or serve it \
         with this one first"
    );
    Ok(Recount::of(&snapshot.tx).await?)
}

impl Recount {
    pub(crate) async fn of(tx: &Tx) -> cyclesd_store::Result<Self> {
        let (mut found, mut held) = (Self::default(), BTreeMap::<LedgerKey, Held>::new());
        let claims = recount::each_claim(tx, |(id, claim)| {
            let claim = match claim {
                Ok(claim) => claim,
                Err(error) => return found.faults.push(format!("reservation {id}: {error}")),
            };
            found.holds += 1;
            if !claim.can_expire {
                found.faults.push(format!("reservation {id} is active, but will never expire"));
            }
            for scope in claim.held_scopes {
                let held = held.entry((claim.tenant_id.clone(), scope, claim.unit)).or_default();
                held.amount += i128::from(claim.estimate);
                held.count += 1;
            }
        });
        claims.await?;
        let strays = recount::each_stray_hold(tx, |id| {
            found.faults.push(format!("reservation {id} has a hold that does not match it"));
        });
        strays.await?;
        let ledgers = recount::each_ledger(tx, |(scope, budget)| {
            let budget = match budget {
                Ok(budget) if budget.figures.fits() => budget,
                Ok(_) => return found.faults.push(format!("{scope}: its sums exceed 64 bits")),
                Err(error) => return found.faults.push(format!("{scope}: {error}")),
            };
            found.ledgers += 1;
            found.totals.add(budget.unit, &budget.figures, budget.figures.remaining());
            let key = (budget.tenant_id.clone(), budget.scope.clone(), budget.unit);
            let held = held.remove(&key).unwrap_or_default();
            if budget.scope.allowance().is_some() && budget.grant.holds != held.count {
                let (counted, count) = (budget.grant.holds, held.count);
                found.faults.push(format!("{scope}: it counts {counted} holds, but has {count}"));
            }
            if held.amount != i128::from(budget.figures.reserved) {
                found.miscounted.push((budget, held.amount));
            }
        });
        ledgers.await?;
        found.missing = held.into_iter().map(|(ledger, held)| (ledger, held.amount)).collect();
        Ok(found)
    }

    /// One line for each thing that is wrong.
    pub fn differences(&self) -> Vec<String> {
        let miscounted =
            self.miscounted.iter().map(|(Budget { scope, unit, figures, .. }, held)| {
                format!(
                    "{scope} in {unit}: reserved is {}, but its active reservations hold {held}",
                    figures.reserved
                )
            });
        let missing = self.missing.iter().map(|((_, scope, unit), held)| {
            format!("{scope} in {unit}: active reservations hold {held}, but it has no ledger")
        });
        let lines = miscounted.chain(missing).chain(self.faults.iter().cloned());
        lines.map(|line| inert(&line)).collect()
    }
}
