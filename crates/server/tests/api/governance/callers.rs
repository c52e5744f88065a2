//! Every route of both ports, with every kind of caller.

use std::collections::BTreeSet;

use cyclesd_testkit::Spec;

use super::route_table::Who::{self, *};
use super::route_table::{Targets, put_allowance, subscribe, walk};
use super::*;

/// The operations that change nothing although their method is not GET.
const ONLY_ASK: [&str; 3] = ["validateApiKey", "explainReserve", "checkWebhookSubscription"];

struct World {
    app: App,
    targets: Targets,
    /// Each port's own description of itself, in the order of [`Plane`].
    documents: [Spec; 2],
    /// Every permission that a route asks for.
    permissions: BTreeSet<&'static str>,
    _receiver: std::net::TcpListener,
}

impl World {
    async fn new() -> Self {
        let (app, url, _receiver) = with_silent_receiver().await;
        let acme = app.admin.provision("acme", 1_000).await;
        app.admin.provision("globex", 1_000).await;
        app.budget(BOT, 1_000).await;
        put_allowance(&app.admin, "standing").await.created();
        let charges = at_once([acme.event(BOT, 1), acme.event(BOT, 2)]).await;
        let author = app.key(json!({ "permissions": ["admin:write"] })).await;
        let policy = create_policy(&author, "first", BOT).await.created();
        let webhook = async || {
            let fields =
                json!({ "event_types": ["reservation.denied"], "retry_policy.max_retries": 0 });
            let created =
                with_fields(subscribe(&author, "/v1/webhooks", &url), fields).await.created();
            text(&created["subscription"]["subscription_id"]).to_owned()
        };
        let webhooks = [webhook().await, webhook().await];
        acme.reserve(BOT, 5_000).await.expect(409);
        eventually(app.server.deliveries_settled()).await;
        let failed = app.admin.get(&format!("{WEBHOOKS}/{}/deliveries", webhooks[1])).await.ok();
        let targets = Targets {
            holds: [acme.reserve(BOT, 1).await.id(), acme.reserve(BOT, 1).await.id()],
            key: app.admin.create_key("acme").await.created(),
            policy: text(&policy["policy_id"]).into(),
            webhooks,
            delivery: column(&failed["deliveries"], "delivery_id").remove(0),
            event: column(&rows(&app.admin, EVENTS, "").await, "event_id").remove(0),
            charge: text(&charges[0].body["event_id"]).into(),
            url,
        };
        let document = async |plane| Spec::new(app.admin.get("/api-docs").on(plane).await.ok());
        let documents = [document(Plane::Runtime).await, document(Plane::Admin).await];
        let permissions = walk(&acme, &targets).into_iter().filter_map(|(who, _)| who.permission());
        let permissions = permissions.filter(|it| !it.is_empty()).collect();
        Self { app, targets, documents, permissions, _receiver }
    }

    fn walk(&self, caller: &Client) -> Vec<(Who, Request)> {
        walk(caller, &self.targets)
    }

    fn operation(&self, request: &Request) -> &Value {
        let found = self.documents[request.plane as usize].operation_of(request);
        found.unwrap_or_else(|| panic!("no such route: {request}"))
    }

    /// Asserts a success that fits the server's own description, and one audit entry for a write.
    async fn succeeds(&self, who: Who, request: &Request) -> Response {
        let answer = request.send().await;
        // This server signs no evidence.
        assert!(answer.status < 300 || (who, answer.status) == (Anyone, 404), "{answer}");
        let verdict = self.documents[request.plane as usize].check(request, &answer);
        assert_eq!(verdict, Ok(()), "{answer}");

        let id = text(&self.operation(request)["operationId"]);
        if request.plane == Plane::Admin {
            let writes = !request.to_string().starts_with("GET") && !ONLY_ASK.contains(&id);
            let entries = written_by(&self.app, AUDIT, &answer).await;
            assert_eq!(column(&entries, "operation"), writes.then_some(id).as_slice(), "{answer}");
            assert!(!writes || entries[0]["status"] == answer.status, "{entries}");
        }
        answer
    }

