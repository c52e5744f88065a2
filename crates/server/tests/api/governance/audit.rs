//! What audit entries say, and how long they stay. The walk in `callers` counts them on each route.

use super::*;

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";

#[tokio::test]
async fn an_entry_says_who_did_what_and_joins_the_events_of_its_trace() {
    let (app, _) = App::with_acme().await;
    let key = app.admin.create_key("acme").set("permissions", ["budgets:write"]).await.created();
    for (caller, actor_type, key_id) in [
        (app.admin.clone(), "admin_on_behalf_of", &Value::Null),
        (app.admin.holder_of(&key), "api_key", &key["key_id"]),
    ] {
        let fund = caller.fund(ACME, "CREDIT", 5).set("reason", "top-up");
        let fund = fund.set("metadata.actor_type", "forged").header("User-Agent", "billing/1");
        let answer = fund.header("X-Cycles-Trace-Id", TRACE).await;
        let expected = json!({
            "timestamp": T0_TEXT, "tenant_id": "acme", "key_id": key_id, "source_ip": "127.0.0.1",
            "user_agent": "billing/1", "operation": "fundBudget", "resource_type": "budget",
            "resource_id": format!("{ACME}:{UNIT}"), "status": 200, "error_code": null,
            "amount": amount(5), "trace_id": TRACE,
            "metadata": { "actor_type": actor_type, "reason": "top-up" },
        });
        assert_has(&entry_of(&app, &answer).await, expected);
    }
    for list in [AUDIT, EVENTS] {
        assert_eq!(count(&rows(&app.admin, list, &format!("trace_id={TRACE}")).await), 2);
    }
}

#[tokio::test]
async fn a_refusal_has_one_entry_under_whoever_signed_in() {
    let (app, acme) = App::with_acme().await;
    for (request, tenant_id, operation) in [
        (app.admin.create_tenant("x"), "__admin__", "POST:/v1/admin/tenants"),
        (app.admin.fund(ACME, "DEBIT", 5_000), "__admin__", "POST:/v1/admin/budgets/fund"),
        (app.admin.get(AUDIT).query("limit", "x"), "__admin__", "GET:/v1/admin/audit/logs"),
        (app.admin.delete(TENANTS), "__admin__", "DELETE:/v1/admin/tenants"),
        (app.admin.get("/v1/admin/nothing"), "__admin__", "GET:/v1/admin/nothing"),
        (acme.lookup_budget(ACME), "acme", "GET:/v1/admin/budgets/lookup"),
        (acme.get(TENANTS), "__unauth__", "GET:/v1/admin/tenants"),
        (app.anonymous.get("/v1/admin/nothing"), "__unauth__", "GET:/v1/admin/nothing"),
    ] {
        let answer = request.await;
        let (method, path) = operation.split_once(':').unwrap();
        let expected = json!({
            "tenant_id": tenant_id, "operation": operation, "status": answer.status,
            "error_code": text(&answer.body["error"]), "resource_type": null,
            "metadata": { "method": method, "path": path, "error_message": answer.message() },
        });
        assert_has(&entry_of(&app, &answer).await, expected);
    }
    let denied = acme.reserve(ACME, 5_000).await;
    assert_eq!(written_by(&app, AUDIT, denied.refused(409, "BUDGET_EXCEEDED")).await, json!([]));
}

#[tokio::test]
async fn a_callers_text_is_cut_to_one_short_line_and_a_misplaced_secret_is_hidden() {
    let (app, acme) = App::with_acme().await;
    let forged = app.admin.get("/v1/admin/tenants/a%0D%0Ab%1B%E2%80%A8c").await;
    let entry = entry_of(&app, &forged).await;
    assert_eq!(entry["metadata"]["error_message"], "Tenant not found: a  b  c");

    let long = app.admin.create_tenant("long").set(&"é".repeat(5_000), 1);
    let entry = entry_of(&app, &long.header("User-Agent", &"u".repeat(5_000)).await).await;
    assert!(text(&entry["metadata"]["error_message"]).chars().count() <= 1_024);
    assert_eq!(text(&entry["user_agent"]).len(), 256);

    let secret = acme.secret();
    for request in [
        app.admin.revoke_key(secret),
        validate(&app.admin, "").json(secret.into()),
        app.anonymous.get(KEYS).header("User-Agent", &format!("key={secret};")),
    ] {
        let entry = entry_of(&app, &request.await).await.to_string();
        assert!(entry.contains(&format!("{}***", &secret[..14])), "{entry}");
        assert!(!entry.contains(&secret[14..]), "{entry}");
    }
}

#[tokio::test]
async fn each_entry_is_kept_as_long_as_its_tier_said_when_it_was_written() {
    let mut app = App::start().await;
    for (tenant, days) in [("default", None), ("forever", Some([0, 0])), ("brief", Some([2, 1]))] {
        if let Some([signed_in, stranger]) = days {
            app = app
                .restart_with(|settings| {
                    settings.engine.audit.retention_days = signed_in;
                    settings.engine.audit.unauthenticated_retention_days = stranger;
                })
                .await;
        }
        for caller in [&app.admin, &app.anonymous] {
            caller.get(&format!("{TENANTS}/{tenant}")).await;
        }
    }
    for (days, signed_in, strangers) in
        [(0, 3, 3), (1, 3, 2), (2, 2, 2), (30, 2, 1), (400, 1, 1), (40_000, 1, 1)]
    {
        app.sweep_at(days * DAY + 1).await;
        for (tenant_id, kept) in [("__admin__", signed_in), ("__unauth__", strangers)] {
            let entries = rows(&app.admin, AUDIT, &format!("tenant_id={tenant_id}")).await;
            assert_eq!(count(&entries), kept, "{tenant_id} after {days} days");
        }
    }
}

#[tokio::test]
async fn without_its_entry_a_write_does_not_happen_and_a_refusal_is_counted() {
    let (app, _) = App::with_acme().await;
    app.sql("ALTER TABLE audit_log RENAME TO away").await;
    app.anonymous.get(KEYS).await.refused(401, "UNAUTHORIZED");
    let lost = metric(&app, Plane::Admin, "cycles_admin_audit_writes_total", &["\"error\""]).await;
    assert_eq!(lost, 1.0);

    app.admin.fund(ACME, "CREDIT", 1).await.refused(500, "INTERNAL_ERROR");
    assert_eq!(app.admin.ledger(ACME).await.allocated, 1_000);
}
