//! The difference between a file and the server, and what to send to end it.

use cyclesd_protocol::admin::{MASK, PolicyStatus};
use reqwest::Url;
use serde_json::{Map, Value};

use super::existing::Existing;
use super::item::{Key, Kind};
use super::source::{Problem, Problems};
use super::wanted::Wanted;
use super::wire::Item;
use crate::commands::webhook::discreet;
use crate::input::variable;
use crate::view::{amount, epoch_ms, exact, plain};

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
    /// What the server has. Null for a creation.
    pub current: &'a Value,
    /// The fields to send, with their secrets.
    pub body: Value,
}

#[derive(Default)]
pub struct Plan<'a> {
    pub changes: Vec<Change<'a>>,
    /// What the operator should know, and that stops nothing.
    pub notes: Vec<String>,
    pub problems: Problems,
}

impl<'a> Plan<'a> {
    pub fn new(wanted: &'a Wanted, existing: &'a Existing, prune: bool) -> Self {
        let mut plan = Self::default();
        for (key, item) in wanted {
            let tenant = existing.get(&Key::new(&key.tenant, Kind::Tenant, ""));
            let status = tenant.and_then(|tenant| tenant["status"].as_str());
            let outcome = match (status, existing.get(key)) {
                (Some("CLOSED"), _) if key.kind != Kind::Tenant => Ok(()),
                (Some("CLOSED"), _) => {
                    Err(item.node.problem(format!("{key} is closed, and cannot be opened again")))
                }
                (Some("SUSPENDED"), None) if key.kind == Kind::Budget => Err(item.node.problem(
                    format!("tenant {} is suspended, and can get no new budget", key.tenant),
                )),
                (_, None) => plan.create(key, item),
                (_, Some(current)) => plan.update(key, item, current),
            };
            plan.problems.extend(outcome.err());
        }
        for (key, current) in existing.iter().filter(|(key, _)| !wanted.contains_key(key)) {
            match key.kind {
                Kind::Policy if current["status"] == PolicyStatus::Disabled.as_str() => {}
                Kind::Budget => {
                    plan.notes.push(format!("{key} is not in the file, and is left as it is."))
                }
                _ if !prune => {
                    plan.notes.push(format!("{key} is not in the file; --prune would remove it."))
                }
                _ => {
                    let (differences, body) = (Vec::new(), Value::Null);
                    plan.changes.push(Change {
                        key,
                        action: Action::Remove,
                        differences,
                        current,
                        body,
                    });
                }
            }
        }
        plan
    }

    fn create(&mut self, key: &'a Key, item: &Item) -> Result<(), Problem> {
        let current = &Value::Null;
        let differences =
            key.kind.fields().iter().filter_map(|field| difference(key, item, current, field));
        let body = with_secrets(item, item.fields.clone(), current)?;
        if key.kind == Kind::Webhook && item.secrets.signing_secret_env.is_none() {
            self.notes.push(format!(
                "{key} has no signing_secret_env, so its receiver cannot check signatures."
            ));
        }
        self.changes.push(Change {
            key,
            action: Action::Create,
            differences: differences.collect(),
            current,
            body,
        });
        Ok(())
    }

