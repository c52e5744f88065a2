//! Whatever is sent, the answer is the protocol's error, with the field named.

use crate::harness::*;
use crate::routes::mutations;

const BODY_LIMIT: usize = 1 << 20;

fn text(characters: usize) -> Value {
    "é".repeat(characters).into()
}

fn entries(count: usize) -> Value {
    (0..count).map(|n| (format!("k{n}"), "v")).collect()
}

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!(1), |inner, _| json!({ "a": inner }))
}

/// A valid request for every operation that has a body.
async fn requests_with_bodies(app: &App, acme: &Client) -> Vec<Request> {
    let mut requests = mutations(acme).await;
    requests.extend([
        app.admin.create_tenant("globex"),
        app.admin.create_key("acme"),
        app.admin.create_budget(BOT, 1),
        app.admin.fund(ACME, "CREDIT", 1),
        app.admin.freeze(ACME).json(json!({})),
        app.admin.unfreeze(ACME).json(json!({})),
    ]);
    requests
}

/// Every field of a body at any depth, with its dotted path.
fn fields(body: &Value) -> Vec<(String, &Value)> {
    let members = body.as_object().into_iter().flatten();
    let with_children = members.flat_map(|(name, value)| {
        let children =
            fields(value).into_iter().map(move |(path, v)| (format!("{name}.{path}"), v));
        [(name.clone(), value)].into_iter().chain(children)
    });
    with_children.collect()
}

