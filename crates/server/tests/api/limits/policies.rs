//! What policies do to the requests that they match.

use crate::harness::*;

fn policy(author: &Client, name: &str, pattern: &str, fields: Value) -> Request {
    let body = json!({"name": name, "scope_pattern": pattern});
    let request = with_fields(author.post("/v1/admin/policies", body), fields);
    if author.secret() == ADMIN_KEY { request.set("tenant_id", "acme") } else { request }
}

fn lease_ms(granted: &Response) -> i64 {
    granted.ok()["remaining_ttl_ms"].as_i64().unwrap()
}

#[tokio::test]
async fn a_level_that_a_pattern_does_not_name_is_no_way_around_it() {
    for (pattern, inside, outside) in [
        ("/agent:bot", ["/agent:Bot", "/app:x/agent:bot/toolset:t"], "/agent:bot2"),
        ("/agent:*", ["/agent:a", "/workflow:w/agent:b"], "/workflow:w"),
        ("/app:x/*", ["/app:x/agent:a", "/workspace:w/app:x/toolset:t"], "/workspace:w/app:x"),
    ] {
        let (app, acme) = App::with_acme().await;
        let caps = json!({"caps": {"max_tokens": 5}});
        policy(&app.admin, "p", &format!("{ACME}{pattern}"), caps).await.created();
        let decide = async |path| acme.decide(&format!("{ACME}{path}"), 1).await.ok();
        for path in inside {
            assert_eq!(decide(path).await["decision"], "ALLOW_WITH_CAPS", "{pattern} {path}");
        }
        assert_eq!(decide(outside).await["decision"], "ALLOW", "{pattern} {outside}");
    }
}

#[tokio::test]
async fn each_field_comes_from_the_first_policy_in_effect_that_sets_it() {
    let (app, acme) = App::with_acme().await;
    for (name, pattern, fields) in [
        ("broad", ACME, json!({"caps": {"max_tokens": 1, "cooldown_ms": 2}})),
        ("precise", BOT, json!({"caps": {"max_tokens": 3, "max_steps_remaining": 4}})),
        ("younger", BOT, json!({"caps": {"max_steps_remaining": 5}})),
        (
            "later",
            ACME,
            json!({
                "priority": 9, "caps": {"max_tokens": 6},
                "effective_from": "2027-01-15T09:00:00Z", "effective_until": "2027-01-15T10:00:00Z",
            }),
        ),
    ] {
        policy(&app.admin, name, pattern, fields).await.created();
    }
    let reserve = acme.reserve(BOT, 1);
    let caps = json!({"max_tokens": 3, "max_steps_remaining": 4, "cooldown_ms": 2});
    assert_eq!(reserve.send().await.ok()["caps"], caps);
    for (hours, max_tokens) in [(1, 6), (2, 3)] {
        app.set_time(hours * HOUR);
        assert_eq!(acme.dry_run(BOT, 1).await.ok()["caps"]["max_tokens"], max_tokens);
        assert_eq!(reserve.send().await.ok()["caps"], caps, "a replay keeps its caps");
    }
}

#[tokio::test]
async fn overage_and_leases_follow_the_policy_while_it_is_active() {
    let (app, acme) = App::with_acme().await;
    let budget = app.admin.create_budget(BOT, 500);
    budget.set("commit_overage_policy", "ALLOW_WITH_OVERDRAFT").await.created();
    let fields = json!({
        "commit_overage_policy": "REJECT",
        "reservation_ttl_override": {"default_ttl_ms": 2_000, "max_ttl_ms": 2 * HOUR, "max_extensions": 0},
    });
    let made = policy(&app.admin, "p", BOT, fields).await.created();
    let held = acme.reserve(BOT, 1).await;
    assert_eq!(lease_ms(&held), 2_000);
    acme.extend(&held.id(), 1).await.refused(409, "MAX_EXTENSIONS_EXCEEDED");
    acme.commit(&held.id(), 2).await.refused(409, "BUDGET_EXCEEDED");
    acme.event(BOT, 501).await.refused(409, "BUDGET_EXCEEDED");
    let own = acme.reserve(BOT, 1).set("overage_policy", "ALLOW_IF_AVAILABLE");
    let own = own.set("ttl_ms", DAY).await;
    assert_eq!(lease_ms(&own), 2 * HOUR);
    acme.commit(&own.id(), 2).await.ok();

    let path = format!("/v1/admin/policies/{}", made["policy_id"].as_str().unwrap());
    app.admin.patch(&path, json!({"status": "DISABLED"})).await.ok();
    assert_eq!(lease_ms(&acme.reserve(BOT, 1).await), TTL);
}

