//! The events that background jobs derive: spikes, burn rates and the store's health.

use std::time::Duration;

use cyclesd_store::{Lock, tenants};

use super::*;

/// Sweeps once every replica has had time to store the counts of that minute.
async fn judge(app: &App, minute: i64) {
    deliver_at(app, (minute + 1) * MINUTE + 10_000).await;
}

async fn decide(acme: &Client, allowed: usize, denied: usize) {
    let estimates = [vec![1; allowed], vec![i64::MAX; denied]].concat();
    at_once(estimates.into_iter().map(|estimate| acme.decide(ACME, estimate))).await;
}

#[tokio::test]
async fn a_denial_spike_fires_when_it_begins_and_again_after_it_has_ended() {
    let (app, acme) = start().await;
    for (minute, allowed, denied, spikes) in [
        (0, 0, 9, 0),  // Too few samples.
        (10, 9, 1, 0), // At the threshold, and not above it.
        (11, 0, 10, 1),
        (12, 0, 10, 1),
        (20, 10, 0, 1),
        (21, 0, 2, 2),
    ] {
        app.set_time(minute * MINUTE + 30_000);
        decide(&acme, allowed, denied).await;
        judge(&app, minute).await;
        let found = events_of(&app, "reservation.denial_rate_spike").await;
        assert_eq!(found.len(), spikes, "minute {minute}");
    }
    assert_has(
        &events_of(&app, "reservation.denial_rate_spike").await[0],
        json!({
            "tenant_id": "acme", "source": "anomaly-detector",
            "data": {
                "metric": "denial_rate", "current_rate": 0.55, "threshold_rate": 0.1,
                "window_seconds": 300, "sample_count": 20,
            },
        }),
    );
}

#[tokio::test]
async fn a_subscription_has_its_own_rate_and_window() {
    let (app, acme) = start().await;
    let mut hooks = Vec::new();
    for (thresholds, samples) in [
        (json!({}), json!([30])),
        (json!({ "denial_rate_threshold": 0.5 }), json!([])),
        (json!({ "denial_rate_threshold": 0.5, "rate_window_seconds": 60 }), json!([10])),
    ] {
        let fields =
            json!({ "event_types": ["reservation.denial_rate_spike"], "thresholds": thresholds });
        hooks.push((subscribe(&app, "acme", fields).await, samples));
    }
    for (minute, allowed, denied) in [(0, 20, 0), (1, 0, 10)] {
        decide(&acme, allowed, denied).await;
        judge(&app, minute).await;
    }
    for (hook, samples) in hooks {
        assert_eq!(each(&hook.receiver.events(), "/data/sample_count"), samples);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_add_up_their_counts_and_report_once() {
    let one = App::start().await;
    let other = App::start_on(one.storage.clone(), one.clock.clone(), |_| {}).await;
    let acme = one.admin.provision("acme", 1_000).await;
    for app in [&one, &other] {
        decide(&acme.at(&app.admin), 0, 6).await;
    }
    tokio::join!(one.sweep_at(MINUTE), other.sweep_at(MINUTE));
    tokio::join!(judge(&one, 0), judge(&other, 0));

    let spikes = events_of(&one, "reservation.denial_rate_spike").await;
    assert_eq!(each(&spikes, "/data/sample_count"), json!([12]));
}

#[tokio::test]
async fn expiries_and_failed_sign_ins_spike_too() {
    let (app, acme) = start().await;
    let stranger = app.anonymous.with_api_key("cyc_live_unknown");
    for _ in 0..5 {
        acme.reserve(ACME, 1).set("ttl_ms", 1_000).await.id();
        acme.commit(&acme.reserve(ACME, 1).await.id(), 1).await.ok();
        stranger.reserve(ACME, 1).await.expect(401);
    }
    app.sweep_at(30_000).await;
    judge(&app, 0).await;

    let expiries = events_of(&app, "reservation.expiry_rate_spike").await;
    assert_eq!(each(&expiries, "/data/current_rate"), json!([0.5]));
    let sign_ins = events_of(&app, "api_key.auth_failure_rate_spike").await;
    assert_eq!(each(&sign_ins, "/tenant_id"), json!([SYSTEM]));
    let count = |name: &str| sign_ins[0]["data"][name].as_f64().unwrap();
    assert_eq!((count("current_rate") * count("sample_count")).round(), 5.0);
}

#[tokio::test]
async fn a_burn_rate_is_an_anomaly_only_against_a_baseline() {
    let (app, acme) = start().await;
    // Spend starts from nothing and stays level for ten minutes. Then it jumps, and stays there.
    for (minute, spend) in (0..).zip([[10; 10].as_slice(), &[110, 110]].concat()) {
        acme.event(ACME, spend).await.created();
        judge(&app, minute).await;
    }
    assert_eq!(
        each(&events_of(&app, "budget.burn_rate_anomaly").await, "/data"),
        json!([{
            "scope": ACME, "unit": UNIT, "current_rate": 30.0, "baseline_rate": 10.0, "multiplier": 3.0,
            "window_seconds": 300, "projected_exhaustion_minutes": 790.0 / 30.0,
        }])
    );
}

#[tokio::test]
async fn an_outage_is_reported_once_the_store_is_back() {
    let (app, _) = start().await;
    let hook = subscribe(&app, SYSTEM, json!({ "event_categories": ["system"] })).await;
    app.sql("ALTER TABLE tenants RENAME TO away").await;
    for ms in [0, 1_000] {
        app.set_time(ms);
        app.server.sweep().await.unwrap_err();
    }
    app.sql("ALTER TABLE away RENAME TO tenants").await;
    deliver_at(&app, 2_000).await;
    deliver_at(&app, 3_000).await;

    let heard = hook.receiver.events();
    assert_eq!(
        each(&heard, "/event_type"),
        json!(["system.store_connection_lost", "system.store_connection_restored"])
    );
    assert_eq!(each(&heard, "/timestamp"), json!([T0_TEXT, "2027-01-15T08:00:02Z"]));
    assert_eq!(heard[1]["data"]["details"]["outage_ms"], 2_000);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_batch_that_waits_long_for_the_store_is_high_latency() {
    let (app, acme) = start().await;
    let (locked, is_locked) = tokio::sync::oneshot::channel();
    let store = app.store.clone();
    let stall = move |tx| async move {
        tenants::lock(&tx, ["acme"], Lock::Wait).await?;
        locked.send(()).unwrap();
        // Latency is measured in real time.
        tokio::task::block_in_place(|| std::thread::sleep(Duration::from_secs(3)));
        Ok(())
    };
    tokio::spawn(async move { store.write(stall).await.unwrap() });
    is_locked.await.unwrap();
    acme.reserve(ACME, 1).await.id();
    judge(&app, 0).await;
    judge(&app, 1).await;

    assert_eq!(
        each(&events_of(&app, "system.high_latency").await, "/data/component"),
        json!(["store"])
    );
}
