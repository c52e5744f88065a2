//! What a command asks for.

use cyclesd_protocol::admin::Permission;
use cyclesd_protocol::{
    Action, Amount, ApiError, Metadata, Name, OveragePolicy, RawJson, ScopePath, Subject, Text,
    Unit,
};
use uuid::Uuid;

use crate::{Admin, Labels, Need, Tokens};

/// Who wants to spend how much on what.
#[derive(Clone, Debug)]
pub struct Intent {
    pub tenant: Option<Name>,
    pub scope_path: ScopePath,
    pub subject: RawJson,
    pub action: RawJson,
    pub unit: Unit,
    pub amount: i64,
    pub metadata: Option<RawJson>,
    pub labels: Labels,
}

impl Intent {
    pub(crate) fn new(
        subject: Subject,
        action: Action,
        amount: Amount,
        metadata: Option<Metadata>,
    ) -> Result<Self, ApiError> {
        let dimensions = subject.dimensions.iter().flat_map(|it| it.iter());
        let dimensions = dimensions.map(|(key, value)| (&**key, &**value));
        Ok(Self {
            labels: Labels::new(action.kind.to_string(), action.name.to_string(), dimensions),
            scope_path: subject.scope_path()?,
            subject: RawJson::of(&subject),
            tenant: subject.tenant,
            action: RawJson::of(&action),
            unit: amount.unit,
            amount: amount.amount.get(),
            metadata: metadata.map(RawJson::from),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Reserve {
    pub reservation_id: Uuid,
    pub intent: Intent,
    pub ttl_ms: Option<i64>,
    pub grace_period_ms: i64,
    pub overage_policy: Option<OveragePolicy>,
}

#[derive(Clone, Debug)]
pub struct Debit {
    pub event_id: Uuid,
    pub intent: Intent,
    pub overage_policy: Option<OveragePolicy>,
    pub metrics: Option<RawJson>,
    pub tokens: Tokens,
    pub client_time_ms: Option<i64>,
    /// The reservation whose commit came too late, as the SDKs name it.
    pub recovers: Option<Uuid>,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub actual: Amount,
    pub metrics: Option<RawJson>,
    pub tokens: Tokens,
    pub metadata: Option<RawJson>,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Decide(Intent),
    DryRun(Intent),
    Explain(Intent),
    Reserve(Reserve),
    DirectEvent(Debit),
    Commit(Uuid, Commit),
    Release(Uuid, Option<Text<256>>),
    Extend(Uuid, i64),
    Admin(Box<Admin>),
    Upkeep(Upkeep),
}

#[derive(Clone, Debug)]
pub enum Upkeep {
    ExpireHolds,
    /// For a hold that was granted while the clock was fast.
    Redate(Uuid),
    /// Renews allowances' ledgers, and deletes those that have long been idle.
    Tend(Vec<ScopePath>),
    /// Asks for one more slice of an edit or a closure.
    Continue,
}

impl Operation {
    pub fn intent(&self) -> Option<&Intent> {
        match self {
            Self::Decide(intent)
            | Self::DryRun(intent)
            | Self::Explain(intent)
            | Self::Reserve(Reserve { intent, .. })
            | Self::DirectEvent(Debit { intent, .. }) => Some(intent),
            _ => None,
        }
    }

    /// The existing reservation that the operation acts on.
    pub fn target(&self) -> Option<Uuid> {
        match self {
            Self::Commit(id, _)
            | Self::Release(id, _)
            | Self::Extend(id, _)
            | Self::Upkeep(Upkeep::Redate(id)) => Some(*id),
            _ => None,
        }
    }

    /// The reservation that it needs to have loaded.
    pub fn reservation(&self) -> Option<Uuid> {
        if let Self::DirectEvent(debit) = self { debit.recovers } else { self.target() }
    }

    /// The call whose line items it needs to have loaded.
    pub fn refunded_call(&self) -> Option<Uuid> {
        match self {
            Self::Admin(admin) if let Admin::Refund(refund) = &**admin => Some(refund.charge_id),
            _ => None,
        }
    }

    /// The scopes whose ledgers it names itself. [`crate::Book::needs`] finds the rest.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        let listed = match self {
            Self::Admin(admin) => admin.scopes(),
            Self::Upkeep(Upkeep::Tend(scopes)) => scopes.iter().collect(),
            _ => Vec::new(),
        };
        let path = self.intent().into_iter().flat_map(|intent| intent.scope_path.lineage());
        path.chain(listed.into_iter().map(|scope| &**scope))
    }

    /// Whether it can change the tenant's terms, or leave work for later slices. It then has a
    /// book to itself.
    pub fn stands_alone(&self) -> bool {
        match self {
            Self::Admin(admin) => admin.changes_terms(),
            other => matches!(other, Self::Upkeep(Upkeep::Continue)),
        }
    }

    /// Whether it reports money already spent, or gives some back.
    pub fn settles(&self) -> bool {
        matches!(self, Self::Commit(..) | Self::Release(..) | Self::DirectEvent(_))
    }

    /// `None` if no key may ask for it.
    pub(crate) fn need(&self) -> Option<Need> {
        Some(match self {
            Self::Decide(_) | Self::DryRun(_) | Self::Reserve(_) => Need::RESERVE,
            Self::Explain(_) => Need::to_read_or_settle(Permission::BalancesRead),
            Self::DirectEvent(_) => Need::DIRECT_EVENT,
            Self::Commit(..) => Need::COMMIT,
            Self::Release(..) => Need::RELEASE,
            Self::Extend(..) => Need::EXTEND,
            Self::Admin(admin) if admin.is_open_to_keys() => Need::WRITE_BUDGETS,
            Self::Admin(_) | Self::Upkeep(_) => return None,
        })
    }
}
