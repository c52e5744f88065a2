use serde_json::json;

use crate::operator::Operator;

#[tokio::test]
async fn a_new_secret_is_alone_on_standard_output_and_never_listed() {
    let (operator, _) = Operator::with_acme().await;
    let created = operator.ok("key create acme --name bot --scope agent:bot --expires 7d").await;
    let secret = created.stdout.trim_end();
    let agent = operator.api().with_api_key(secret);
    agent.reserve("tenant:acme/agent:bot", 1).await.ok();
    agent.reserve("tenant:acme/agent:other", 1).await.expect(403);

    operator.ok("key list").await.says("agent:bot").omits(secret);
    operator.run(&format!("key revoke {secret} --yes")).await.exits(2).omits(secret);

    let id = operator.json("key list --search bot").await[0]["key_id"].take();
    let revoke = format!("key revoke {}", id.as_str().unwrap());
    operator.run(&revoke).await.exits(7).says("Calls in flight: 1");
    operator.ok(&format!("{revoke} --yes")).await;
    agent.reserve("tenant:acme/agent:bot", 1).await.expect(401);
}

#[tokio::test]
async fn a_rotated_key_works_for_the_overlap_and_no_longer() {
    let (operator, _) = Operator::with_acme().await;
    let first = operator.json("key create acme --scope agent:bot").await;
    let rotate = async |key: &serde_json::Value, overlap| {
        let id = key["key_id"].as_str().unwrap();
        operator.json(&format!("key rotate {id} --overlap {overlap} --yes")).await
    };
    let second = rotate(&first, "1h").await;
    let third = rotate(&second, "0s").await;

    for (key, status) in [(&first, 200), (&second, 401), (&third, 200)] {
        operator.api().holder_of(key).reserve("tenant:acme/agent:bot", 1).await.expect(status);
    }
    let shown = async |key: &serde_json::Value| {
        operator.json(&format!("key show {}", key["key_id"].as_str().unwrap())).await
    };
    assert!(shown(&first).await["expires_at"].as_str() < first["expires_at"].as_str());
    let successor = second["key_id"].as_str().unwrap();
    let listed =
        operator.ok(&format!("key list --search {}", first["key_prefix"].as_str().unwrap())).await;
    listed.says(&format!("ACTIVE {successor} agent:bot"));
    assert_eq!(shown(&third).await["scope_filter"], json!(["agent:bot"]));
}
