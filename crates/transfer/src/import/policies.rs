use anyhow::{Result, anyhow, ensure};
use cyclesd_ledger::Budget;
use cyclesd_protocol::admin::{Caps, Policy, PolicyStatus, ScopePattern};
use cyclesd_protocol::{Count, Text};
use cyclesd_store::policies;
use serde_json::json;

use super::Importer;
use super::fields::Document;
use super::keyspace::Kind;
use super::redis::Record;
use super::tenants::tenant_id;

impl Importer {
    pub(super) fn take_policy(&mut self, record: &Record) -> Result<()> {
        let json = record.document()?;
        let scope_pattern: ScopePattern = json.required("scope_pattern")?;
        let tenant_id = tenant_id(scope_pattern.root.tenant())?;
        // Only this index says whose it is, and one tenant's policy must not come to bind another.
        ensure!(
            self.redis.is_member(&format!("policies:{tenant_id}"), record.id())?,
            "its scope_pattern names {tenant_id}, whose policy it is not"
        );
        let closed = self.is_closed(&tenant_id)?;
        let created_at = json.optional("created_at")?.unwrap_or(self.now);
        let policy = Policy {
            policy_id: record.id().into(),
            tenant_id,
            // The reference does not record who made it.
            by_operator: true,
            name: json.optional("name")?.unwrap_or_default(),
            description: json.optional("description")?,
            scope_pattern,
            priority: json.optional("priority")?.map_or(0, Count::get),
            caps: json.nested("caps")?.as_ref().map(read_caps).transpose()?,
            commit_overage_policy: json.optional("commit_overage_policy")?,
            reservation_ttl_override: json.optional("reservation_ttl_override")?,
            rate_limits: json.optional("rate_limits")?,
            status: json.required("status")?,
            effective_from: json.optional("effective_from")?,
            effective_until: json.optional("effective_until")?,
            created_at,
            updated_at: json.optional("updated_at")?.unwrap_or(created_at),
        };
        let over = policy.effective_until.is_some_and(|until| until < self.now);
        let effects = [
            ("caps", policy.caps.is_some()),
            ("commit_overage_policy", policy.commit_overage_policy.is_some()),
            ("reservation_ttl_override", policy.reservation_ttl_override.is_some()),
            ("rate_limits", policy.rate_limits.is_some()),
        ];
        let effects: Vec<_> = effects.iter().filter(|it| it.1).map(|it| it.0).collect();
        if policy.status == PolicyStatus::Active && !over && !closed && !effects.is_empty() {
            self.report.changed(format_args!(
                "policy {} ({}) is now enforced on {}: {}",
                policy.policy_id,
                policy.name,
                policy.scope_pattern,
                effects.join(", ")
            ));
        }
        self.store_policy(policy)
    }

    /// The reference's runtime takes caps from the budget of the request's own scope.
    pub(super) fn take_caps(&mut self, budget: &Budget, caps_json: &str) -> Result<()> {
        self.report.count(Kind::Policy);
        let Budget { ledger_id, scope, unit, .. } = budget;
        let policy = Policy {
            policy_id: format!("pol_caps_{}", ledger_id.simple()),
            tenant_id: budget.tenant_id.clone(),
            by_operator: true,
            name: shortened(&format!("Caps of {scope} in {unit}"), ""),
            description: None,
            scope_pattern: scope.parse().map_err(|problem| anyhow!("its scope {problem}"))?,
            priority: 0,
            caps: Some(read_caps(&Document::parse(caps_json)?)?),
            commit_overage_policy: None,
            reservation_ttl_override: None,
            rate_limits: None,
            status: PolicyStatus::Active,
            effective_from: None,
            effective_until: None,
            created_at: budget.created_at,
            updated_at: self.now,
        };
        self.report.changed(format_args!(
            "the caps of {scope} in {unit} are now policy {}, which applies in every unit and \
             to the scopes below",
            policy.policy_id
        ));
        self.store_policy(policy)
    }

    /// Here, unlike in the reference, a tenant's policies have different names.
    fn store_policy(&mut self, mut policy: Policy) -> Result<()> {
        if !self.policy_names.insert((policy.tenant_id.clone(), policy.name.to_string())) {
            policy.name = shortened(&policy.name, &format!(" ({})", policy.policy_id));
            self.report.repaired(format_args!(
                "policy {} shared its name with another, and is now named {}",
                policy.policy_id, policy.name
            ));
        }
        Ok(policies::insert(&self.tx, &policy)?)
    }
}

fn shortened(name: &str, suffix: &str) -> Text<256> {
    let room = 256_usize.saturating_sub(suffix.chars().count());
    name.chars().take(room).chain(suffix.chars()).collect::<String>().parse().unwrap_or_default()
}

pub(super) fn read_caps(json: &Document<'_>) -> Result<Caps> {
    let tools = |name| anyhow::Ok(serde_json::from_value(json!(json.list::<String>(name)?))?);
    Ok(Caps {
        max_tokens: json.optional("max_tokens")?,
        max_steps_remaining: json.optional("max_steps_remaining")?,
        tool_allowlist: tools("tool_allowlist")?,
        tool_denylist: tools("tool_denylist")?,
        cooldown_ms: json.optional("cooldown_ms")?,
    })
}
