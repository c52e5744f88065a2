//! Charging a cost that had no reservation.

use cyclesd_protocol::admin::{ChargeKind, TenantId};
use cyclesd_protocol::{
    Counted, DAY_MS, DirectEventResponse, IdempotencyKey, OveragePolicy, RawJson, ScopePath, Unit,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::apply::Stop;
use crate::charge::Bill;
use crate::operation::Debit;
use crate::{
    Actor, Answer, Book, Call, Command, Cost, Idempotency, Intent, Labels, Namespace, Room,
    Success, Tokens,
};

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

/// An event that was refused. It is stored like an answer, and its retries load it with theirs.
#[derive(Serialize, Deserialize)]
struct Refused {
    /// That of its line item. Of several under one key, the last counts.
    seq: i64,
    call: Call,
    cost: i64,
    booked_before: i64,
}

impl Book {
    /// Debt and the over-limit flag do not refuse an event: its money is already spent.
    pub(crate) fn direct_event(
        &mut self,
        actor: &Actor,
        idempotency: &Idempotency,
        debit: &Debit,
        met: &[ScopePath],
    ) -> Result<Success, Stop> {
        self.room.require(Room::Low)?;
        let intent = &debit.intent;
        let actual = intent.amount;
        self.note_request(intent, met);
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

        let refused = self.refused_before(idempotency, intent);
        let for_allowances = actual - self.booked_before_event(actor, debit, refused.as_ref());
        let bill = Bill { held: 0, actual, for_allowances, policy, reservation_id: None };
        let charged = self.charge(&ledgers, bill)?.charged;
        let call = self.take_over(actor, debit, refused);
        let event_id = call.id;
        let cost = Cost::of(actual, charged);
        self.append_charge(ChargeKind::Event, call, (cost, debit.tokens), &ledgers);
        self.count_rate(&intent.scope_path, Counted::Commits);
        let budgets = || ledgers.iter().map(|&ledger| self.budget(ledger));
        let response = DirectEventResponse {
            event_id,
            charged: (charged < actual).then_some(intent.unit.of(charged)),
            balances: budgets().map(|budget| budget.balance()).collect(),
        };
        let event = DirectEvent {
            event_id,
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
        self.changes.direct_events.push(event);
        Ok(self.remember(idempotency, RawJson::of(&response), REPLAY_MS).under(policy))
    }

    /// Shows the event's cost as uncharged, once for its key.
    pub(crate) fn note_refused_event(&mut self, actor: &Actor, command: &Command, debit: &Debit) {
        let key = &command.idempotency;
        let (earlier, intent) = (self.refused_before(key, &debit.intent), &debit.intent);
        let is_same = |it: &Refused| (it.call.unit, it.cost) == (intent.unit, intent.amount);
        if self.room > Room::Low || earlier.as_ref().is_some_and(is_same) {
            return;
        }
        let booked_before = self.booked_before_event(actor, debit, earlier.as_ref());
        let (call, cost) = (self.take_over(actor, debit, earlier), intent.amount);
        let seq = self.append(ChargeKind::RefusedEvent, call.clone(), Cost::of(cost, 0)).seq;
        let refused = RawJson::of(&Refused { seq, call, cost, booked_before });
        self.remember(&refusals_of(key), refused, REPLAY_MS);
        self.count_free_form(actor, command);
    }

    /// A retry may name another amount. With another subject or action, it is another call.
    fn refused_before(&self, key: &Idempotency, intent: &Intent) -> Option<Refused> {
        let (key, answers) = (refusals_of(key), self.changes.answers.iter().chain(&self.answers));
        let is_its = |it: &&Answer| key.is_answered_by(it, &self.tenant.tenant_id, self.now_ms);
        let refused = answers.filter(is_its).filter_map(|it| it.body.parse::<Refused>().ok());
        let is_same_call = |Refused { call: Call { scope_path, labels, .. }, .. }: &Refused| {
            let Labels { action_kind, action_name, dimensions } = &intent.labels;
            (scope_path, &labels.action_kind, &labels.action_name)
                == (&intent.scope_path, action_kind, action_name)
                && labels.dimensions.iter().all(|(key, value)| dimensions.get(key) == Some(value))
        };
        refused.filter(is_same_call).max_by_key(|it| it.seq)
    }

    fn booked_before_event(&self, actor: &Actor, debit: &Debit, refused: Option<&Refused>) -> i64 {
        let cost = debit.intent.amount;
        match self.to_recover(actor, debit) {
            Some(entry) => self.booked_before(entry, cost),
            None => refused.map_or(0, |it| it.booked_before.min(cost)),
        }
    }

    /// Takes back what has stood for the event's cost so far, and describes the event.
    fn take_over(&mut self, actor: &Actor, debit: &Debit, refused: Option<Refused>) -> Call {
        let intent = &debit.intent;
        if let Some(entry) = self.to_recover(actor, debit) {
            self.recover(entry, intent.amount);
        }
        refused.iter().for_each(|it| self.reverse(&it.call, it.cost, 0));
        Call {
            id: refused.map_or(debit.event_id, |it| it.call.id),
            unit: intent.unit,
            scope_path: intent.scope_path.clone(),
            labels: self.kept_labels(&intent.labels),
        }
    }
}

fn refusals_of(key: &Idempotency) -> Idempotency {
    Idempotency { namespace: Namespace::RefusedEvent, ..key.clone() }
}
