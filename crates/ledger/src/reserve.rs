//! Admitting new spend: reserve, and the two ways of asking without reserving.

use cyclesd_protocol::{
    AffectedScopes, ApiError, DAY_MS, Decision, ErrorCode, Evaluation, OveragePolicy, RawJson,
    ReservationStatus, Unit,
};
use serde_json::json;

use crate::book::Ledger;
use crate::command::{Reserve, Stop};
use crate::{Attached, Book, Command, Idempotency, Intent, Reply, Reservation, Success};

const EVALUATION_REPLAY_MS: i64 = DAY_MS;

impl Book {
    pub(crate) fn reserve(
        &mut self,
        idempotency: &Idempotency,
        reserve: &Reserve,
    ) -> Result<Success, Stop> {
        if let Some(original) = self.reserved_with(idempotency) {
            idempotency.require_same(&original.fingerprint)?;
            return Ok(Success::replay(Reply::Reserved(original.reserve_response(self.now_ms))));
        }
        // A dry run under the same key has another fingerprint, so this can only refuse.
        self.answered(idempotency)?;

        let intent = &reserve.intent;
        let ledgers = self.admit(intent)?;
        for &ledger in &ledgers {
            self.figures_mut(ledger).reserved += intent.amount;
        }
        let tenant = &self.tenant;
        let ttl_ms = reserve.ttl_ms.unwrap_or(tenant.default_reservation_ttl_ms);
        let ttl_ms = ttl_ms.min(tenant.max_reservation_ttl_ms);
        let reservation = Reservation {
            reservation_id: reserve.reservation_id,
            tenant_id: tenant.tenant_id.clone(),
            key_hash: idempotency.key_hash,
            status: ReservationStatus::Active,
            unit: intent.unit,
            estimate: intent.amount,
            overage_policy: self.overage_policy(reserve.overage_policy, &ledgers),
            created_at_ms: self.now_ms,
            expires_at_ms: self.now_ms + ttl_ms,
            grace_period_ms: reserve.grace_period_ms,
            extensions_left: tenant.max_reservation_extensions,
            extensions_used: 0,
            scope_path: intent.scope_path.clone(),
            held_scopes: ledgers.iter().map(|&it| self.budget(it).scope.clone()).collect(),
            idempotency_key: idempotency.key.clone(),
            fingerprint: idempotency.fingerprint,
            granted_ttl_ms: ttl_ms,
            granted_figures: self.figures(&ledgers),
            finished_at_ms: None,
            actual: None,
            charged: None,
            settlement_key: None,
            settlement_fingerprint: None,
            settled_figures: None,
            release_reason: None,
            reserve_evidence: None,
            settlement_evidence: None,
            subject: intent.subject.clone(),
            action: intent.action.clone(),
        };
        let success = Success::fresh(Reply::Reserved(reservation.reserve_response(self.now_ms)));
        let success = success.under(reservation.overage_policy);
        self.add_reservation(reservation);
        self.attach(reserve.reservation_id, Attached::Metadata, &intent.metadata);
        self.tally.attempts += 1;
        Ok(success)
    }

    pub(crate) fn decide(&mut self, command: &Command, intent: &Intent) -> Result<Success, Stop> {
        self.answer_once(&command.idempotency, EVALUATION_REPLAY_MS, |book| {
            let full = book.evaluate(intent)?;
            let brief = Evaluation { scope_path: None, reserved: None, balances: None, ..full };
            Ok(book.attested(command, brief))
        })
    }

    pub(crate) fn dry_run(&mut self, command: &Command, intent: &Intent) -> Result<Success, Stop> {
        if let Some(live) = self.reserved_with(&command.idempotency) {
            command.idempotency.require_same(&live.fingerprint)?;
        }
        self.answer_once(&command.idempotency, EVALUATION_REPLAY_MS, |book| {
            let evaluation = book.evaluate(intent)?;
            Ok(book.attested(command, evaluation))
        })
    }

