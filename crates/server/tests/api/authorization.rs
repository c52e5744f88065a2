//! What a valid key may touch: its tenant, its permissions and its scope filter.

use crate::harness::*;
use crate::routes::{PERMISSIONS, tenant_routes};

#[tokio::test]
async fn each_route_needs_exactly_its_permission() {
    let (app, acme) = App::with_acme().await;
    let exact = PERMISSIONS.map(|permission| (json!([permission]), vec![permission]));
    let broad = [
        (json!(["admin:read"]), vec!["balances:read", "budgets:read"]),
        (json!(["admin:write"]), vec!["budgets:write"]),
        (json!(["admin:budgets:read", "admin:budgets:write"]), vec![]),
        (json!([]), vec![]),
    ];

    for (permissions, grants) in exact.into_iter().chain(broad) {
        let caller = app.key(json!({ "permissions": permissions })).await;
        for route in tenant_routes(&acme, &caller, ACME).await {
            if grants.contains(&route.permission) {
                route.succeeds().await;
            } else {
                let on_admin_port = route.is_on_admin_port();
                let code = if on_admin_port { "INSUFFICIENT_PERMISSIONS" } else { "FORBIDDEN" };
                route.request.await.refused(403, code).naming(route.permission);
            }
        }
    }
}

#[tokio::test]
async fn another_tenant_is_refused_everywhere_and_learns_nothing() {
    let app = App::start().await;
    let acme = app.admin.provision("acme", 987_654).await;
    // A tenant whose id begins like the other's.
    app.admin.provision("acm", 1_000).await;
    let key = app.admin.create_key("acm").set("permissions", PERMISSIONS).await.created();
    let stranger = app.admin.holder_of(&key);

    for route in tenant_routes(&acme, &stranger, ACME).await {
        let refusal = route.request.await;
        assert!(!refusal.refused(403, "FORBIDDEN").message().contains("98765"), "{refusal}");
        assert_eq!(refusal.body.get("details"), None);
    }
    // A budget that does not exist looks the same as one that does.
    stranger.lookup_budget(BOT).await.refused(403, "FORBIDDEN");
    stranger.fund(ACME, "CREDIT", 1).query("tenant_id", "acme").await.refused(403, "FORBIDDEN");
    assert_eq!(app.figures(ACME).await, [987_652, 2, 0, 0]);
}

#[tokio::test]
async fn the_tenant_of_a_subject_is_compared_before_it_is_lowercased() {
    let (_app, acme) = App::with_acme().await;
    acme.reserve("tenant:ACME", 1).await.refused(403, "FORBIDDEN");
}

#[tokio::test]
async fn a_scope_filter_confines_every_route() {
    let (app, acme) = App::with_acme().await;
    let filter = ["workspace:eng", "agent:*"];
    let caller = app.key(json!({ "permissions": PERMISSIONS, "scope_filter": filter })).await;
    let (inside, outside) = ("tenant:acme/workspace:eng", "tenant:acme/workspace:ops/agent:bot");
    app.budget(inside, 100).await;
    app.budget(outside, 100).await;

    for route in tenant_routes(&acme, &caller, inside).await {
        route.succeeds().await;
    }
    for scope in [outside, ACME] {
        for route in tenant_routes(&acme, &caller, scope).await {
            if !route.is_list() {
                route.request.await.refused(403, "FORBIDDEN").naming("scope_filter");
            }
        }
    }
}

#[tokio::test]
async fn a_filter_admits_the_same_scopes_for_spending_and_in_lists() {
    let (app, acme) = App::with_acme().await;
    let scopes = [
        "tenant:acme",
        "tenant:acme/agent:a_b",
        "tenant:acme/app:eng",
        "tenant:acme/workspace:eng",
        "tenant:acme/workspace:eng/agent:a_b",
        "tenant:acme/workspace:eng/agent:axb",
        "tenant:acme/workspace:engineering",
        "tenant:acme/workspace:ops/agent:a_b",
    ];
    at_once(scopes[1..].iter().map(|scope| app.admin.create_budget(scope, 10))).await;
    at_once(scopes.map(|scope| acme.reserve(scope, 1))).await;

    for (filter, admitted) in [
        (&[][..], &[0, 1, 2, 3, 4, 5, 6, 7][..]),
        (&["agent:*"], &[0, 1, 2, 3, 4, 5, 6, 7]),
        (&["tenant:acme"], &[0, 1, 2, 3, 4, 5, 6, 7]),
        (&["tenant:globex"], &[]),
        (&["workspace:eng"], &[3, 4, 5]),
        (&["workspace:ENG", "agent:*"], &[3, 4, 5]),
        (&["workspace:eng", "workspace:ops"], &[3, 4, 5, 7]),
        (&["workspace:eng", "agent:a_b"], &[4]),
        (&["agent:a_b"], &[1, 4, 7]),
    ] {
        let caller = app.key(json!({ "scope_filter": filter })).await;
        let admitted: Vec<_> = admitted.iter().map(|&index| scopes[index]).collect();
        for scope in scopes {
            caller.decide(scope, 1).await.expect(if admitted.contains(&scope) { 200 } else { 403 });
        }
        for (list, field) in [
            (caller.reservations("sort_by=scope_path&sort_dir=asc&limit=2"), "reservations"),
            (caller.balances("tenant=acme&limit=2"), "balances"),
        ] {
            let rows = list.pages(field).await.concat().into();
            assert_eq!(column(&rows, "scope_path"), admitted, "{field} for {filter:?}");
        }
    }
}

#[tokio::test]
async fn a_query_narrows_a_scope_filter_and_never_widens_it() {
    let (app, acme) = App::with_acme().await;
    let ops = "tenant:acme/workspace:ops";
    app.budget(ops, 10).await;
    acme.reserve(ops, 1).set("idempotency_key", "k").await.id();
    let caller = app.key(json!({ "scope_filter": ["workspace:eng"] })).await;

    assert_eq!(caller.balances("workspace=ops").await.ok()["balances"], json!([]));
    for query in ["workspace=ops", "idempotency_key=k"] {
        assert_eq!(caller.reservations(query).await.ok()["reservations"], json!([]));
    }
}
