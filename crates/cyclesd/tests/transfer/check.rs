use cyclesd_testkit::json;

use crate::backup::furnish;
use crate::harness::Process;
use crate::store::Store;

#[tokio::test]
async fn check_names_each_way_in_which_ledgers_and_holds_can_disagree() {
    for store in Store::of_each_kind().await {
        let server = store.serve().await;
        let agent = server.admin.provision("acme", 1_000).await;
        server.admin.create_budget("tenant:acme/agent:bot", 500).await.created();
        let reserve = async |estimate| {
            agent.reserve("tenant:acme/agent:bot", estimate).set("ttl_ms", 3_600_000).await.id()
        };
        let (unheld, stray, torn) = (reserve(10).await, reserve(20).await, reserve(40).await);
        reserve(80).await;
        assert_eq!(store.check().await, "Ledgers: 2. Active holds: 4. Differences: 0.\n");

        store
            .tamper(
                "DELETE FROM holds WHERE reservation_id IN (SELECT reservation_id FROM reservations WHERE estimate = 10);
                 UPDATE reservations SET status = 'RELEASED' WHERE estimate = 20;
                 UPDATE reservations SET held_scopes = 'torn' WHERE estimate = 40;
                 DELETE FROM budgets WHERE scope = 'tenant:acme/agent:bot'",
            )
            .await;
        let output = Process::refusal(&mut store.cyclesd("check"), "disagree").await.stdout();
        for difference in [
            "tenant:acme in USD_MICROCENTS: reserved is 150, but its active reservations hold 90",
            "tenant:acme/agent:bot in USD_MICROCENTS: active reservations hold 90, but it has no ledger",
            &format!("{unheld} is active, but will never expire"),
            &format!("{stray} has a hold that does not match it"),
            &format!("{torn}: the store failed: a stored reservations.held_scopes is unreadable"),
            "Differences: 5.",
        ] {
            assert!(output.contains(difference), "no `{difference}` in:\n{output}");
        }
    }
}

#[tokio::test]
async fn check_recounts_the_holds_of_allowances() {
    let store = Store::sqlite();
    let server = store.serve().await;
    furnish(&server.admin).await.reserve("tenant:acme/agent:bot", 0).await.ok();
    store.check().await;

    store.tamper("UPDATE budgets SET holds = 0").await;
    let output = Process::refusal(&mut store.cyclesd("check"), "disagree").await.stdout();
    assert!(output.contains("allowance:each/agent:bot: it counts 0 holds, but has 1"), "{output}");
    let close = server.admin.patch("/v1/admin/tenants/acme", json!({"status": "CLOSED"}));
    store.tamper("UPDATE budgets SET holds = 1 WHERE scope LIKE '%agent:bot'").await;
    close.await.ok();
    store.check().await;
}
