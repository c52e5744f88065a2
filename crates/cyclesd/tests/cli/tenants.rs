use crate::operator::{DOLLAR, Operator};

#[tokio::test]
async fn a_tenant_is_created_and_changed() {
    let operator = Operator::start().await;
    operator.ok("tenant list").await.says("No tenants.");
    operator.ok("tenant create acme --name Acme --max-ttl 10m").await;
    operator.ok("tenant update acme --overage reject").await;

    let tenant = operator.json("tenant show acme").await;
    assert_eq!(tenant["max_reservation_ttl_ms"], 600_000);
    assert_eq!(tenant["default_commit_overage_policy"], "REJECT");
    operator.ok("tenant list --status active").await.says("acme Acme ACTIVE");
}

#[tokio::test]
async fn suspending_and_closing_say_what_they_touch_and_need_consent() {
    let (operator, agent) = Operator::with_acme().await;
    agent.reserve("tenant:acme/agent:a", DOLLAR).await.ok();
    agent.reserve("tenant:acme/agent:b", DOLLAR / 4).await.ok();

    let refused = operator.run("tenant close acme").await.exits(7).says("--yes");
    refused.says("closes 1 budget, revokes 1 key").says("Calls in flight: 2, holding $1.25");
    agent.decide("tenant:acme", 1).await.ok();

    operator.ok("tenant suspend acme --yes").await;
    assert_eq!(operator.json("tenant show acme").await["status"], "SUSPENDED");
    operator.ok("tenant reactivate acme").await;
    agent.reserve("tenant:acme", 1).await.ok();

    operator.ok("tenant close acme -y").await;
    assert_eq!(operator.api().ledger("tenant:acme").await.reserved, 0);
}
