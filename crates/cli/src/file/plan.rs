//! The difference between a file and the server, and what to send to end it.

use cyclesd_protocol::admin::*;
use reqwest::Url;
use serde_json::{Value, json};

use super::existing::{Existing, Stored, tenant_status};
use super::item::{Key, Kind};
use super::source::{Problem, Problems};
use super::wanted::Wanted;
use super::wire::{Item, checked, passed};
use crate::commands::prepaid::Loss;
use crate::commands::webhook::discreet;
use crate::fields::{Fields, given};
use crate::input::variable;
use crate::period;

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Remove,
}

/// One field, as a file writes it.
#[derive(serde::Serialize)]
pub struct Difference {
    pub field: &'static str,
    pub from: Option<Value>,
    pub to: Option<Value>,
}

pub struct Change<'a> {
    pub key: &'a Key,
    pub action: Action,
    pub differences: Vec<Difference>,
    /// What the server has.
    pub current: Option<&'a Stored>,
    /// The fields to send, with their secrets. A null clears one.
    pub body: Fields,
    /// What its removal destroys, once that has been looked up.
    pub loss: Loss,
}

impl<'a> Change<'a> {
    fn new(
        key: &'a Key,
        action: Action,
        differences: Vec<Difference>,
        current: Option<&'a Stored>,
        body: Fields,
    ) -> Self {
        Self { key, action, differences, current, body, loss: Loss::Nothing }
    }
}

#[derive(Default)]
pub struct Plan<'a> {
    pub changes: Vec<Change<'a>>,
    /// What the operator should know, and that stops nothing.
    pub notes: Vec<String>,
    /// What the status of its tenant keeps from changing. It must not hold up the other tenants.
    pub skipped: Vec<(&'a Key, TenantStatus)>,
    pub problems: Problems,
}

impl<'a> Plan<'a> {
    pub fn new(wanted: &'a Wanted, existing: &'a Existing, prune: bool) -> Self {
        let mut plan = Self::default();
        for (key, item) in wanted {
            let outcome = match (tenant_status(existing, &key.tenant), existing.get(key), key.kind)
            {
                (Some(status @ TenantStatus::Closed), _, Kind::Tenant)
                | (Some(status @ TenantStatus::Suspended), None, Kind::Budget) => {
                    plan.skipped.push((key, status));
                    continue;
                }
                (Some(TenantStatus::Closed), ..) => continue,
                (_, None, _) => plan.create(key, item),
                (_, Some(current), _) => plan.update(key, item, current),
            };
            plan.problems.extend(outcome.err());
        }
        for (key, current) in existing.iter().filter(|(key, _)| !wanted.contains_key(key)) {
            match current {
                _ if tenant_status(existing, &key.tenant) == Some(TenantStatus::Closed) => {}
                Stored::Policy(policy) if policy.status == PolicyStatus::Disabled => {}
                Stored::Budget(_) => {
                    plan.notes.push(format!("{key} is not in the file, and is left as it is."))
                }
                _ if !prune => {
                    plan.notes.push(format!("{key} is not in the file; --prune would remove it."))
                }
                _ => {
                    let (current, body) = (Some(current), Fields::new());
                    plan.changes.push(Change::new(key, Action::Remove, vec![], current, body));
                }
            }
        }
        plan
    }

    fn create(&mut self, key: &'a Key, item: &Item) -> Result<(), Problem> {
        let new = |field| difference(item, &Fields::new(), field);
        let differences = key.kind.fields().into_iter().filter_map(new).collect();
        let body = with_secrets(item, item.fields.clone(), None)?;
        check_sent(key, item, &body)?;
        if key.kind == Kind::Webhook && item.secrets.signing_secret_env.is_none() {
            self.notes.push(format!(
                "{key} has no signing_secret_env, so its receiver cannot check signatures."
            ));
        }
        self.changes.push(Change::new(key, Action::Create, differences, None, body));
        Ok(())
    }

