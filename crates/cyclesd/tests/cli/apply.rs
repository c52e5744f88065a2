use std::fmt::Write;

use serde_json::json;

use crate::operator::{DOLLAR, Operator, Outcome};
use crate::webhooks::{Receiver, with_local_webhooks};

pub const EXAMPLE: &str = include_str!("../../../../examples/budgets.toml");
pub const MATCHES: &str = "The server already matches the file.";

fn acme_with(allocated: &str) -> String {
    format!("[[tenants.acme.budgets]]\nallocated = '{allocated}'\n")
}

#[tokio::test]
async fn the_example_applies_to_a_fresh_server_and_then_writes_nothing() {
    let operator = Operator::start().await;
    operator.apply(EXAMPLE, "--dry-run").await.exits(0).says("+ allowance acme/daily");
    operator.apply(EXAMPLE, "--check").await.exits(9);
    operator.apply(EXAMPLE, "").await.exits(7);
    assert_eq!(operator.writes().await, 0);

    operator.apply(EXAMPLE, "--yes").await.exits(0);
    let [acme, globex] = [
        operator.json("allowance show acme daily").await,
        operator.json("allowance show globex daily").await,
    ];
    assert_eq!([&acme["amount"], &globex["amount"]], [5 * DOLLAR; 2]);
    assert_eq!(acme["exceptions"][0]["amount"], 50 * DOLLAR);
    assert_eq!(globex["exceptions"], json!([]));

    let writes = operator.writes().await;
    let as_windows_saves_it = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
    operator.apply(&as_windows_saves_it, "--yes").await.exits(0).says(MATCHES);
    assert_eq!(operator.writes().await, writes);

    let edited = operator.apply(&EXAMPLE.replace("\"$5\"", "\"$7\""), "--yes").await.exits(0);
    edited.says(r#"~ allowance globex/daily amount: "$5.00" -> "$7.00""#).says("Made 2 changes.");
    let regrouped =
        operator.apply(&EXAMPLE.replace(r#"["agent"]"#, r#"["agent", "app"]"#), "--yes").await;
    regrouped.exits(2).says("cannot be changed; give it a new name");
}

#[tokio::test]
async fn a_new_allocation_keeps_spend_and_holds() {
    let (operator, agent) = Operator::with_acme().await;
    agent.event("tenant:acme", 30 * DOLLAR).await.created();
    agent.reserve("tenant:acme", DOLLAR).await.ok();

    let file = acme_with("$20") + "overdraft_limit = '$3'";
    let applied = operator.apply(&file, "--yes").await.exits(0);
    applied.says(r#"allocated: "$100.00" -> "$20.00""#).says("will refuse new calls");
    let ledger = operator.api().ledger("tenant:acme").await;
    assert_eq!(
        (ledger.allocated, ledger.spent, ledger.reserved),
        (20 * DOLLAR, 30 * DOLLAR, DOLLAR)
    );
    operator.apply(&file, "--check").await.exits(0);
}

#[tokio::test]
async fn nothing_is_removed_without_prune() {
    let (operator, _) = Operator::with_acme().await;
    operator.ok("tenant update acme --name acme").await;
    operator.ok("tenant create globex").await;
    for tenant in ["acme", "globex"] {
        operator.ok(&format!("policy create {tenant} by-hand --max-tokens 5")).await;
    }
    let kept = operator.apply("[tenants.acme]", "--yes").await.exits(0);
    kept.says(MATCHES).says("policy acme/by-hand is not in the file");

    let pruned = operator.apply("[tenants.acme]", "--yes --prune --json").await.exits(0).json();
    assert_eq!(pruned["changes"].as_array().unwrap().len(), 1);
    assert_eq!(operator.json("policy show acme by-hand").await["status"], "DISABLED");
    assert_eq!(operator.json("policy show globex by-hand").await["status"], "ACTIVE");
    operator.apply("[tenants.acme]", "--prune --check").await.exits(0);
}

#[tokio::test]
async fn a_rule_is_described_whole() {
    let operator = Operator::start().await;
    let bare = "[tenants.acme.policies.p]\n";
    let full = format!(
        "{bare}priority = 2\ncaps.max_tokens = 5\ncommit_overage_policy = 'REJECT'\nstatus = 'DISABLED'"
    );
    operator.apply(&full, "--yes").await.exits(0);
    operator.apply(&full, "--check").await.exits(0);

    let cleared = operator.apply(bare, "--yes").await.exits(0);
    cleared
        .says("caps: { max_tokens = 5 } -> (none)")
        .says(r#"commit_overage_policy: "REJECT" -> (none)"#);
    let policy = operator.json("policy show acme p").await;
    assert_eq!(
        [&policy["caps"], &policy["priority"], &policy["status"]],
        [&json!({}), &json!(0), &json!("ACTIVE")]
    );
    operator.apply(bare, "--check").await.exits(0);
}

#[tokio::test]
async fn what_the_server_would_refuse_stops_the_whole_file() {
    let (operator, _) = Operator::with_acme().await;
    let receiver = Receiver::start(200);
    operator.ok("budget freeze acme --yes").await;
    let writes = operator.writes().await;
    let webhook =
        format!("[webhooks.w]\nurl = '{}'\nevent_types = ['budget.exhausted']\n", receiver.url);

    let refused = operator.apply(&(acme_with("$5") + &webhook + "[tenants.fine]"), "--yes").await;
    refused
        .exits(2)
        .says(":2: allocated: budget tenant:acme is frozen")
        .says(":4: url: it must use https");
    assert_eq!(operator.writes().await, writes);
}

#[tokio::test]
async fn a_webhooks_secrets_come_from_the_environment_and_are_never_shown() {
    let (operator, receiver) = (with_local_webhooks().await, Receiver::start(200));
    let file = "[tenants.acme.webhooks.alerts]\nurl_env = 'URL'\nevent_types = ['budget.exhausted']\n\
                signing_secret_env = 'SIGNING'\nheaders_env = { X-Token = 'TOKEN' }\nscope_filter = 'agent:*'\n";
    operator.apply(file, "--yes").await.exits(2).says(":2: url_env: the variable URL is not set");

    let mut command = operator.applying(file, "--yes");
    let url = format!("{}/hush-url", receiver.url);
    command
        .env("URL", url)
        .env("SIGNING", "hush-signing-0123456789abcdef0123456789")
        .env("TOKEN", "hush-token");
    Outcome::of(&mut command).await.exits(0).omits("hush");
    Outcome::of(&mut command).await.exits(0).says(MATCHES);

    // Once the server has them, a change needs none of them.
    operator
        .apply(&format!("{file}disable_after_failures = 3"), "--yes")
        .await
        .exits(0)
        .says("Made 1 change.");
    let webhook = operator.json("webhook list").await[0].take();
    assert_eq!(webhook["scope_filter"], "tenant:acme/agent:*");
    operator.ok(&format!("webhook test {}", webhook["subscription_id"].as_str().unwrap())).await;
    assert!(receiver.next_head().contains("hush-token"));
}

#[tokio::test]
async fn a_plan_serves_many_tenants() {
    let operator = Operator::start().await;
    let mut file =
        "[[plans.p.budgets]]\nallocated = '$1'\n[[plans.p.budgets]]\nallocated = '1k tokens'\n"
            .to_owned();
    (0..120).for_each(|number| writeln!(file, "[tenants.t-{number}]\nplan = 'p'").unwrap());
    file += "[[tenants.t-7.budgets]]\nallocated = '$9'";

    operator.apply(&file, "--yes").await.exits(0).says("Made 360 changes.");
    operator.apply(&file, "--check").await.exits(0);
    assert_eq!(operator.json("budget list").await.as_array().unwrap().len(), 240);
    assert_eq!(operator.api().ledger("tenant:t-7").await.allocated, 9 * DOLLAR);
}

#[tokio::test]
async fn a_tenant_overrides_its_plan_field_by_field_at_any_depth() {
    let operator = Operator::start().await;
    let file = "[plans.p]\n\
                allowances.a = { amount = '$5', renew = { every = 'month', time_zone = 'Asia/Kolkata' } }\n\
                policies.p.caps = { max_tokens = 5, cooldown_ms = 10 }\n\
                [tenants.acme]\nplan = 'p'\n\
                allowances.a.renew.anchor = 2027-01-15\npolicies.p.caps.max_tokens = 9";
    operator.apply(file, "--yes").await.exits(0);
    operator.apply(file, "--check").await.exits(0);

    let renew =
        json!({"every": "P1M", "time_zone": "Asia/Kolkata", "anchor": "2027-01-14T18:30:00Z"});
    assert_eq!(operator.json("allowance show acme a").await["renew"], renew);
    let set = "allowance set acme b $5 --every month --time-zone Asia/Kolkata --anchor 2027-01-15";
    assert_eq!(operator.json(set).await["renew"], renew);
    let caps = json!({"max_tokens": 9, "cooldown_ms": 10});
    assert_eq!(operator.json("policy show acme p").await["caps"], caps);
}

#[tokio::test]
async fn a_closed_or_suspended_tenant_holds_up_no_other() {
    let operator = Operator::start().await;
    for line in [
        "tenant create gone",
        "policy create gone by-hand --max-tokens 5",
        "tenant close gone --yes",
        "tenant create late",
        "tenant suspend late --yes",
    ] {
        operator.ok(line).await;
    }
    let file = ["acme", "gone", "late"].map(|id| acme_with("$5").replace("acme", id)).concat();
    let applied = operator.apply(&file, "--yes --prune").await.exits(0).says("Made 2 changes.");
    applied
        .says("tenant gone is skipped, because the tenant is closed")
        .says("budget tenant:late is skipped, because the tenant is suspended");
    operator.apply(&file, "--check").await.exits(9).omits(MATCHES);

    operator.ok("tenant reactivate late").await;
    operator.apply(&file, "--yes").await.exits(0).says("Made 1 change.");
    operator.apply(&file, "--check").await.exits(0).says("gone is skipped").omits(MATCHES);
}
