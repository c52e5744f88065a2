use std::process::Command;

use crate::operator::{Operator, Outcome};

const HOSTILE: &str = "a\u{1b}[2J\u{9b}31m\r\nforged\u{202e}\u{7f}\"z";

#[tokio::test]
async fn users_text_cannot_drive_the_terminal() {
    let (operator, agent) = Operator::with_acme().await;
    operator.api().create_tenant("other").set("name", HOSTILE).await.created();
    let key = operator.api().create_key("acme").set("name", HOSTILE).await.created();
    let action = serde_json::json!({"kind": "tool", "name": HOSTILE});
    let held = agent.reserve("tenant:acme", 1).set("action", action).await.id();
    let mut unknown = operator.command("policy show acme");
    unknown.arg(HOSTILE);

    let revoke = format!("key revoke {}", key["key_id"].as_str().unwrap());
    let release = format!("reservation release {held}");
    let lines =
        ["tenant list", "tenant list --json", "tenant show other", "key list", "events", "export"];
    let lines = lines.into_iter().chain(["reservation list", &revoke, &release]);
    for mut command in lines.map(|line| operator.command(line)).chain([unknown]) {
        let Outcome { stdout, stderr, .. } = Outcome::of(&mut command).await;
        let output = stdout + &stderr;
        assert!(output.contains("\\u001b[2J\\u009b31m"), "{command:?}: {output}");
        let is_safe = |c: char| c == '\n' || !c.is_control() && c != '\u{202e}';
        assert!(output.chars().all(is_safe) && !output.contains("\nforged"), "{output:?}");
    }
    assert_eq!(operator.json("tenant show other").await["name"], HOSTILE);
}

/// util-linux's `script` gives the command a terminal.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_terminal_is_asked_and_only_yes_goes_ahead() {
    let (operator, _) = Operator::with_acme().await;
    for (answer, code, status) in [("", 7, "ACTIVE"), ("no", 7, "ACTIVE"), ("y", 0, "FROZEN")] {
        let mut shell = Command::new("/bin/sh");
        let script = r#"echo "$1" | script -qec '"$CYCLESD" budget freeze acme' /dev/null"#;
        operator.configure(&mut shell).args(["-c", script, "sh", answer]);
        shell.env("CYCLESD", env!("CARGO_BIN_EXE_cyclesd"));
        Outcome::of(&mut shell).await.exits(code).says("Go ahead? [y/N]");
        assert_eq!(operator.json("budget show acme").await["status"], status);
    }
}

#[tokio::test]
async fn completions_need_no_server_and_know_every_command() {
    for shell in ["bash", "zsh", "fish"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cyclesd"));
        let script = Outcome::of(command.env_clear().args(["completions", shell])).await;
        script.exits(0).says("unfreeze").says("allow_with_overdraft").says("runtime-addr");
    }
}
