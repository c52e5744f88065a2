//! Editing, rotating, validating and introspecting keys.

use super::*;

async fn with_key(settings: Value) -> (App, Value, Client) {
    let (app, _) = App::with_acme().await;
    let key = with_fields(app.admin.create_key("acme").set("name", "subject"), settings);
    let key = key.await.created();
    let holder = app.admin.holder_of(&key);
    (app, key, holder)
}

async fn listed(app: &App, key: &Value) -> Value {
    rows(&app.admin, KEYS, &format!("search={}", text(&key["key_id"]))).await[0].clone()
}

fn rotate(app: &App, key: &Value, overlap_ms: i64) -> Request {
    let path = format!("/v1/x-cyclesd/api-keys/{}/rotate", text(&key["key_id"]));
    app.admin.post(&path, json!({ "overlap_ms": overlap_ms })).on(Plane::Admin)
}

#[tokio::test]
async fn new_rights_bind_the_next_request_and_only_they_are_reported() {
    let (app, key, holder) = with_key(json!({})).await;
    let changed = &["api_key.permissions_changed"][..];
    for (body, reserve, events) in [
        (json!({ "name": "n", "description": "d", "metadata": { "a": [1] } }), 200, &[][..]),
        (json!({ "scope_filter": ["agent:other"] }), 403, changed),
        (json!({ "scope_filter": [] }), 200, changed),
        (json!({ "permissions": [] }), 403, changed),
        (json!({ "permissions": [] }), 403, &[]),
    ] {
        let answer = patch_key(&app.admin, &key, body.clone()).await;
        assert_has(&answer.ok(), body);
        assert_eq!(event_types(&app, &answer).await, events);
        holder.reserve(BOT, 1).await.expect(reserve);
    }
    for (field, value) in [("expires_at", json!(T0_TEXT)), ("permissions", json!(["root"]))] {
        patch_key(&app.admin, &key, json!({ field: value })).await.invalid(field);
    }

    app.admin.revoke_key(text(&key["key_id"])).await.ok();
    let revoked = listed(&app, &key).await;
    assert_has(&revoked, json!({ "status": "REVOKED", "permissions": [], "scope_filter": [] }));
    assert!(!revoked.to_string().contains(holder.secret()));
}

#[tokio::test]
async fn a_patch_that_races_a_revocation_never_revives_the_key() {
    let (app, key, holder) = with_key(json!({})).await;
    let request = |turn: i32| match turn {
        10 => app.admin.revoke_key(text(&key["key_id"])),
        _ => patch_key(&app.admin, &key, json!({ "name": turn.to_string() })),
    };
    granted(at_once((0..20).map(request)).await, 409, "KEY_REVOKED");
    assert_eq!(listed(&app, &key).await["status"], "REVOKED");
    holder.reserve(ACME, 1).await.refused(401, "UNAUTHORIZED");
}

#[tokio::test]
async fn a_key_is_listed_as_expired_before_and_after_the_sweep_that_reports_it() {
    let (app, key, _) = with_key(json!({ "expires_at": "2027-01-15T08:00:01Z" })).await;
    app.set_time(1_001);
    for reported in [0, 1, 1] {
        assert_eq!(listed(&app, &key).await["status"], "EXPIRED");
        assert_eq!(column(&rows(&app.admin, KEYS, "status=EXPIRED").await, "name"), ["subject"]);
        assert_eq!(column(&rows(&app.admin, KEYS, "status=ACTIVE").await, "name"), ["test key"]);
        patch_key(&app.admin, &key, json!({ "name": "n" })).await.refused(409, "KEY_EXPIRED");
        assert_eq!(count(&rows(&app.admin, EVENTS, "event_type=api_key.expired").await), reported);
        app.server.sweep().await.unwrap();
    }
}

#[tokio::test]
async fn a_use_is_saved_by_a_sweep_or_a_shutdown_and_a_failed_sign_in_is_none() {
    let (app, key, holder) = with_key(json!({ "expires_at": "2027-01-15T08:00:05Z" })).await;
    app.set_time(1_000);
    holder.reserve(ACME, 1).await.id();
    assert_eq!(listed(&app, &key).await["last_used_at"], Value::Null);
    app.sweep_at(2_000).await;
    assert_eq!(listed(&app, &key).await["last_used_at"], "2027-01-15T08:00:01Z");

    holder.balances("").on(Plane::Admin).await.ok();
    app.set_time(6_000);
    holder.reserve(ACME, 1).await.refused(401, "UNAUTHORIZED");
    let app = app.restart().await;
    assert_eq!(listed(&app, &key).await["last_used_at"], "2027-01-15T08:00:02Z");
}

