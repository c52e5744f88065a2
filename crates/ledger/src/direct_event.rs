//! Charging a cost that had no reservation.

use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{
    Counted, DAY_MS, DirectEventResponse, IdempotencyKey, OveragePolicy, RawJson, ScopePath, Unit,
};
use uuid::Uuid;

use crate::apply::Stop;
use crate::operation::Debit;
use crate::{Book, Idempotency, Room, Success, Tokens};

const REPLAY_MS: i64 = 7 * DAY_MS;

#[derive(Clone, Debug)]
pub struct DirectEvent {
    pub event_id: Uuid,
    pub tenant_id: TenantId,
    pub created_at_ms: i64,
    pub idempotency_key: IdempotencyKey,
    pub unit: Unit,
    pub actual: i64,
    pub charged: i64,
    pub scope_path: ScopePath,
    pub charged_scopes: Vec<ScopePath>,
    pub client_time_ms: Option<i64>,
    pub subject: RawJson,
    pub action: RawJson,
    pub metrics: Option<RawJson>,
    pub metadata: Option<RawJson>,
    pub tokens: Tokens,
}

impl Book {
    /// Debt and the over-limit flag do not refuse an event: its money is already spent.
    pub(crate) fn direct_event(
        &mut self,
        idempotency: &Idempotency,
        debit: &Debit,
        met: &[ScopePath],
    ) -> Result<Success, Stop> {
        self.room.require(Room::Low)?;
        let intent = &debit.intent;
        let actual = intent.amount;
        let ledgers = self.open_ledgers(intent, met)?;
        for &ledger in &ledgers {
            self.budget(ledger).require_active(actual)?;
            self.require_room(ledger, actual)?;
        }
        let ruled = self.ruling(&intent.scope_path).overage_policy;
        let policy = self.overage_policy(debit.overage_policy.or(ruled), &ledgers);
        if policy == OveragePolicy::Reject
            && let Some(denial) = ledgers.iter().find_map(|&it| self.budget(it).short_of(actual))
        {
            self.require_swept()?;
            return Err(denial.into());
        }

        let charged = self.charge(&ledgers, 0, actual, policy, None)?.charged;
        self.count_rate(&intent.scope_path, Counted::Commits);
        let budgets = || ledgers.iter().map(|&ledger| self.budget(ledger));
        let response = DirectEventResponse {
            event_id: debit.event_id,
            charged: (charged < actual).then_some(intent.unit.of(charged)),
            balances: budgets().map(|budget| budget.balance()).collect(),
        };
        let event = DirectEvent {
            event_id: debit.event_id,
            tenant_id: self.tenant.tenant_id.clone(),
            created_at_ms: self.now_ms,
            idempotency_key: idempotency.key.clone(),
            unit: intent.unit,
            actual,
            charged,
            scope_path: intent.scope_path.clone(),
            charged_scopes: budgets().map(|budget| budget.scope.clone()).collect(),
            client_time_ms: debit.client_time_ms,
            subject: self.kept(&intent.subject),
            action: intent.action.clone(),
            metrics: debit.metrics.as_ref().map(|it| self.kept(it)),
            metadata: intent.metadata.as_ref().map(|it| self.kept(it)),
            tokens: debit.tokens,
        };
        self.changes.usage.push(event.usage());
        self.changes.direct_events.push(event);
        Ok(self.remember(idempotency, RawJson::of(&response), REPLAY_MS).under(policy))
    }
}
