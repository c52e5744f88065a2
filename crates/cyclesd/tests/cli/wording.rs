//! What a command says is true, is in its own words, and can be typed back.

use serde_json::json;

use crate::harness::eventually;
use crate::operator::{DOLLAR, Operator, Outcome};

#[tokio::test]
async fn a_command_that_changed_nothing_says_so() {
    let operator = Operator::start().await;
    operator.ok("tenant create acme").await.says("Created tenant acme.");
    operator.ok("policy create acme p").await;
    for line in ["tenant create acme", "tenant reactivate acme", "policy enable acme p"] {
        operator.ok(line).await.says("already active. Nothing was changed.");
    }
    operator.ok("budget create acme $1").await;
    let key = operator.json("key create acme").await["key_id"].take();
    let key = format!("key update {} --name other", key.as_str().unwrap());
    for line in [
        "tenant update acme --max-extensions 3",
        "budget update acme --overdraft $1",
        "budget update acme --clear overdraft",
        "policy update acme p --priority 3",
        "policy update acme p --clear priority",
        "allowance set acme a $1",
        &key,
    ] {
        operator.ok(line).await.omits("Nothing was changed");
        operator.ok(line).await.says("Nothing was changed").omits("Updated");
    }
    operator.run("tenant create acme --max-ttl 10m").await.exits(5).says("with other settings");
    operator.ok("tenant close acme --yes").await;
    operator.ok("tenant close acme").await.says("already closed");
    operator.run("tenant create acme").await.exits(5).says("closed for good");
}

#[tokio::test]
async fn a_refusal_is_in_the_words_and_units_of_its_flag() {
    let (operator, _) = Operator::with_acme().await;
    for (line, refusal) in [
        ("tenant update acme --max-ttl 2d", "--max-ttl: must be from 1s to 1d"),
        ("tenant update acme --default-ttl 2h", "--default-ttl: must be at most 1h"),
        (
            "policy create acme p --default-ttl 5m --max-ttl 90s",
            "--default-ttl: must be at most 1m 30s",
        ),
        ("policy create acme p --from 7d --until 2d", "--from: must not be past --until"),
        ("policy create acme p --until 2020-01-01", "must be in the future"),
        ("policy create acme p --commits-per-minute 0", "--commits-per-minute: must be"),
        ("allowance set acme a $5 --except agent=bot $9", "--except: must name"),
        ("allowance set acme a $5 --every moon", "--every: unless it is"),
        ("allowance set acme a $5 --every 1m", "--every: 1m is ambiguous: end it in min or mo"),
        ("allowance set acme a $5 --time-zone Asia/Tokyo", "need --every"),
        ("allowance set acme a $5 --match agent=a/b", "--match: must be"),
    ] {
        operator.run(line).await.exits(2).says(refusal);
    }
    operator.ok("tenant show acme").await.says("max_reservation_ttl 1h");
}

#[tokio::test]
async fn what_could_never_take_effect_stops_the_file() {
    let operator = Operator::start().await;
    for (entry, problem) in [
        (
            "default_reservation_ttl_ms = 7_200_000",
            "default_reservation_ttl_ms: must be at most 3600000 (1h)",
        ),
        (
            "allowances.a = { amount = '$1', match.tenant = 'other' }",
            "match.tenant: can never match",
        ),
        (
            "policies.p.reservation_ttl_override = { default_ttl_ms = 9000, max_ttl_ms = 5000 }",
            "reservation_ttl_override.default_ttl_ms: must be at most",
        ),
    ] {
        let refused = operator.apply(&format!("[tenants.acme]\n{entry}"), "--yes").await;
        refused.exits(2).says(&format!(":2: {problem}"));
    }
    assert_eq!(operator.writes().await, 0);
}

#[tokio::test]
async fn an_end_user_is_shown_found_and_named_as_typed() {
    let (operator, agent) = Operator::with_acme().await;
    operator.ok("allowance set acme each $1 --per dimensions.user").await;
    for user in ["ann@example.com", "gid://shop/Buyer/42", "山田 花子"] {
        let run = async |line: &str, last: &[&str]| {
            Outcome::of(operator.command(line).args(last)).await.exits(0)
        };
        let subject = json!({"tenant": "acme", "dimensions": {"user": user}});
        agent.event("tenant:acme", DOLLAR).set("subject", subject.clone()).await.created();
        agent.reserve("tenant:acme", 1).set("subject", subject).await.expect(409);

        let typed = format!("acme/allowance:each/dimensions.user:{user}");
        let shown = format!("tenant:{}", typed.to_lowercase());
        run("budget list --search", &[user]).await.says(&shown);
        run("events --type reservation.denied -n 1", &[]).await.says(&format!("by={shown}"));
        run("budget fund", &[&typed, "$2"]).await.says(&format!("{shown} with $2.00 of $3.00"));
        run("budget show", &[&shown]).await.says("remaining $2.00");
    }
}

#[tokio::test]
async fn explain_tells_of_a_stop_and_of_a_suspension() {
    let (operator, _) = Operator::with_acme().await;
    operator.ok("agent stop acme bot --yes").await;
    operator.run("explain acme/agent:bot $1").await.exits(8).says("stopped");
    operator.ok("tenant suspend acme --yes").await;
    operator.run("explain acme/agent:other $1").await.exits(8).says("TENANT_SUSPENDED");
}

#[tokio::test]
async fn a_refusal_names_a_ledger_as_it_is_typed() {
    let (operator, _) = Operator::with_acme().await;
    operator.ok("allowance set acme each $1 --per dimensions.user").await;
    let ledger = "tenant:acme/allowance:each/dimensions.user:ann@example.com";
    operator.ok(&format!("budget fund {ledger} $1")).await;
    operator
        .run(&format!("budget unfreeze {ledger}"))
        .await
        .exits(5)
        .says(&format!("{ledger} is already"));
    let refused = operator.run(&format!("budget fund {ledger} 5tokens")).await;
    refused.exits(4).says(&format!("{ledger} has no budget in tokens"));
}

#[tokio::test]
async fn another_zone_keeps_the_day_and_time_of_renewal() {
    let (operator, _) = Operator::with_acme().await;
    operator
        .ok("allowance set acme a $5 --every month --time-zone Asia/Kolkata --anchor 2027-01-15")
        .await;
    let moved = operator.ok("allowance set acme a $5 --time-zone Asia/Tokyo").await;
    moved.says("It next renews").says("-15 00:00:00 JST.");
    assert_eq!(
        operator.json("allowance show acme a").await["renew"]["anchor"],
        "2027-01-14T15:00:00Z"
    );
}

#[tokio::test]
async fn an_expired_hold_is_shown() {
    let (operator, agent) = Operator::with_acme().await;
    let reserve = agent.reserve("tenant:acme", 1).set("ttl_ms", 1_000).set("grace_period_ms", 0);
    let show = format!("reservation show {}", reserve.set("metadata.run", "r-7").await.id());
    eventually("the hold to expire", async || operator.ok(&show).await.has("EXPIRED")).await;
    operator.ok(&show).await.says("run=r-7");
    operator.run("reservation show nothing").await.exits(4);
}
