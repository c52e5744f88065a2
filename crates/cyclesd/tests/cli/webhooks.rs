use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::json;

use crate::harness::{PATIENCE, eventually};
use crate::operator::{Operator, Outcome};

/// Answers every request with one status, and passes on its head.
pub struct Receiver {
    pub url: String,
    heads: mpsc::Receiver<String>,
}

impl Receiver {
    pub fn start(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let (sender, heads) = mpsc::channel();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let _ = sender.send(lines.take_while(|line| !line.is_empty()).collect());
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
                );
                let _ = stream.read_to_end(&mut Vec::new());
            }
        });
        Self { url, heads }
    }

    pub fn next_head(&self) -> String {
        self.heads.recv_timeout(PATIENCE).unwrap()
    }
}

/// An operator whose server may call a [`Receiver`].
pub async fn with_local_webhooks() -> Operator {
    let allow = "WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS";
    let operator = Operator::start_with(|serve| _ = serve.env(allow, "true")).await;
    let security = operator.api().request("PUT", "/v1/admin/config/webhook-security");
    security.json(json!({"allow_http": true, "blocked_cidr_ranges": []})).await.ok();
    operator
}

#[tokio::test]
async fn a_webhook_is_created_tested_and_deleted() {
    let (operator, receiver) = (with_local_webhooks().await, Receiver::start(200));
    let flags = "--event tenant.created --header-env Authorization=TOKEN --json";
    let mut create =
        operator.command(&format!("webhook create {}?key=in-url {flags}", receiver.url));
    Outcome::of(&mut create).await.exits(2).says("TOKEN is not set");
    let created = Outcome::of(create.env("TOKEN", "in-header")).await.exits(0).json();
    let id = created["subscription"]["subscription_id"].as_str().unwrap();

    operator.ok(&format!("webhook test {id}")).await.says("answered 200");
    assert!(receiver.next_head().contains("in-header"));
    operator.ok("webhook list").await.says(id).omits("in-url");

    operator.ok("tenant create acme").await;
    let deliveries = format!("webhook deliveries {id}");
    eventually("a delivery", async || operator.ok(&deliveries).await.has("tenant.created SUCCESS"))
        .await;
    operator.ok(&format!("webhook replay {id} --since 1h")).await.says("Queued 1 event.");

    let failing = Receiver::start(500);
    operator.ok(&format!("webhook update {id} --url {}", failing.url)).await;
    operator.run(&format!("webhook test {id}")).await.exits(1).says("HTTP 500");

    assert_eq!(operator.json(&format!("webhook pause {id}")).await["status"], "PAUSED");
    operator.ok(&format!("webhook pause {id}")).await.says("already paused");
    operator.run(&format!("webhook replay {id} --since 1h")).await.exits(5).omits("Queued");
    operator.run(&format!("webhook delete {id}")).await.exits(7);
    operator.ok(&format!("webhook delete {id} --yes")).await;
    operator.run(&format!("webhook show {id}")).await.exits(4);
}

#[tokio::test]
async fn one_failed_delivery_is_sent_again() {
    let (operator, failing) = (with_local_webhooks().await, Receiver::start(500));
    let webhook = json!({"url": failing.url, "event_types": ["tenant.created"], "retry_policy": {"max_retries": 0}});
    let created = operator.api().post("/v1/admin/webhooks", webhook).await.created();
    let id = created["subscription"]["subscription_id"].as_str().unwrap();
    operator.ok("tenant create acme").await;
    let list = format!("webhook deliveries {id}");
    eventually("a failure", async || operator.ok(&list).await.has("FAILED")).await;

    let delivery = operator.json(&list).await[0]["delivery_id"].take();
    let (delivery, mended) = (delivery.as_str().unwrap(), Receiver::start(200));
    operator.ok(&list).await.says(delivery);
    operator.ok(&format!("webhook update {id} --url {}", mended.url)).await;
    operator.ok(&format!("webhook redeliver {id} {delivery}")).await;
    assert!(mended.next_head().contains("tenant.created"));
}

#[tokio::test]
async fn a_scope_on_an_allowances_ledgers_is_read_alike_everywhere() {
    let (operator, receiver) = (with_local_webhooks().await, Receiver::start(200));
    operator.ok("tenant create zed").await;
    operator.ok("allowance set zed d $1 --per agent").await;
    for (name, typed, stored) in
        [("a", "agent:*", "agent:*"), ("b", "*", "*"), ("c", "agent:é", "agent:%C3%A9")]
    {
        let flags =
            format!("-t zed --name {name} --event budget.funded --scope zed/allowance:d/{typed}");
        let created = operator.json(&format!("webhook create {} {flags}", receiver.url)).await;
        assert_eq!(
            created["subscription"]["scope_filter"],
            format!("tenant:zed/allowance:d/{stored}")
        );
    }
    let file = operator.ok("export").await.stdout;
    for file in [file.replace("%C3%A9", "é"), file] {
        operator.apply(&file, "--check").await.exits(0);
    }
    operator.ok("budget fund zed/allowance:d/agent:bot $1").await;
    for _ in 0..2 {
        assert!(receiver.next_head().contains("budget.funded"));
    }
}
