//! Taking a setting away, and changing one that someone else changes too.

use serde_json::json;

use crate::operator::{DOLLAR, Operator};
use crate::webhooks::{Receiver, with_local_webhooks};

#[tokio::test]
async fn what_the_file_leaves_out_returns_to_its_default() {
    let (operator, receiver) = (with_local_webhooks().await, Receiver::start(200));
    let webhook = format!("url = '{}'\nevent_types = ['budget.exhausted']", receiver.url);
    let entries = [
        ("[tenants.acme]", "name = 'Acme'\nmax_reservation_extensions = 2\nmetadata.tier = 'gold'"),
        (
            "[[tenants.acme.budgets]]\nallocated = '$1'",
            "overdraft_limit = '$30'\ncommit_overage_policy = 'ALLOW_WITH_OVERDRAFT'",
        ),
        (
            "[tenants.acme.allowances.a]\namount = '5 credits'",
            "renew.every = 'day'\ncarry_over_up_to = '1 credit'\nmax_ledgers = 3",
        ),
        ("[tenants.acme.policies.p]", "effective_until = 2099-01-01T00:00:00Z"),
        (&format!("[tenants.acme.webhooks.w]\n{webhook}"), "status = 'PAUSED'"),
    ];
    let bare = entries.map(|(required, _)| required).join("\n");
    operator.apply(&bare, "--yes").await.exits(0);
    let defaults = operator.ok("export").await.stdout;
    let full = entries.map(|(required, optional)| format!("{required}\n{optional}")).join("\n");
    operator.apply(&full, "--yes").await.exits(0).says("Made 5 changes.");

    let checked = operator.apply(&bare, "--check").await.exits(9);
    checked
        .says(r#"overdraft_limit: "$30.00" -> (none)"#)
        .says(r#"effective_until: "2099-01-01T00:00:00Z" -> (none)"#)
        .says("max_reservation_extensions: 2 -> 10 (default)");
    operator.apply(&bare, "--yes").await.exits(0).says("Made 5 changes.");
    operator.apply(&bare, "--check").await.exits(0);
    assert_eq!(operator.ok("export").await.stdout, defaults);

    let agent = operator.api().holder_of(&operator.api().create_key("acme").await.created());
    agent.event("tenant:acme", 20 * DOLLAR).await.created();
    assert_eq!(operator.api().ledger("tenant:acme").await.debt, 0);
}

#[tokio::test]
async fn a_flag_takes_a_setting_away() {
    let (operator, _) = Operator::with_acme().await;
    operator.ok("policy create acme p --priority 3 --until 7d --max-tokens 5 --max-steps 2").await;
    let policy =
        operator.json("policy update acme p --clear priority,until,caps --max-steps 9").await;
    assert_eq!(
        [&policy["priority"], &policy["effective_until"], &policy["caps"]],
        [&json!(0), &json!(null), &json!({"max_steps_remaining": 9})]
    );

    operator.ok("budget update acme --overdraft $5 --overage reject").await;
    let budget = operator.json("budget update acme --clear overdraft,overage").await;
    assert_eq!(budget["overdraft_limit"]["amount"], 0);
    assert_eq!(budget["commit_overage_policy"], json!(null));

    let key = operator.json("key create acme --scope agent:bot").await["key_id"].take();
    let key = operator.json(&format!("key update {} --clear scope", key.as_str().unwrap())).await;
    assert_eq!(key["scope_filter"], json!([]));

    operator.ok("allowance set acme a $5 --every day --time-zone Asia/Tokyo").await;
    assert_eq!(operator.json("allowance set acme a $5 --clear renew").await["renew"], json!(null));
}

/// Runs `meanwhile` while `line` waits for its answer on a terminal, and then agrees.
#[cfg(target_os = "linux")]
async fn interrupted(operator: &Operator, line: &str, meanwhile: &str) -> crate::operator::Outcome {
    let mut shell = std::process::Command::new("/bin/sh");
    let script = r#"cd "$3" && rm -f log &&
        (until grep -qsE 'Go ahead|Script done' log; do sleep 0.05; done; "$CYCLESD" $2 >&2; echo y) |
            script -qefc '"$CYCLESD" '"$1" log"#;
    operator.configure(&mut shell).args(["-c", script, "sh", line, meanwhile]);
    shell.arg(operator.folder.path()).env("CYCLESD", env!("CARGO_BIN_EXE_cyclesd"));
    crate::operator::Outcome::of(&mut shell).await
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_open_question_undoes_nobodys_change() {
    let (operator, _) = Operator::with_acme().await;
    operator.ok("allowance set acme a $9").await;
    let allowance = async || {
        let shown = operator.json("allowance show acme a").await;
        (shown["amount"].as_i64().unwrap() / DOLLAR, shown["match"].clone())
    };
    let narrow = "allowance set acme a 9usd --match app=x";
    interrupted(&operator, "allowance set acme a 8usd", narrow).await.exits(0);
    assert_eq!(allowance().await, (8, json!({"app": "x"})));

    let block = "allowance set acme a 0usd --yes";
    let refused = interrupted(&operator, "allowance set acme a 7usd", block).await;
    refused.exits(5).says("amount: someone else has changed it");
    assert_eq!(allowance().await.0, 0);

    for (entry, meanwhile) in [
        ("allowances.a.amount = '$5'", "allowance set acme a 2usd"),
        ("allowances.b.amount = '$5'", "allowance set acme b 2usd"),
        ("budgets = [{ allocated = '$5' }]", "budget fund acme 1usd"),
    ] {
        operator.applying(&format!("[tenants.acme]\n{entry}"), "");
        interrupted(&operator, "apply budgets.toml", meanwhile).await.exits(5);
    }
    assert_eq!(allowance().await.0, 2);
    assert_eq!(operator.api().ledger("tenant:acme").await.allocated, 101 * DOLLAR);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_open_question_erases_no_top_up() {
    let (operator, _) = Operator::with_acme().await;
    operator.ok("allowance set acme a $9 --per agent").await;
    for (cut, scope) in [("set", "acme"), ("reset", "acme"), ("set", "acme/allowance:a/agent:new")]
    {
        let (cut, top_up) =
            (format!("budget {cut} {scope} 5usd"), format!("budget fund {scope} 1usd"));
        interrupted(&operator, &cut, &top_up).await.exits(5).says("allocated: someone else");
    }

    let file = |overdraft| {
        format!("[[tenants.acme.budgets]]\nallocated = '$5'\noverdraft_limit = '{overdraft}'")
    };
    for (overdraft, meanwhile, made) in [
        ("$2", "budget update acme --overdraft 1usd", "Made 0 of 1 change. "),
        ("$3", "budget fund acme 1usd", "Made 0 of 1 change, and 1 in part."),
    ] {
        operator.applying(&file(overdraft), "");
        interrupted(&operator, "apply budgets.toml", meanwhile).await.exits(5).says(made);
    }
    assert_eq!(operator.api().ledger("tenant:acme").await.allocated, 103 * DOLLAR);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_removal_takes_only_what_its_question_showed() {
    let (operator, _) = Operator::with_acme().await;
    operator.ok("allowance set acme a $1").await;
    operator.ok("policy create acme p").await;
    operator.applying("[tenants.acme]", "");
    let (prune, delete) = ("apply --prune budgets.toml", "allowance delete acme a");
    for (removal, meanwhile) in [
        (prune, "allowance set acme a 2usd"),
        (prune, "credit acme/allowance:a 5usd"),
        (prune, "policy update acme p --max-tokens 5"),
        (delete, "allowance set acme a 3usd"),
        (delete, "credit acme/allowance:a 5usd"),
    ] {
        interrupted(&operator, removal, meanwhile).await.exits(5).says("someone else");
    }
    interrupted(&operator, prune, "budget fund acme 1usd").await.exits(0).says("Made 2 changes.");
}
