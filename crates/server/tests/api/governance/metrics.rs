//! What Prometheus scrapes.

use std::collections::BTreeSet;

use super::*;

const REQUESTS: &str = "http_server_requests_seconds_count";
const RESERVES: &str = "cycles_reservations_reserve_total";

#[tokio::test]
async fn each_outcome_is_counted_under_the_references_names() {
    let (app, acme) = App::with_acme().await;
    let reserve = acme.reserve(ACME, 10);
    let id = reserve.send().await.id();
    for request in [
        reserve,
        acme.reserve(ACME, 5_000),
        acme.extend(&id, 1),
        acme.commit(&id, 5),
        acme.event(ACME, 1),
    ] {
        request.await;
    }
    app.admin.release(&acme.reserve(ACME, 1).await.id()).await.ok();
    acme.reserve(ACME, 1).await.id();
    indebt(&app, &acme, BOT, 1).await;
    app.sweep_at(HOUR).await;

    for (name, labels, expected) in [
        (RESERVES, r#"tenant="acme" decision="ALLOW" reason="OK""#, 3),
        (RESERVES, r#"reason="IDEMPOTENT_REPLAY""#, 1),
        (RESERVES, r#"decision="DENY" reason="BUDGET_EXCEEDED""#, 1),
        ("cycles_reservations_extend_total", r#"decision="ACTIVE""#, 1),
        ("cycles_reservations_commit_total", r#"overage_policy="ALLOW_IF_AVAILABLE""#, 1),
        ("cycles_reservations_release_total", r#"actor_type="admin_on_behalf_of""#, 1),
        ("cycles_reservations_expired_total", r#"tenant="acme""#, 1),
        ("cycles_overdraft_incurred_total", r#"tenant="acme""#, 1),
        ("cycles_events_total", r#"decision="APPLIED""#, 2),
        (
            REQUESTS,
            r#"method="POST" uri="/v1/reservations/{reservation_id}/commit" status="200""#,
            1,
        ),
        (
            "http_server_requests_seconds_bucket",
            r#"le="+Inf" status="409" outcome="CLIENT_ERROR""#,
            1,
        ),
    ] {
        let labels: Vec<_> = labels.split(' ').collect();
        assert_eq!(
            metric(&app, Plane::Runtime, name, &labels).await,
            f64::from(expected),
            "{name} {labels:?}"
        );
    }
    for name in [
        "cyclesd_batch_size_count",
        "cyclesd_commit_seconds_count",
        "process_resident_memory_bytes",
    ] {
        assert!(metric(&app, Plane::Runtime, name, &[]).await > 0.0, "{name}");
    }
    let labels = [r#"application="cycles-admin-service""#, r#"type="budget.created""#];
    assert_eq!(metric(&app, Plane::Admin, "cycles_admin_events_emitted_total", &labels).await, 2.0);
}

#[tokio::test]
async fn scraping_both_ports_counts_nothing_twice() {
    let (app, acme) = App::with_acme().await;
    acme.reserve(ACME, 1).await.id();
    let families = async |plane| -> BTreeSet<String> {
        let page = app.admin.get("/actuator/prometheus").on(plane).await.ok();
        text(&page).lines().filter(|line| line.starts_with("# TYPE")).map(Into::into).collect()
    };
    let shared = &families(Plane::Runtime).await & &families(Plane::Admin).await;
    assert_eq!(Vec::from_iter(shared), ["# TYPE http_server_requests_seconds histogram"]);
    for (plane, posts) in [(Plane::Runtime, 1.0), (Plane::Admin, 3.0)] {
        assert_eq!(metric(&app, plane, REQUESTS, &[r#"method="POST""#]).await, posts);
    }
}

#[tokio::test]
async fn no_request_chooses_a_label_and_tenant_labels_can_be_turned_off() {
    let app = App::start_with(|settings| settings.tenant_labels = false).await;
    let acme = app.admin.provision("acme", 1_000).await;
    acme.reserve(ACME, 1).await.id();
    for request in [
        acme.get("/chosen"),
        acme.request("CHOSEN", "/v1/decide"),
        acme.reservation("chosen"),
        acme.reserve("tenant:chosen", 1),
    ] {
        assert!(request.await.status >= 400);
    }
    let page = app.admin.get("/actuator/prometheus").await.ok().to_string().to_lowercase();
    assert!(!page.contains("chosen") && !page.contains("acme"), "{page}");
    assert_eq!(metric(&app, Plane::Runtime, REQUESTS, &[r#"uri="UNKNOWN""#]).await, 2.0);
    assert_eq!(metric(&app, Plane::Runtime, RESERVES, &["ALLOW\""]).await, 1.0);
}

#[tokio::test]
async fn the_admin_key_is_a_bearer_token_for_metrics_alone() {
    let app = App::start().await;
    let scrape = |caller: &Client, path| caller.get(path).on(Plane::Admin);
    let bearer = format!("bearer {ADMIN_KEY}");
    for (request, authorization, status) in [
        (scrape(&app.anonymous, "/actuator/prometheus"), &*bearer, 200),
        (scrape(&app.anonymous, "/actuator/prometheus"), "Bearer wrong", 401),
        (scrape(&app.anonymous, "/actuator/prometheus"), ADMIN_KEY, 401),
        (scrape(&app.admin, "/actuator/prometheus"), "Bearer wrong", 200),
        (scrape(&app.admin.with_admin_key("wrong"), "/actuator/prometheus"), &bearer, 401),
        (scrape(&app.anonymous, TENANTS), &bearer, 401),
    ] {
        request.header("Authorization", authorization).await.expect(status);
    }
}
