//! Admitting new spend: reserve, and the two ways of asking without reserving.

use cyclesd_protocol::admin::STOP_PREFIX;
use cyclesd_protocol::{
    AffectedScopes, Counted, DAY_MS, Decision, Denial, ErrorCode, Evaluation, Obstacle,
    OveragePolicy, RawJson, ReservationStatus, ScopePath,
};

use crate::apply::Stop;
use crate::ledgers::Ledger;
use crate::operation::Reserve;
use crate::{
    Attached, Book, Command, Idempotency, Intent, Operation, Reply, Reservation, Success, Tokens,
    Unbooked,
};

const EVALUATION_REPLAY_MS: i64 = DAY_MS;

impl Book {
    pub(crate) fn reserve(
        &mut self,
        idempotency: &Idempotency,
        reserve: &Reserve,
        met: &[ScopePath],
    ) -> Result<Success, Stop> {
        self.require_storage()?;
        let intent = &reserve.intent;
        self.note_request(intent, met);
        let ledgers = self.admit(intent, met)?;
        for &ledger in &ledgers {
            self.figures_mut(ledger).reserved += intent.amount;
            self.count_hold(ledger, 1);
        }
        self.count_rate(&intent.scope_path, Counted::Reservations);
        let ruling = self.ruling(&intent.scope_path);
        let ttl_ms = reserve.ttl_ms.unwrap_or(ruling.default_ttl_ms).min(ruling.max_ttl_ms);
        let reservation = Reservation {
            reservation_id: reserve.reservation_id,
            tenant_id: self.tenant.tenant_id.clone(),
            key_hash: idempotency.key_hash,
            status: ReservationStatus::Active,
            unit: intent.unit,
            estimate: intent.amount,
            overage_policy: self
                .overage_policy(reserve.overage_policy.or(ruling.overage_policy), &ledgers),
            created_at_ms: self.now_ms,
            expires_at_ms: self.now_ms + ttl_ms,
            grace_period_ms: reserve.grace_period_ms,
            extensions_left: ruling.max_extensions,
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
            caps: ruling.caps.clone(),
            unbooked: Unbooked::default(),
            tokens: Tokens::default(),
        };
        let reply = Reply::Reserved(reservation.reserve_response(self.now_ms));
        let success = reply.under(reservation.overage_policy);
        self.add_reservation(reservation);
        self.attach(reserve.reservation_id, Attached::Metadata, &intent.metadata);
        self.tally.attempts += 1;
        Ok(success)
    }

    /// For a decide or a dry run.
    pub(crate) fn evaluate(
        &mut self,
        command: &Command,
        intent: &Intent,
        met: &[ScopePath],
    ) -> Result<Reply, Stop> {
        self.require_storage()?;
        self.note_request(intent, met);
        let mut evaluation = self.evaluation(intent, met)?;
        if let Operation::Decide(_) = command.operation {
            (evaluation.scope_path, evaluation.reserved, evaluation.balances) = (None, None, None);
        }
        if !self.may_keep_evaluation() {
            return Ok(Reply::Verbatim(RawJson::of(&evaluation)));
        }
        evaluation.cycles_evidence = self.attest_answer(command, &evaluation);
        let body = RawJson::of(&evaluation);
        self.count_evaluation(command, &body);
        Ok(self.remember(&command.idempotency, body, EVALUATION_REPLAY_MS))
    }

    fn evaluation(&mut self, intent: &Intent, met: &[ScopePath]) -> Result<Evaluation, Stop> {
        let denied = Evaluation {
            decision: Decision::Deny,
            caps: None,
            reason_code: None,
            retry_after_ms: None,
            affected_scopes: AffectedScopes(intent.scope_path.clone()),
            scope_path: Some(intent.scope_path.clone()),
            reserved: None,
            balances: None,
            cycles_evidence: None,
        };
        match self.admit(intent, met) {
            Ok(ledgers) => {
                self.tally.attempts += 1;
                let caps = self.ruling(&intent.scope_path).caps.clone();
                Ok(Evaluation {
                    decision: Decision::granting(&caps),
                    caps,
                    reserved: Some(intent.unit.of(intent.amount)),
                    balances: Some(ledgers.iter().map(|&it| self.budget(it).balance()).collect()),
                    ..denied
                })
            }
            Err(Stop::Refused(error)) if let Some(reason) = error.denial_reason() => {
                self.report_denial(intent, reason, &error);
                let retry_after_ms = error.retry_after_seconds.map(|it| i64::from(it) * 1_000);
                Ok(Evaluation { reason_code: Some(reason), retry_after_ms, ..denied })
            }
            Err(stop) => Err(stop),
        }
    }

    /// The ledgers that would hold the estimate, if all of them can and no rate limit objects.
    pub(crate) fn admit(
        &mut self,
        intent: &Intent,
        met: &[ScopePath],
    ) -> Result<Vec<Ledger>, Stop> {
        let ledgers = self.open_ledgers(intent, met)?;
        // What only an operator can lift comes first, so a short parent never hides it.
        ledgers.iter().try_for_each(|&ledger| self.require_unblocked(ledger, intent.amount))?;
        if let Some(denial) =
            ledgers.iter().find_map(|&it| self.budget(it).lacks_funds(intent.amount))
        {
            if denial.code() == ErrorCode::BudgetExceeded {
                self.require_swept()?;
            }
            return Err(denial.into());
        }
        self.ruling(&intent.scope_path).matched.iter().try_for_each(|it| self.require_rate(it))?;
        Ok(ledgers)
    }

    pub(crate) fn require_unblocked(&self, ledger: Ledger, requested: i64) -> Result<(), Denial> {
        let budget = self.budget(ledger);
        budget.require_active(requested)?;
        if budget.figures.allocated == 0
            && budget.scope.allowance().is_some_and(|name| name.starts_with(STOP_PREFIX))
        {
            return Err(budget.denial(Obstacle::Stopped, requested));
        }
        if budget.figures.is_over_limit {
            return Err(budget.denial(Obstacle::OverLimit, requested));
        }
        self.require_room(ledger, requested)
    }

    /// What the request or a policy asks for, else that of the deepest ledger that sets one, else the tenant's.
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
