//! Settings that could never take effect are refused.

use super::route_table::{put_allowance, subscribe};
use super::*;

#[tokio::test]
async fn a_webhooks_scope_filter_must_be_able_to_match() {
    let (app, url, _receiver) = with_silent_receiver().await;
    app.admin.create_tenant("acme").await.created();
    let of = |owner, filter| {
        subscribe(&app.admin, WEBHOOKS, &url).query("tenant_id", owner).set("scope_filter", filter)
    };
    for never in [
        "workspace:prod",
        "workspace:*",
        "acme",
        "tenant:globex",
        "tenant:acme2*",
        "tenant:acme/",
        "tenant:acme/team:*",
        "tenant:acme/agent:a/app:*",
        "tenant:acme/agent:a b",
    ] {
        of("acme", never).await.invalid("scope_filter: can never match");
    }
    of("__system__", "workspace:prod").await.invalid("must start with tenant");
    of("acme", ACME).set("event_types", ["tenant.suspended"]).await.invalid("have a scope");
    for filter in [
        "*",
        "ten*",
        "tenant:ac*",
        "tenant:acme*",
        "tenant:acme/work*",
        "tenant:acme/agent:_a",
        "tenant:acme/allowance:a/*",
    ] {
        of("acme", filter).await.created();
        of("__system__", filter).await.created();
    }

    let user = "tenant:acme/allowance:each/dimensions.user:";
    let hook = of("acme", &format!("{user}Zoë@example.com")).await.created()["subscription"].take();
    assert_eq!(hook["scope_filter"], format!("{user}zo%C3%AB%40example.com"));

    // One that an earlier release stored can still be paused.
    app.sql("UPDATE subscriptions SET scope_filter = 'workspace:prod'").await;
    let patch =
        |body| app.admin.patch(&format!("{WEBHOOKS}/{}", text(&hook["subscription_id"])), body);
    patch(json!({ "status": "PAUSED" })).await.ok();
    patch(json!({ "scope_filter": "workspace:test" })).await.invalid("scope_filter");
}

#[tokio::test]
async fn a_key_must_not_have_expired() {
    let (app, _) = App::with_acme().await;
    let create = app.admin.create_key("acme").set("expires_at", T0_TEXT);
    create.await.invalid("expires_at: must be in the future");
}

#[tokio::test]
async fn a_default_hold_must_fit_the_longest_and_the_refusal_has_the_figures() {
    let (app, _) = App::with_acme().await;
    let holds = json!({ "default_reservation_ttl_ms": 9_000, "max_reservation_ttl_ms": 5_000 });
    let patch = |body| app.admin.patch(&format!("{TENANTS}/acme"), body);
    let policy = create_policy(&app.admin, "p", ACME).set("tenant_id", "acme");
    let of_policy = json!({ "default_ttl_ms": 9_000, "max_ttl_ms": 5_000 });
    for (request, field) in [
        (
            with_fields(app.admin.create_tenant("globex"), holds.clone()),
            "default_reservation_ttl_ms",
        ),
        (patch(holds), "default_reservation_ttl_ms"),
        (
            policy.set("reservation_ttl_override", of_policy),
            "reservation_ttl_override.default_ttl_ms",
        ),
    ] {
        let invalid = json!({ "field": field, "bounds": { "least": null, "most": 5_000 } });
        assert_has(&typed(request).await.expect(400)["reason"]["invalid"], invalid);
    }
    let too_short = typed(patch(json!({ "max_reservation_ttl_ms": 5 }))).await.expect(400);
    let invalid =
        json!({ "field": "max_reservation_ttl_ms", "bounds": { "least": 1_000, "most": DAY } });
    assert_has(&too_short["reason"]["invalid"], invalid);

    patch(json!({ "max_reservation_ttl_ms": 5_000 })).await.ok();
    // One that an earlier release stored can still be suspended.
    app.sql("UPDATE tenants SET default_reservation_ttl_ms = 9000").await;
    set_status(&app, "acme", "SUSPENDED").await.ok();
}

#[tokio::test]
async fn an_allowance_cannot_match_another_tenant() {
    let (app, _) = App::with_acme().await;
    let matching = |tenant| put_allowance(&app.admin, "each").set("match.tenant", tenant);
    matching("globex").await.invalid("match.tenant: can never match");
    matching("ACME").await.created();
}
