//! Reports that a company bills from, and their corrections.

use cyclesd_testkit::Client;
use serde_json::json;

use crate::operator::{DOLLAR, Operator};

async fn spend(agent: &Client, user: &str, cost: i64) {
    let subject = json!({"tenant": "acme", "dimensions": {"user": user}});
    agent.event("tenant:acme", cost).set("subject", subject).await.created();
}

/// Acme has been charged its $100, and $20 more could not be. A hold of $3 was forced open.
async fn overrun() -> Operator {
    let (operator, agent) = Operator::with_acme().await;
    let held = agent.reserve("tenant:acme/agent:lost", 3 * DOLLAR).await.id();
    operator.ok(&format!("reservation release {held} --yes")).await.says("unsettled");
    spend(&agent, "résumé", DOLLAR + DOLLAR / 8).await;
    spend(&agent, "=1+1", 119 * DOLLAR - DOLLAR / 8).await;
    operator
}

#[tokio::test]
async fn every_headline_is_real_cost() {
    let operator = overrun().await;
    for line in
        ["usage", "usage --by dimensions.user --every day --time-zone Asia/Kolkata", "charges"]
    {
        operator.ok(line).await.says("In all, $120.00. Another $3.00 is unsettled");
    }
    let by_user = operator.ok("usage --by dimensions.user").await;
    by_user.says("USER COST OF IT UNCHARGED UNSETTLED CALLS =1+1 $118.88 $20.00 - 1");

    for command in ["usage", "charges"] {
        let filtered = format!("{command} --dimension user=résumé --action");
        operator.ok(&format!("{filtered} test-model")).await.says("In all, $1.1250.");
        operator.ok(&format!("{filtered} other")).await.omits("In all");
    }
    operator.run("usage --dimension user=").await.exits(2).says("must have a value");
    operator
        .ok("charges -n 1")
        .await
        .says("user==1+1")
        .says("only the newest 1")
        .says("In these rows, $118.")
        .omits("In all");
    let id = operator.json("charges").await[1]["id"].take();
    operator.ok(&format!("charges --id {}", id.as_str().unwrap())).await.says("In all, $1.1250.");
}

#[tokio::test]
async fn a_slip_does_not_pass_for_an_answer() {
    let operator = overrun().await;
    for command in ["usage", "charges"] {
        operator.ok(&format!("{command} --tenant ACME")).await.says("In all, $120.00.");
        operator.run(&format!("{command} --tenant acne")).await.exits(4);
        operator.ok(&format!("{command} --dimension user=Résumé")).await.says("letter case");
    }
    operator.ok("usage --by dimensions.usr").await.says("None of this spending has dimensions.usr");

    operator.ok("budget create acme 100tokens").await;
    let agent = operator.api().holder_of(&operator.api().create_key("acme").await.created());
    agent.event("tenant:acme", 7).set("actual.unit", "TOKENS").await.created();
    operator.ok("usage").await.says("7 tokens. Another $3.00 is unsettled");
}

#[tokio::test]
async fn a_question_tells_what_becomes_of_prepaid_credit() {
    let (operator, agent) = Operator::with_acme().await;
    let ledger = "acme/allowance:plan";
    operator.ok("allowance set acme plan $10 --every year").await;
    operator.ok(&format!("credit {ledger} $50")).await;
    spend(&agent, "ann", 25 * DOLLAR).await;
    for (cut, question, outcome) in [
        ("set", "will be $53.00 ($3.00 and $50.00 of prepaid credit)", "$28.00 of $53.00"),
        ("reset", "again with $38.00 ($3.00 and $35.00 of prepaid credit)", "$38.00 of $38.00"),
    ] {
        let line = format!("budget {cut} {ledger} $3 --yes --idempotency-key {cut}");
        operator.ok(&line).await.says(question).says(outcome);
        operator.ok(&line).await.says(outcome);
    }
    operator
        .ok(&format!("budget debit {ledger} $8 --yes"))
        .await
        .says("$5.00 of that from its prepaid");

    let warning = "$30.00 of prepaid credit will be lost.";
    operator.run("allowance delete acme plan").await.exits(7).says(warning);
    let pruned = operator.apply("[tenants.acme]", "--prune").await.exits(7);
    assert!(pruned.stdout.contains(warning) && pruned.stderr.contains(warning), "{pruned:?}");
}

#[tokio::test]
async fn a_statement_is_a_file_for_people() {
    let operator = overrun().await;
    let days = operator.ok("usage --every day --time-zone Asia/Kolkata --csv").await.stdout;
    let month = &days.lines().nth(1).unwrap()[..7];
    let path = operator.folder.path().join("statement.csv");
    let statement =
        format!("statement --month {month} --time-zone Asia/Kolkata --by dimensions.user");
    operator.ok(&statement).await.says("is not over").says("In all, $120.00.");
    operator.ok(&format!("{statement} --output {}", path.display())).await.says("Wrote 3 lines");

    let file = std::fs::read_to_string(path).unwrap();
    let (headings, lines) = file.split_once('\n').unwrap();
    assert_eq!(
        headings,
        "\u{feff}Tenant,Period start,Period end (not included),Time zone,User,Unit,Cost,Charged,\
         Uncharged,Unsettled,Calls,Input tokens,Output tokens"
    );
    let lines = lines.lines().map(|line| line.split_once("-01 00:00:00,Asia/Kolkata,").unwrap());
    let (periods, figures): (Vec<_>, Vec<_>) = lines.unzip();
    assert!(periods.iter().all(|it| it.starts_with(&format!("acme,{month}-01 00:00:00,"))));
    let expected = [
        ",USD,0.00,0.00,0.00,3.00,0,0,0",
        "'=1+1,USD,118.8750,98.8750,20.00,0.00,1,0,0",
        "résumé,USD,1.1250,1.1250,0.00,0.00,1,0,0",
    ];
    assert_eq!(figures, expected);

    operator
        .ok(&format!("{statement},dimensions.usr"))
        .await
        .says("has dimensions.usr")
        .omits("has dimensions.user");
    let twins =
        operator.ok(&format!("{statement},dimensions.cost,dimensions.agent --output -")).await;
    twins.says("User,dimensions.cost,dimensions.agent,Unit,Cost");
    let empty = operator.ok("statement --month 2020-01 --time-zone Asia/Kolkata").await;
    empty
        .says("from 2020-01-01 00:00:00 IST up to 2020-02-01 00:00:00 IST. No spending.")
        .omits("not over");
    operator.run("statement --month 2020-01 --tenant nobody").await.exits(4);
    operator.run("statement").await.exits(2);
}

