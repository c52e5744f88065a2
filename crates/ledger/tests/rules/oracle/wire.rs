//! The terms in JSON, as a client writes and reads them.

use serde_json::{Value, json};

use super::terms::*;

pub fn amount(amount: i128, unit: Unit) -> Value {
    json!({"unit": unit, "amount": narrow(amount)})
}

pub fn narrow(amount: i128) -> i64 {
    amount.try_into().unwrap()
}

pub fn budget(scope: Scope, unit: Unit, it: Ledger, policy: Option<OveragePolicy>) -> Value {
    json!({
        "scope": scope, "unit": unit, "commit_overage_policy": policy,
        "allocated": amount(it.allocated, unit), "overdraft_limit": amount(it.limit, unit),
    })
}

pub fn funding(operation: FundingOperation, by: i128, spent: Option<i128>) -> Value {
    let spent = spent.map(|spent| amount(spent, Tokens));
    json!({"operation": operation, "amount": amount(by, Tokens), "spent": spent})
}

pub fn refund(key: usize, charge_id: &str, amount: Option<i128>) -> Value {
    json!({
        "idempotency_key": key.to_string(), "tenant_id": "acme", "charge_id": charge_id,
        "reason": "goodwill", "amount": amount.map(narrow),
    })
}

pub fn credit(key: usize, by: i128) -> Value {
    json!({"idempotency_key": key.to_string(), "scope": BOTS_ALLOWANCE, "amount": amount(by, Tokens)})
}

pub fn allowance(Allowance { amount, carry_over }: Allowance) -> Value {
    json!({
        "per": ["agent"], "unit": Tokens, "amount": narrow(amount),
        "renew": {"every": "PT2S"}, "carry_over_up_to": narrow(carry_over),
    })
}

/// The operation's name, the reservation that it is about, and its body.
pub fn request(
    request: &Request,
    reservation_id: impl Fn(usize) -> String,
) -> (&'static str, Option<usize>, Value) {
    let intent = |ask: Ask, field: &str, mut body: Value| {
        let levels = ask.scope.split('/').map(|segment| segment.split_once(':').unwrap());
        body["subject"] = levels.collect();
        body["action"] = json!({"kind": "llm.completion", "name": "chat"});
        body[field] = amount(ask.amount, ask.unit);
        body
    };
    let (kind, target, mut body) = match request.op {
        Op::Reserve { ask, ttl, grace } => {
            let terms =
                json!({"ttl_ms": ttl, "grace_period_ms": grace, "overage_policy": ask.policy});
            ("reserve", None, intent(ask, "estimate", terms))
        }
        Op::DryRun(ask) => {
            // Apart from `dry_run`, the body is that of `reserve(ask)`.
            let terms = json!({
                "ttl_ms": 1_000, "grace_period_ms": 500, "overage_policy": ask.policy,
                "dry_run": true,
            });
            ("reserve", None, intent(ask, "estimate", terms))
        }
        Op::Decide(ask) => ("decide", None, intent(ask, "estimate", json!({}))),
        Op::Event(ask) => {
            ("event", None, intent(ask, "actual", json!({"overage_policy": ask.policy})))
        }
        Op::Recover(id, ask) => {
            let metadata = json!({"recovered_reservation_id": reservation_id(id)});
            let terms = json!({"overage_policy": ask.policy, "metadata": metadata});
            ("event", None, intent(ask, "actual", terms))
        }
        Op::Commit(id, actual, unit) => {
            ("commit", Some(id), json!({"actual": amount(actual, unit)}))
        }
        Op::Release(id) => ("release", Some(id), json!({})),
        Op::Extend(id, by) => ("extend", Some(id), json!({"extend_by_ms": by})),
    };
    body["idempotency_key"] = request.key.to_string().into();
    (kind, target, body)
}

/// Reads a success. `number` turns a reservation's id into its place among the grants.
pub fn reply(body: &Value, number: impl FnOnce(&str) -> usize) -> Seen {
    let words = ["decision", "reason_code", "status"].map(|field| body[field].as_str());
    let mut verdict = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
    for field in ["charged", "released"] {
        if let Some(it) = body.get(field) {
            verdict += &format!(" {field} {}", it["amount"]);
        }
    }
    Seen {
        verdict,
        replayed: false,
        reservation: body["reservation_id"].as_str().map(number),
        expires_at: body["expires_at_ms"].as_i64(),
        ttl_left: body["remaining_ttl_ms"].as_i64(),
        balances: body["balances"].as_array().into_iter().flatten().map(ledger).collect(),
    }
}

/// Reads a runtime balance or an admin ledger.
pub fn ledger(balance: &Value) -> Ledger {
    let figure = |field| balance[field]["amount"].as_i64().map(i128::from);
    Ledger {
        allocated: figure("allocated").unwrap(),
        spent: figure("spent").unwrap(),
        reserved: figure("reserved").unwrap(),
        debt: figure("debt").unwrap_or(0),
        remaining: figure("remaining").unwrap(),
        limit: figure("overdraft_limit").unwrap_or(0),
        flagged: balance["is_over_limit"] == true,
    }
}
