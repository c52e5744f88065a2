//! What every `PATCH` has: `expected` against lost updates, and `clear`.

use super::route_table::subscribe;
use super::*;

/// A `PATCH` without a body, and some of its fields: each with a value, and with what a read shows
/// while it has none.
struct Editable {
    patch: Request,
    fields: Value,
}

async fn everything() -> (App, Vec<Editable>) {
    let (app, url, _) = with_silent_receiver().await;
    let admin = &app.admin;
    admin.provision("acme", 1_000).await;
    let key = admin.create_key("acme").await.created();
    let policy = create_policy(admin, "p", ACME).set("tenant_id", "acme").await.created();
    let hook = subscribe(admin, WEBHOOKS, &url).without("scope_filter").await.created();
    let (policy, hook) =
        (text(&policy["policy_id"]), text(&hook["subscription"]["subscription_id"]));
    let rule = json!({ "per": ["agent"], "unit": UNIT, "amount": 5 });
    to_allowance(admin, "POST", "each", rule).await.created();
    let patch = |path: String| admin.patch(&path, json!({})).on(Plane::Admin);
    let retries = |most| json!({ "max_retries": most, "initial_delay_ms": 1_000, "backoff_multiplier": 2.0, "max_delay_ms": 60_000 });

    let all = [
        (
            patch(format!("{TENANTS}/acme")),
            json!({
                "metadata": [{ "plan": "pro" }, null],
                "default_commit_overage_policy": ["REJECT", "ALLOW_IF_AVAILABLE"],
                "default_reservation_ttl_ms": [5_000, 60_000],
                "max_reservation_ttl_ms": [90_000, 3_600_000],
                "max_reservation_extensions": [1, 10],
            }),
        ),
        (
            patch_key(admin, &key, json!({})),
            json!({
                "description": ["For trials", null],
                "metadata": [{ "team": "a" }, null],
                "scope_filter": [["agent:bot"], []],
            }),
        ),
        (
            patch_budget(admin, ACME, json!({})),
            json!({
                "overdraft_limit": [amount(30), amount(0)],
                "commit_overage_policy": ["REJECT", null],
            }),
        ),
        (
            patch(format!("{POLICIES}/{policy}")),
            json!({
                "description": ["For trials", null],
                "priority": [7, 0],
                "caps": [{ "max_tokens": 1 }, null],
                "commit_overage_policy": ["REJECT", null],
                "reservation_ttl_override": [{ "max_ttl_ms": 5_000 }, null],
                "rate_limits": [{ "max_commits_per_minute": 3 }, null],
                "effective_from": ["2027-01-01T00:00:00Z", null],
                "effective_until": ["2028-01-01T00:00:00Z", null],
            }),
        ),
        (
            patch(format!("{WEBHOOKS}/{hook}")),
            json!({
                "name": ["Pager", null],
                "description": ["For trials", null],
                "event_categories": [["budget"], []],
                "scope_filter": [BOT, null],
                "thresholds": [{ "budget_utilization": [0.5] }, null],
                "headers": [{ "X-Token": "secret" }, null],
                "retry_policy": [retries(1), retries(5)],
                "disable_after_failures": [3, 10],
                "metadata": [{ "team": "a" }, null],
            }),
        ),
        (
            patch(format!("{ALLOWANCES}/each")),
            json!({
                "match": [{ "app": "chat" }, {}],
                "exceptions": [[{ "for": { "agent": "bot" }, "amount": 0 }], []],
                "renew": [{ "every": "P1D" }, null],
                "max_ledgers": [9, null],
            }),
        ),
        (
            patch("/v1/x-cyclesd/config/webhook-security".into()),
            json!({
                "allowed_url_patterns": [["http://127.0.0.1:*"], []],
                "allow_http": [true, false],
            }),
        ),
    ];
    let all = all.into_iter().map(|(patch, fields)| Editable { patch, fields }).collect();
    (app, all)
}

impl Editable {
    async fn send(&self, body: Value) -> Response {
        typed(self.patch.clone().json(body)).await
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &Value, &Value)> {
        self.fields.as_object().unwrap().iter().map(|(name, it)| (&**name, &it[0], &it[1]))
    }
}

#[tokio::test]
async fn clear_restores_each_default_and_a_null_changes_nothing() {
    let (_app, all) = everything().await;
    for it in all {
        for (name, value, default) in it.fields() {
            let set = it.send(json!({ name: value })).await.ok();
            assert_ne!(set[name], *default, "{name}");
            assert_eq!(it.send(json!({ name: null })).await.ok(), set);
            let mut cleared = it.send(json!({ "clear": [name] })).await.ok();
            assert_eq!(cleared[name], *default, "{name}");
            cleared[name] = set[name].clone();
            assert_eq!(cleared, set, "clearing {name} changed more");
        }
    }
}

