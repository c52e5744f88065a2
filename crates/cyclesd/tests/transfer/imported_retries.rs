//! A request that the reference answered is not carried out a second time.

use cyclesd_testkit::{Request, UNIT, amount, json};

use crate::harness::Process;
use crate::reference::{BOT, HOUR_MS, ROOT, Reference, SECRET, snapshot, uuid};
use crate::store::Store;

fn under(key: &str, request: Request) -> Request {
    request.set("idempotency_key", key)
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn runtime_retries_get_their_answers_and_other_requests_do_not() {
    let reference = Reference::start().await;
    let now_ms = reference.now_ms;
    reference.budget(ROOT, [1_000, 400, 300], json!({}));
    let granted = snapshot(
        [1_000, 0, 300],
        json!({"expires_at": (now_ms + 9).to_string(), "caps_json": r#"{"max_tokens":5}"#}),
    );
    let held = reference.reservation(1, BOT, 300, json!({"reserve_response_json": granted}));
    let extension = snapshot([1_000, 0, 300], json!({"expires_at_ms": now_ms + HOUR_MS}));
    reference.set(&format!("idem:acme:extend:{held}:more:time"), extension);
    let settled = json!({"commit_response_json": snapshot([1_000, 80, 300], json!({}))});
    let cheap = reference.reservation(2, BOT, 100, reference.committed(80, settled));
    let capped = reference.reservation(3, BOT, 100, reference.committed(120, json!({})));
    let release =
        json!({"state": "RELEASED", "released_at": now_ms, "released_idempotency_key": "r"});
    let released = reference.reservation(4, BOT, 50, release);
    let event_id = reference.direct_event(5, BOT, 250, json!({"charged_amount": 200}));
    reference.direct_event(6, BOT, 1, json!({"created_at": now_ms - 8 * 24 * HOUR_MS}));
    let denial =
        json!({"decision": "DENY", "reason_code": "BUDGET_EXCEEDED", "affected_scopes": [ROOT]});
    reference.set("idem:acme:decide:ends-in:hash", denial.clone());
    reference.set("idem:acme:reserve:dry", denial.clone());
    reference.run("SET", ("idem:acme:decide:open", "__decide_pending__:f:1"));

    for store in Store::of_each_kind().await {
        Process::run(&mut reference.import_into(&store)).await;
        let server = store.serve().await;
        let (agent, before) = (server.admin.with_api_key(SECRET), server.admin.ledger(ROOT).await);

        let reserve =
            agent.reserve(BOT, 300).set("metadata", json!({"z": 1e-7})).set("ttl_ms", 5_000);
        let replay = under("reserve-1", reserve).await.ok();
        assert_eq!(
            (&replay["reservation_id"], &replay["expires_at_ms"]),
            (&json!(held), &json!(now_ms + 9))
        );
        assert_eq!(replay["caps"], json!({"max_tokens": 5}));
        assert_eq!(replay["balances"][0]["remaining"], amount(700));
        let replay = under("more:time", agent.extend(&held, HOUR_MS)).await.ok();
        assert_eq!(replay["expires_at_ms"], now_ms + HOUR_MS);
        let replay = under("commit", agent.commit(&cheap, 80)).await.ok();
        assert_eq!(
            (&replay["released"], &replay["balances"][0]["spent"]),
            (&amount(20), &amount(80))
        );
        assert_eq!(under("commit", agent.commit(&capped, 900)).await.ok()["charged"], amount(120));
        under("r", agent.release(&released).set("reason", "not kept")).await.ok();
        let replay = under("event-5", agent.event(BOT, 250)).await.created();
        assert_eq!((&replay["event_id"], &replay["charged"]), (&json!(event_id), &amount(200)));
        assert_eq!(under("ends-in:hash", agent.decide(ROOT, 1)).await.ok(), denial);
        assert_eq!(under("dry", agent.dry_run(ROOT, 1)).await.ok(), denial);
        assert_eq!(under("open", agent.decide(ROOT, 1)).await.ok()["decision"], "ALLOW");

        for (key, other) in [
            ("reserve-1", agent.reserve(BOT, 301)),
            ("reserve-1", agent.reserve(ROOT, 300)),
            ("reserve-1", agent.reserve(BOT, 300).set("estimate.unit", "TOKENS")),
            ("commit", agent.commit(&cheap, 81)),
            ("event-5", agent.event(BOT, 200)),
            ("ends-in:hash", agent.decide(BOT, 1)),
        ] {
            under(key, other).await.refused(409, "IDEMPOTENCY_MISMATCH");
        }
        assert_eq!(server.admin.ledger(ROOT).await, before);
        assert_eq!(agent.reservation(&held).await.ok()["expires_at_ms"], now_ms + HOUR_MS);
        assert_ne!(under("event-6", agent.event(BOT, 1)).await.created()["event_id"], uuid(6));
    }
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn funding_and_bulk_actions_are_not_repeated() {
    let reference = Reference::start().await;
    reference.budget(ROOT, [1_200, 0, 0], json!({}));
    reference.budget(BOT, [10, 0, 0], json!({}));
    for key in ["top-up", &format!("monthly:{ROOT}:{UNIT}")] {
        let key = format!("idempotency:fund:v2:{key}");
        reference.run("PSETEX", (&key, HOUR_MS, "1000|1100|1000|1100|0|0|false|0|0"));
        reference.run("PSETEX", (key + ":hash", HOUR_MS, "f".repeat(64)));
    }
    let funded = json!({
        "scope": ROOT, "unit": UNIT, "funding_operation": "CREDIT", "amount": 100, "idempotency_key": "top-up",
    });
    reference.audit("log_1", "fundBudget", funded);
    let in_bulk = json!({
        "action": "CREDIT", "total_matched": 1, "succeeded_ids": [uuid(9)], "failed_rows": [],
        "skipped_rows": [], "idempotency_key": "monthly",
    });
    reference.audit("log_2", "bulkActionBudgets", in_bulk);
    let suspended = json!({
        "action": "SUSPEND", "total_matched": 0, "succeeded": [], "failed": [], "skipped": [],
        "idempotency_key": "halt",
    });
    reference
        .hash("idem:v2:tenants-bulk:halt", json!({"state": "COMPLETE", "response": suspended}));

    for store in Store::of_each_kind().await {
        Process::run(&mut reference.import_into(&store)).await;
        let server = store.serve().await;
        let admin = &server.admin;
        let replay = under("top-up", admin.fund(ROOT, "CREDIT", 100).set("reason", "x")).await.ok();
        assert_eq!(
            (&replay["previous_allocated"], &replay["new_allocated"]),
            (&amount(1_000), &amount(1_100))
        );
        under("top-up", admin.fund(BOT, "CREDIT", 100)).await.refused(409, "IDEMPOTENCY_MISMATCH");
        let bulk =
            json!({"filter": {"tenant_id": "acme"}, "action": "CREDIT", "amount": amount(100)});
        let replay = under("monthly", admin.post("/v1/admin/budgets/bulk-action", bulk)).await.ok();
        assert_eq!(replay["succeeded"], json!([{"id": uuid(9)}]));
        let bulk = json!({"filter": {"search": "acme"}, "action": "SUSPEND"});
        assert_eq!(
            under("halt", admin.post("/v1/admin/tenants/bulk-action", bulk)).await.ok(),
            suspended
        );
        assert_eq!(
            (admin.ledger(ROOT).await.allocated, admin.ledger(BOT).await.allocated),
            (1_200, 10)
        );
    }
}
