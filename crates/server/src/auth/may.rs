//! What a route asks of a tenant's key, as a type for the handler's signature.

use cyclesd_ledger::Need;
use cyclesd_protocol::ErrorCode;
use cyclesd_protocol::admin::Permission;

pub(crate) trait Right: Send + Sync + 'static {
    const NEED: Need;
    /// The runtime plane's list of error codes lacks `INSUFFICIENT_PERMISSIONS`.
    const WHEN_LACKING: ErrorCode;
}

macro_rules! rights {
    ($code:ident: $($name:ident = $need:expr),+ $(,)?) => {$(
        pub(crate) enum $name {}

        impl Right for $name {
            const NEED: Need = $need;
            const WHEN_LACKING: ErrorCode = ErrorCode::$code;
        }
    )+};
}

rights!(Forbidden:
    Reserve = Need::RESERVE,
    Commit = Need::COMMIT,
    Release = Need::RELEASE,
    Extend = Need::EXTEND,
    Charge = Need::DIRECT_EVENT,
    ListReservations = Need::to_read_or_settle(Permission::ReservationsList),
    ReadBalances = Need::to_read_or_settle(Permission::BalancesRead),
);

rights!(InsufficientPermissions:
    ReadBudgets = Need::to_read_or_settle(Permission::BudgetsRead),
    WriteBudgets = Need::to_change(Permission::BudgetsWrite),
    ReadLedgers = Need::to_read_or_settle(Permission::BalancesRead),
    ReadPolicies = Need::to_read_or_settle(Permission::PoliciesRead),
    WritePolicies = Need::to_change(Permission::PoliciesWrite),
    ReadWebhooks = Need::to_read_or_settle(Permission::WebhooksRead),
    WriteWebhooks = Need::to_change(Permission::WebhooksWrite),
    ReadEvents = Need::to_read_or_settle(Permission::EventsRead),
    Introspect = Need::NOTHING,
);