#[tokio::test]
async fn a_rotated_key_works_beside_its_successor_until_the_overlap_ends() {
    let settings = json!({
        "description": "d", "permissions": ["reservations:create"], "scope_filter": ["agent:bot"],
        "metadata": { "team": "ops" },
    });
    let (app, old, holder) = with_key(settings.clone()).await;
    holder.reserve(BOT, 1).await.id();
    rotate(&app, &old, -1).await.invalid("overlap_ms");
    rotate(&app, &old, 0).set("expires_at", T0_TEXT).await.invalid("expires_at");

    let answer = rotate(&app, &old, HOUR).await;
    let new = answer.created();
    assert_has(&listed(&app, &new).await, settings);
    let marked = json!({ "team": "ops", "cyclesd.replaced_by": new["key_id"] });
    assert_eq!(listed(&app, &old).await["metadata"], marked);
    assert_eq!(new["expires_at"], "2027-04-15T08:00:00Z");
    assert_eq!(entry_of(&app, &answer).await["metadata"]["replaced_key_id"], old["key_id"]);
    for (time, status) in [(HOUR, 200), (HOUR + 1, 401)] {
        app.set_time(time);
        holder.reserve(BOT, 1).await.expect(status);
        app.admin.holder_of(&new).reserve(BOT, 1).await.id();
    }

    // An overlap never lengthens a life.
    let newer = rotate(&app, &old, DAY).await.created();
    assert_eq!(listed(&app, &newer).await["metadata"], json!({ "team": "ops" }));
    holder.reserve(BOT, 1).await.refused(401, "UNAUTHORIZED");
    app.admin.revoke_key(text(&old["key_id"])).await.ok();
    rotate(&app, &old, 0).await.refused(409, "KEY_REVOKED");
}

#[tokio::test]
async fn validation_describes_a_good_key_and_says_why_another_is_not() {
    let settings = json!({
        "permissions": ["events:read"], "scope_filter": ["agent:*"], "expires_at": "2027-01-15T09:00:00Z",
    });
    let (app, key, holder) = with_key(settings.clone()).await;
    let valid = validate(&app.admin, holder.secret()).await.ok();
    assert_has(&valid, settings);
    assert_has(&valid, json!({ "valid": true, "tenant_id": "acme", "key_id": key["key_id"] }));

    let assert_invalid = async |secret: &str, tenant: &str, reason: &str| {
        let answer = validate(&app.admin, secret).await;
        assert_eq!(answer.ok(), json!({ "valid": false, "tenant_id": tenant, "reason": reason }));
        assert_eq!(event_types(&app, &answer).await, ["api_key.auth_failed"]);
    };
    assert_invalid(text(&key["key_prefix"]), "", "KEY_NOT_FOUND").await;
    set_status(&app, "acme", "SUSPENDED").await.ok();
    assert_invalid(holder.secret(), "acme", "TENANT_SUSPENDED").await;
    app.set_time(HOUR + 1);
    assert_invalid(holder.secret(), "acme", "KEY_EXPIRED").await;
    app.admin.revoke_key(text(&key["key_id"])).await.ok();
    assert_invalid(holder.secret(), "acme", "KEY_REVOKED").await;

    app.store.close().await;
    validate(&app.admin, holder.secret()).await.refused(503, "INTERNAL_ERROR");
}

#[tokio::test]
async fn introspection_derives_capabilities_from_permissions() {
    let (app, _) = App::with_acme().await;
    let introspect = async |caller: &Client| {
        let me = caller.get("/v1/auth/introspect").on(Plane::Admin).await.ok();
        let all = me["capabilities"].as_object().unwrap().iter();
        let held: Vec<_> = all.filter(|(_, has)| **has == true).map(|(it, _)| it.clone()).collect();
        (me, held)
    };
    let (admin, held) = introspect(&app.admin).await;
    assert_has(&admin, json!({ "auth_type": "admin", "permissions": ["*"], "tenant_id": null }));
    assert_eq!(held.len(), 15);

    for (permission, expected) in [
        ("balances:read", ""),
        ("admin:audit:read", ""),
        ("budgets:write", "manage_budgets"),
        ("admin:policies:read", "view_policies"),
        ("reservations:commit", "manage_reservations view_reservations"),
        ("admin:read", "view_budgets view_events view_policies view_reservations view_webhooks"),
        ("admin:write", "manage_budgets manage_policies manage_reservations manage_webhooks"),
    ] {
        let rights = json!({ "permissions": [permission], "scope_filter": ["app:chat"] });
        let (me, held) = introspect(&app.key(rights.clone()).await).await;
        assert_has(&me, rights);
        assert_has(&me, json!({ "auth_type": "tenant", "tenant_id": "acme" }));
        assert_eq!(held.join(" "), expected, "{permission}");
    }
}
