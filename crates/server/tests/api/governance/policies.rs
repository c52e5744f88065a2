//! Storing policies.

use super::*;

async fn with_author() -> (App, Client) {
    let (app, _) = App::with_acme().await;
    let author = app.key(json!({ "permissions": ["policies:read", "policies:write"] })).await;
    (app, author)
}

fn patch(caller: &Client, policy: &Value, body: Value) -> Request {
    caller.patch(&format!("{POLICIES}/{}", text(&policy["policy_id"])), body)
}

#[tokio::test]
async fn a_policy_keeps_what_it_is_given_and_a_patch_replaces_whole_fields() {
    let (_app, author) = with_author().await;
    let fields = json!({
        "description": "For trials",
        "priority": 7,
        "caps": { "max_tokens": 100, "tool_denylist": ["shell"] },
        "commit_overage_policy": "REJECT",
        "reservation_ttl_override": { "max_ttl_ms": 5_000 },
        "rate_limits": { "max_reservations_per_minute": 3 },
        "effective_from": "2027-01-01T00:00:00Z",
        "effective_until": "2028-01-01T00:00:00Z",
    });
    let create = create_policy(&author, "trial", "tenant:acme/app:Chat/agent:*");
    let mut policy = with_fields(create, fields.clone()).await.created();
    assert_has(&policy, fields);
    assert_has(
        &policy,
        json!({ "scope_pattern": "tenant:acme/app:chat/agent:*", "status": "ACTIVE" }),
    );

    for (field, value) in [("caps", json!({ "cooldown_ms": 5 })), ("status", json!("DISABLED"))] {
        policy[field] = value.clone();
        assert_eq!(patch(&author, &policy, json!({ field: value })).await.ok(), policy);
    }
    for (field, value) in [("effective_from", "2029-01-01T00:00:00Z"), ("scope_pattern", ACME)] {
        patch(&author, &policy, json!({ field: value })).await.invalid(field);
    }
    for (query, found) in [
        ("status=DISABLED&has_action_quotas=true", true),
        ("status=ACTIVE", false),
        ("scope_pattern=tenant:acme/app:Chat/agent:*", true),
        ("scope_pattern=tenant:acme", false),
    ] {
        let expected = json!(found.then_some(&policy).as_slice());
        assert_eq!(rows(&author, POLICIES, query).await, expected, "{query}");
    }
}

#[tokio::test]
async fn a_name_is_unique_within_its_tenant() {
    let (app, author) = with_author().await;
    let copies = at_once((0..8).map(|_| create_policy(&author, "one", ACME))).await;
    assert_eq!(granted(copies, 409, "DUPLICATE_RESOURCE").len(), 1);
    let second = create_policy(&author, "two", ACME).await.created();
    patch(&author, &second, json!({ "name": "one" })).await.refused(409, "DUPLICATE_RESOURCE");

    app.admin.create_tenant("globex").await.created();
    create_policy(&app.admin, "one", "tenant:globex").set("tenant_id", "globex").await.created();
}

#[tokio::test]
async fn the_admin_names_the_tenant_and_a_tenant_does_not() {
    let (app, author) = with_author().await;
    let by_admin = |pattern| create_policy(&app.admin, "p", pattern);
    by_admin(ACME).await.invalid("tenant_id");
    by_admin("tenant:globex").set("tenant_id", "acme").await.invalid("scope_pattern");
    by_admin("agent:*").set("tenant_id", "acme").await.invalid("scope_pattern");
    by_admin("tenant:nobody").set("tenant_id", "nobody").await.refused(400, "TENANT_NOT_FOUND");
    create_policy(&author, "p", ACME).set("tenant_id", "acme").await.invalid("tenant_id");
    app.admin.get(POLICIES).await.invalid("tenant_id");
    patch(&app.admin, &json!({ "policy_id": "none" }), json!({})).await.refused(404, "NOT_FOUND");
}

#[tokio::test]
async fn what_the_admin_has_set_a_tenant_cannot_edit() {
    let (app, author) = with_author().await;
    let imposed =
        create_policy(&app.admin, "imposed", ACME).set("tenant_id", "acme").await.created();
    let taken_over = create_policy(&author, "own", ACME).await.created();
    patch(&app.admin, &taken_over, json!({ "priority": 1 })).await.ok();
    for policy in [imposed, taken_over] {
        patch(&author, &policy, json!({ "status": "DISABLED" })).await.refused(403, "FORBIDDEN");
    }
    assert_eq!(count(&rows(&author, POLICIES, "status=ACTIVE").await), 2);
}