    fn update(&mut self, key: &'a Key, item: &Item, current: &'a Value) -> Result<(), Problem> {
        let (kind, defaults) = (key.kind, key.kind.defaults());
        let (mut differences, mut body) = (Vec::new(), Map::new());
        let is_managed = |field: &str| match field {
            "url" => {
                !item.fields["url"].is_null() && !is_same_url(&item.fields["url"], &current["url"])
            }
            "status" if kind == Kind::Webhook => item.node.get(field).is_some(),
            _ => kind.is_rule() || item.node.get(field).is_some(),
        };
        let unit = (kind == Kind::Allowance).then_some(&"unit");
        for &field in unit.into_iter().chain(kind.fields()).filter(|field| is_managed(field)) {
            let Some(difference) = difference(key, item, current, field) else { continue };
            if kind.fixed_fields().contains(&field) {
                let advice = if kind.is_rule() { "; give it a new name" } else { "" };
                let now = difference.from.map_or("none".into(), |from| from.to_string());
                return Err(item.node.problem_at(
                    field,
                    format!("{key} has {now}, which cannot be changed{advice}"),
                ));
            }
            match item.fields.get(field).or(defaults.get(field)) {
                Some(value) => _ = body.insert(field.into(), value.clone()),
                None if kind == Kind::Allowance => {}
                None => {
                    self.notes
                        .push(format!("{key} keeps its {field}, which the API cannot clear."));
                    continue;
                }
            }
            differences.push(difference);
        }
        if differences.is_empty() {
            return Ok(());
        }
        let body = match kind {
            Kind::Allowance => item.fields.clone(),
            _ => with_secrets(item, body.into(), current)?,
        };
        match kind {
            Kind::Budget => self.check_allocation(key, item, current, &body)?,
            Kind::Policy => check_dates(item, current)?,
            _ => {}
        }
        self.changes.push(Change { key, action: Action::Update, differences, current, body });
        Ok(())
    }

    fn check_allocation(
        &mut self,
        key: &Key,
        item: &Item,
        current: &Value,
        body: &Value,
    ) -> Result<(), Problem> {
        let Some(allocated) = amount(&body["allocated"]) else { return Ok(()) };
        if current["status"] != "ACTIVE" {
            let status = plain(&current["status"]).to_lowercase();
            return Err(item
                .node
                .problem_at("allocated", format!("{key} is {status}, so this cannot change")));
        }
        let figure = |name: &str| amount(&current[name]).map_or(0, |it| i128::from(it.amount));
        if i128::from(allocated.amount) < figure("allocated") - figure("remaining") {
            let [spent, held] = ["spent", "reserved"].map(|name| exact(&current[name]));
            self.notes.push(format!("{key} will refuse new calls: it has spent {spent}, and calls in flight hold {held}."));
        }
        Ok(())
    }
}

/// A date that the file leaves out stays, and must still be in order with the other.
fn check_dates(item: &Item, current: &Value) -> Result<(), Problem> {
    let [from, until] = ["effective_from", "effective_until"]
        .map(|field| epoch_ms(item.fields.get(field).unwrap_or(&current[field])));
    match from.zip(until) {
        Some((from, until)) if from > until => {
            Err(item.node.problem("effective_from is past effective_until on the server: set both"))
        }
        _ => Ok(()),
    }
}

fn is_same_url(one: &Value, other: &Value) -> bool {
    let parsed = |url| plain(url).parse::<Url>().ok();
    parsed(one) == parsed(other)
}

fn difference(key: &Key, item: &Item, current: &Value, field: &'static str) -> Option<Difference> {
    let [from, to] = [current, &item.fields].map(|fields| key.kind.written(fields, field));
    // A diff ends up in CI logs.
    let shown = |value: Value| match (field, &item.secrets.url_env) {
        ("url", Some(name)) => format!("(from {name})").into(),
        ("url", None) => discreet(&plain(&value)).into(),
        _ => value,
    };
    (from != to).then(|| Difference { field, from: from.map(shown), to: to.map(shown) })
}

/// The server never shows a secret, so one is sent only with a creation or with new header names.
/// A header that it has already needs no variable: the mask keeps its value.
fn with_secrets(item: &Item, mut body: Value, current: &Value) -> Result<Value, Problem> {
    let read = |path: &str, name: &String| {
        variable(name)
            .ok_or_else(|| item.node.problem_at(path, format!("the variable {name} is not set")))
    };
    let secrets = &item.secrets;
    if current.is_null() {
        if let Some(name) = &secrets.url_env {
            read("url_env", name)?;
        }
        if let Some(name) = &secrets.signing_secret_env {
            body["signing_secret"] = read("signing_secret_env", name)?.into();
        }
    }
    if let Some(headers) = body.get_mut("headers") {
        for (header, name) in &secrets.headers_env {
            match read(&format!("headers_env.{header}"), name) {
                Err(_) if current["headers"][header] == MASK => {}
                value => headers[header] = value?.into(),
            }
        }
    }
    Ok(body)
}
