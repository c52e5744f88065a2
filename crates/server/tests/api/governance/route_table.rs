//! A request to each route of both ports, and who may send it. `callers` fails if one is missing.

use self::Who::*;
use super::*;

/// Who may call a route. A key needs the permission, if one is named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Who {
    Anyone,
    Admin,
    Key(&'static str),
    AdminOrKey(&'static str),
}

impl Who {
    pub fn permission(self) -> Option<&'static str> {
        if let Key(permission) | AdminOrKey(permission) = self { Some(permission) } else { None }
    }
}

/// Things of `acme`, all at [`BOT`], for requests to aim at.
pub struct Targets {
    pub holds: [String; 2],
    pub key: Value,
    pub policy: String,
    pub webhooks: [String; 2],
    pub event: String,
    pub charge: String,
    /// A failed one, of the second webhook.
    pub delivery: String,
    pub url: String,
}

/// One request to each route. Sent in order by callers who may, all succeed.
#[rustfmt::skip]
pub fn walk(c: &Client, targets: &Targets) -> Vec<(Who, Request)> {
    let Targets { holds: [held, released], key, policy, webhooks, event, charge, delivery, url } = targets;
    let [hook, own_hook] = [("admin/webhooks", &webhooks[0]), ("webhooks", &webhooks[1])].map(|(list, id)| format!("/v1/{list}/{id}"));
    let (key_id, named) = (text(&key["key_id"]), json!({ "name": "renamed" }));
    let new_policy = create_policy(c, "another", BOT);
    let new_policy = if c.is_admin() { new_policy.set("tenant_id", "acme") } else { new_policy };
    let of_acme = |list: &str| c.get(list).query("tenant_id", "acme").query("tenant", "acme").query("scope_prefix", ACME).query("search", "bot");
    let explain = c.post("/v1/x-cyclesd/explain", c.decide(BOT, 1).without("idempotency_key").body());
    let of_allowance = "tenant:acme/allowance:standing/agent:bot";

    let runtime = [
        (Key("reservations:create"), c.decide(BOT, 1)),
        (Key("reservations:create"), c.reserve(BOT, 1)),
        (Key("reservations:extend"), c.extend(held, 1)),
        (Key("reservations:commit"), c.commit(held, 1)),
        (AdminOrKey("reservations:release"), c.release(released)),
        (Key("reservations:commit"), c.event(BOT, 1)),
        (Key("balances:read"), explain.clone()),
        (AdminOrKey("reservations:list"), c.reservation(held)),
        (AdminOrKey("reservations:list"), c.reservations("tenant=acme")),
        (Key("balances:read"), c.balances("agent=bot")),
        (Anyone, c.get(&format!("/v1/evidence/{:064}", 0))),
        (Anyone, c.get("/v1/.well-known/cycles-jwks.json")),
    ];
    let admin = [
        (Admin, c.create_tenant("initech")),
        (Admin, c.get(TENANTS)),
        (Admin, c.get(&format!("{TENANTS}/acme"))),
        (Admin, c.patch(&format!("{TENANTS}/acme"), named.clone())),
        (Admin, bulk_action(c, TENANTS, "REACTIVATE", json!({ "search": "acme" }))),

        (Admin, c.create_key("acme")),
        (Admin, c.get(KEYS)),
        (Admin, patch_key(c, key, named.clone())),
        (Admin, c.post(&format!("/v1/x-cyclesd/api-keys/{key_id}/rotate"), json!({ "overlap_ms": 1 }))),
        (Admin, c.revoke_key(key_id)),
        (Admin, validate(c, text(&key["key_secret"]))),
        (AdminOrKey(""), c.get("/v1/auth/introspect")),

        (AdminOrKey("budgets:write"), c.create_budget(&format!("{BOT}/toolset:new"), 1)),
        (AdminOrKey("budgets:read"), of_acme(BUDGETS)),
        (AdminOrKey("budgets:read"), c.lookup_budget(BOT)),
        (AdminOrKey("budgets:read"), metadata_of(c, BOT)),
        (AdminOrKey("budgets:write"), c.fund(BOT, "CREDIT", 1).query("tenant_id", "acme")),
        (Admin, patch_budget(c, BOT, json!({ "overdraft_limit": amount(1) }))),
        (Admin, c.freeze(BOT)),
        (Admin, c.unfreeze(BOT)),
        (Admin, bulk_action(c, BUDGETS, "CREDIT", json!({ "tenant_id": "acme" }))),
        (Key("balances:read"), of_acme("/v1/balances")),

        (AdminOrKey("policies:write"), new_policy),
        (AdminOrKey("policies:read"), of_acme(POLICIES)),
        (AdminOrKey("policies:write"), c.patch(&format!("{POLICIES}/{policy}"), named.clone())),

        (Admin, c.get("/v1/x-cyclesd/allowances")),
        (AdminOrKey("budgets:read"), c.get(ALLOWANCES)),
        (AdminOrKey("budgets:read"), c.get(&format!("{ALLOWANCES}/standing"))),
        (Admin, to_allowance(c, "POST", "passing", put_allowance(c, "").body())),
        (Admin, put_allowance(c, "passing")),
        (Admin, to_allowance(c, "PATCH", "passing", json!({ "amount": 1 }))),
        (Admin, c.delete(&format!("{ALLOWANCES}/passing"))),
        (AdminOrKey("balances:read"), explain),
        (Admin, c.post("/v1/x-cyclesd/refunds", json!({"idempotency_key": "a", "tenant_id": "acme", "charge_id": charge, "reason": "test"}))),
        (Admin, c.post("/v1/x-cyclesd/credits", json!({"idempotency_key": "a", "scope": of_allowance, "amount": 1}))),
        (AdminOrKey("budgets:read"), c.get("/v1/x-cyclesd/credits").query("scope", BOT).query("unit", UNIT)),
        (AdminOrKey("balances:read"), c.get("/v1/x-cyclesd/usage?group_by=agent")),
        (AdminOrKey("balances:read"), c.get("/v1/x-cyclesd/charges?agent=bot")),

        (Admin, c.get("/v1/admin/overview")),
        (Admin, c.get(AUDIT)),
        (Admin, c.get(EVENTS)),
        (Admin, c.get(&format!("{EVENTS}/{event}"))),
        (AdminOrKey("events:read"), of_acme("/v1/x-cyclesd/denials").query("from", T0_TEXT)),
        (Key("events:read"), of_acme("/v1/events")),

        (Admin, subscribe(c, "/v1/admin/webhooks?tenant_id=acme", url)),
        (Admin, subscribe(c, "/v1/x-cyclesd/webhooks/check?tenant_id=acme", url)),
        (Admin, c.get("/v1/admin/webhooks")),
        (Admin, c.get(&hook)),
        (Admin, c.patch(&hook, named.clone())),
        (Admin, c.request("POST", &format!("{hook}/test"))),
        (Admin, c.get(&format!("{hook}/deliveries"))),
        (Admin, c.post(&format!("{hook}/replay"), json!({}))),
        (AdminOrKey("webhooks:write"), c.request("POST", &format!("/v1/x-cyclesd/webhooks/{}/deliveries/{delivery}/replay", webhooks[1]))),
        (Admin, c.delete(&hook)),
        (Admin, bulk_action(c, "/v1/admin/webhooks", "PAUSE", json!({ "tenant_id": "acme" }))),
        (Admin, c.get("/v1/admin/config/webhook-security")),
        (Admin, allow_loopback(c)),
        (Admin, c.patch("/v1/x-cyclesd/config/webhook-security", json!({ "allow_http": true }))),

        (Key("webhooks:write"), subscribe(c, "/v1/webhooks?tenant_id=acme", url)),
        (AdminOrKey("webhooks:read"), c.get("/v1/webhooks?tenant=acme")),
        (AdminOrKey("webhooks:read"), c.get(&own_hook)),
        (AdminOrKey("webhooks:write"), c.patch(&own_hook, named)),
        (AdminOrKey("webhooks:write"), c.request("POST", &format!("{own_hook}/test"))),
        (AdminOrKey("webhooks:read"), c.get(&format!("{own_hook}/deliveries"))),
        (AdminOrKey("webhooks:write"), c.delete(&own_hook)),
    ];
    let both = [
        (Anyone, c.get("/actuator/health")),
        (Anyone, c.get("/actuator/health/liveness")),
        (Anyone, c.get("/actuator/health/readiness")),
        (Admin, c.get("/actuator/info")),
        (Admin, c.get("/actuator/prometheus")),
    ];
    let on_admin_port = admin.into_iter().chain(both.clone()).map(|(who, it)| (who, it.on(Plane::Admin)));
    runtime.into_iter().chain(both).chain(on_admin_port).collect()
}

pub fn subscribe(caller: &Client, path: &str, url: &str) -> Request {
    let body = json!({ "url": url, "event_types": ["budget.exhausted"], "scope_filter": BOT });
    caller.post(path, body).on(Plane::Admin)
}

pub fn put_allowance(caller: &Client, name: &str) -> Request {
    let rule =
        json!({ "match": { "agent": "bot" }, "per": ["agent"], "unit": UNIT, "amount": 1_000 });
    to_allowance(caller, "PUT", name, rule)
}