#[tokio::test]
async fn each_tenant_is_billed_for_its_own_last_period() {
    let (operator, agent) = Operator::with_acme().await;
    spend(&agent, "ann", 2 * DOLLAR).await;
    operator.ok("tenant create globex").await;
    spend(&agent, "ann", 5 * DOLLAR).await;
    // Acme's present period begins at the very instant of that charge.
    let items = operator.json("charges").await;
    let boundary = items[0]["timestamp"].as_str().unwrap();
    operator.ok(&format!("allowance set acme plan $10 --every month --anchor {boundary}")).await;
    operator.ok("allowance set globex plan $10 --every day --time-zone Asia/Kolkata").await;

    let lines = operator.json("statement --period-of plan").await;
    assert_eq!([&lines[0]["charged"], &lines[1]["charged"]], [2 * DOLLAR, 0]);
    assert_eq!(lines[0]["period_end"], boundary);
    assert!(lines[1]["period_end"].as_str().unwrap().ends_with("T18:30:00Z"));
    let own = operator.ok("statement --period-of plan --tenant globex --output -").await;
    own.says("00:00:00,Asia/Kolkata,USD,0.00").omits("acme");

    operator.run("statement --period-of nope").await.exits(2).says("--period-of: there is no");
    operator.ok("allowance set globex plan $10 --clear renew").await;
    let rest = operator.ok("statement --period-of plan").await;
    rest.says("globex is left out").says("In all, $2.00.");
    operator
        .ok("statement --period-of plan --output -")
        .await
        .says("globex,Left out: its allowance never renews,,");
    operator.run("statement --period-of plan --tenant globex").await.exits(2).says("never renews");
}

#[tokio::test]
async fn refunds_never_add_up_to_more_than_the_charge() {
    let (operator, agent) = Operator::with_acme().await;
    spend(&agent, "ann", 5 * DOLLAR).await;
    let id = operator.json("charges").await[0]["id"].take();
    let refund = format!("refund {} --reason outage", id.as_str().unwrap());

    operator.run(&refund).await.exits(7).says("stands at $5.00. All of it will be refunded");
    for _ in 0..2 {
        let part = operator.ok(&format!("{refund} $2 --idempotency-key once --yes")).await;
        part.says("Refunded $2.00.");
    }
    operator.run(&format!("{refund} $4 --yes")).await.exits(5).omits("00000");
    operator.ok("usage").await.says("In all, $3.00.");
    operator.ok(&format!("{refund} --yes")).await.says("Refunded $3.00.");
    operator.ok("charges").await.says("-$3.00").says("In all, $0.00.");
    assert_eq!(operator.api().ledger("tenant:acme").await.spent, 0);
    operator.run(&format!("refund {} --reason x --yes", "0".repeat(32))).await.exits(4);
}

#[tokio::test]
async fn a_ledger_is_credited_funded_or_frozen_before_its_first_use() {
    let (operator, agent) = Operator::with_acme().await;
    operator.ok("allowance set acme plan $10 --per agent --every month").await;
    let ledger = "acme/allowance:plan/agent";
    for _ in 0..2 {
        let credited = operator.ok(&format!("credit {ledger}:a $50 --idempotency-key once")).await;
        credited.says("$50.00 of prepaid credit, and $60.00 in all");
    }
    operator.ok(&format!("budget show {ledger}:a")).await.says("prepaid_credit $50.00");
    operator.ok("explain acme/agent:a $55").await.says("PREPAID");
    operator.run("credit acme $5").await.exits(2);

    operator.ok(&format!("budget fund {ledger}:b $1")).await.says("$11.00 of $11.00");
    operator.ok(&format!("budget set {ledger}:c $1 --yes")).await.says("$1.00 of $1.00");
    operator.ok(&format!("budget freeze {ledger}:d --yes")).await.says("has not been used yet");
    agent.reserve("tenant:acme/agent:d", 1).await.refused(409, "BUDGET_FROZEN");
}

#[tokio::test]
async fn forget_after_is_set_applied_and_exported() {
    let (operator, _) = Operator::with_acme().await;
    let set = "allowance set acme run $1 --per dimensions.run";
    assert_eq!(operator.json(&format!("{set} --forget-after 12h")).await["forget_after"], "PT12H");
    for every in ["90min", "3mo"] {
        operator
            .ok(&format!("{set} --every {every}"))
            .await
            .says(&format!("every {every} for each"));
    }
    let file = operator.ok("export").await.says("forget_after = \"PT12H\"").stdout;
    operator.apply(&file.replace("PT12H", "12h"), "--check").await.exits(0);

    operator.apply(&file.replace("PT12H", "week"), "--yes").await.exits(0).says("-> \"P1W\"");
    assert_eq!(operator.json(set).await["forget_after"], "P1W");
    assert_eq!(
        operator.json(&format!("{set} --clear forget_after")).await["forget_after"],
        json!(null)
    );
}
