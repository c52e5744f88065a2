//! What the rules report. The engine adds who caused each occurrence, and stores it as an event.

use cyclesd_protocol::admin::{EventType, Trigger};
use cyclesd_protocol::{RawJson, ScopePath, Unit};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Budget, Figures};

#[derive(Clone, Debug)]
pub struct Occurrence {
    pub event_type: EventType,
    pub scope: Option<ScopePath>,
    pub data: RawJson,
    pub correlation_id: Option<String>,
    pub trigger: Option<Trigger>,
}

impl Occurrence {
    /// Members of `data` that are null are left out.
    pub fn new(event_type: EventType, mut data: Value) -> Self {
        if let Some(members) = data.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        Self {
            event_type,
            scope: None,
            data: RawJson::of(&data),
            correlation_id: None,
            trigger: None,
        }
    }

    pub fn at(self, scope: &ScopePath) -> Self {
        Self { scope: Some(scope.clone()), ..self }
    }

    pub fn correlated(self, id: impl Into<String>) -> Self {
        Self { correlation_id: Some(id.into()), ..self }
    }

    /// Joins it to the rest of one ledger's story: warning, exhaustion, denials, reset.
    pub fn of_ledger(self, scope: &str, unit: Unit) -> Self {
        let digest = Sha256::new_with_prefix(scope).chain_update(unit.as_str()).finalize();
        self.correlated(format!("budget:{}", hex::encode(&digest[..12])))
    }
}

impl Budget {
    /// An event about this ledger. Its scope and unit are added to `data`.
    pub(crate) fn report(&self, event_type: EventType, mut data: Value) -> Occurrence {
        data["scope"] = json!(self.scope);
        data["unit"] = json!(self.unit);
        Occurrence::new(event_type, data).at(&self.scope).of_ledger(&self.scope, self.unit)
    }

    pub(crate) fn report_creation(&self) -> Occurrence {
        self.report_change(EventType::BudgetCreated, None, json!({"operation": "CREATE"}))
    }

    /// An event about a change by an operator or a renewal, with the states around it.
    pub(crate) fn report_change(
        &self,
        event_type: EventType,
        before: Option<&Self>,
        mut data: Value,
    ) -> Occurrence {
        let state = |Self { figures, status, .. }: &Self| {
            let Figures { allocated, spent, reserved, debt, .. } = figures;
            json!({
                "allocated": allocated, "remaining": figures.remaining(), "spent": spent,
                "reserved": reserved, "debt": debt, "status": status,
            })
        };
        data["ledger_id"] = json!(self.ledger_id);
        data["previous_state"] = before.map(state).into();
        data["new_state"] = state(self);
        self.report(event_type, data)
    }

    /// The lines that the figures have crossed since they were `before`. Each event marks an edge,
    /// so it comes again only after the figures have been back on the other side.
    pub(crate) fn crossings(&self, before: &Figures, thresholds: &[f64]) -> Vec<Occurrence> {
        let now = &self.figures;
        let usage = |event_type, threshold: f64, utilization: f64| {
            let data = json!({
                "threshold": threshold, "utilization": utilization, "direction": "rising",
                "allocated": now.allocated, "remaining": now.remaining(), "spent": now.spent,
                "reserved": now.reserved,
            });
            self.report(event_type, data)
        };
        let reached =
            |figures: &Figures, level| figures.spent > 0 && figures.utilization() >= level;
        let crossed =
            thresholds.iter().filter(|&&level| !reached(before, level) && reached(now, level));
        let crossed = crossed.map(|&level| Occurrence {
            trigger: Some(Trigger { level, window_seconds: 0 }),
            ..usage(EventType::BudgetThresholdCrossed, level, now.utilization())
        });
        let mut found: Vec<_> = crossed.collect();
        if before.remaining() > 0 && now.remaining() <= 0 {
            // Holds count here, or a ledger that they exhaust would report itself unused.
            let taken = Figures { spent: now.spent + now.reserved, ..*now };
            found.push(usage(EventType::BudgetExhausted, 1.0, taken.utilization()));
        }
        if before.is_over_limit != now.is_over_limit {
            let Figures { debt, overdraft_limit, is_over_limit, .. } = *now;
            let data = json!({
                "debt": debt, "overdraft_limit": overdraft_limit, "is_over_limit": is_over_limit,
                "debt_utilization": (overdraft_limit > 0).then(|| debt as f64 / overdraft_limit as f64),
            });
            let event_type = match is_over_limit {
                true => EventType::BudgetOverLimitEntered,
                false => EventType::BudgetOverLimitExited,
            };
            found.push(self.report(event_type, data));
        }
        found
    }
}
