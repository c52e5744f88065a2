use cyclesd_testkit::{Plane, json};
use tempfile::TempDir;

use crate::harness::{Process, Server};
use crate::serve_in;

const SWITCHES: [&str; 6] = [
    "--allow-private-webhooks",
    "--api-docs",
    "--auth-failure-limit",
    "--demo",
    "--public-rate-limit",
    "--tenant-labels",
];

#[tokio::test]
async fn every_switch_stands_alone_or_takes_a_value() {
    for (value, is_on) in [(None, true), (Some("true"), true), (Some("false"), false)] {
        let data = TempDir::new().unwrap();
        let mut command = serve_in(&data);
        command.env("API_DOCS_ENABLED", (!is_on).to_string());
        for switch in SWITCHES {
            command.arg(switch).args(value);
        }
        let Server { admin, process: _running } = Server::start(&mut command).await;

        assert_eq!(admin.get("/api-docs").on(Plane::Admin).await.status == 200, is_on);
        assert_eq!(admin.get("/v1/admin/tenants/demo").await.status == 200, is_on);
        let open = json!({"allow_http": true, "blocked_cidr_ranges": []});
        admin.request("PUT", "/v1/admin/config/webhook-security").json(open).await.ok();
        // Its own port, and an event that never comes.
        let url = format!("{}/hook", admin.url(Plane::Runtime));
        let hook = json!({"url": url, "event_types": ["tenant.closed"]});
        assert_eq!(admin.post("/v1/admin/webhooks", hook).await.status == 201, is_on);
    }
    let data = TempDir::new().unwrap();
    Process::refusal(serve_in(&data).args(["--demo", "perhaps"]), "--demo").await;
}
