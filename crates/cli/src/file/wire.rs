//! One entry of a file as the API's JSON, checked by the types that the server checks it with.

use std::collections::BTreeMap;

use cyclesd_protocol::admin::{
    AllowanceRule, BudgetCreateRequest, MASK, PolicyCreateRequest, PolicyStatus,
    TenantCreateRequest, WebhookRequest, WebhookStatus,
};
use cyclesd_protocol::{ApiError, BudgetScope, SignedAmount, Unit, check_order, money};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::item::{Key, Kind};
use super::source::{Node, Problem};
use crate::client::given;
use crate::commands::allowance;
use crate::input::variable;

pub struct Item {
    pub node: Node,
    /// The body that creates it, spelled as the server would show it. It holds no secret but a URL.
    pub fields: Value,
    pub secrets: Secrets,
}

/// The environment variables that a webhook names.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Secrets {
    pub url_env: Option<String>,
    pub signing_secret_env: Option<String>,
    pub headers_env: BTreeMap<String, String>,
}

const SECRET_KEYS: [&str; 3] = ["url_env", "signing_secret_env", "headers_env"];

pub fn keys_in_file(kind: Kind) -> Vec<&'static str> {
    let mut keys = kind.fields().to_vec();
    match kind {
        Kind::Budget => keys.insert(0, "scope"),
        Kind::Webhook => {
            keys.retain(|&key| key != "headers");
            keys.extend(SECRET_KEYS);
        }
        _ => {}
    }
    keys
}

/// Scopes are written below their tenant, so that a plan fits any tenant.
fn below(tenant: &str, scope: &str) -> String {
    match scope {
        "" => format!("tenant:{tenant}"),
        _ if scope.starts_with("tenant:") => scope.into(),
        _ => format!("tenant:{tenant}/{scope}"),
    }
}

/// The reverse of [`below`].
pub fn relative<'a>(tenant: &str, scope: &'a str) -> &'a str {
    match scope.strip_prefix(&below(tenant, "")) {
        Some("") => "",
        rest => rest.and_then(|rest| rest.strip_prefix('/')).unwrap_or(scope),
    }
}

/// A scope or a pattern, which is the tenant itself if it is left out.
fn scope_in(tenant: &str, node: &Node, field: &str) -> Result<String, Problem> {
    let written = node.get(field).map_or("".into(), Node::json);
    let written = written.as_str().ok_or_else(|| node.problem_at(field, "must be a string"))?;
    if written.starts_with("tenant:") {
        return Err(node.problem_at(field, "must leave out the tenant, as \"workspace:prod\" does"));
    }
    Ok(below(tenant, written))
}

/// `unit` is the one that the entry's first amount has set.
fn amount(
    node: &Node,
    path: &str,
    written: &Value,
    unit: Option<Unit>,
) -> Result<SignedAmount, Problem> {
    let parsed = match written {
        Value::Null => Err("is required".into()),
        Value::String(text) => money::parse(text, None),
        _ => Err("must be a string with its unit, such as \"$12.50\" or \"2M tokens\"".into()),
    };
    match parsed.map_err(|cause| node.problem_at(path, cause))? {
        (found, _) if let Some(unit) = unit.filter(|&unit| unit != found) => {
            Err(node.problem_at(path, format!("must be in {unit}, as the rest of the entry is")))
        }
        (unit, amount) => Ok(unit.of(amount)),
    }
}

pub fn budget_key(tenant: &str, node: &Node) -> Result<Key, Problem> {
    let scope: Result<BudgetScope, _> = scope_in(tenant, node, "scope")?.parse();
    let scope = scope.map_err(|cause| node.problem_at("scope", cause))?;
    let unit = amount(node, "allocated", &node.json()["allocated"], None)?.unit;
    Ok(Key::of_budget(tenant, &json!({"scope": scope, "unit": unit})))
}

fn checked<T: DeserializeOwned>(node: &Node, fields: &Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(fields).map_err(|error| match error.path().iter().len() {
        0 => node.problem(error.inner()),
        _ => node.problem_at(&error.path().to_string(), error.inner()),
    })
}

fn canonical(request: impl Serialize) -> Value {
    given(request).into()
}

/// The API's refusals begin with the field at fault.
pub fn blame(node: &Node, refusal: &str) -> Problem {
    refusal
        .split_once(": ")
        .map_or_else(|| node.problem(refusal), |(path, cause)| node.problem_at(path, cause))
}

