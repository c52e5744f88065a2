//! What bounds the cost of bad keys: sampling, the hourly cap and the limiter.

use super::*;

fn bad_key(app: &App) -> Request {
    app.anonymous.with_admin_key("wrong").get(TENANTS)
}

/// How many failure entries were `written`, `sampled-out` and `rate-limited`, by the metrics.
async fn accounted(app: &App) -> [usize; 3] {
    let of = async |outcome| {
        metric(app, Plane::Admin, "cycles_admin_audit_writes_total", &[outcome]).await as usize
    };
    [of("\"written\"").await, of("sampled-out").await, of("rate-limited").await]
}

async fn stored(app: &App, tenant_id: &str) -> usize {
    app.select(&format!("SELECT operation FROM audit_log WHERE tenant_id = '{tenant_id}'"))
        .await
        .len()
}

#[tokio::test]
async fn only_strangers_are_sampled() {
    let app = App::start_with(|settings| settings.engine.audit.unauthenticated_sample = 10).await;
    for _ in 0..30 {
        bad_key(&app).await.refused(401, "UNAUTHORIZED");
        app.admin.get("/v1/admin/tenants/nobody").await.refused(404, "TENANT_NOT_FOUND");
    }
    assert_eq!([stored(&app, "__unauth__").await, stored(&app, "__admin__").await], [3, 30]);
    assert_eq!(accounted(&app).await, [33, 27, 0]);
}

#[tokio::test]
async fn past_its_limit_a_source_hears_429_for_the_minute_and_its_valid_keys_still_work() {
    let (app, acme) = App::with_acme().await;
    app.set_time(15_000);
    for answer in at_once(vec![bad_key(&app); 300]).await {
        answer.refused(401, "UNAUTHORIZED");
    }
    let limited = bad_key(&app).header("X-Forwarded-For", "192.0.2.1").await;
    assert_eq!(limited.refused(429, "LIMIT_EXCEEDED").header("Retry-After"), Some("60"));
    assert_eq!(written_by(&app, AUDIT, &limited).await, json!([]));

    acme.balances("").on(Plane::Admin).await.ok();
    acme.lookup_budget(ACME).await.refused(403, "INSUFFICIENT_PERMISSIONS");
    app.admin.get(TENANTS).await.ok();
    app.set_time(60_000);
    bad_key(&app).await.refused(429, "LIMIT_EXCEEDED");
    app.set_time(75_000);
    bad_key(&app).await.refused(401, "UNAUTHORIZED");
}

#[tokio::test]
async fn a_forwarded_address_is_believed_only_as_far_as_trusted_proxies_vouch_for_it() {
    let app = App::start_with(|settings| {
        settings.trusted_proxies =
            ["127.0.0.1/32", "10.0.0.0/8"].map(|it| it.parse().unwrap()).into();
        settings.engine.audit.failures_per_minute = Some(1);
    })
    .await;
    for (forwarded, source) in [
        ("192.0.2.1", Some("192.0.2.1")),
        ("198.51.100.9, 192.0.2.2, 10.1.1.1", Some("192.0.2.2")),
        ("198.51.100.8, ::ffff:192.0.2.2", None),
        ("192.0.2.3:51000", Some("192.0.2.3")),
        ("[2001:db8::1]:51000", Some("2001:db8::1")),
        ("2001:db8::2", None),
        ("192.0.2.4, unknown", Some("127.0.0.1")),
    ] {
        let answer = bad_key(&app).header("X-Forwarded-For", forwarded).await;
        match source {
            Some(source) => assert_eq!(entry_of(&app, &answer).await["source_ip"], source),
            None => _ = answer.refused(429, "LIMIT_EXCEEDED"),
        }
    }
}

#[tokio::test]
async fn a_flood_from_many_sources_is_all_counted_and_writes_a_bounded_amount() {
    let app = App::start_with(|settings| {
        settings.trusted_proxies = vec!["127.0.0.1/32".parse().unwrap()]
    })
    .await;
    let from =
        |host: usize| bad_key(&app).header("X-Forwarded-For", &format!("192.0.2.{}", host % 200));
    granted(at_once((0..3_700).map(from)).await, 401, "UNAUTHORIZED");
    // A refusal waits only so long for its entry.
    eventually(async { while accounted(&app).await != [3_600, 100, 0] {} }).await;
    assert_eq!(stored(&app, "__unauth__").await, 3_600);
    assert_eq!(count(&rows(&app.admin, EVENTS, "event_type=api_key.auth_failed").await), 100);

    for common in ["search=unauthorized", "status_min=400"] {
        assert_eq!(count(&app.admin.get(&format!("{AUDIT}?{common}")).await.ok()["logs"]), 50);
    }

    app.set_time(HOUR);
    assert_eq!(entry_of(&app, &from(0).await).await["error_code"], "UNAUTHORIZED");
}