    /// All that `acme` owns, and the events that any change to it would have left.
    async fn state_of_acme(&self) -> Vec<Value> {
        let admin = &self.app.admin;
        let mut state = vec![admin.reservations("tenant=acme").await.ok()];
        for list in [KEYS, BUDGETS, POLICIES, EVENTS] {
            state.push(rows(admin, list, "tenant_id=acme").await);
        }
        state
    }
}

#[tokio::test]
async fn the_walk_has_every_route_with_the_keys_that_it_advertises() {
    let world = World::new().await;
    let mut walked = [BTreeSet::new(), BTreeSet::new()];
    for (who, request) in world.walk(&world.app.admin) {
        let operation = world.operation(&request);
        let advertised = operation["security"].as_array().unwrap();
        let is_open = advertised.is_empty() || advertised.contains(&json!({}));
        let takes = |scheme: &str| !is_open && advertised.contains(&json!({ scheme: [] }));
        assert_eq!(takes("AdminKeyAuth"), matches!(who, Admin | AdminOrKey(_)), "{request}");
        assert_eq!(takes("ApiKeyAuth"), who.permission().is_some(), "{request}");
        walked[request.plane as usize].insert(text(&operation["operationId"]));
    }
    for (document, walked) in world.documents.iter().zip(walked) {
        let served = document.operations().map(|operation| text(&operation["operationId"]));
        let missing: Vec<_> = served.filter(|id| !walked.contains(id)).collect();
        assert!(missing.is_empty(), "add these routes to route_table.rs: {missing:?}");
    }
}

#[tokio::test]
async fn without_a_valid_key_only_the_open_routes_answer() {
    let world = World::new().await;
    let World { app, .. } = &world;
    let revoked = app.admin.create_key("acme").set("permissions", json!(world.permissions));
    let revoked = revoked.await.created();
    app.admin.revoke_key(text(&revoked["key_id"])).await.ok();
    let valid = app.key(json!({ "permissions": world.permissions })).await;

    for caller in [
        app.anonymous.clone(),
        app.admin.holder_of(&revoked),
        app.anonymous.with_api_key(ADMIN_KEY),
        app.anonymous.with_admin_key(valid.secret()),
    ] {
        for (who, request) in world.walk(&caller) {
            // A wrong admin key is refused by the one open route that tells the admin more.
            let tells_more = world.operation(&request)["operationId"] == "getHealth";
            if who == Anyone && !(tells_more && caller.is_admin()) {
                world.succeeds(who, &request).await;
                continue;
            }
            let answer = request.send().await;
            answer.refused(401, "UNAUTHORIZED");
            if request.plane == Plane::Admin {
                assert_eq!(entry_of(app, &answer).await["tenant_id"], "__unauth__");
            }
        }
    }
}

#[tokio::test]
async fn the_admin_key_opens_all_but_the_routes_of_tenants() {
    let world = World::new().await;
    for (who, request) in world.walk(&world.app.admin) {
        match who {
            Key(_) => _ = request.await.refused(401, "UNAUTHORIZED"),
            _ => _ = world.succeeds(who, &request).await,
        }
    }
}

