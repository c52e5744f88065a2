//! Each type of event, and what causes it.

use std::collections::BTreeSet;

use cyclesd_protocol::admin::{EventCategory, EventType};

use super::*;

/// Tested beside the rest of their subjects.
const ELSEWHERE: [&str; 12] = [
    "api_key.auth_failure_rate_spike",
    "budget.burn_rate_anomaly",
    "reservation.denial_rate_spike",
    "reservation.expiry_rate_spike",
    "system.high_latency",
    "system.store_connection_lost",
    "system.store_connection_restored",
    "system.webhook_delivery_failed",
    "system.webhook_test",
    "webhook.disabled",
    "api_key.expired",
    "reservation.expired",
];

/// The protocol has no operation that causes these.
const NEVER: [&str; 2] = ["budget.closed", "policy.deleted"];

#[tokio::test]
async fn each_request_causes_exactly_its_events_and_all_are_delivered() {
    let (app, acme) = start().await;
    let admin = &app.admin;
    app.budget_with_overdraft("tenant:acme/app:lent", 10, 50).await;
    let [capped, lent] = ["tenant:acme/app:capped", "tenant:acme/app:lent"];
    app.budget(capped, 10).await;
    let overage = acme.reserve(ACME, 1).await.id();
    acme.reserve(ACME, 1).await.id();
    let key = text(&admin.create_key("acme").await.created()["key_id"]);
    let key_path = format!("/v1/admin/api-keys/{key}");
    let policy = json!({ "tenant_id": "acme", "name": "first", "scope_pattern": BOT });
    let policy = admin.post("/v1/admin/policies", policy);
    let policy_path =
        format!("/v1/admin/policies/{}", text(&policy.send().await.created()["policy_id"]));
    let (doomed, _closed) =
        (subscribe(&app, "acme", json!({})).await, subscribe(&app, "acme", json!({})).await);
    let all = subscribe(&app, SYSTEM, json!({ "event_categories": EventCategory::ALL })).await;
    let budget = format!("/v1/admin/budgets?scope={BOT}&unit={UNIT}");
    let tenant = |fields| admin.patch("/v1/admin/tenants/acme", fields);
    let overdraw = acme.event(lent, 30).set("overage_policy", "ALLOW_WITH_OVERDRAFT");
    let stranger = app.anonymous.with_api_key("cyc_live_unknown");

    let mut seen = BTreeSet::from_iter(ELSEWHERE.into_iter().chain(NEVER));
    for (request, expected) in [
        (admin.create_budget(BOT, 100), "budget.created"),
        (admin.patch(&budget, json!({ "overdraft_limit": amount(5) })), "budget.updated"),
        (admin.fund(BOT, "CREDIT", 1), "budget.funded"),
        (admin.fund(BOT, "DEBIT", 1), "budget.debited"),
        (admin.fund(BOT, "RESET", 50), "budget.reset"),
        (admin.fund(BOT, "RESET_SPENT", 50), "budget.reset_spent"),
        (admin.freeze(BOT), "budget.frozen"),
        (acme.decide(BOT, 1), "reservation.denied"),
        (admin.unfreeze(BOT), "budget.unfrozen"),
        (acme.reserve(BOT, 51), "reservation.denied"),
        (acme.dry_run(BOT, 51), "reservation.denied"),
        (acme.decide(BOT, 50), ""),
        (acme.commit(&overage, 2), "reservation.commit_overage"),
        (
            acme.event(capped, 11),
            "budget.threshold_crossed budget.exhausted budget.over_limit_entered",
        ),
        (acme.event(capped, 1), ""),
        (admin.fund(capped, "CREDIT", 0), "budget.funded budget.over_limit_exited"),
        (overdraw, "budget.debt_incurred budget.threshold_crossed budget.exhausted"),
        (admin.fund(lent, "REPAY_DEBT", 20), "budget.debt_repaid"),
        (policy.set("name", "second"), "policy.created"),
        (admin.patch(&policy_path, json!({ "priority": 7 })), "policy.updated"),
        (admin.create_key("acme"), "api_key.created"),
        (
            admin.patch(&key_path, json!({ "permissions": ["events:read"] })),
            "api_key.permissions_changed",
        ),
        (admin.revoke_key(&key), "api_key.revoked"),
        (stranger.reserve(ACME, 1), "api_key.auth_failed"),
        (
            admin.post(
                WEBHOOKS,
                json!({ "url": doomed.receiver.url, "event_types": ["budget.closed"] }),
            ),
            "webhook.created",
        ),
        (doomed.edit(json!({ "name": "renamed" })), "webhook.updated"),
        (doomed.edit(json!({ "status": "PAUSED", "name": "paused" })), "webhook.paused"),
        (doomed.edit(json!({ "status": "ACTIVE" })), "webhook.resumed"),
        (admin.delete(&doomed.path), "webhook.deleted"),
        (admin.create_tenant("other"), "tenant.created"),
        (tenant(json!({ "name": "Acme" })), "tenant.updated"),
        (
            tenant(json!({ "max_reservation_extensions": 1 })),
            "tenant.settings_changed tenant.updated",
        ),
        (tenant(json!({ "status": "SUSPENDED" })), "tenant.suspended"),
        (tenant(json!({ "status": "ACTIVE" })), "tenant.reactivated"),
        (
            tenant(json!({ "status": "CLOSED" })),
            "reservation.released_via_tenant_cascade budget.closed_via_tenant_cascade \
             webhook.disabled_via_tenant_cascade api_key.revoked_via_tenant_cascade tenant.closed",
        ),
    ] {
        settle(&app).await;
        let before = all.receiver.events().len();
        let answer = request.send().await;
        let caused =
            events(&app, &format!("request_id={}", answer.header("X-Request-Id").unwrap())).await;
        let mut types = column(&json!(caused), "event_type");
        types.dedup();
        assert_eq!(types.join(" "), expected, "{answer}");
        settle(&app).await;
        assert_eq!(all.receiver.events()[before..], caused, "{request}");
        seen.extend(expected.split_whitespace());
    }
    assert_eq!(seen, EventType::ALL.iter().map(|it| it.as_str()).collect());
}

