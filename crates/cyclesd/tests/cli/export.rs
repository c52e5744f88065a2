use serde_json::json;

use crate::apply::{EXAMPLE, MATCHES};
use crate::operator::{DOLLAR, Outcome};
use crate::webhooks::{Receiver, with_local_webhooks};

#[tokio::test]
async fn an_export_rebuilds_the_server_without_its_secrets() {
    let (old, new) = tokio::join!(with_local_webhooks(), with_local_webhooks());
    let receiver = Receiver::start(200);
    old.apply(EXAMPLE, "--yes").await.exits(0);
    old.api().provision("gone", DOLLAR).await;
    for line in [
        "tenant close gone --yes",
        "budget create acme $0.12345678 --overdraft $1 --overage allow-with-overdraft",
        "policy create acme/* q\"u.o'te\\\u{1b} --until 2099-01-01 --allow-tools a,b",
        "policy disable acme agents --yes",
    ] {
        old.ok(line).await;
    }
    let secret_url = format!("{}?token=hush", receiver.url);
    for (url, name) in
        [(&secret_url, json!("twin")), (&receiver.url, json!("twin")), (&receiver.url, json!(null))]
    {
        let webhook = json!({
            "url": url, "name": name, "event_types": ["budget.exhausted"], "headers": {"X-Token": "hush"},
            "thresholds": {"budget_utilization": [0.5, 1.0]}, "retry_policy": {"max_retries": 1},
        });
        old.api().post("/v1/admin/webhooks?tenant_id=acme", webhook).await.created();
    }
    let agent = old.api().holder_of(&old.api().create_key("acme").await.created());
    agent.reserve("tenant:acme/agent:bot", 1).await.ok();

    let file = old.ok("export").await.omits("hush").omits("gone").omits("allowance:").stdout;
    old.apply(&file, "--prune --check").await.exits(0).says(MATCHES);

    let mut rebuild = new.applying(&file, "--yes");
    for variable in file.split('"').filter(|word| word.starts_with("WEBHOOK_")) {
        rebuild.env(variable, &secret_url);
    }
    Outcome::of(&mut rebuild).await.exits(0);
    assert_eq!(new.ok("export").await.stdout, file);

    old.ok("export --tenant globex").await.says("[tenants.globex]").omits("acme");
    old.run("export --tenant nobody").await.exits(4);
}
