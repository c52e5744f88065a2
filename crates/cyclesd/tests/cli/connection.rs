use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use cyclesd_testkit::Plane;
use serde_json::json;
use tokio::net::TcpSocket;

use crate::operator::{DOLLAR, Operator, Outcome};

#[tokio::test]
async fn a_local_servers_key_is_found_and_stays_local() {
    let operator = Operator::start_with(|serve| _ = serve.env_remove("ADMIN_API_KEY")).await;
    let mut command = operator.command("tenant create acme");
    command.env_remove("ADMIN_API_KEY");
    Outcome::of(&mut command).await.exits(3).says("no key: set ADMIN_API_KEY");

    // An agent's key in the same shell does not get in the way.
    command.env("CYCLES_DATA_DIR", operator.folder.path().join("data"));
    Outcome::of(command.env("CYCLES_API_KEY", "an-agents-key")).await.exits(0);

    // The same server, by an address that is not the loopback's.
    let elsewhere = operator.api().url(Plane::Admin).replace("127.0.0.1", "0.0.0.0");
    command.env("CYCLES_ADMIN_URL", elsewhere).env_remove("CYCLES_API_KEY");
    Outcome::of(&mut command).await.exits(3).says("no key");

    // A key that the operator names goes where the operator says.
    command.env("ADMIN_API_KEY_FILE", operator.folder.path().join("data/admin-api-key"));
    Outcome::of(&mut command).await.exits(0);
}

#[tokio::test]
async fn a_tenants_key_sees_its_own_tenant() {
    let (operator, _) = Operator::with_acme().await;
    operator.api().provision("globex", DOLLAR).await;
    let rights = "budgets:read,budgets:write,policies:read,reservations:list,events:read";
    let key = operator.ok(&format!("key create acme --permission {rights}")).await.stdout;
    let as_tenant = async |line: &str| {
        Outcome::of(operator.command(line).arg("--as-tenant").env("CYCLES_API_KEY", &key)).await
    };

    as_tenant("budget create acme/agent:bot $1").await.exits(0);
    as_tenant("budget list").await.exits(0).says("tenant:acme/agent:bot").omits("globex");
    as_tenant("events").await.exits(0).says("budget.created").omits("globex");
    as_tenant("allowance list").await.exits(0).says("No allowances.");
    as_tenant("reservation list").await.exits(0).says("No reservations.");
    as_tenant("budget fund globex $1").await.exits(3).says("from CYCLES_API_KEY");
    as_tenant("tenant list").await.exits(3);
    as_tenant("export").await.exits(3).says("needs the admin key");
}

#[tokio::test]
async fn each_kind_of_failure_has_its_exit_code() {
    let (operator, _) = Operator::with_acme().await;
    operator.run("budget create acme/nonsense:x $1").await.exits(2).says("a level must be one of");
    operator.run("tenant show nobody").await.exits(4);
    operator.run("budget create nobody $1").await.exits(4);
    operator.run("tenant update acme").await.exits(2).says("nothing to change");
    operator.run("key create acme --expires 2020-01-01").await.exits(2).says("in the future");
    let wrong_port = format!("tenant show acme --admin-url {}", operator.api().url(Plane::Runtime));
    operator.run(&wrong_port).await.exits(6).says("Check CYCLES_ADMIN_URL");
    operator.run("webhook delete .. --yes").await.exits(4);
    operator.run("budget create acme $1").await.exits(5).says("already has a budget");

    let mut command = operator.command("tenant list");
    let refused = Outcome::of(command.env("ADMIN_API_KEY", "a-wrong-secret")).await;
    refused.exits(3).says("from ADMIN_API_KEY").omits("a-wrong-secret");

    let not_listening = TcpSocket::new_v4().unwrap();
    not_listening.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", not_listening.local_addr().unwrap());
    let unreachable = operator.run(&format!("budget fund acme $1 --admin-url {url}")).await;
    unreachable.exits(6).says("cannot reach").says("add --idempotency-key");

    // A stop needs only the admin port.
    let stop = operator.ok(&format!("tenant suspend acme --yes --base-url {url}")).await;
    stop.says("could not be counted").says("Suspended");
}

/// The URL of a server that gives one answer, which begins after `HTTP/1.1`.
fn answering(answer: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(stream, "HTTP/1.1 {answer}").unwrap();
    });
    url
}

#[tokio::test]
async fn a_redirect_is_not_followed_with_the_key() {
    let operator = Operator::start().await;
    let target = format!("{}/v1/admin/tenants", operator.api().url(Plane::Admin));
    let url = answering(format!("307 \r\nLocation: {target}\r\nContent-Length: 0\r\n\r\n"));
    operator.run(&format!("tenant list --admin-url {url}")).await.exits(6).says("HTTP 307");
    assert_eq!(operator.json("tenant list").await, json!([]));
}

#[tokio::test]
async fn an_answer_that_lacks_a_field_is_an_error() {
    let (operator, _) = Operator::with_acme().await;
    let page = json!({"ledgers": operator.json("budget list").await, "has_more": false});
    let url = answering(format!("200 \r\n\r\n{page}").replace("spent", "used"));
    let listed = operator.run(&format!("budget list --admin-url {url}")).await;
    listed.exits(6).says("missing field `spent`");
}