    fn attested(&mut self, command: &Command, evaluation: Evaluation) -> RawJson {
        RawJson::of(&Evaluation {
            cycles_evidence: self.attest_answer(command, &evaluation),
            ..evaluation
        })
    }

    fn evaluate(&mut self, intent: &Intent) -> Result<Evaluation, Stop> {
        let (balances, reason_code) = match self.admit(intent) {
            Ok(ledgers) => {
                self.tally.attempts += 1;
                (Some(ledgers.iter().map(|&it| self.budget(it).balance()).collect()), None)
            }
            Err(Stop::Refused(error)) if let Some(reason) = error.denial_reason() => {
                self.report_denial(intent, reason, &error);
                (None, Some(reason))
            }
            Err(stop) => return Err(stop),
        };
        Ok(Evaluation {
            decision: if reason_code.is_none() { Decision::Allow } else { Decision::Deny },
            reason_code,
            affected_scopes: AffectedScopes(intent.scope_path.clone()),
            scope_path: Some(intent.scope_path.clone()),
            reserved: reason_code.is_none().then_some(intent.unit.of(intent.amount)),
            balances,
            cycles_evidence: None,
        })
    }

    /// The ledgers that would hold the estimate, if all of them can.
    fn admit(&self, intent: &Intent) -> Result<Vec<Ledger>, Stop> {
        let ledgers = self.open_ledgers(intent)?;
        let budgets = || ledgers.iter().map(|&ledger| self.budget(ledger));
        // What only an operator can lift comes first, so a short parent never hides it.
        for budget in budgets() {
            budget.require_active(intent.amount)?;
            if budget.figures.is_over_limit {
                let cause = "Over limit until funded";
                let code = ErrorCode::OverdraftLimitExceeded;
                return Err(budget.denial(code, cause, intent.amount).into());
            }
        }
        for budget in budgets() {
            if budget.figures.debt > 0 && budget.figures.overdraft_limit == 0 {
                let code = ErrorCode::DebtOutstanding;
                return Err(budget.denial(code, "Debt is outstanding", intent.amount).into());
            }
            if let Some(denial) = budget.short_of(intent.amount) {
                self.require_swept()?;
                return Err(denial.into());
            }
        }
        Ok(ledgers)
    }

    /// The budgets along the intent's path in its unit, root first, for a tenant that may spend.
    pub(crate) fn open_ledgers(&self, intent: &Intent) -> Result<Vec<Ledger>, ApiError> {
        self.tenant.require_open()?;
        let Intent { scope_path, unit, .. } = intent;
        let ledgers: Vec<_> =
            scope_path.lineage().filter_map(|it| self.ledger(it, *unit)).collect();
        if !ledgers.is_empty() {
            return Ok(ledgers);
        }
        let Some(scope) = scope_path.lineage().find(|scope| self.has_scope(scope)) else {
            // The Rust SDK recognises this error by its opening words.
            let message = format!("Budget not found for provided scope: {scope_path}");
            return Err(ApiError::new(ErrorCode::NotFound, message));
        };
        let budgeted = Unit::ALL.iter().filter(|&&other| self.ledger(scope, other).is_some());
        let expected: Vec<_> = budgeted.map(|other| other.as_str()).collect();
        let message =
            format!("Scope {scope} is budgeted in {}, not {unit}", expected.join(" and "));
        let details = json!({"scope": scope, "requested_unit": unit, "expected_units": expected});
        Err(ApiError::new(ErrorCode::UnitMismatch, message).with_details(&details))
    }

    /// The request's policy, else that of the deepest ledger that sets one, else the tenant's.
    pub(crate) fn overage_policy(
        &self,
        requested: Option<OveragePolicy>,
        ledgers: &[Ledger],
    ) -> OveragePolicy {
        requested
            .or_else(|| ledgers.iter().rev().find_map(|&it| self.budget(it).commit_overage_policy))
            .unwrap_or(self.tenant.default_commit_overage_policy)
    }
}
