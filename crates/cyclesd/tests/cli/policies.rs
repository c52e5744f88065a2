use serde_json::json;

use crate::operator::Operator;

#[tokio::test]
async fn an_update_keeps_the_rules_that_it_does_not_name() {
    let (operator, _) = Operator::with_acme().await;
    operator.ok("policy create acme/agent:* careful --max-tokens 500 --deny-tools shell,web").await;
    operator.ok("policy update acme careful --max-tokens 100 --priority 3").await;

    let policy = operator.json("policy show acme careful").await;
    assert_eq!(policy["caps"], json!({"max_tokens": 100, "tool_denylist": ["shell", "web"]}));
    operator.ok("policy list").await.says("careful tenant:acme/agent:* 3 ACTIVE max_tokens=100");

    operator.run("policy disable acme careful").await.exits(7).says("max_tokens=100");
    operator.ok("policy disable acme careful --yes").await;
    operator.ok("policy list -t acme").await.says("DISABLED");
    operator.run("policy enable acme careless").await.exits(4);
}
