use std::process::Command;

use cyclesd_testkit::Value;
use tempfile::TempDir;

use crate::harness::{Process, Server, poll};
use crate::serve_in;

/// The lines from `curl` to the first that no backslash continues, once they are all printed.
fn curl_command(stdout: &str) -> Option<&str> {
    let (_, from_curl) = stdout.split_at(stdout.find("\ncurl")? + 1);
    let (end, _) =
        from_curl.match_indices('\n').find(|(at, _)| !from_curl[..*at].ends_with('\\'))?;
    Some(&from_curl[..end])
}

#[tokio::test]
async fn the_printed_request_works_as_pasted_at_every_start() {
    let data = TempDir::new().unwrap();
    for _ in 0..2 {
        let mut command = serve_in(&data);
        let mut server = Server::start(command.arg("--demo").env_remove("ADMIN_API_KEY")).await;
        let printed = async || curl_command(&server.process.stdout()).map(str::to_owned);
        let curl = poll("the demo request", printed).await;

        let mut shell = Command::new("/bin/sh");
        let answer = Process::run(shell.args(["-c", &curl]).env("no_proxy", "*")).await;

        let answer: Value = serde_json::from_str(&answer).unwrap();
        assert_eq!(answer["decision"], "ALLOW", "{answer}");
        assert!(answer["reservation_id"].is_string(), "{answer}");
        server.process.terminate().await;
    }
}
