//! The things that a file describes, and how it writes them.

use std::fmt;

use cyclesd_protocol::admin::*;
use cyclesd_protocol::{Unit, string_enum};
use serde_json::json;

use crate::fields::{Fields, field_names, given};
use crate::view;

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

    /// The fields that a file may set: those of the request, but for what the entry's place says.
    pub fn fields(self) -> Vec<&'static str> {
        let (added, of_request, left_out): (&[_], _, &[_]) = match self {
            Self::Tenant => (&[], field_names::<TenantCreateRequest>(), &["tenant_id"]),
            Self::Budget => (&["allocated"], field_names::<BudgetUpdateRequest>(), &["metadata"]),
            Self::Allowance => (&[], field_names::<AllowanceRule>(), &["unit"]),
            Self::Policy => {
                (&["status"], field_names::<PolicyCreateRequest>(), &["tenant_id", "name"])
            }
            Self::Webhook => {
                (&[], field_names::<WebhookRequest>(), &["name", "signing_secret", "metadata"])
            }
        };
        added.iter().chain(of_request).copied().filter(|it| !left_out.contains(it)).collect()
    }

    /// Whether the API takes the field only at creation.
    pub fn is_fixed(self, field: &str) -> bool {
        match self {
            Self::Tenant => !field_names::<TenantUpdateRequest>().contains(&field),
            Self::Policy => !field_names::<PolicyUpdateRequest>().contains(&field),
            Self::Allowance => matches!(field, "unit" | "per"),
            Self::Budget | Self::Webhook => false,
        }
    }

    /// Whether `--prune` can remove one.
    pub fn is_rule(self) -> bool {
        self > Self::Budget
    }

    /// Values that mean the same as leaving the field out.
    pub fn defaults(self) -> Fields {
        given(match self {
            Self::Tenant => json!({
                "metadata": {}, "default_commit_overage_policy": Tenant::OVERAGE_POLICY,
                "default_reservation_ttl_ms": Tenant::TTL_MS,
                "max_reservation_ttl_ms": Tenant::MAX_TTL_MS,
                "max_reservation_extensions": Tenant::MAX_EXTENSIONS,
                "reservation_expiry_policy": ExpiryPolicy::AutoRelease,
            }),
            Self::Budget => json!({}),
            Self::Allowance => {
                json!({"match": {}, "per": [], "exceptions": []})
            }
            Self::Policy => json!({
                "description": "", "priority": 0, "caps": {}, "rate_limits": {},
                "reservation_ttl_override": {}, "status": "ACTIVE",
            }),
            Self::Webhook => json!({
                "description": "", "event_types": [], "event_categories": [], "scope_filter": "",
                "thresholds": {}, "headers": {}, "retry_policy": RetryPolicy::default(),
                "disable_after_failures": 10, "status": "ACTIVE",
            }),
        })
    }

    /// The API's fields as a file has them: amounts as text, and none that is at its default.
    pub fn written(self, fields: Fields) -> Fields {
        let defaults = self.defaults();
        let written = fields.into_iter().filter_map(|(name, value)| match view::amount(&value) {
            Some(sum) if self == Self::Budget => (sum.amount != 0 || name != "overdraft_limit")
                .then(|| (name, sum.to_string().into())),
            _ => (defaults.get(&name) != Some(&value)).then_some((name, value)),
        });
        written.collect()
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

    pub fn of_budget(tenant: &str, scope: &str, unit: Unit) -> Self {
        Self { unit: Some(unit), ..Self::new(tenant, Kind::Budget, scope) }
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
