//! A retry gets the original answer and changes nothing.

use crate::harness::*;
use crate::routes::mutations;

/// The same key on a request that differs in one optional field.
fn altered(request: &Request) -> Request {
    let is_release = request.body().as_object().unwrap().len() == 1;
    request.clone().set(if is_release { "reason" } else { "metadata.altered" }, "yes")
}

/// The answer without the one field that a replay recomputes.
fn stable(mut answer: Response) -> (u16, Value) {
    assert!(answer.status < 300, "{answer}");
    answer.body.as_object_mut().unwrap().remove("remaining_ttl_ms");
    (answer.status, answer.body)
}

#[tokio::test]
async fn a_replay_is_the_original_answer_after_balances_move_and_the_server_restarts() {
    let (app, acme) = App::with_acme().await;
    let mut originals = Vec::new();
    for request in mutations(&acme).await {
        originals.push((stable(request.send().await), request));
    }
    acme.event(ACME, 5_000).await.created();
    app.sweep_at(HOUR).await;
    let ledger = app.admin.ledger(ACME).await;

    for (original, request) in &originals {
        assert_eq!(&stable(request.send().await), original, "{request}");
    }
    let app = app.restart().await;
    for (original, request) in &originals {
        assert_eq!(&stable(request.at(&app.admin).await), original, "{request}");
    }
    assert_eq!(app.admin.ledger(ACME).await, ledger);
}

#[tokio::test]
async fn a_key_reused_for_another_request_is_a_mismatch() {
    let (_app, acme) = App::with_acme().await;
    for request in mutations(&acme).await {
        stable(request.send().await);
        altered(&request).await.refused(409, "IDEMPOTENCY_MISMATCH");
    }
}

#[tokio::test]
async fn every_field_of_a_reserve_counts_toward_a_mismatch() {
    let (_app, acme) = App::with_acme().await;
    let reserve = acme.reserve(BOT, 10);
    reserve.send().await.id();
    for (field, value) in [
        ("subject.agent", json!("other")),
        ("subject.dimensions.region", json!("eu")),
        ("action.name", json!("other")),
        ("action.tags", json!(["prod"])),
        ("estimate.amount", json!(11)),
        ("estimate.unit", json!("TOKENS")),
        ("ttl_ms", json!(1_000)),
        ("grace_period_ms", json!(0)),
        ("overage_policy", json!("REJECT")),
        ("dry_run", json!(true)),
    ] {
        reserve.clone().set(field, value).await.refused(409, "IDEMPOTENCY_MISMATCH");
    }

    let dry_run = acme.dry_run(BOT, 10);
    dry_run.send().await.ok();
    dry_run.set("dry_run", false).await.refused(409, "IDEMPOTENCY_MISMATCH");
}

#[tokio::test]
async fn another_spelling_of_the_same_json_is_a_replay() {
    let (_app, acme) = App::with_acme().await;
    let reserve = |body: &str| acme.reserve(ACME, 0).raw(body);
    let first = r#"{"idempotency_key":"k","subject":{"tenant":"acme","dimensions":{"a":"1","b":"2"}},
        "action":{"kind":"k","name":"n"},"estimate":{"unit":"USD_MICROCENTS","amount":5},
        "metadata":{"x":1,"y":{"p":"A","q":[1,2]}}}"#;
    let second = r#"{ "metadata": {"y": {"q": [1, 2], "p": "\u0041"}, "x": 1},
        "estimate": {"amount": 5, "unit": "USD_MICROCENTS"}, "action": {"name": "n", "kind": "k"},
        "subject": {"dimensions": {"b": "2", "a": "1"}, "tenant": "acme"}, "idempotency_key": "k" }"#;
    assert_eq!(reserve(first).await.id(), reserve(second).await.id());
}

#[tokio::test]
async fn the_header_must_agree_with_the_body() {
    let (_app, acme) = App::with_acme().await;
    for request in mutations(&acme).await {
        let key = request.body()["idempotency_key"].clone();
        request.clone().header("X-Idempotency-Key", "other").await.invalid("X-Idempotency-Key");
        stable(request.header("X-Idempotency-Key", key.as_str().unwrap()).await);
    }
}

