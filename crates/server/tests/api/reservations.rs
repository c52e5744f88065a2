//! The life of a reservation: reserve, extend, commit or release, and read.

use crate::harness::*;

#[tokio::test]
async fn a_reserve_holds_the_estimate_on_every_budgeted_scope() {
    let (app, acme) = App::with_acme().await;
    let deepest = "tenant:acme/workspace:prod/agent:bot";
    app.budget(deepest, 500).await;

    let reserved = acme.reserve(deepest, 200).await;
    let balances = json!([balance(ACME, 1_000, 200, 0), balance(deepest, 500, 200, 0)]);
    assert_eq!(
        reserved.ok(),
        json!({
            "decision": "ALLOW",
            "reservation_id": reserved.id(),
            "reserved": amount(200),
            "expires_at_ms": T0 + TTL,
            "remaining_ttl_ms": TTL,
            "scope_path": deepest,
            "affected_scopes": [ACME, "tenant:acme/workspace:prod", deepest],
            "balances": balances,
        })
    );
    assert_eq!(acme.balances("tenant=acme").await.ok()["balances"], balances);
}

#[tokio::test]
async fn scopes_are_ordered_and_lowercased_while_the_subject_is_kept_as_sent() {
    let (app, acme) = App::with_acme().await;
    let subject = json!({
        "toolset": "T", "agent": "Bot_1", "workflow": "f.1", "app": "a-1", "workspace": "W",
        "tenant": "acme", "dimensions": { "cost_center": "R&D: Zürich/2" },
    });
    app.budget("tenant:acme/workspace:w", 10).await;

    let id = acme.reserve(ACME, 10).set("subject", subject.clone()).await.id();
    let detail = acme.reservation(&id).await.ok();
    assert_eq!(detail["subject"], subject);
    assert_eq!(
        detail["scope_path"],
        "tenant:acme/workspace:w/app:a-1/workflow:f.1/agent:bot_1/toolset:t"
    );
    assert_eq!(app.figures("tenant:acme/workspace:w").await, [0, 10, 0, 0]);
}

#[tokio::test]
async fn a_commit_spends_the_actual_and_returns_the_rest() {
    let (app, acme) = App::with_acme().await;
    let action = json!({ "kind": "tool.search", "name": "web", "tags": ["prod", "日本語"] });
    let reserve = acme.reserve(BOT, 300).set("action", action.clone()).set("metadata.run", 7);
    let id = reserve.set("idempotency_key", "first").await.id();
    let mut detail = json!({
        "reservation_id": id,
        "status": "ACTIVE",
        "idempotency_key": "first",
        "subject": { "tenant": "acme", "agent": "bot" },
        "action": action,
        "reserved": amount(300),
        "created_at_ms": T0,
        "expires_at_ms": T0 + TTL,
        "scope_path": BOT,
        "affected_scopes": [ACME, BOT],
        "metadata": { "run": 7 },
    });
    assert_eq!(acme.reservation(&id).await.ok(), detail);

    app.set_time(250);
    let metrics = json!({
        "tokens_input": 1, "tokens_output": 2, "latency_ms": 3, "model_version": "v",
        "custom": { "cached": true },
    });
    assert_eq!(
        acme.commit(&id, 120).set("metrics", metrics).set("metadata.outcome", "done").await.ok(),
        json!({
            "status": "COMMITTED",
            "charged": amount(120),
            "released": amount(180),
            "balances": [balance(ACME, 1_000, 0, 120)],
        })
    );

    detail["status"] = json!("COMMITTED");
    detail["committed"] = amount(120);
    detail["committed_metadata"] = json!({ "outcome": "done" });
    detail["finalized_at_ms"] = json!(T0 + 250);
    assert_eq!(acme.reservation(&id).await.ok(), detail);
}

