use cyclesd_protocol::OveragePolicy;
use cyclesd_protocol::admin::{
    MOST_POLICIES, Policy, PolicyCreateRequest, PolicyStatus, PolicyUpdateRequest,
};

use super::form::{Form, Then, owner};
use crate::api::{self, Problem, Result};
use crate::link::link;
use crate::session::Session;
use crate::ui::{Field, Show, fields, one_of};

fn main_fields() -> Vec<Field> {
    fields! { [PolicyCreateRequest, PolicyUpdateRequest, Policy]
        name: "Name", Text, required;
        priority: "Priority", Number, hint("The highest wins.");
        rate_limits.max_reservations_per_minute: "Reservations a minute", Number;
        rate_limits.max_commits_per_minute: "Commits a minute", Number;
        caps.max_tokens: "Most tokens", Number, hint("Advice that comes with a grant.");
        commit_overage_policy: "Overage policy", one_of(OveragePolicy::ALL);
    }
}

fn more_fields() -> Vec<Field> {
    fields! { [PolicyCreateRequest, PolicyUpdateRequest, Policy]
        description: "Description", Text;
        caps.max_steps_remaining: "Most steps", Number;
        caps.cooldown_ms: "Cooldown", Duration;
        caps.tool_allowlist: "Allowed tools", Words, hint("Between commas.");
        caps.tool_denylist: "Denied tools", Words, hint("Between commas.");
        effective_from: "In force from", Instant;
        effective_until: "In force until", Instant;
        reservation_ttl_override.default_ttl_ms: "Default hold", Duration, hint("Such as 90s or 5m.");
        reservation_ttl_override.max_ttl_ms: "Longest hold", Duration;
        reservation_ttl_override.max_extensions: "Most extensions", Number;
    }
}

pub(super) async fn create(session: &Session) -> Result<Form<'_>> {
    let form =
        Form::new("New policy", "Create policy", async move |mut it: PolicyCreateRequest| {
            it.tenant_id = owner(session, &it.scope_pattern.root)?;
            session.api.create_policy(&it).await?;
            Ok(Then::Go(link("/policies", &[("tenant_id", it.scope_pattern.root.tenant())])))
        });
    let pattern = fields! { [PolicyCreateRequest]
        scope_pattern: "Scope pattern", Text, required,
            initially(format!("tenant:{}/agent:*", session.tenant())),
            hint("A scope, which may end in /* or, for each agent, /agent:*");
    };
    Ok(form.fields(pattern).fields(main_fields()).more(more_fields()))
}

/// The API reads no single policy. A `scope_pattern`, where the link has one, narrows the search.
pub(super) async fn edit(session: &Session) -> Result<Form<'_>> {
    let id = session.param("policy_id");
    let policies = api::all(session.api.policies(&session.asked()?), MOST_POLICIES).await?;
    let found = policies.into_iter().find(|policy| policy.policy_id == id);
    let policy = found.ok_or_else(|| Problem::not_found("policy"))?;
    let status = fields! { [PolicyUpdateRequest, Policy]
        status: "Status", one_of(PolicyStatus::ALL), required;
    };
    let form = Form::edit("Edit policy", &policy, move |it| session.api.edit_policy(id, it));
    let form = form.fields(status).fields(main_fields()).more(more_fields());
    Ok(form.about(policy.scope_pattern.show(session)))
}
