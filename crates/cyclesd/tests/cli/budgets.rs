use crate::operator::{DOLLAR, Operator};

const BOT: &str = "tenant:acme/agent:bot";

#[tokio::test]
async fn money_is_typed_and_shown_exactly() {
    let (operator, agent) = Operator::with_acme().await;
    operator.ok("budget create acme/agent:Bot $12.50 --overdraft 1usd").await.says("$12.50");
    operator.ok("budget fund acme/agent:bot $0.00000007").await;
    assert_eq!(operator.api().ledger(BOT).await.allocated, 1_250_000_007);
    agent.event(BOT, 5 * DOLLAR).await.created();

    let table = operator.ok("budget list --scope acme/agent").await;
    table.says("tenant:acme/agent:bot $12.50 $5.00 $0.00 $7.50 39 ACTIVE");
    operator.ok("budget show acme/agent:bot").await.says("remaining $7.50000007");
}

#[tokio::test]
async fn what_a_shell_leaves_of_unquoted_dollars_is_refused() {
    let (operator, _) = Operator::with_acme().await;
    operator.run("budget fund acme 2.50").await.exits(2).says("quote dollars");
    assert_eq!(operator.api().ledger("tenant:acme").await.allocated, 100 * DOLLAR);
}

#[tokio::test]
async fn only_funding_that_takes_something_away_asks() {
    let (operator, agent) = Operator::with_acme().await;
    agent.event(BOT, 30 * DOLLAR).await.created();
    agent.reserve(BOT, DOLLAR).await.ok();
    let figures = async || {
        let ledger = operator.api().ledger("tenant:acme").await;
        (ledger.allocated / DOLLAR, ledger.spent / DOLLAR)
    };
    for line in ["debit acme $10", "set acme $50", "reset acme $500"] {
        operator.run(&format!("budget {line}")).await.exits(7).says("Calls in flight hold $1.00");
    }
    operator.run("budget debit acme $70 --yes").await.exits(5).says("$69.00 remaining");
    assert_eq!(figures().await, (100, 30));

    for (line, expected) in [
        ("set acme $200", (200, 30)),
        ("fund acme $5 --idempotency-key once", (205, 30)),
        ("fund acme $5 --idempotency-key once", (205, 30)),
        ("debit acme $10 --yes", (195, 30)),
        ("reset acme $50 --yes", (50, 0)),
    ] {
        operator.ok(&format!("budget {line}")).await;
        assert_eq!(figures().await, expected, "{line}");
    }
}

#[tokio::test]
async fn a_freeze_needs_a_unit_only_where_there_are_several() {
    let (operator, agent) = Operator::with_acme().await;
    operator.ok("budget create acme/agent:bot 2Mtokens").await;
    operator.ok("budget freeze acme --yes --reason audit").await;
    agent.reserve(BOT, 1).await.refused(409, "BUDGET_FROZEN");

    operator.ok("budget create acme 5credits").await;
    operator.run("budget unfreeze acme").await.exits(2).says("pass --unit");
    operator.ok("budget unfreeze acme --unit usd").await;
    agent.reserve(BOT, 1).await.ok();
    operator.run("budget show acme/agent:bo").await.exits(4);
}

#[tokio::test]
async fn a_hold_is_found_and_released() {
    let (operator, agent) = Operator::with_acme().await;
    let id = agent.reserve(BOT, 3 * DOLLAR).await.id();
    agent.reserve("tenant:acme/agent:other", DOLLAR).await.ok();
    operator.ok("reservation list --agent bot --status active").await.says(&id).omits("other");
    operator.ok("reservation list").await.says("CREATED AGE EXPIRES");

    operator.run(&format!("reservation release {id}")).await.exits(7).says("has held $3.00");
    operator.ok(&format!("reservation release {id} --yes")).await;
    assert_eq!(operator.api().ledger("tenant:acme").await.reserved, DOLLAR);
    operator.run(&format!("reservation release {id}")).await.exits(5);
}

#[tokio::test]
async fn a_point_before_three_digits_is_neither_read_nor_printed() {
    let (operator, _) = Operator::with_acme().await;
    for amount in ["$1.000", "200.000tokens"] {
        let refused = operator.run(&format!("budget create {BOT} {amount}")).await;
        refused.exits(2).says("is ambiguous").omits("quote dollars");
    }
    operator.ok(&format!("budget create {BOT} $1.1250")).await.says("$1.1250");
    let file = operator.ok("export").await.says("\"$1.1250\"").stdout;
    operator.apply(&file, "--check").await.exits(0);
}