#[tokio::test]
async fn a_key_belongs_to_one_tenant_one_endpoint_and_one_reservation() {
    let (app, acme) = App::with_acme().await;
    let globex = app.admin.provision("globex", 1_000).await;
    let keyed = |request: Request| request.set("idempotency_key", "shared");

    for (caller, scope) in [(&acme, ACME), (&globex, "tenant:globex")] {
        keyed(caller.decide(scope, 1)).await.ok();
        let first = keyed(caller.reserve(scope, 100)).await.id();
        let second = caller.reserve(scope, 100).await.id();
        for (id, actual) in [(&first, 10), (&second, 20)] {
            keyed(caller.extend(id, actual)).await.ok();
            keyed(caller.commit(id, actual)).await.ok();
        }
        keyed(caller.release(&first)).await.refused(409, "RESERVATION_FINALIZED");
        keyed(caller.event(scope, 40)).await.created();
        assert_eq!(app.figures(scope).await, [930, 0, 70, 0]);
    }
}

#[tokio::test]
async fn a_refusal_is_not_remembered_but_an_evaluation_is() {
    let (app, acme) = App::with_acme().await;
    let reserve = acme.reserve(ACME, 2_000);
    let evaluations = [acme.decide(ACME, 2_000), acme.dry_run(ACME, 2_000)];
    reserve.send().await.refused(409, "BUDGET_EXCEEDED");
    at_once(evaluations.clone()).await;

    app.admin.fund(ACME, "CREDIT", 1_000).await.ok();
    for evaluation in evaluations {
        assert_eq!(evaluation.await.ok()["decision"], "DENY");
    }
    reserve.await.id();
}

#[tokio::test]
async fn a_replay_recomputes_the_remaining_lease_from_its_own_deadline() {
    let (app, acme) = App::with_acme().await;
    let reserve = acme.reserve(ACME, 1);
    let id = reserve.send().await.id();
    let extend = acme.extend(&id, 10_000);
    extend.send().await.ok();
    acme.extend(&id, HOUR).await.ok();
    let remaining = async |request: &Request| request.send().await.ok()["remaining_ttl_ms"].clone();

    for (time, of_reserve, of_extend) in [(1_000, TTL - 1_000, TTL + 9_000), (TTL + 1, 0, 9_999)] {
        app.set_time(time);
        assert_eq!([remaining(&reserve).await, remaining(&extend).await], [of_reserve, of_extend]);
    }

    app.set_time(0);
    acme.release(&id).await.ok();
    assert_eq!([remaining(&reserve).await, remaining(&extend).await], [0, 0]);
}

#[tokio::test]
async fn a_key_is_remembered_for_the_window_of_its_operation() {
    let (app, acme) = App::with_acme().await;
    let fund = app.admin.fund(ACME, "CREDIT", 1).set("idempotency_key", "k");
    for (request, window) in [
        (acme.decide(ACME, 1), DAY),
        (acme.dry_run(ACME, 1), DAY),
        (acme.reserve(ACME, 1), DAY),
        (fund, DAY),
        (acme.event(ACME, 1), 7 * DAY),
    ] {
        let start = app.clock.now_ms() - T0;
        let original = stable(request.send().await);
        app.sweep_at(start + window - 1).await;
        assert_eq!(stable(request.send().await), original, "{request}");

        // No sweep is needed to free the key, and the sweep spares its new use.
        app.set_time(start + window + 1);
        let reuse = stable(altered(&request).await);
        app.server.sweep().await.unwrap();
        assert_eq!(stable(altered(&request).await), reuse, "{request}");
        request.await.refused(409, "IDEMPOTENCY_MISMATCH");
    }
}

#[tokio::test]
async fn the_key_of_a_day_long_lease_lasts_through_its_grace() {
    let app = App::start().await;
    let acme = app.tenant("acme", json!({ "max_reservation_ttl_ms": DAY })).await;
    let reserve = acme.reserve(ACME, 1).set("ttl_ms", DAY);
    let id = reserve.send().await.id();

    app.sweep_at(DAY + GRACE - 1).await;
    assert_eq!(reserve.await.id(), id);
}

#[tokio::test]
async fn a_replay_is_authorized_like_any_request() {
    let (app, acme) = App::with_acme().await;
    let colleague = app.key(json!({})).await;
    let outsider = app.key(json!({ "scope_filter": ["app:other"] })).await;
    let reader = app.key(json!({ "permissions": ["balances:read"] })).await;

    for request in mutations(&acme).await {
        let original = stable(request.send().await);
        let sent_by = |caller: &Client| request.clone().header("X-Cycles-API-Key", caller.secret());
        assert_eq!(stable(sent_by(&colleague).await), original);
        sent_by(&outsider).await.refused(403, "FORBIDDEN");
        sent_by(&reader).await.refused(403, "FORBIDDEN");
    }
}
