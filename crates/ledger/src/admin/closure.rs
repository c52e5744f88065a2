//! Ending everything that a closed tenant owns. The tenant's status already refuses every change, so
//! this can take many transactions. Budgets close before their holds are released, so that each can
//! report what it held, and `reserved` equals the open holds at every step.

use cyclesd_protocol::admin::{
    ApiKey, BudgetStatus, EventType, KeyStatus, Subscription, WebhookStatus,
};
use cyclesd_protocol::{ReservationStatus, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{AuditNote, Book, Budget, Hold, Occurrence, Reservation};

/// The operation in the audit entry of each thing that a closure ends.
pub const CASCADE: &str = "tenant_close_cascade";

const REASON: &str = "tenant_closed";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closure {
    correlation_id: String,
    bulk_correlation_id: Option<String>,
    /// The data of `tenant.closed`, but for the counts.
    closed: Value,
    counts: Counts,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Counts {
    budgets_closed: u64,
    webhooks_disabled: u64,
    api_keys_revoked: u64,
    reservations_released: u64,
}

impl Closure {
    pub(super) fn new(
        tenant_id: &str,
        request_id: &str,
        bulk: Option<&str>,
        closed: Value,
    ) -> Self {
        Self {
            correlation_id: format!("{CASCADE}:{tenant_id}:{request_id}"),
            bulk_correlation_id: bulk.map(Into::into),
            closed,
            counts: Counts::default(),
        }
    }

    pub(super) fn tenant_correlation_id(&self) -> &str {
        self.bulk_correlation_id.as_ref().unwrap_or(&self.correlation_id)
    }

    pub fn close_budget(&mut self, book: &mut Book, stored: Budget) {
        let (scope, unit, now) = (stored.scope.clone(), stored.unit, Timestamp(book.now_ms));
        book.load_budget(stored);
        let ledger = book.ledger(&scope, unit).filter(|&it| book.exists(it));
        let Some(ledger) = ledger.filter(|&it| book.budget(it).status != BudgetStatus::Closed)
        else {
            return;
        };
        let budget = book.budget_mut(ledger);
        let before = std::mem::replace(&mut budget.status, BudgetStatus::Closed);
        budget.updated_at = now;
        let (id, released) = (budget.ledger_id, budget.figures.reserved);
        let data = json!({"ledger_id": id, "released_amount": released, "cascade_reason": REASON});
        let of_holds = budget.report(EventType::ReservationReleasedViaTenantCascade, data);
        let mut data = transition(
            before,
            budget.status,
            json!({"ledger_id": id, "scope": scope, "unit": unit}),
        );
        let closed = budget.report(EventType::BudgetClosedViaTenantCascade, data.clone());
        book.occurrences.extend((released > 0).then(|| of_holds.correlated(&self.correlation_id)));
        data["released_reserved_amount"] = released.into();
        self.record(book, closed, ("budget", &id.to_string()), data);
        self.counts.budgets_closed += 1;
    }

    /// The reservation and its ledgers have been loaded, as far as they can be. Rows that disagree
    /// must not keep a tenant open, so whatever is held is given back.
    pub fn release_hold(&mut self, book: &mut Book, hold: Hold) {
        let entry = book.entry(hold.reservation_id).ok();
        let Some(entry) = entry.filter(|&it| book.reservation(it).hold().as_ref() == Some(&hold))
        else {
            return book.changes.ended_holds.push(hold);
        };
        let now_ms = book.now_ms;
        let reservation = book.reservation_mut(entry);
        (reservation.status, reservation.finished_at_ms) =
            (ReservationStatus::Released, Some(now_ms));
        reservation.release_reason = REASON.parse().ok();
        let Reservation { unit, held_scopes, .. } = book.reservation(entry);
        let ledgers = held_scopes.iter().filter_map(|scope| book.ledger(scope, *unit));
        let ledgers: Vec<_> = ledgers.filter(|&it| book.exists(it)).collect();
        book.end_hold(entry, &ledgers);
        book.abandon(entry);
        self.counts.reservations_released += 1;
    }

    pub fn disable_webhook(&mut self, book: &mut Book, webhook: &mut Subscription) {
        let before = std::mem::replace(&mut webhook.status, WebhookStatus::Disabled);
        webhook.updated_at = Timestamp(book.now_ms);
        let id = &webhook.subscription_id;
        let data = transition(
            before,
            webhook.status,
            json!({"subscription_id": id, "name": webhook.name}),
        );
        let disabled = Occurrence::new(EventType::WebhookDisabledViaTenantCascade, data.clone());
        self.record(book, disabled, ("webhook_subscription", id), data);
        self.counts.webhooks_disabled += 1;
    }

    pub fn revoke_key(&mut self, book: &mut Book, key: &mut ApiKey) {
        let before = std::mem::replace(&mut key.status, KeyStatus::Revoked);
        (key.revoked_at, key.revoked_reason) = (Some(Timestamp(book.now_ms)), REASON.parse().ok());
        let data = transition(before, key.status, json!({"key_id": key.key_id, "name": key.name}));
        let revoked = Occurrence::new(EventType::ApiKeyRevokedViaTenantCascade, data.clone());
        self.record(book, revoked, ("api_key", &key.key_id), data);
        self.counts.api_keys_revoked += 1;
    }

    /// A closure that ends in the transaction of its request adds its counts to that entry too,
    /// which then follows those of the cascade.
    pub fn finish(&self, book: &mut Book) {
        let mut data = self.closed.clone();
        data["cascade"] = json!(self.counts);
        let closed = Occurrence::new(EventType::TenantClosed, data);
        book.occurrences.push(closed.correlated(self.tenant_correlation_id()));
        if !book.changes.tenants.is_empty() {
            let note = book.notes.remove(0);
            book.notes.push(note.with(json!({"cascade": self.counts})));
        }
    }

    fn record(&self, book: &mut Book, event: Occurrence, of: (&'static str, &str), data: Value) {
        book.occurrences.push(event.correlated(&self.correlation_id));
        let note = AuditNote::new(CASCADE, &book.tenant.tenant_id, of.0, of.1);
        book.notes.push(note.with(data).with(json!({"correlation_id": self.correlation_id})));
    }
}

fn transition<S: Serialize>(from: S, to: S, mut data: Value) -> Value {
    (data["prior_status"], data["new_status"], data["cascade_reason"]) =
        (json!(from), json!(to), REASON.into());
    data
}