#[tokio::test]
async fn an_event_says_who_caused_it_and_a_retry_causes_none() {
    let (app, _) = start().await;
    let key = app.admin.create_key("acme").await.created();
    let acme = app.admin.holder_of(&key);
    let decide = acme.decide(BOT, 1_001);
    let answer = decide.send().await;
    decide.await.ok();
    let credit = app.admin.fund(ACME, "CREDIT", 5).set("idempotency_key", "once");
    credit.send().await.ok();
    credit.send().await.ok();

    let [denied] = &events_of(&app, "reservation.denied").await[..] else {
        panic!("not one denial")
    };
    assert_has(
        denied,
        json!({
            "category": "reservation", "tenant_id": "acme", "scope": BOT, "timestamp": T0_TEXT,
            "source": "cycles-server", "request_id": answer.header("X-Request-Id"),
            "trace_id": answer.header("X-Cycles-Trace-Id"),
            "actor": { "type": "api_key", "key_id": key["key_id"], "source_ip": "127.0.0.1" },
            "data": {
                "scope": ACME, "unit": UNIT, "reason_code": "BUDGET_EXCEEDED", "requested_amount": 1_001,
                "remaining": 1_000, "subject": { "tenant": "acme", "agent": "bot" },
                "action": { "kind": "llm.completion", "name": "test-model" },
            },
        }),
    );
    let story = events(&app, &format!("correlation_id={}", text(&denied["correlation_id"]))).await;
    assert_eq!(
        each(&story, "/event_type"),
        json!(["budget.created", "reservation.denied", "budget.funded"])
    );
    assert_eq!(story[2]["source"], "cycles-admin");
}

#[tokio::test]
async fn holds_and_keys_expire_with_one_event_each() {
    let (app, acme) = start().await;
    let id = acme.reserve(BOT, 7).await.id();
    let key =
        app.admin.create_key("acme").set("expires_at", "2027-01-15T08:01:00Z").await.created();

    app.sweep_at(TTL + GRACE + 1).await;
    app.sweep_at(2 * TTL).await;

    let holds = events_of(&app, "reservation.expired").await;
    assert_eq!(
        each(&holds, "/data"),
        json!([{
            "reservation_id": id, "scope": BOT, "unit": UNIT, "estimated_amount": 7, "ttl_ms": TTL,
            "created_at": T0_TEXT, "expired_at": "2027-01-15T08:01:00Z", "extensions_used": 0,
        }])
    );
    assert_has(
        &holds[0],
        json!({ "actor": { "type": "system" }, "source": "expiry-sweeper", "request_id": null }),
    );
    assert_eq!(
        each(&events_of(&app, "api_key.expired").await, "/data/key_id"),
        json!([key["key_id"]])
    );
}

#[tokio::test]
async fn a_change_whose_event_or_delivery_cannot_be_stored_does_not_happen() {
    let (app, acme) = start().await;
    let hook = subscribe(&app, "acme", json!({ "event_categories": ["budget"] })).await;
    for table in ["events", "deliveries"] {
        app.sql(&format!("ALTER TABLE {table} RENAME TO away")).await;
        acme.event(ACME, 900).await.expect(500);
        app.admin.fund(ACME, "CREDIT", 1).await.expect(500);
        app.sql(&format!("ALTER TABLE away RENAME TO {table}")).await;
    }
    deliver_at(&app, 0).await;
    assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
    assert_eq!(
        each(&events(&app, "category=budget").await, "/event_type"),
        json!(["budget.created"])
    );
    assert!(hook.receiver.events().is_empty());
}