fn passed(node: &Node, check: Result<(), ApiError>) -> Result<(), Problem> {
    check.map_err(|error| blame(node, &error.message))
}

pub fn item(key: &Key, node: Node) -> Result<Item, Problem> {
    let (mut fields, mut secrets) = (node.json(), Secrets::default());
    if key.kind != Kind::Allowance && key.kind != Kind::Webhook {
        fields["tenant_id"] = json!(key.tenant);
    }
    let fields = match key.kind {
        Kind::Tenant => tenant(&node, fields)?,
        Kind::Budget => budget(key, &node, fields)?,
        Kind::Allowance => allowance(key, &node, fields)?,
        Kind::Policy => policy(key, &node, fields)?,
        Kind::Webhook => {
            secrets = checked(&node, &fields)?;
            webhook(key, &node, fields, &secrets)?
        }
    };
    Ok(Item { node, fields, secrets })
}

fn tenant(node: &Node, mut fields: Value) -> Result<Value, Problem> {
    if fields["name"].is_null() {
        fields["name"] = fields["tenant_id"].clone();
    }
    Ok(canonical(checked::<TenantCreateRequest>(node, &fields)?))
}

fn budget(key: &Key, node: &Node, mut fields: Value) -> Result<Value, Problem> {
    (fields["scope"], fields["unit"]) = (json!(key.name), json!(key.unit));
    for field in ["allocated", "overdraft_limit"] {
        if let Some(written) = fields.get_mut(field) {
            *written = json!(amount(node, field, written, key.unit)?);
        }
    }
    Ok(canonical(checked::<BudgetCreateRequest>(node, &fields)?))
}

fn allowance(key: &Key, node: &Node, mut fields: Value) -> Result<Value, Problem> {
    allowance::check_name(&key.name).map_err(|cause| node.problem(cause))?;
    let unit = amount(node, "amount", &fields["amount"], None)?.unit;
    for pointer in allowance::amount_pointers(&fields) {
        if let Some(written) = fields.pointer_mut(&pointer) {
            let path = pointer[1..].replace('/', ".");
            *written = amount(node, &path, written, Some(unit))?.amount.into();
        }
    }
    fields["unit"] = json!(unit);
    let request: AllowanceRule = checked(node, &fields)?;
    passed(node, request.check())?;
    Ok(canonical(request))
}

fn policy(key: &Key, node: &Node, mut fields: Value) -> Result<Value, Problem> {
    #[derive(serde::Deserialize)]
    struct Status {
        status: Option<PolicyStatus>,
    }
    let Status { status } = checked(node, &fields)?;
    fields.as_object_mut().map(|fields| fields.remove("status"));
    fields["name"] = json!(key.name);
    fields["scope_pattern"] = scope_in(&key.tenant, node, "scope_pattern")?.into();
    let request: PolicyCreateRequest = checked(node, &fields)?;
    let (from, until) = (request.effective_from, request.effective_until);
    passed(node, check_order(("effective_from", from), ("effective_until", until)))?;
    let mut fields = canonical(request);
    fields["status"] = json!(status.unwrap_or(PolicyStatus::Active));
    Ok(fields)
}

fn webhook(key: &Key, node: &Node, mut fields: Value, secrets: &Secrets) -> Result<Value, Problem> {
    if fields["url"].is_null() == secrets.url_env.is_none() {
        return Err(node.problem("a webhook needs either url or url_env"));
    }
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|key, _| !SECRET_KEYS.contains(&key.as_str()));
    }
    fields["name"] = json!(key.name);
    fields["headers"] = secrets.headers_env.keys().map(|name| (name, MASK)).collect();
    if let Some(name) = &secrets.url_env {
        fields["url"] = json!(variable(name));
    }
    if let Some(Value::String(filter)) = fields.get_mut("scope_filter") {
        let written = filter.trim().to_ascii_lowercase();
        *filter = key.owner().map(|tenant| below(tenant, &written)).unwrap_or(written);
    }
    let request: WebhookRequest = checked(node, &fields)?;
    if request.status == Some(WebhookStatus::Disabled) {
        return Err(node.problem_at("status", "must be ACTIVE or PAUSED"));
    }
    Ok(canonical(request))
}
