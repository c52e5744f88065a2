//! Utilization thresholds, and the bound on events that repeat.

use super::*;

const CROSSED: &str = "budget.threshold_crossed";

#[tokio::test]
async fn a_threshold_fires_on_spend_once_for_each_rise() {
    let (app, acme) = start().await;
    let held = acme.reserve(ACME, 990).await.id();
    let mut before = 0;
    for (request, expected) in [
        (acme.commit(&held, 799), json!([])),
        (acme.event(ACME, 1), json!([0.8])),
        (acme.event(ACME, 1), json!([])),
        (acme.event(ACME, 199), json!([0.95, 1.0])),
        (app.admin.fund(ACME, "RESET_SPENT", 1_000), json!([])),
        (acme.event(ACME, 800), json!([0.8])),
        (app.admin.fund(ACME, "CREDIT", 1_000), json!([])),
        (app.admin.fund(ACME, "DEBIT", 1_160), json!([0.8, 0.95])),
    ] {
        assert!(request.send().await.status < 300);
        let crossed = events_of(&app, CROSSED).await;
        assert_eq!(each(&crossed[before..], "/data/threshold"), expected, "{request}");
        before = crossed.len();
    }
    assert_eq!(
        events_of(&app, CROSSED).await[0]["data"],
        json!({
            "scope": ACME, "unit": UNIT, "threshold": 0.8, "utilization": 0.8, "direction": "rising",
            "allocated": 1_000, "remaining": 200, "spent": 800, "reserved": 0,
        })
    );
}

#[tokio::test]
async fn each_subscription_hears_of_its_own_thresholds_only() {
    let (app, acme) = start().await;
    // The writer now remembers the tenant as it was before the subscriptions.
    acme.event(ACME, 1).await.created();
    let mut hooks = Vec::new();
    for (owner, levels, heard) in [
        ("acme", json!(null), json!([0.8, 0.95])),
        ("acme", json!([0.5, 0.8, 0.5]), json!([0.5, 0.8])),
        ("acme", json!([]), json!([])),
        (SYSTEM, json!([0.25, 0.99]), json!([0.25])),
    ] {
        let fields = json!({ "event_types": [CROSSED], "thresholds.budget_utilization": levels });
        hooks.push((subscribe(&app, owner, fields).await, heard));
    }

    acme.event(ACME, 950).await.created();
    settle(&app).await;

    for (hook, heard) in hooks {
        assert_eq!(each(&hook.receiver.events(), "/data/threshold"), heard);
    }
    assert_eq!(
        each(&events_of(&app, CROSSED).await, "/data/threshold"),
        json!([0.25, 0.5, 0.8, 0.95])
    );
}

#[tokio::test]
async fn repeated_denials_keep_the_first_ten_a_minute_and_an_exact_count() {
    let (app, acme) = start().await;
    for asked in 1_001..=1_010 {
        acme.reserve(BOT, asked).await.expect(409);
    }
    at_once((0..40).map(|_| acme.reserve(BOT, 2_000))).await;
    // Another scope, and another reason, each have their own ten.
    acme.decide(ACME, 3_000).await.ok();
    app.admin.freeze(ACME).await.ok();
    acme.reserve(BOT, 4_000).await.expect(409);
    app.admin.unfreeze(ACME).await.ok();
    app.set_time(MINUTE);
    acme.reserve(BOT, 5_000).await.expect(409);

    let recorded = each(&events_of(&app, "reservation.denied").await, "/data/requested_amount");
    assert_eq!(recorded, Value::from_iter((1_001..=1_010).chain([3_000, 4_000, 5_000])));
    assert_eq!(metric(&app, Plane::Runtime, "cyclesd_denials_total", &["acme"]).await, 53.0);
}

#[tokio::test]
async fn a_tenant_that_varies_its_scope_gets_a_hundred_and_silences_no_other() {
    let (app, acme) = start().await;
    let other = app.admin.provision("other", 0).await;
    at_once((0..120).map(|agent| acme.reserve(&format!("{BOT}{agent}"), 1_001))).await;
    other.reserve("tenant:other", 1).await.expect(409);

    for (tenant, recorded, counted) in [("acme", 100, 120.0), ("other", 1, 1.0)] {
        let query = format!("event_type=reservation.denied&tenant_id={tenant}");
        assert_eq!(events(&app, &query).await.len(), recorded);
        assert_eq!(metric(&app, Plane::Runtime, "cyclesd_denials_total", &[tenant]).await, counted);
    }
}

#[tokio::test]
async fn exhaustion_by_holds_and_failed_sign_ins_are_bounded_alike() {
    let (app, acme) = start().await;
    for _ in 0..12 {
        acme.release(&acme.reserve(ACME, 1_000).await.id()).await.ok();
        app.anonymous.with_api_key("cyc_live_unknown").reserve(ACME, 1).await.expect(401);
    }
    for event_type in ["budget.exhausted", "api_key.auth_failed"] {
        assert_eq!(events_of(&app, event_type).await.len(), 10, "{event_type}");
    }
}
