//! The one way into the rules: authorize, replay or decide, and report.

use cyclesd_protocol::admin::{Allowance, BudgetLedger, Tenant, TenantStatus};
use cyclesd_protocol::{
    ApiError, Denial, ErrorCode, ExtendResponse, OveragePolicy, RawJson, ReserveResponse,
    ScopePath, SettleResponse,
};
use serde::Serialize;

use crate::access::forbidden;
use crate::attest::is_attested;
use crate::{Actor, Book, Command, Credential, Operation, Upkeep};

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Reply {
    Reserved(ReserveResponse),
    Settled(SettleResponse),
    Extended(ExtendResponse),
    Budget(Box<BudgetLedger>),
    NewAllowance(Box<Allowance>),
    Allowance(Box<Allowance>),
    Tenant(Box<Tenant>),
    /// A body that is stored, and replayed, as it stands.
    Verbatim(RawJson),
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Success {
    pub reply: Reply,
    pub replayed: bool,
    /// The policy that a new reservation, a commit or a direct event came under.
    pub overage_policy: Option<OveragePolicy>,
}

impl From<Reply> for Success {
    fn from(reply: Reply) -> Self {
        Self { reply, replayed: false, overage_policy: None }
    }
}

impl Reply {
    pub(crate) fn under(self, policy: OveragePolicy) -> Success {
        Success { overage_policy: Some(policy), ..self.into() }
    }
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Done(Result<Success, ApiError>),
    /// Funds fall short, but lapsed holds may be waiting for the sweep. Nothing has changed: expire
    /// them and apply the command again.
    NeedsSweep,
}

/// Why a rule stopped early.
pub(crate) enum Stop {
    Refused(ApiError),
    NeedsSweep,
}

impl<E: Into<ApiError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

/// What a command has to have loaded besides [`Operation::scopes`].
#[derive(Debug, Default)]
pub struct Needs {
    /// Those that allowances add to its subject, that its reservation holds, or that booked the
    /// charge that it refunds.
    pub ledgers: Vec<ScopePath>,
    pub windows: Vec<ScopePath>,
}

impl Book {
    /// The command's reservation must have been loaded.
    pub fn needs(&mut self, command: &Command) -> Needs {
        let ledgers = match (command.operation.intent(), command.operation.target()) {
            (Some(intent), _) => self.allowances.scopes_for(intent),
            (_, Some(id)) if let Ok(it) = self.entry(id) => {
                self.reservation(it).held_scopes.clone()
            }
            _ if let Operation::Admin(admin) = &command.operation => self.ledgers_behind(admin),
            _ => Vec::new(),
        };
        Needs { ledgers, windows: self.windows_of(command) }
    }

    pub fn apply(&mut self, actor: &Actor, command: &Command, needs: &Needs) -> Outcome {
        self.abridging = self.must_abridge(actor, command);
        let result = self.decide_once(actor, command, &needs.ledgers);
        self.report_crossings();
        match result {
            Ok(mut success) => {
                self.attest_success(command, &mut success);
                if !success.replayed {
                    self.count_free_form(actor, command);
                }
                Outcome::Done(Ok(success))
            }
            Err(Stop::Refused(error)) => Outcome::Done(Err(self.refuse(actor, command, error))),
            Err(Stop::NeedsSweep) => Outcome::NeedsSweep,
        }
    }

    fn authorize(&self, actor: &Actor, operation: &Operation) -> Result<(), ApiError> {
        use Operation::{Admin, Explain, Release, Upkeep};
        match (actor, operation) {
            (Actor::Operator, Admin(_) | Explain(_) | Release(..)) => Ok(()),
            (Actor::System, Upkeep(_)) => Ok(()),
            (Actor::Key(key), _) if let Some(need) = operation.need() => {
                key.authorize(need, self.now_ms)?;
                self.require_reach(key, operation)
            }
            _ => Err(forbidden("This kind of caller cannot do that")),
        }
    }

    /// Confines a key to its tenant and its scopes.
    fn require_reach(&self, key: &Credential, operation: &Operation) -> Result<(), ApiError> {
        key.require_tenant(&self.tenant.tenant_id)?;
        if let Some(intent) = operation.intent() {
            intent.tenant.as_ref().map_or(Ok(()), |tenant| key.require_tenant(tenant))?;
            key.require_scope(&intent.scope_path)?;
        }
        if let Some(id) = operation.target() {
            let reservation = self.reservation(self.entry(id)?);
            key.require_tenant(&reservation.tenant_id)?;
            key.require_scope(&reservation.scope_path)?;
        }
        if let Operation::Admin(admin) = operation {
            for scope in admin.scopes() {
                key.require_scope(scope)?;
                if scope.allowance().is_some() {
                    return Err(forbidden(
                        "Only the admin key can fund the ledger of an allowance",
                    ));
                }
            }
        }
        Ok(())
    }

    /// `met` are the scopes that allowances add to an intent.
    fn decide_once(
        &mut self,
        actor: &Actor,
        command: &Command,
        met: &[ScopePath],
    ) -> Result<Success, Stop> {
        let Command { idempotency: key, operation, .. } = command;
        self.authorize(actor, operation)?;
        if let Some(reply) = self.original_reply(command)? {
            if let Operation::Admin(admin) = operation {
                self.notes.extend(admin.note_of_replay(&self.tenant.tenant_id));
            }
            return Ok(Success { replayed: true, ..reply.into() });
        }
        let reply = match operation {
            Operation::Reserve(reserve) => return self.reserve(key, reserve, met),
            Operation::DirectEvent(debit) => return self.direct_event(actor, key, debit, met),
            Operation::Commit(id, commit) => return self.commit(key, self.entry(*id)?, commit),
            Operation::Decide(intent) | Operation::DryRun(intent) => {
                self.evaluate(command, intent, met)?
            }
            Operation::Explain(intent) => self.explain(intent, met)?,
            Operation::Release(id, reason) => self.release(actor, key, self.entry(*id)?, reason)?,
            Operation::Extend(id, by_ms) => self.extend(key, self.entry(*id)?, *by_ms)?,
            Operation::Admin(admin) => self.administer(actor, key, admin)?,
            Operation::Upkeep(upkeep) => self.keep_up(upkeep).map(|()| Reply::Nothing)?,
        };
        Ok(reply.into())
    }

    /// Loading a ledger has already renewed it.
    fn keep_up(&mut self, upkeep: &Upkeep) -> Result<(), Stop> {
        match upkeep {
            Upkeep::ExpireHolds => self.require_swept()?,
            Upkeep::Redate(id) => self.redate(self.entry(*id)?),
            Upkeep::Tend(scopes) => scopes.iter().for_each(|scope| self.forget_if_idle(scope)),
            Upkeep::Continue => {}
        }
        Ok(())
    }

    fn refuse(&mut self, actor: &Actor, command: &Command, mut error: ApiError) -> ApiError {
        let is_suspended = self.is_stopped_by_suspension(actor, command);
        if let Operation::DirectEvent(debit) = &command.operation
            && (is_suspended || error.denial().is_some())
        {
            self.note_refused_event(actor, command, debit);
        }
        // The protocol answers these two as errors, but an operator looks for them among denials.
        let other_reason = match error.denial() {
            Some(Denial::WrongUnit { .. }) => Some(ErrorCode::UnitMismatch),
            _ => is_suspended.then_some(ErrorCode::TenantSuspended),
        };
        let recorded = match (&command.operation, error.denial_reason().or(other_reason)) {
            (Operation::Decide(intent) | Operation::DryRun(intent), Some(reason)) => {
                self.report_denial(intent, reason, &error)
            }
            (Operation::Reserve(reserve), Some(reason)) => {
                self.report_denial(&reserve.intent, reason, &error)
            }
            _ if command.witness.is_none() || !is_attested(error.code) => false,
            (operation, _) => self
                .scope_of(operation)
                .is_ok_and(|scope| self.may_repeat(&scope, error.code.as_str())),
        };
        if recorded && !self.abridging {
            self.count_free_form(actor, command);
        }
        if recorded && is_attested(error.code) {
            error.evidence = self.attest_refusal(command, &error).map(Box::new);
        }
        error
    }

    /// Whether the command is new, and would be heard if its tenant were not suspended.
    fn is_stopped_by_suspension(&self, actor: &Actor, command: &Command) -> bool {
        let Actor::Key(key) = actor else { return false };
        let active = || Credential { tenant_status: TenantStatus::Active, ..(**key).clone() };
        key.tenant_status == TenantStatus::Suspended
            && self.authorize(actor, &command.operation).is_err()
            && self.authorize(&Actor::Key(active().into()), &command.operation).is_ok()
            && matches!(self.original_reply(command), Ok(None))
    }

    pub(crate) fn scope_of(&self, operation: &Operation) -> Result<ScopePath, ApiError> {
        if let Some(intent) = operation.intent() {
            return Ok(intent.scope_path.clone());
        }
        let entry = self.entry(operation.target().unwrap_or_default())?;
        Ok(self.reservation(entry).scope_path.clone())
    }
}
