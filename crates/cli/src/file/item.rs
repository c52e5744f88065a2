//! The things that a file describes, and how it writes them.

use std::fmt;

use cyclesd_protocol::admin::{RetryPolicy, TenantId};
use cyclesd_protocol::{Unit, string_enum};
use serde_json::{Value, json};

use crate::commands::allowance;
use crate::view::{exact, plain};

string_enum!(Kind {
    Tenant = "tenant",
    Budget = "budget",
    Allowance = "allowance",
    Policy = "policy",
    Webhook = "webhook",
});

impl Kind {
    /// What a file, and the API's lists, call several of them.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Tenant => "tenants",
            Self::Budget => "budgets",
            Self::Allowance => "allowances",
            Self::Policy => "policies",
            Self::Webhook => "webhooks",
        }
    }

    /// The API's fields that a file may set, in the order in which they are shown.
    #[rustfmt::skip]
    pub fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Tenant => &[
                "name", "parent_tenant_id", "default_commit_overage_policy", "default_reservation_ttl_ms",
                "max_reservation_ttl_ms", "max_reservation_extensions", "reservation_expiry_policy", "metadata",
            ],
            Self::Budget => &["allocated", "overdraft_limit", "commit_overage_policy"],
            Self::Allowance => &["amount", "match", "per", "renew", "carry_over_up_to", "exceptions", "max_ledgers"],
            Self::Policy => &[
                "scope_pattern", "description", "priority", "caps", "rate_limits", "commit_overage_policy",
                "reservation_ttl_override", "effective_from", "effective_until", "status",
            ],
            Self::Webhook => &[
                "url", "description", "event_types", "event_categories", "scope_filter", "thresholds",
                "headers", "retry_policy", "disable_after_failures", "status",
            ],
        }
    }

    /// Fields that the API takes only at creation.
    pub fn fixed_fields(self) -> &'static [&'static str] {
        match self {
            Self::Tenant => &["parent_tenant_id", "reservation_expiry_policy"],
            Self::Allowance => &["unit", "per"],
            Self::Policy => &["scope_pattern"],
            Self::Budget | Self::Webhook => &[],
        }
    }

    /// A rule is described whole: a field that the file leaves out returns to its default. Tenants
    /// and budgets keep what they have.
    pub fn is_rule(self) -> bool {
        self > Self::Budget
    }

    /// Values that mean the same as leaving the field out. Sent in a PATCH, they clear it.
    pub fn defaults(self) -> Value {
        match self {
            Self::Tenant | Self::Budget => json!({}),
            Self::Allowance => {
                json!({"match": {}, "per": [], "exceptions": [], "carry_over_up_to": 0})
            }
            Self::Policy => json!({
                "description": "", "priority": 0, "caps": {}, "rate_limits": {},
                "reservation_ttl_override": {}, "status": "ACTIVE",
            }),
            Self::Webhook => json!({
                "description": "", "event_types": [], "event_categories": [], "scope_filter": "",
                "thresholds": {}, "headers": {}, "retry_policy": RetryPolicy::default(),
                "disable_after_failures": 10,
            }),
        }
    }

    /// A field of the API's JSON as a file has it, or `None` if it is absent or at its default.
    pub fn written(self, item: &Value, field: &str) -> Option<Value> {
        let value = item.get(field).filter(|value| !value.is_null())?;
        match self {
            Self::Budget if field == "overdraft_limit" && value["amount"] == 0 => None,
            Self::Budget if value.is_object() => Some(exact(value).into()),
            _ if self.defaults().get(field) == Some(value) => None,
            Self::Allowance => {
                Some(allowance::with_amounts(item, |it| exact(&it).into())[field].take())
            }
            _ => Some(value.clone()),
        }
    }
}

/// What makes an entry of the file and an object on the server the same thing.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// [`TenantId::SYSTEM`] for a webhook of the whole server.
    pub tenant: String,
    pub kind: Kind,
    /// A budget's is its scope, and a tenant's is empty.
    pub name: String,
    pub unit: Option<Unit>,
}

impl Key {
    pub fn new(tenant: &str, kind: Kind, name: &str) -> Self {
        Self { tenant: tenant.into(), kind, name: name.into(), unit: None }
    }

    pub fn of_budget(tenant: &str, budget: &Value) -> Self {
        let unit = plain(&budget["unit"]).parse().ok();
        Self { unit, ..Self::new(tenant, Kind::Budget, &plain(&budget["scope"])) }
    }

    /// `None` for the whole server.
    pub fn owner(&self) -> Option<&str> {
        Some(&*self.tenant).filter(|&tenant| tenant != &*TenantId::SYSTEM)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tenant, kind, name, .. } = self;
        match kind {
            Kind::Tenant => write!(f, "{kind} {tenant}"),
            _ if *kind == Kind::Budget || self.owner().is_none() => write!(f, "{kind} {name}"),
            _ => write!(f, "{kind} {tenant}/{name}"),
        }
    }
}