#[tokio::test]
async fn every_field_refuses_what_its_type_cannot_hold() {
    let (app, acme) = App::with_acme().await;
    for request in requests_with_bodies(&app, &acme).await {
        request.clone().set("surprise", 1).await.invalid("surprise");
        for (path, value) in fields(&request.body()) {
            let literals: &[&str] = match value {
                Value::Number(_) => {
                    &["1.9", r#""5""#, "-1", "9223372036854775808", "1e400", "true", "null", "[1]"]
                }
                Value::String(_) if path.starts_with("action.") => &["5", "{}"],
                Value::String(_) => &[r#""a\u0000b""#, r#""\ud800""#, "5", "{}"],
                Value::Bool(_) => &[r#""true""#, "1"],
                _ => &["null", r#""text""#, r#"["USD_MICROCENTS",1]"#],
            };
            for literal in literals {
                with_literal(&request, &path, literal).await.invalid(&path);
            }
            if value.is_object() {
                let unknown = format!("{path}.surprise");
                request.clone().set(&unknown, 1).await.invalid(&unknown);
            }
        }
    }
    assert_eq!(app.figures(ACME).await, [998, 2, 0, 0]);
}

#[tokio::test]
async fn a_missing_field_is_named() {
    let (app, acme) = App::with_acme().await;
    for request in requests_with_bodies(&app, &acme).await {
        for (path, _) in fields(&request.body()) {
            if path != "dry_run" {
                let refusal = request.clone().without(&path).await;
                path.split('.').for_each(|name| refusal.invalid(name));
            }
        }
    }
    let only_dimensions = json!({ "dimensions": { "team": "ops" } });
    acme.reserve(ACME, 1).set("subject", only_dimensions).await.invalid("subject");
}

#[tokio::test]
async fn a_body_that_is_not_one_json_object_is_refused() {
    let (app, acme) = App::with_acme().await;
    for request in requests_with_bodies(&app, &acme).await {
        let valid = request.body().to_string();
        for body in [
            b"null".to_vec(),
            b"[]".into(),
            b"{\"reason\":\"\xff\"}".into(),
            valid[..valid.len() - 1].into(),
            valid.repeat(2).into(),
            "[".repeat(100_000).into(),
        ] {
            request.clone().raw(body).await.refused(400, "INVALID_REQUEST");
        }
    }
    acme.reserve(ACME, 1).raw("").await.refused(400, "INVALID_REQUEST");
    let twice = r#"{"unit":"USD_MICROCENTS","amount":1,"amount":2}"#;
    with_literal(&acme.reserve(ACME, 1), "estimate", twice).await.invalid("amount");
}

#[tokio::test]
async fn each_bound_admits_its_edge_and_nothing_beyond() {
    let (app, acme) = App::with_acme().await;
    let held = async || acme.reserve(ACME, 1).await.id();
    let name = |length| json!("a".repeat(length));
    let reserve = || acme.reserve(ACME, 1);
    let tenant = |id| app.admin.create_tenant(id);
    let past_int64 = json!(1_u64 << 63);

    for (request, field, edge, beyond) in [
        (reserve(), "idempotency_key", text(1), text(0)),
        (reserve(), "idempotency_key", text(256), text(257)),
        (reserve(), "subject.agent", name(1), name(0)),
        (reserve(), "subject.agent", name(128), name(129)),
        (reserve(), "subject.dimensions", entries(16), entries(17)),
        (reserve(), "subject.dimensions.team", text(256), text(257)),
        (reserve(), "action.kind", text(64), text(65)),
        (reserve(), "action.name", text(256), text(257)),
        (reserve(), "action.tags", vec![text(1); 10].into(), vec![text(1); 11].into()),
        (reserve(), "action.tags", json!([text(64)]), json!([text(65)])),
        (reserve(), "ttl_ms", json!(1_000), json!(999)),
        (reserve(), "ttl_ms", json!(DAY), json!(DAY + 1)),
        (reserve(), "grace_period_ms", json!(0), json!(-1)),
        (reserve(), "grace_period_ms", json!(60_000), json!(60_001)),
        (reserve(), "metadata", nested(32), nested(33)),
        (acme.extend(&held().await, 1), "extend_by_ms", json!(1), json!(0)),
        (acme.extend(&held().await, 1), "extend_by_ms", json!(DAY), json!(DAY + 1)),
        (tenant("one"), "tenant_id", name(3), name(2)),
        (tenant("one"), "tenant_id", name(64), name(65)),
        (tenant("one"), "name", text(256), text(257)),
        (tenant("two"), "metadata", entries(32), entries(33)),
        (tenant("three"), "default_reservation_ttl_ms", json!(1_000), json!(999)),
        (tenant("four"), "max_reservation_ttl_ms", json!(DAY), json!(DAY + 1)),
        (tenant("five"), "max_reservation_extensions", json!(i64::MAX), past_int64),
        (app.admin.create_key("acme"), "name", text(256), text(257)),
        (app.admin.create_key("acme"), "description", text(1_024), text(1_025)),
        (app.admin.fund(ACME, "CREDIT", 1), "reason", text(512), text(513)),
    ] {
        request.clone().set(field, beyond).await.invalid(field);
        let accepted = request.set(field, edge).await;
        assert!(accepted.status < 300, "{accepted}");
    }
}

#[tokio::test]
async fn a_value_outside_its_vocabulary_is_refused() {
    let (app, acme) = App::with_acme().await;
    let reserve = acme.reserve(ACME, 1);
    let (tenant, key) = (app.admin.create_tenant("globex"), app.admin.create_key("acme"));
    let (budget, fund) = (app.admin.create_budget(BOT, 1), app.admin.fund(ACME, "CREDIT", 1));

    for (request, field, values) in [
        (&reserve, "estimate.unit", json!(["tokens", "EUR", { "TOKENS": null }])),
        (&reserve, "overage_policy", json!(["reject", ""])),
        (&reserve, "subject.agent", json!(["a/toolset:b", "a:b", "a b", "*", "é", "a\n"])),
        (&reserve, "subject.dimensions", json!([{ "a": 1 }])),
        (&reserve, "action.tags", json!(["prod"])),
        (&reserve, "metadata", json!([[], "text"])),
        (&tenant, "tenant_id", json!(["Acme", "a_b", "a/b", "__system__"])),
        (&tenant, "metadata", json!([{ "a": 1 }, { "a": "\0" }])),
        (&tenant, "reservation_expiry_policy", json!(["NEVER"])),
        (&key, "permissions", json!([["*"], ["reservations:delete"], "balances:read"])),
        (
            &key,
            "scope_filter",
            json!([["eng"], ["*"], ["team:a"], ["agent:"], ["agent:a*"], [BOT]]),
        ),
        (&key, "expires_at", json!(["tomorrow", "2027-01-15", T0])),
        (&budget, "rollover_policy", json!(["ALWAYS"])),
        (&budget, "period_start", json!(["2027-02-30T00:00:00Z"])),
        (&budget, "scope", json!(["", "agent:bot", "tenant:acme/", "tenant:acme/agent:*"])),
        (&budget, "scope", json!(["tenant:acme/agent:a/app:b", "tenant:acme/agent:a/agent:b"])),
        (&budget, "scope", json!(["tenant:Acme", "tenant:acme/Agent:a", "tenant:acme/agent:-a"])),
        (&fund, "operation", json!(["credit", "GIFT"])),
    ] {
        for value in values.as_array().unwrap() {
            request.clone().set(field, value.clone()).await.invalid(field);
        }
    }
}

#[tokio::test]
async fn a_bad_query_parameter_is_named() {
    let (app, acme) = App::with_acme().await;
    let (list, balances) = (acme.reservations(""), acme.balances("tenant=acme"));
    let limits = ["0", "201", "-1", "abc", "1.5", "99999999999999999999"];
    let lookup = app.admin.lookup_budget(ACME);

    for (request, parameter, values) in [
        (&list, "limit", &limits[..]),
        (&balances, "limit", &limits),
        (&list, "status", &["active", "DONE"]),
        (&list, "sort_by", &["name", "status; DROP TABLE reservations"]),
        (&list, "sort_dir", &["up"]),
        (&list, "idempotency_key", &["\0"]),
        (&list, "agent", &["\0"]),
        (&list, "cursor", &["\0"]),
        (&balances, "workspace", &["\0"]),
        (&balances, "include_children", &["maybe"]),
        (&app.admin.reservations(""), "tenant", &["\0"]),
        (&lookup, "scope", &["", "acme", "tenant:acme\0"]),
        (&lookup, "unit", &["", "EUR"]),
        (&app.admin.revoke_key("key"), "reason", &["\0", &"a".repeat(513)]),
    ] {
        for value in values {
            request.clone().query(parameter, value).await.invalid(parameter);
        }
    }
    app.admin.get("/v1/admin/budgets/lookup?unit=TOKENS").await.invalid("scope");
    app.admin.get("/v1/admin/budgets/lookup?scope=tenant:acme").await.invalid("unit");
}

#[tokio::test]
async fn an_id_that_no_store_could_hold_is_the_fault_of_the_client() {
    let (app, acme) = App::with_acme().await;
    for id in ["a%00b", "%FF", &"a".repeat(5_000)] {
        for request in [
            acme.reservation(id),
            acme.commit(id, 1),
            app.admin.release(id),
            app.admin.get(&format!("/v1/admin/tenants/{id}")),
            app.admin.revoke_key(id),
        ] {
            let refusal = request.await;
            assert!(matches!(refusal.status, 400 | 404), "{refusal}");
        }
    }
}

#[tokio::test]
async fn a_body_may_fill_one_mebibyte() {
    let (app, acme) = App::with_acme().await;
    for (request, success) in [(acme.reserve(ACME, 1), 200), (app.admin.create_key("acme"), 201)] {
        let body = request.body().to_string();
        let padded = |size: usize| request.clone().raw(" ".repeat(size - body.len()) + &body);
        padded(BODY_LIMIT).await.expect(success);
        padded(BODY_LIMIT + 1).await.refused(413, "INVALID_REQUEST");
    }
}

#[tokio::test]
async fn unknown_routes_and_methods_get_the_error_envelope() {
    let (app, acme) = App::with_acme().await;
    for plane in [Plane::Runtime, Plane::Admin] {
        for path in ["/v1/nothing", "/v2/reservations", "/v1/reservations/1/cancel"] {
            app.admin.get(path).on(plane).await.refused(404, "NOT_FOUND");
        }
    }
    app.admin.create_tenant("globex").on(Plane::Runtime).await.refused(404, "NOT_FOUND");
    acme.reserve(ACME, 1).on(Plane::Admin).await.refused(404, "NOT_FOUND");

    for (method, path, allowed) in [
        ("GET", "/v1/decide", "POST"),
        ("DELETE", "/v1/reservations", "POST"),
        ("PUT", "/v1/reservations/1", "GET"),
        ("DELETE", "/v1/admin/budgets/fund", "POST"),
    ] {
        let refusal = app.admin.request(method, path).await;
        refusal.refused(405, "INVALID_REQUEST");
        assert!(refusal.header("Allow").is_some_and(|allow| allow.contains(allowed)), "{refusal}");
    }
}
