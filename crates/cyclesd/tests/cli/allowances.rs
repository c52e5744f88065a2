use cyclesd_protocol::Unit;
use serde_json::json;

use crate::operator::{DOLLAR, Operator, Outcome};

#[tokio::test]
async fn five_dollars_a_day_is_one_command() {
    let (operator, agent) = Operator::with_acme().await;
    let set = "allowance set acme daily $5 --per agent --every day --except agent=research $50";
    operator.ok(set).await.says("$5.00 every day for each agent");
    agent.reserve("tenant:acme/agent:bot", 5 * DOLLAR).await.ok();
    agent.reserve("tenant:acme/agent:bot", 1).await.refused(409, "BUDGET_EXCEEDED");
    agent.reserve("tenant:acme/agent:research", 50 * DOLLAR).await.ok();

    operator.ok("allowance list").await.says("acme daily $5.00 day agent 1 2");
    operator.ok("budget fund acme/allowance:daily/agent:bot $1").await;
    let shown = operator.ok("allowance show acme daily").await;
    shown.says("tenant:acme/allowance:daily/agent:bot $6.00 $0.00 $5.00 $1.00");
}

#[tokio::test]
async fn a_change_keeps_the_rest_and_a_cut_asks() {
    let (operator, agent) = Operator::with_acme().await;
    operator.ok("allowance set acme daily $5 --per agent --every day --match workspace=prod").await;
    agent.reserve("tenant:acme/workspace:prod/agent:bot", DOLLAR).await.ok();

    let raised = operator.json("allowance set acme daily $8 --time-zone Asia/Tokyo").await;
    assert_eq!(raised["renew"], json!({"every": "P1D", "time_zone": "Asia/Tokyo"}));
    assert_eq!(raised["match"], json!({"workspace": "prod"}));
    assert_eq!(
        operator.json("allowance set acme daily $8 --clear match").await["match"],
        json!({})
    );

    operator.run("allowance set acme daily $2").await.exits(7).says("Calls in flight hold $1.00");
    operator.run("allowance set acme daily $9 --carry-over 5tokens").await.exits(2);
    operator.run("allowance delete acme daily").await.exits(7).says("It has 1 ledger.");
    operator.ok("allowance delete acme daily --yes").await;
    agent.reserve("tenant:acme/agent:bot", 20 * DOLLAR).await.ok();
}

#[tokio::test]
async fn a_stop_holds_in_every_unit_and_place_until_it_is_undone() {
    let (operator, agent) = Operator::with_acme().await;
    for amount in ["9tokens", "9credits", "9riskpoints"] {
        operator.ok(&format!("budget create acme {amount}")).await;
    }
    let held = agent.reserve("tenant:acme/agent:bot", DOLLAR).await.id();
    let expect = async |name: &str, status| {
        for unit in Unit::ALL {
            let scope = format!("tenant:acme/workflow:dodge/agent:{name}/toolset:web");
            agent.reserve(&scope, 0).set("estimate", json!(unit.of(0))).await.expect(status);
        }
    };

    operator.run("agent stop acme Bot").await.exits(7).says("Calls in flight: 1, holding $1.00");
    operator.ok("agent stop acme Bot --yes").await.says("cyclesd agent resume acme Bot");
    expect("BOT", 409).await;
    expect("other", 200).await;
    agent.commit(&held, DOLLAR).await.ok();
    assert_eq!(operator.json("agent stopped").await.as_array().unwrap().len(), 1);

    // Neither a file nor its pruning lets the agent go.
    let file = operator.ok("export").await.omits("stop.").stdout;
    operator.apply(&file, "--prune --check").await.exits(0);

    for command in ["budget fund", "budget set", "budget reset", "budget repay", "credit"] {
        let line = format!("{command} acme/allowance:stop.bot.usd_microcents $5 --yes");
        operator.run(&line).await.exits(5).says("Resume the agent");
    }
    expect("bot", 409).await;

    operator.ok("agent resume acme bot").await;
    expect("bot", 200).await;
    assert_eq!(operator.api().ledger("tenant:acme").await.spent, DOLLAR);
    operator.run("agent resume acme bot").await.exits(4);

    let [long, twin] = ["1", "2"].map(|last| "x".repeat(127) + last);
    operator.ok(&format!("agent stop acme {long} --yes")).await;
    operator.run(&format!("agent resume acme {twin}")).await.exits(4);
    expect(&long, 409).await;
}

#[tokio::test]
async fn explain_names_the_limit_that_would_deny() {
    let (operator, _) = Operator::with_acme().await;
    operator.ok("allowance set acme models $2 --per action_name,dimensions.user").await;
    operator.ok("policy create acme/* brief --max-tokens 256").await;
    let explain = "explain acme/agent:bot --action large --dimension user=kim";

    let allowed = operator.ok(&format!("{explain} $1")).await;
    allowed.says("ALLOW_WITH_CAPS: $1.00").says("ok brief").says("max_tokens=256");
    let denied = operator.run(&format!("{explain} $3")).await.exits(8);
    denied
        .says("ok tenant:acme $100.00")
        .says("DENIES tenant:acme/allowance:models/action_name:large/dimensions.user:kim $2.00")
        .says("$2.00 remaining, $3.00 requested (BUDGET_EXCEEDED)");
    operator.ok("budget list").await.omits("allowance:");
}

#[tokio::test]
async fn an_exceptions_value_can_have_a_comma() {
    let (operator, _) = Operator::with_acme().await;
    let mut set = operator.command("allowance set acme a $5 --per agent,dimensions.user --json");
    set.args(["--except", "dimensions.user=Doe, Jane,agent=bot", "$9"]);
    let exceptions = Outcome::of(&mut set).await.exits(0).json()["exceptions"].take();
    assert_eq!(exceptions[0]["for"], json!({"agent": "bot", "dimensions.user": "Doe, Jane"}));
    assert_eq!(operator.json("allowance set acme a $6").await["exceptions"], exceptions);
}