#[tokio::test]
async fn an_edit_is_refused_only_if_its_own_field_has_changed_since() {
    let (_app, all) = everything().await;
    for it in all {
        let names: Vec<_> = it.fields().map(|(name, ..)| name).collect();
        let read = it.send(json!({ "clear": names })).await.ok();
        for (name, value, _) in it.fields() {
            // The fields before this one have changed since `read`.
            let expected = json!({ name: read[name] });
            let edit = json!({ name: value, "expected": expected });
            let now = it.send(edit.clone()).await.ok();
            assert_eq!(it.send(edit).await.ok(), now, "a retry");

            let stale = it.send(json!({ "clear": [name], "expected": expected })).await;
            stale.refused(409, "INVALID_REQUEST").naming(name);
            let conflict = json!({ "field": name, "present": now[name] });
            assert_eq!(stale.body["reason"]["conflict"], conflict);
            assert_eq!(stale.body["details"], conflict);
            assert_eq!(it.send(json!({})).await.ok(), now);
        }
    }
}

#[tokio::test]
async fn of_edits_that_race_from_one_reading_one_wins() {
    let (_app, all) = everything().await;
    let numbers =
        ["max_reservation_extensions", "priority", "disable_after_failures", "max_ledgers"];
    for it in all {
        for (name, _, default) in it.fields().filter(|(name, ..)| numbers.contains(name)) {
            let edit = |n| it.patch.clone().json(json!({ name: n, "expected": { name: default } }));
            assert_eq!(granted(at_once((20..28).map(edit)).await, 409, "INVALID_REQUEST").len(), 1);
        }
    }
}

#[tokio::test]
async fn an_old_form_gives_no_rights_back_and_lifts_no_suspension() {
    let (app, _) = App::with_acme().await;
    let key = app.admin.create_key("acme").set("permissions", ["budgets:write"]).await.created();
    patch_key(&app.admin, &key, json!({ "permissions": [] })).await.ok();
    let wider = json!({
        "description": "mine", "permissions": ["budgets:write", "budgets:read"],
        "expected": { "permissions": key["permissions"] },
    });
    patch_key(&app.admin, &key, wider).await.refused(409, "INVALID_REQUEST").naming("permissions");
    let now = patch_key(&app.admin, &key, json!({})).await.ok();
    assert_has(&now, json!({ "permissions": [], "description": null }));

    set_status(&app, "acme", "SUSPENDED").await.ok();
    set_status(&app, "acme", "CLOSED").set("expected.status", "ACTIVE").await.expect(409);
    assert_eq!(app.admin.get(&format!("{TENANTS}/acme")).await.ok()["status"], "SUSPENDED");
}

#[tokio::test]
async fn a_flawed_edit_is_refused_by_name() {
    let (_app, all) = everything().await;
    for it in all {
        let (name, value, _) = it.fields().next().unwrap();
        for (body, named) in [
            (json!({ "clear": ["status"] }), "status: cannot be cleared"),
            (json!({ "clear": ["permissions"] }), "permissions: cannot be cleared"),
            (json!({ "clear": "all" }), "clear"),
            (json!({ "clear": [name], name: value }), "only once"),
            (json!({ "expected": { "colour": 1 } }), "expected.colour"),
            (json!({ "colour": 1 }), "colour"),
            (json!([]), "object"),
        ] {
            it.send(body).await.invalid(named);
        }
    }
}

#[tokio::test]
async fn an_allowance_is_not_overwritten_by_a_create_nor_brought_back_by_an_edit() {
    let (app, acme) = App::with_acme().await;
    let send = |method, body| to_allowance(&app.admin, method, "each", body);
    let rule = json!({ "per": ["agent"], "unit": UNIT, "amount": 5 });
    send("POST", rule.clone()).await.created();
    send("POST", rule).set("amount", 9).await.refused(409, "DUPLICATE_RESOURCE");
    acme.reserve(BOT, 7).await.refused(409, "BUDGET_EXCEEDED");
    send("PATCH", json!({ "amount": 7 })).await.ok();
    acme.reserve(BOT, 7).await.id();

    send("PATCH", json!({ "carry_over_up_to": 1 })).await.invalid("needs renew");
    send("PATCH", json!({ "unit": "TOKENS" })).await.expect(409);
    send("DELETE", json!({})).await.expect(204);
    send("PATCH", json!({ "amount": 7 })).await.refused(404, "NOT_FOUND");
}

#[tokio::test]
async fn a_budgets_metadata_and_the_blocked_ranges_can_be_cleared_too() {
    let (app, _) = everything().await;
    patch_budget(&app.admin, ACME, json!({ "metadata": { "team": "a" } })).await.ok();
    patch_budget(&app.admin, ACME, json!({ "clear": ["metadata"] })).await.ok();
    assert_eq!(metadata_of(&app.admin, ACME).await.ok(), json!({}));

    let clear = json!({ "clear": ["blocked_cidr_ranges"] });
    let request = app.admin.patch("/v1/x-cyclesd/config/webhook-security", clear);
    assert_eq!(request.on(Plane::Admin).await.ok()["blocked_cidr_ranges"][0], "10.0.0.0/8");
}
