//! One entry of a file as the API's JSON, checked by the types that the server checks it with.

use std::collections::BTreeMap;
use std::fmt::Display;

use cyclesd_protocol::admin::*;
use cyclesd_protocol::{Amount, ApiError, BudgetScope, Reason, Unit, check_order, money};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::item::{Key, Kind};
use super::source::{Node, Problem};
use crate::commands::allowance;
use crate::fields::{Fields, given, typed};
use crate::input::variable;
use crate::{renewal, view};

pub struct Item {
    pub node: Node,
    /// The body that creates it, spelled as the server would show it. It holds no secret but a URL.
    pub fields: Fields,
    /// The same as [`Kind::written`] spells it.
    pub written: Fields,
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
    let mut keys = kind.fields();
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
fn amount(node: &Node, path: &str, unit: Option<Unit>) -> Result<Amount, Problem> {
    let parsed = match path.split('.').try_fold(node, Node::get).map(Node::json) {
        None => Err("is required".into()),
        Some(Value::String(text)) => money::parse_amount(&text),
        _ => Err("must be a string with its unit, such as \"$12.50\" or \"2M tokens\"".into()),
    };
    let sum = parsed.map_err(|cause| node.problem_at(path, cause))?;
    match unit.filter(|&unit| unit != sum.unit) {
        Some(unit) => {
            let unit = money::plain_unit(unit);
            Err(node.problem_at(path, format!("must be in {unit}, as the rest of the entry is")))
        }
        None => Ok(sum),
    }
}

pub fn budget_key(tenant: &str, node: &Node) -> Result<Key, Problem> {
    let scope: Result<BudgetScope, _> = scope_in(tenant, node, "scope")?.parse();
    let scope = scope.map_err(|cause| node.problem_at("scope", cause))?;
    Ok(Key::of_budget(tenant, scope.path(), amount(node, "allocated", None)?.unit))
}

/// Finds the line of the field that a refusal names.
pub fn blame(node: &Node, reason: Option<&Reason>, message: impl Display) -> Problem {
    match reason {
        // A file takes milliseconds, and people read durations.
        Some(Reason::Invalid { field, bounds: Some(bounds), .. }) if field.ends_with("_ms") => {
            node.problem_at(field, bounds.wording(|ms| format!("{ms} ({})", view::duration(ms))))
        }
        Some(Reason::Invalid { field, problem, .. }) => node.problem_at(field, problem),
        _ => node.problem(message),
    }
}

pub fn passed<T>(node: &Node, check: Result<T, ApiError>) -> Result<T, Problem> {
    check.map_err(|error| blame(node, error.reason.as_deref(), &error.message))
}

pub fn checked<T: DeserializeOwned>(node: &Node, fields: impl Serialize) -> Result<T, Problem> {
    passed(node, typed(fields))
}

pub fn item(key: &Key, node: Node) -> Result<Item, Problem> {
    let (mut fields, mut secrets, mut spelled) = (given(node.json()), Secrets::default(), None);
    if key.kind != Kind::Allowance && key.kind != Kind::Webhook {
        fields.insert("tenant_id".into(), json!(key.tenant));
    }
    let fields = match key.kind {
        Kind::Tenant => {
            fields.entry("name").or_insert(json!(key.tenant));
            given(checked::<TenantCreateRequest>(&node, fields)?)
        }
        Kind::Budget => given(budget(key, &node, fields)?),
        Kind::Allowance => {
            let rule = allowance(key, &node)?;
            spelled = Some(allowance::with_amounts(&rule));
            given(rule)
        }
        Kind::Policy => policy(key, &node, fields)?,
        Kind::Webhook => {
            secrets = checked(&node, &fields)?;
            given(webhook(key, &node, fields, &secrets)?)
        }
    };
    let written = key.kind.written(spelled.unwrap_or_else(|| fields.clone()));
    Ok(Item { node, fields, written, secrets })
}

fn budget(key: &Key, node: &Node, mut fields: Fields) -> Result<BudgetCreateRequest, Problem> {
    fields.extend(given(json!({"scope": key.name, "unit": key.unit})));
    for field in ["allocated", "overdraft_limit"] {
        if let Some(written) = fields.get_mut(field) {
            *written = json!(amount(node, field, key.unit)?);
        }
    }
    checked(node, fields)
}

fn allowance(key: &Key, node: &Node) -> Result<AllowanceRule, Problem> {
    allowance::check_name(&key.name).map_err(|cause| node.problem(cause))?;
    let (mut fields, unit) = (node.json(), amount(node, "amount", None)?.unit);
    let exceptions =
        (0..).map_while(|at| node.get("exceptions")?.get(&at.to_string()).and(Some(at)));
    let excepted = exceptions.map(|at: usize| format!("exceptions.{at}.amount"));
    for path in ["amount".into(), "carry_over_up_to".into()].into_iter().chain(excepted) {
        if let Some(written) = fields.pointer_mut(&format!("/{}", path.replace('.', "/"))) {
            *written = json!(amount(node, &path, Some(unit))?.amount);
        }
    }
    if let Some(Value::Object(renew)) = fields.get_mut("renew") {
        passed(node, renewal::spell_out(renew))?;
    }
    let mut fields: Fields = checked(node, fields)?;
    passed(node, renewal::spell_out_period(&mut fields, "forget_after"))?;
    fields.insert("unit".into(), json!(unit));
    let rule: AllowanceRule = checked(node, fields)?;
    passed(node, rule.check())?;
    Ok(rule)
}

fn policy(key: &Key, node: &Node, mut fields: Fields) -> Result<Fields, Problem> {
    let status = fields.remove("status").unwrap_or(json!(PolicyStatus::Active));
    let status: PolicyUpdateRequest = checked(node, json!({"status": status}))?;
    let scope_pattern = scope_in(&key.tenant, node, "scope_pattern")?;
    fields.extend(given(json!({"name": key.name, "scope_pattern": scope_pattern})));
    let request: PolicyCreateRequest = checked(node, fields)?;
    let (from, until) = (request.effective_from, request.effective_until);
    passed(node, check_order(("effective_from", from), ("effective_until", until)))?;
    Ok(given(request).into_iter().chain(given(status)).collect())
}

fn webhook(
    key: &Key,
    node: &Node,
    mut fields: Fields,
    secrets: &Secrets,
) -> Result<WebhookRequest, Problem> {
    if node.get("url").is_some() == secrets.url_env.is_some() {
        return Err(node.problem("a webhook needs either url or url_env"));
    }
    fields.retain(|key, _| !SECRET_KEYS.contains(&key.as_str()));
    let headers: Value = secrets.headers_env.keys().map(|name| (name, MASK)).collect();
    let url = secrets.url_env.as_deref().and_then(variable);
    fields.extend(given(json!({"name": key.name, "headers": headers, "url": url})));
    if let Some(Value::String(filter)) = fields.get_mut("scope_filter") {
        let written = filter.trim().to_ascii_lowercase();
        let whole = key.owner().map(|tenant| below(tenant, &written)).unwrap_or(written);
        *filter = passed(node, event_scope_filter(&whole))?.as_deref().unwrap_or_default().into();
    }
    let request: WebhookRequest = checked(node, fields)?;
    if request.status == Some(WebhookStatus::Disabled) {
        return Err(node.problem_at("status", "must be ACTIVE or PAUSED"));
    }
    Ok(request)
}