    fn update(&mut self, key: &'a Key, item: &Item, current: &'a Stored) -> Result<(), Problem> {
        let (kind, defaults, written) = (key.kind, key.kind.defaults(), current.written(key.kind));
        let (mut differences, mut body) = (Vec::new(), Fields::new());
        let is_managed = |field: &str| match (field, current) {
            ("url", Stored::Webhook(old)) => {
                let new = item.fields.get(field).and_then(Value::as_str);
                new.is_some_and(|new| Url::parse(new).ok() != Url::parse(&old.url).ok())
            }
            // Its failures did that, and no setting.
            ("status", Stored::Webhook(old)) if old.status == WebhookStatus::Disabled => {
                item.node.get(field).is_some()
            }
            _ => true,
        };
        let unit = (kind == Kind::Allowance).then_some("unit");
        for field in unit.into_iter().chain(kind.fields()).filter(|field| is_managed(field)) {
            let Some(difference) = difference(item, &written, field) else { continue };
            if kind.is_fixed(field) {
                let advice = if kind.is_rule() { "give it a new name" } else { "write that here" };
                let now = difference.from.or(defaults.get(field).cloned());
                let now = now.map_or("none".into(), |now| now.to_string());
                return Err(item.node.problem_at(
                    field,
                    format!("{key} has {now}, which cannot be changed; {advice}"),
                ));
            }
            body.insert(field.into(), json!(item.fields.get(field).or(defaults.get(field))));
            differences.push(difference);
        }
        if differences.is_empty() {
            return Ok(());
        }
        match current {
            Stored::Budget(old) => self.check_allocation(key, item, old)?,
            Stored::Webhook(old) => body = with_secrets(item, body, Some(old))?,
            _ => check_sent(key, item, &body)?,
        }
        self.changes.push(Change::new(key, Action::Update, differences, Some(current), body));
        Ok(())
    }

    fn check_allocation(
        &mut self,
        key: &Key,
        item: &Item,
        old: &BudgetLedger,
    ) -> Result<(), Problem> {
        let new: BudgetCreateRequest = checked(&item.node, &item.fields)?;
        let change = i128::from(new.allocated.amount.get()) - i128::from(old.allocated.amount);
        if change != 0 && old.status != BudgetStatus::Active {
            let cause =
                format!("{key} is {}, so this cannot change", old.status.as_str().to_lowercase());
            return Err(item.node.problem_at("allocated", cause));
        }
        if change != 0 && i128::from(old.remaining.amount) + change < 0 {
            let (spent, held) = (old.spent, old.reserved);
            self.notes.push(format!("{key} will refuse new calls: it has spent {spent}, and calls in flight hold {held}."));
        }
        Ok(())
    }
}

/// What could never take effect is refused only if it is sent, as the server does.
fn check_sent(key: &Key, item: &Item, sent: &Fields) -> Result<(), Problem> {
    let node = &item.node;
    match key.kind {
        Kind::Allowance if sent.contains_key("match") => {
            passed(node, checked::<AllowanceRule>(node, &item.fields)?.check_tenant(&key.tenant))
        }
        _ if !sent.keys().any(|field| field.contains("_ttl_")) => Ok(()),
        Kind::Tenant => {
            passed(node, Tenant::new(checked(node, &item.fields)?, period::now()).check_holds())
        }
        Kind::Policy => {
            let ms = |field| sent["reservation_ttl_override"][field].as_i64();
            let field = "reservation_ttl_override.default_ttl_ms";
            passed(node, check_default_hold(field, ms("default_ttl_ms"), ms("max_ttl_ms")))
        }
        _ => Ok(()),
    }
}

fn difference(item: &Item, current: &Fields, field: &'static str) -> Option<Difference> {
    let (from, to) = (current.get(field), item.written.get(field));
    // A diff ends up in CI logs.
    let shown = |value: &Value| match (field, value, &item.secrets.url_env) {
        ("url", _, Some(name)) => format!("(from {name})").into(),
        ("url", Value::String(url), None) => discreet(url).into(),
        _ => value.clone(),
    };
    (from != to).then(|| Difference { field, from: from.map(shown), to: to.map(shown) })
}

/// The server never shows a secret, so one is sent only with a creation or with new header names.
/// A header that it has already needs no variable: the mask keeps its value.
fn with_secrets(
    item: &Item,
    mut body: Fields,
    old: Option<&Subscription>,
) -> Result<Fields, Problem> {
    let read = |path: &str, name: &String| {
        variable(name)
            .ok_or_else(|| item.node.problem_at(path, format!("the variable {name} is not set")))
    };
    let secrets = &item.secrets;
    if old.is_none() {
        secrets.url_env.as_ref().map(|name| read("url_env", name)).transpose()?;
        let secret = secrets.signing_secret_env.as_ref().map(|it| read("signing_secret_env", it));
        body.extend(given(json!({"signing_secret": secret.transpose()?})));
    }
    if let Some(headers) = body.get_mut("headers") {
        for (header, name) in &secrets.headers_env {
            match read(&format!("headers_env.{header}"), name) {
                Err(_) if old.is_some_and(|old| old.headers.contains_key(header)) => {}
                value => headers[header] = value?.into(),
            }
        }
    }
    Ok(body)
}