#[tokio::test]
async fn a_key_needs_exactly_the_permission_of_its_route_and_none_opens_the_admins() {
    let world = World::new().await;
    let granular = ["admin:budgets:read", "admin:budgets:write", "admin:policies:write"];
    let with = async |permissions: Vec<&str>, index: usize| {
        let caller = world.app.key(json!({ "permissions": permissions })).await;
        world.walk(&caller).remove(index).1
    };
    for (index, (who, _)) in world.walk(&world.app.admin).into_iter().enumerate() {
        let others = world.permissions.iter().copied().filter(|&it| Some(it) != who.permission());
        let mut others: Vec<_> = others.chain(granular).collect();
        match who {
            Anyone => {}
            Admin => {
                others.extend(["admin:read", "admin:write", "admin:audit:read"]);
                with(others, index).await.await.refused(401, "UNAUTHORIZED");
            }
            Key("") | AdminOrKey("") => _ = world.succeeds(who, &with(vec![], index).await).await,
            Key(permission) | AdminOrKey(permission) => {
                others.extend(["admin:read", "admin:write"].into_iter().filter(|wildcard| {
                    wildcard.rsplit(':').next() != permission.rsplit(':').next()
                }));
                let lacking = with(others, index).await;
                let on_admin_port = lacking.plane == Plane::Admin;
                let code = if on_admin_port { "INSUFFICIENT_PERMISSIONS" } else { "FORBIDDEN" };
                lacking.await.refused(403, code).naming(permission);
                world.succeeds(who, &with(vec![permission], index).await).await;
            }
        }
    }
}

#[tokio::test]
async fn another_tenant_or_a_key_of_another_scope_reads_and_changes_nothing() {
    let world = World::new().await;
    let World { app, targets, .. } = &world;
    let key = |tenant| app.admin.create_key(tenant).set("permissions", json!(world.permissions));
    let insider = app.admin.holder_of(&key("acme").await.created());
    let outsiders = [
        key("globex").await.created(),
        key("acme").set("scope_filter", ["agent:other"]).await.created(),
    ];
    let before = world.state_of_acme().await;

    for outsider in outsiders.map(|key| app.admin.holder_of(&key)) {
        for ((who, request), (_, inside)) in
            world.walk(&outsider).into_iter().zip(world.walk(&insider))
        {
            if who.permission().is_none_or(str::is_empty) {
                continue;
            }
            let answer = request.send().await;
            if matches!(answer.status, 403 | 404) {
                continue;
            }
            if answer.message().ends_with("must start with tenant:globex") {
                // The subscription would have been its own, whichever tenant it named.
                continue;
            }
            assert!(request.to_string().starts_with("GET"), "{answer}");
            assert!(!answer.ok().to_string().contains("bot"), "{answer}");
            assert!(inside.await.ok().to_string().contains("bot"), "{request} shows nothing");
        }
        let hook = format!("/v1/webhooks/{}", targets.webhooks[1]);
        outsider.get(&hook).on(Plane::Admin).await.refused(404, "WEBHOOK_NOT_FOUND");
    }
    assert_eq!(world.state_of_acme().await, before);
}

#[tokio::test]
async fn a_cursor_is_of_no_use_to_another_tenant_or_a_narrower_key() {
    let world = World::new().await;
    let World { app, .. } = &world;
    let key = |tenant| app.admin.create_key(tenant).set("permissions", json!(world.permissions));
    let acme = app.admin.holder_of(&key("acme").await.created());
    create_policy(&acme, "second", BOT).await.created();
    let globex = app.admin.holder_of(&key("globex").await.created());
    let narrow = app.admin.holder_of(&key("acme").set("scope_filter", ["agent:x"]).await.created());

    let on_admin_port =
        [BUDGETS, POLICIES, "/v1/balances", "/v1/events", "/v1/webhooks", "/v1/x-cyclesd/charges"];
    let lists = on_admin_port.map(|list| (Plane::Admin, list)).into_iter();
    for (plane, list) in lists.chain([(Plane::Runtime, "/v1/reservations")]) {
        let page = |caller: &Client| caller.get(list).on(plane).query("limit", 1);
        let first = page(&acme).await.ok();
        let cursor = text(&first["next_cursor"]);
        page(&acme).query("cursor", cursor).await.ok();
        for other in [&globex, &narrow] {
            let answer = page(other).query("cursor", cursor).await;
            // Where a tenant has spent nothing, its charges are not searched at all.
            if answer.body["charges"] != json!([]) {
                answer.invalid("cursor");
            }
        }
    }
}
