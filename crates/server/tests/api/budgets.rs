//! Creating, looking up and freezing budgets.

use crate::harness::*;

#[tokio::test]
async fn a_budget_is_stored_under_its_lowercased_scope() {
    let (app, _) = App::with_acme().await;
    let settings = json!({
        "overdraft_limit": amount(50),
        "commit_overage_policy": "REJECT",
        "rollover_policy": "CARRY_FORWARD",
        "period_start": "2027-01-01T00:00:00Z",
        "period_end": "2027-02-01T00:00:00Z",
    });
    let create = with_fields(app.admin.create_budget("tenant:acme/agent:Bot", 500), settings);
    let created = create.set("metadata.team", "ops").await.created();
    assert_eq!(
        created,
        json!({
            "ledger_id": created["ledger_id"],
            "tenant_id": "acme",
            "scope": BOT,
            "unit": UNIT,
            "status": "ACTIVE",
            "allocated": amount(500),
            "remaining": amount(500),
            "reserved": amount(0),
            "spent": amount(0),
            "debt": amount(0),
            "overdraft_limit": amount(50),
            "is_over_limit": false,
            "commit_overage_policy": "REJECT",
            "rollover_policy": "CARRY_FORWARD",
            "period_start": "2027-01-01T00:00:00Z",
            "period_end": "2027-02-01T00:00:00Z",
            "created_at": T0_TEXT,
            "updated_at": T0_TEXT,
        })
    );
    for scope in [BOT, "tenant:acme/agent:BOT"] {
        assert_eq!(app.admin.lookup_budget(scope).await.ok(), created);
        app.admin.create_budget(scope, 1).await.refused(409, "DUPLICATE_RESOURCE");
    }
}

#[tokio::test]
async fn a_new_budget_binds_the_next_reserve() {
    let (app, acme) = App::with_acme().await;
    acme.reserve(BOT, 100).await.id();
    app.budget(BOT, 99).await;
    acme.reserve(BOT, 100).await.refused(409, "BUDGET_EXCEEDED");
}

#[tokio::test]
async fn the_admin_names_the_tenant_and_a_tenant_does_not() {
    let (app, _) = App::with_acme().await;
    app.admin.provision("globex", 1).await;
    let acme = app.key(json!({ "permissions": ["budgets:write"] })).await;

    acme.create_budget(BOT, 1).set("tenant_id", "acme").await.invalid("tenant_id");
    app.admin.create_budget(BOT, 1).without("tenant_id").await.invalid("tenant_id");
    app.admin.create_budget(BOT, 1).set("tenant_id", "globex").await.invalid("scope");

    let fund = app.admin.fund(ACME, "CREDIT", 1);
    let unnamed = app.admin.post("/v1/admin/budgets/fund", fund.body());
    unnamed.query("scope", ACME).query("unit", UNIT).await.invalid("tenant_id");
    fund.query("tenant_id", "globex").await.invalid("scope");
}

#[tokio::test]
async fn a_suspended_tenant_gets_no_new_budget() {
    let (app, _) = App::with_acme().await;
    app.set_acme_status("SUSPENDED").await;
    app.admin.create_budget(BOT, 1).await.refused(409, "TENANT_SUSPENDED");
}

#[tokio::test]
async fn every_amount_must_be_in_the_unit_of_its_budget() {
    let (app, _) = App::with_acme().await;
    let tokens = json!({ "unit": "TOKENS", "amount": 1 });
    for (request, field) in [
        (app.admin.create_budget(BOT, 1), "allocated"),
        (app.admin.create_budget(BOT, 1), "overdraft_limit"),
        (app.admin.fund(ACME, "CREDIT", 1), "amount"),
        (app.admin.fund(ACME, "RESET_SPENT", 1), "spent"),
    ] {
        request.set(field, tokens.clone()).await.refused(400, "UNIT_MISMATCH").naming(field);
    }
}

#[tokio::test]
async fn a_budget_is_found_only_by_its_exact_scope_and_unit() {
    let (app, _) = App::with_acme().await;
    app.budget("tenant:acme/agent:axb", 1).await;
    for scope in ["tenant:acme/agent:a_b", "tenant:acme/agent:a", "tenant:nobody"] {
        let admin = &app.admin;
        for request in [
            admin.lookup_budget(scope),
            admin.fund(scope, "CREDIT", 1),
            admin.freeze(scope),
            admin.unfreeze(scope),
        ] {
            request.await.refused(404, "BUDGET_NOT_FOUND");
        }
    }
    app.admin.lookup_budget(ACME).query("unit", "TOKENS").await.refused(404, "BUDGET_NOT_FOUND");
}

#[tokio::test]
async fn freezing_and_unfreezing_bind_at_once_and_do_not_repeat() {
    let (app, acme) = App::with_acme().await;
    acme.reserve(ACME, 1).await.id();
    for (change, status, reserve_status) in [
        (app.admin.freeze(ACME).set("reason", "a runaway agent"), "FROZEN", 409),
        (app.admin.unfreeze(ACME), "ACTIVE", 200),
    ] {
        let changed = change.send().await.ok();
        assert_eq!(changed["status"], status);
        assert_eq!(app.admin.lookup_budget(ACME).await.ok(), changed);
        acme.reserve(ACME, 1).await.expect(reserve_status);
        change.await.refused(409, "INVALID_REQUEST");
    }

    app.sql("UPDATE budgets SET status = 'CLOSED'").await;
    for change in [app.admin.freeze(ACME), app.admin.unfreeze(ACME)] {
        change.await.refused(409, "BUDGET_CLOSED");
    }
}