#[tokio::test]
async fn a_commit_of_the_whole_estimate_releases_nothing() {
    let (_app, acme) = App::with_acme().await;
    let id = acme.reserve(ACME, 100).await.id();
    assert_eq!(acme.commit(&id, 100).await.ok().get("released"), None);
}

#[tokio::test]
async fn a_release_returns_the_whole_hold() {
    let (app, acme) = App::with_acme().await;
    let id = acme.reserve(ACME, 300).await.id();

    app.set_time(250);
    assert_eq!(
        acme.release(&id).set("reason", "cancelled").await.ok(),
        json!({
            "status": "RELEASED",
            "released": amount(300),
            "balances": [balance(ACME, 1_000, 0, 0)],
        })
    );
    let detail = acme.reservation(&id).await.ok();
    assert_eq!(detail["status"], "RELEASED");
    assert_eq!(detail["finalized_at_ms"], T0 + 250);
    assert_eq!(detail.get("committed"), None);
}

#[tokio::test]
async fn a_finished_reservation_cannot_change_even_after_its_lease() {
    let (app, acme) = App::with_acme().await;
    let committed = acme.reserve(ACME, 100).await.id();
    let released = acme.reserve(ACME, 100).await.id();
    acme.commit(&committed, 40).await.ok();
    acme.release(&released).await.ok();

    for time in [0, HOUR] {
        app.sweep_at(time).await;
        for id in [&committed, &released] {
            for request in [acme.commit(id, 1), acme.release(id), acme.extend(id, 1)] {
                request.await.refused(409, "RESERVATION_FINALIZED");
            }
        }
    }
    assert_eq!(app.figures(ACME).await, [960, 0, 40, 0]);
}

#[tokio::test]
async fn an_unknown_reservation_is_not_found() {
    let (app, acme) = App::with_acme().await;
    for id in ["018f0000-0000-7000-8000-000000000000", "rsv_1", "%25"] {
        for request in [
            acme.reservation(id),
            acme.commit(id, 1),
            acme.release(id),
            acme.extend(id, 1),
            app.admin.reservation(id),
            app.admin.release(id),
        ] {
            request.await.refused(404, "NOT_FOUND");
        }
    }
}

#[tokio::test]
async fn a_budget_created_after_the_reserve_is_untouched_by_its_settlement() {
    let (app, acme) = App::with_acme().await;
    let committed = acme.reserve(BOT, 100).await.id();
    let released = acme.reserve(BOT, 100).await.id();
    acme.reserve(BOT, 100).await.id();
    app.budget(BOT, 10).await;

    assert_eq!(acme.commit(&committed, 150).await.ok()["charged"], amount(150));
    acme.release(&released).await.ok();
    app.sweep_at(HOUR).await;
    assert_eq!(app.figures(ACME).await, [850, 0, 150, 0]);
    assert_eq!(app.figures(BOT).await, [10, 0, 0, 0]);
}

#[tokio::test]
async fn the_lease_is_the_request_or_the_tenant_default_capped_by_the_tenant_maximum() {
    let app = App::start().await;
    let short = json!({ "default_reservation_ttl_ms": 5_000, "max_reservation_ttl_ms": 9_000 });
    for (tenant, settings, asked, lease) in [
        ("shortest", json!({}), Some(1_000), 1_000),
        ("an-hour-at-most", json!({}), Some(DAY), HOUR),
        ("raised-cap", json!({ "max_reservation_ttl_ms": DAY }), Some(DAY), DAY),
        ("own-default", short.clone(), None, 5_000),
        ("over-own-default", short.clone(), Some(7_000), 7_000),
        ("over-own-cap", short, Some(9_001), 9_000),
        ("capped-default", json!({ "max_reservation_ttl_ms": 2_000 }), None, 2_000),
    ] {
        let mut request =
            app.tenant(tenant, settings).await.reserve(&format!("tenant:{tenant}"), 1);
        if let Some(asked) = asked {
            request = request.set("ttl_ms", asked);
        }
        let reserved = request.await.ok();
        assert_eq!(reserved["expires_at_ms"], T0 + lease, "{tenant}");
        assert_eq!(reserved["remaining_ttl_ms"], lease, "{tenant}");
    }
}

