use axum::http::Method;
use cyclesd_protocol::OveragePolicy;
use cyclesd_protocol::admin::PolicyStatus;
use serde_json::json;

use super::form::{Form, Then, name_owner};
use crate::api::{Problem, Result};
use crate::json::Members;
use crate::link::{child, link};
use crate::pages::budgets::tenant_of;
use crate::pages::policies::API;
use crate::session::Session;
use crate::ui::{Field, Kind, choice, field};

const MOST_OF_ONE_TENANT: usize = 10_000;

fn main_fields(first: Field) -> Vec<Field> {
    vec![
        first.required(),
        field("name", "Name", Kind::Text).required(),
        field("priority", "Priority", Kind::Number).hint("The highest wins."),
        field("rate_limits.max_reservations_per_minute", "Reservations a minute", Kind::Number),
        field("rate_limits.max_commits_per_minute", "Commits a minute", Kind::Number),
        field("caps.max_tokens", "Most tokens", Kind::Number)
            .hint("Advice that comes with a grant."),
        choice("commit_overage_policy", "Overage policy", OveragePolicy::ALL),
    ]
}

fn more_fields() -> Vec<Field> {
    vec![
        field("description", "Description", Kind::Text),
        field("caps.max_steps_remaining", "Most steps", Kind::Number),
        field("caps.cooldown_ms", "Cooldown (ms)", Kind::Number),
        field("caps.tool_allowlist", "Allowed tools", Kind::Words).hint("Between commas."),
        field("caps.tool_denylist", "Denied tools", Kind::Words).hint("Between commas."),
        field("effective_from", "In force from (UTC)", Kind::Instant),
        field("effective_until", "In force until (UTC)", Kind::Instant),
        field("reservation_ttl_override.default_ttl_ms", "Default hold (ms)", Kind::Number),
        field("reservation_ttl_override.max_ttl_ms", "Longest hold (ms)", Kind::Number),
        field("reservation_ttl_override.max_extensions", "Most extensions", Kind::Number),
    ]
}

pub(super) async fn create(session: &Session) -> Result<Form> {
    let pattern = field("scope_pattern", "Scope pattern", Kind::Text)
        .hint("A scope, which may end in /* or, for each agent, /agent:*");
    Ok(Form {
        fields: main_fields(pattern),
        more: more_fields(),
        current: json!({"scope_pattern": format!("tenant:{}/agent:*", session.tenant())}),
        finish: |session, body| name_owner(session, body, "scope_pattern"),
        then: Then::Go(|_, policy| {
            link("/policies", &[("tenant_id", tenant_of(policy.text("scope_pattern")))])
        }),
        ..Form::new("New policy", "Create policy", Method::POST, API.into())
    })
}

/// The API reads no single policy. A `scope_pattern`, where the link has one, narrows the search.
pub(super) async fn edit(session: &Session) -> Result<Form> {
    let id = session.param("policy_id");
    let among =
        [("tenant_id", session.tenant()), ("scope_pattern", session.param("scope_pattern"))];
    let policies = session.api.all(&link(API, &among), MOST_OF_ONE_TENANT).await?;
    let found = policies.into_iter().find(|policy| policy["policy_id"] == id);
    let current = found.ok_or_else(|| Problem::not_found("policy"))?;
    let form = Form::new("Edit policy", "Save", Method::PATCH, child(API, id))
        .about(crate::ui::show::path(current.text("scope_pattern")));
    let fields = main_fields(choice("status", "Status", PolicyStatus::ALL));
    Ok(Form { fields, more: more_fields(), current, ..form })
}