#[tokio::test]
async fn a_tenant_can_tighten_the_operators_terms_but_not_loosen_them() {
    let (app, acme) = App::with_acme().await;
    let caps = json!({"max_tokens": 10, "max_steps_remaining": 10, "tool_denylist": ["shell"]});
    policy(&app.admin, "operator", ACME, json!({"caps": caps, "commit_overage_policy": "REJECT"}))
        .await
        .created();
    let author = app.key(json!({"permissions": ["policies:write"]})).await;
    let own = json!({
        "priority": 99, "commit_overage_policy": "ALLOW_IF_AVAILABLE",
        "reservation_ttl_override": {"max_ttl_ms": DAY},
        "caps": {
            "max_tokens": 99, "max_steps_remaining": 1, "tool_denylist": [], "tool_allowlist": ["shell"],
        },
    });
    policy(&author, "tenant", BOT, own).await.created();
    let held = acme.reserve(BOT, 1).set("ttl_ms", DAY).await;
    assert_eq!(lease_ms(&held), HOUR);
    let expected = json!({"max_tokens": 10, "max_steps_remaining": 1, "tool_denylist": ["shell"]});
    assert_eq!(held.body["caps"], expected);
    acme.commit(&held.id(), 2).await.refused(409, "BUDGET_EXCEEDED");
}

#[tokio::test]
async fn every_rate_limit_applies_to_each_scope_that_it_matches() {
    let (app, acme) = App::with_acme().await;
    let limit =
        |most: i64| json!({"priority": most, "rate_limits.max_reservations_per_minute": most});
    policy(&app.admin, "each", "tenant:acme/*", limit(3)).await.created();
    policy(&app.admin, "all", ACME, limit(5)).await.created();
    acme.reserve(BOT, 1_001).await.refused(409, "BUDGET_EXCEEDED");
    let paths = (0..20).map(|n| acme.reserve(&format!("{ACME}/workflow:w{n}/agent:bot"), 1));
    assert_eq!(granted(at_once(paths).await, 429, "LIMIT_EXCEEDED").len(), 3);
    let others = (0..20).map(|n| acme.reserve(&format!("{ACME}/agent:a{n}"), 1));
    assert_eq!(granted(at_once(others).await, 429, "LIMIT_EXCEEDED").len(), 2);

    app.set_time(15_000);
    let app = app.restart().await;
    let acme = acme.at(&app.anonymous);
    assert_eq!(acme.reserve(BOT, 1).await.header("retry-after"), Some("45"));
    let decided = acme.decide(BOT, 1).await.ok();
    assert_eq!(
        (&decided["reason_code"], &decided["retry_after_ms"]),
        (&json!("LIMIT_EXCEEDED"), &json!(45_000))
    );
    app.set_time(60_000);
    acme.reserve(BOT, 1).await.id();
    app.sweep_at(2 * HOUR).await;
    assert!(app.select("SELECT scope FROM rate_windows").await.is_empty());
}

#[tokio::test]
async fn a_commit_limit_refuses_new_reserves_and_never_money_already_spent() {
    let (app, acme) = App::with_acme().await;
    policy(&app.admin, "p", BOT, json!({"rate_limits.max_commits_per_minute": 2})).await.created();
    let held = [acme.reserve(BOT, 1).await.id(), acme.reserve(BOT, 1).await.id()];
    acme.event(BOT, 1).await.created();
    for id in &held {
        acme.commit(id, 1).await.ok();
        acme.reserve(BOT, 1).await.refused(429, "LIMIT_EXCEEDED").naming("2 commits a minute");
    }
    acme.event(BOT, 1).await.created();
}