#[tokio::test]
async fn an_extension_adds_to_the_deadline_and_is_never_clamped() {
    let (app, acme) = App::with_acme().await;
    let id = acme.reserve(ACME, 100).await.id();

    app.set_time(10_000);
    assert_eq!(
        acme.extend(&id, DAY).await.ok(),
        json!({
            "status": "ACTIVE",
            "expires_at_ms": T0 + TTL + DAY,
            "remaining_ttl_ms": TTL + DAY - 10_000,
            "balances": [balance(ACME, 1_000, 100, 0)],
        })
    );
    app.sweep_at(TTL + DAY + GRACE).await;
    assert_eq!(acme.reservation(&id).await.ok()["expires_at_ms"], T0 + TTL + DAY);
    acme.commit(&id, 100).await.ok();
}

#[tokio::test]
async fn extensions_are_counted_and_retries_are_not() {
    let app = App::start().await;
    for (tenant, settings, allowed) in [
        ("default", json!({}), 10),
        ("two", json!({ "max_reservation_extensions": 2 }), 2),
        ("none", json!({ "max_reservation_extensions": 0 }), 0),
    ] {
        let caller = app.tenant(tenant, settings).await;
        let id = caller.reserve(&format!("tenant:{tenant}"), 1).await.id();
        for _ in 0..allowed {
            let extend = caller.extend(&id, 1);
            assert_eq!(extend.send().await.ok(), extend.send().await.ok());
        }
        caller.extend(&id, 1).await.refused(409, "MAX_EXTENSIONS_EXCEEDED");
        assert_eq!(caller.reservation(&id).await.ok()["expires_at_ms"], T0 + TTL + allowed);
    }
}

#[tokio::test]
async fn a_decide_or_dry_run_changes_nothing() {
    let (app, acme) = App::with_acme().await;
    assert_eq!(
        acme.decide(BOT, 1_000).await.ok(),
        json!({ "decision": "ALLOW", "affected_scopes": [ACME, BOT] })
    );
    assert_eq!(
        acme.dry_run(BOT, 1_000).await.ok(),
        json!({
            "decision": "ALLOW",
            "reserved": amount(1_000),
            "scope_path": BOT,
            "affected_scopes": [ACME, BOT],
            "balances": [balance(ACME, 1_000, 0, 0)],
        })
    );
    assert_eq!(app.figures(ACME).await, [1_000, 0, 0, 0]);
    assert_eq!(acme.reservations("").await.ok(), json!({ "reservations": [], "has_more": false }));
}

#[tokio::test]
async fn a_direct_event_spends_without_a_reservation() {
    let (app, acme) = App::with_acme().await;
    app.budget(BOT, 500).await;

    let event = acme.event(BOT, 70).set("client_time_ms", 1).set("metrics.latency_ms", 5);
    let applied = event.await.created();
    assert_eq!(
        applied,
        json!({
            "status": "APPLIED",
            "event_id": applied["event_id"],
            "balances": [balance(ACME, 1_000, 0, 70), balance(BOT, 500, 0, 70)],
        })
    );
    assert_eq!(app.figures(BOT).await, [430, 0, 70, 0]);
    assert_eq!(acme.reservations("").await.ok()["reservations"], json!([]));
}

#[tokio::test]
async fn policy_keys_are_accepted_and_not_echoed() {
    let (_app, acme) = App::with_acme().await;
    let keyed = |request: Request| request.set("action.policy_keys.host", "api.example.com");
    keyed(acme.decide(ACME, 1)).await.ok();
    keyed(acme.event(ACME, 1)).await.created();
    let id = keyed(acme.reserve(ACME, 1)).await.id();
    assert_eq!(acme.reservation(&id).await.ok()["action"].get("policy_keys"), None);
}
