use futures_util::future::join_all;
use serde_json::Value;

use crate::harness::{Process, eventually};
use crate::operator::{DOLLAR, Operator, Outcome};

#[tokio::test]
async fn every_page_is_followed() {
    let (operator, agent) = Operator::with_acme().await;
    join_all((0..230).map(async |_| agent.reserve("tenant:acme", 1).await.ok())).await;
    let count = async |line| operator.json(line).await.as_array().unwrap().len();
    assert_eq!(count("reservation list").await, 230);
    assert_eq!(count("reservation list --limit 101").await, 101);
    assert_eq!(count("reservation list --until 1h").await, 0);
}

#[tokio::test]
async fn the_audit_log_and_the_events_say_what_was_done() {
    let (operator, agent) = Operator::with_acme().await;
    operator.ok("budget fund acme $2.50 --reason top-up").await;
    agent.reserve("tenant:acme/agent:bot", 200 * DOLLAR).await.expect(409);

    let audit = operator.ok("audit --operation fundBudget --since 1h").await;
    audit.says("fundBudget tenant:acme $2.50 200 admin").says("top-up").omits("createTenant");
    let events = operator.ok("events list --type reservation.denied").await;
    events.says("by=tenant:acme cause=BUDGET_EXCEEDED remaining=$102.50 requested=$200.00");
}

#[tokio::test]
async fn following_prints_each_event_once_and_in_order() {
    let operator = Operator::start().await;
    for tenant in ["too-old", "first"] {
        operator.api().create_tenant(tenant).await.created();
    }
    let follower = Process::spawn(&mut operator.command("events --follow -n 1 --json"));
    eventually("the tail", async || follower.has_printed("first")).await;
    for tenant in ["second", "third"] {
        operator.api().create_tenant(tenant).await.created();
        eventually(tenant, async || follower.has_printed(tenant)).await;
    }
    let owner = |line| serde_json::from_str::<Value>(line).unwrap()["tenant_id"].take();
    assert_eq!(
        follower.stdout().lines().map(owner).collect::<Vec<_>>(),
        ["first", "second", "third"]
    );
}

#[tokio::test]
async fn usage_is_totalled_with_the_largest_first() {
    let (operator, agent) = Operator::with_acme().await;
    for (name, cost) in [("a", DOLLAR), ("b", 2 * DOLLAR), ("b", DOLLAR / 2)] {
        agent.event(&format!("tenant:acme/agent:{name}"), cost).await.created();
    }
    operator.ok("usage").await.says("acme b $2.50 2 acme a $1.00 1").says("In all, $3.50.");
    let by_model = operator.ok("usage --by action_name --unit usd --every month --agent b").await;
    by_model.says("-01 test-model $2.50 2");
    operator.ok("usage --top 1 --unit usd").await.says("In all, $2.50.").says("these rows alone");
    operator.ok("usage --csv --by agent").await.says("250000000");
    operator
        .ok("charges --agent a")
        .await
        .says("tenant:acme/agent:a test-model $1.00")
        .omits("agent:b");
}

#[tokio::test]
async fn a_range_is_printed_and_is_never_empty() {
    let (operator, agent) = Operator::with_acme().await;
    agent.event("tenant:acme", DOLLAR).await.created();
    for command in ["usage", "charges", "audit", "events", "reservation list", "webhook replay w"] {
        let empty = operator.run(&format!("{command} --since 2027-01-04 --until 2027-01-04")).await;
        empty.exits(2).says("the range is empty").says("pass --day");
    }
    for range in ["--since 2199-01-01", "--since 1h --until 1h"] {
        operator.run(&format!("usage {range}")).await.exits(2).says("the range is empty");
    }
    operator.ok("usage").await.says("Range: from the oldest record up to now.");

    let at = operator.json("charges").await[0]["timestamp"].take();
    let at = at.as_str().unwrap();
    for flag in [format!("--day {}", &at[..10]), format!("--month {}", &at[..7])] {
        operator.ok(&format!("usage {flag}")).await.says("In all, $1.00.");
    }
    let short_day = operator.ok("usage --day 2021-03-14 --time-zone America/New_York").await;
    short_day
        .says("from 2021-03-14 00:00:00 EST up to 2021-03-15 00:00:00 EDT")
        .says("No spending");
    let local =
        Outcome::of(operator.command("audit --month 2020-12").env("TZ", "Asia/Tokyo")).await;
    local.exits(0).says("from 2020-12-01 00:00:00 JST up to 2021-01-01 00:00:00 JST");
    operator.run("usage --month 2027-13").await.exits(2).says("a month such as 2027-01");
}
