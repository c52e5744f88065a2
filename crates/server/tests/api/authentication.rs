//! Who is calling: the state of a key and of its tenant, checked on every request.

use crate::denials::assert_evaluated_as_deny;
use crate::harness::*;
use crate::routes::{PERMISSIONS, admin_routes, mutations, tenant_routes};

#[track_caller]
fn assert_unauthorized(answer: &Response, reason: &str) {
    assert!(answer.refused(401, "UNAUTHORIZED").message().starts_with(reason), "{answer}");
}

#[tokio::test]
async fn a_missing_or_wrong_key_opens_nothing() {
    let (app, acme) = App::with_acme().await;
    let key = app.admin.create_key("acme").await.created();
    let same_prefix = format!("{}{}", &acme.secret()[..14], "A".repeat(27));

    for caller in [
        app.anonymous.clone(),
        acme.with_api_key(""),
        acme.with_api_key(&same_prefix),
        acme.with_api_key(&acme.secret()[..40]),
        acme.with_api_key("clé"),
        acme.with_api_key(ADMIN_KEY),
        acme.with_admin_key(""),
        acme.with_admin_key(&ADMIN_KEY[..5]),
        acme.with_admin_key(acme.secret()),
    ] {
        let routes = tenant_routes(&acme, &caller, ACME).await.into_iter();
        let admin_routes = admin_routes(&caller, key["key_id"].as_str().unwrap());
        for request in routes.map(|route| route.request).chain(admin_routes) {
            request.await.refused(401, "UNAUTHORIZED");
        }
    }
}

#[tokio::test]
async fn no_permission_opens_an_admin_route() {
    let (app, _) = App::with_acme().await;
    let permissions = json!(["admin:read", "admin:write", "admin:apikeys:write", "budgets:write"]);
    let key = app.admin.create_key("acme").set("permissions", permissions).await.created();
    for request in admin_routes(&app.admin.holder_of(&key), key["key_id"].as_str().unwrap()) {
        request.await.refused(401, "UNAUTHORIZED");
    }
}

#[tokio::test]
async fn the_key_is_judged_before_the_body() {
    let (app, acme) = App::with_acme().await;
    for caller in [app.anonymous.clone(), acme.with_api_key(&format!("cyc_live_{:032}", 0))] {
        for request in [caller.reserve(ACME, -1), caller.create_budget(ACME, -1)] {
            request.await.refused(401, "UNAUTHORIZED");
        }
        caller.reservations("limit=0").await.refused(401, "UNAUTHORIZED");
    }
}

#[tokio::test]
async fn a_revoked_or_expired_key_fails_its_next_request_replays_included() {
    let (app, acme) = App::with_acme().await;
    for reason in ["KEY_REVOKED", "KEY_EXPIRED"] {
        let create = app.admin.create_key("acme").set("permissions", PERMISSIONS);
        let key = create.set("expires_at", "2027-01-15T08:00:01Z").await.created();
        let routes = tenant_routes(&acme, &app.admin.holder_of(&key), ACME).await;
        app.set_time(999);
        for route in &routes {
            route.succeeds().await;
        }

        if reason == "KEY_REVOKED" {
            app.admin.revoke_key(key["key_id"].as_str().unwrap()).await.ok();
        } else {
            app.set_time(1_001);
        }
        for route in routes {
            assert_unauthorized(&route.request.await, reason);
        }
    }
}

#[tokio::test]
async fn a_suspended_tenant_may_only_read_commit_and_release() {
    let (app, acme) = App::with_acme().await;
    let caller = app.key(json!({ "permissions": PERMISSIONS })).await;
    let routes = tenant_routes(&acme, &caller, ACME).await;

    app.set_acme_status("SUSPENDED").await;
    for route in routes {
        match route.name {
            "commit" | "release" | "get" | "list" | "balances" | "lookup" => route.succeeds().await,
            _ => assert_unauthorized(&route.request.await, "TENANT_SUSPENDED"),
        }
    }
    app.set_acme_status("ACTIVE").await;
    acme.reserve(ACME, 1).await.id();
}

#[tokio::test]
async fn a_closed_tenant_is_read_only() {
    let (app, acme) = App::with_acme().await;
    let caller = app.key(json!({ "permissions": PERMISSIONS })).await;
    let routes = tenant_routes(&acme, &caller, ACME).await;
    let finished = acme.reserve(ACME, 1).await.id();
    acme.release(&finished).await.ok();

    app.set_acme_status("CLOSED").await;
    for route in routes {
        match route.name {
            "get" | "list" | "balances" | "lookup" | "decide" | "dry run" => route.succeeds().await,
            _ => _ = route.request.await.refused(409, "TENANT_CLOSED"),
        }
    }
    assert_evaluated_as_deny(&acme, ACME, 1, "TENANT_CLOSED").await;
    for request in [
        acme.commit(&finished, 1),
        app.admin.release(&finished),
        app.admin.create_key("acme"),
        app.admin.create_budget(BOT, 1),
        app.admin.fund(ACME, "CREDIT", 1),
        app.admin.freeze(ACME),
    ] {
        request.await.refused(409, "TENANT_CLOSED");
    }
    assert_eq!(app.figures(ACME).await, [998, 2, 0, 0]);
}

#[tokio::test]
async fn a_replay_outranks_the_closure_of_its_tenant() {
    let (app, acme) = App::with_acme().await;
    let requests = mutations(&acme).await;
    let mut originals = Vec::new();
    for request in &requests {
        originals.push(request.send().await);
    }

    app.set_acme_status("CLOSED").await;
    for (request, original) in requests.into_iter().zip(originals) {
        let replay = request.await;
        assert_eq!(replay.expect(original.status)["decision"], original.body["decision"]);
    }
}

#[tokio::test]
async fn a_tenant_whose_status_is_unreadable_fails_closed_and_alone() {
    let (app, acme) = App::with_acme().await;
    let globex = app.admin.provision("globex", 1_000).await;
    let requests = mutations(&acme).await;

    app.set_acme_status("GARBLED").await;
    for request in requests {
        let (broken, neighbour) =
            tokio::join!(request.into_future(), globex.reserve("tenant:globex", 1).into_future());
        assert!(broken.status >= 500 && broken.body["error"] == "INTERNAL_ERROR", "{broken}");
        neighbour.id();
    }
}
