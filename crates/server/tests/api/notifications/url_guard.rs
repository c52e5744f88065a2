//! The address guard, on every way to a receiver. Each URL here is the test's own loopback receiver.

use super::*;

#[tokio::test]
async fn loopback_needs_both_the_switch_and_the_configuration() {
    let receiver = Receiver::start().await;
    let open = json!({ "blocked_cidr_ranges": [], "allow_http": true });
    for (switch, security, cause) in [
        (false, open.clone(), "ALLOW_PRIVATE_NETWORKS"),
        (true, json!({ "allow_http": true }), "blocked_cidr_ranges"),
        (true, json!({ "blocked_cidr_ranges": [] }), "https"),
    ] {
        let app =
            App::start_with(|settings| settings.engine.webhooks.allow_private_networks = switch)
                .await;
        secure(&app, security).await.ok();
        for host in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"] {
            let body = json!({ "url": receiver.url.replace("127.0.0.1", host), "event_types": ["budget.funded"] });
            app.admin.post(WEBHOOKS, body).await.refused(400, "WEBHOOK_URL_INVALID").naming(cause);
        }
    }
}

#[tokio::test]
async fn a_tightened_configuration_stops_stored_urls_and_open_connections() {
    for host in ["127.0.0.1", "localhost"] {
        let (app, _) = start().await;
        let hook = subscribe(&app, "acme", json!({ "disable_after_failures": 1 })).await;
        let move_there = hook.edit(json!({ "url": hook.receiver.url.replace("127.0.0.1", host) }));
        move_there.send().await.ok();
        fund(&app).await;

        secure(&app, json!({ "allow_http": true })).await.ok();
        fund(&app).await;
        let probe = hook.post("test", json!({})).await.ok();
        move_there.await.refused(400, "WEBHOOK_URL_INVALID");

        assert_eq!(hook.receiver.events().len(), 1, "{host}");
        let error_message = "The URL is not allowed: its address is within blocked_cidr_ranges";
        assert_has(&probe, json!({ "success": false, "error_message": error_message }));
        assert_has(
            &hook.deliveries().await[1],
            json!({ "status": "FAILED", "attempts": 0, "error_message": error_message }),
        );
        assert_has(&hook.read().await, json!({ "status": "ACTIVE", "consecutive_failures": 0 }));
    }
}

#[tokio::test]
async fn the_configuration_is_replaced_whole_and_only_by_a_valid_one() {
    let app = App::start().await;
    let defaults = app.admin.get(SECURITY).await.ok();
    assert_has(&defaults, json!({ "allow_http": false, "allowed_url_patterns": [] }));
    assert_eq!(defaults["blocked_cidr_ranges"].as_array().unwrap().len(), 7);

    let own = json!({ "blocked_cidr_ranges": ["127.0.0.1"], "allowed_url_patterns": ["https://*.example.com/*"], "allow_http": true });
    assert_eq!(secure(&app, own.clone()).await.ok(), own);
    for (field, value) in [
        ("blocked_cidr_ranges", "10.0.0.0/33"),
        ("blocked_cidr_ranges", "ten"),
        ("allowed_url_patterns", "example.com"),
    ] {
        secure(&app, json!({ field: [value] })).await.invalid(field);
    }
    assert_eq!(app.admin.get(SECURITY).await.ok(), own);
    assert_eq!(secure(&app, json!({})).await.ok(), defaults);
}
