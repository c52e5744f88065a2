//! Creating and reading tenants.

use crate::harness::*;

#[tokio::test]
async fn a_tenant_gets_the_defaults_and_keeps_what_it_is_given() {
    let app = App::start().await;
    let defaults = json!({
        "default_commit_overage_policy": "ALLOW_IF_AVAILABLE",
        "default_reservation_ttl_ms": TTL,
        "max_reservation_ttl_ms": HOUR,
        "max_reservation_extensions": 10,
        "reservation_expiry_policy": "AUTO_RELEASE",
    });
    let chosen = json!({
        "default_commit_overage_policy": "REJECT",
        "default_reservation_ttl_ms": 1_000,
        "max_reservation_ttl_ms": DAY,
        "max_reservation_extensions": 0,
        "reservation_expiry_policy": "GRACE_ONLY",
        "parent_tenant_id": "plain",
        "metadata": { "région": "Île-de-France" },
    });

    for (id, sent, mut tenant) in
        [("plain", json!({}), defaults), ("tuned", chosen.clone(), chosen)]
    {
        for (field, value) in [
            ("tenant_id", id),
            ("name", id),
            ("status", "ACTIVE"),
            ("created_at", T0_TEXT),
            ("updated_at", T0_TEXT),
        ] {
            tenant[field] = value.into();
        }
        assert_eq!(with_fields(app.admin.create_tenant(id), sent).await.created(), tenant);
        assert_eq!(app.admin.get(&format!("/v1/admin/tenants/{id}")).await.ok(), tenant);
    }
}

#[tokio::test]
async fn creating_a_tenant_again_is_a_retry_unless_the_name_differs() {
    let app = App::start().await;
    let create = app.admin.create_tenant("acme");
    let tenant = create.send().await.created();

    app.set_time(1_000);
    assert_eq!(create.send().await.ok(), tenant);
    create.set("name", "Another Acme").await.refused(409, "DUPLICATE_RESOURCE");
}

#[tokio::test]
async fn an_unknown_tenant_has_nothing_and_gets_nothing() {
    let app = App::start().await;
    app.admin.get("/v1/admin/tenants/nobody").await.refused(404, "TENANT_NOT_FOUND");
    app.admin.create_key("nobody").await.refused(400, "TENANT_NOT_FOUND");
    app.admin.create_budget("tenant:nobody", 1).await.refused(400, "TENANT_NOT_FOUND");
}
