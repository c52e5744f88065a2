//! The host's time zones count for nothing.

use cyclesd_testkit::{Client, Plane, Request, UNIT, json};
use tempfile::TempDir;

use crate::harness::Server;
use crate::serve_in;

const ACME: &str = "tenant:acme";

fn allowance(admin: &Client, method: &str) -> Request {
    admin.request(method, "/v1/x-cyclesd/tenants/acme/allowances/yearly").on(Plane::Admin)
}

fn yearly_in(admin: &Client, zone: &str) -> Request {
    let renew = json!({"every": "P1Y", "time_zone": zone});
    allowance(admin, "PUT").json(json!({"per": [], "unit": UNIT, "amount": 100, "renew": renew}))
}

/// Spends from the allowance, and asserts at what time in UTC its year begins.
async fn assert_spends(admin: &Client, acme: &Client, new_year: &str) {
    acme.commit(&acme.reserve(ACME, 1).await.id(), 1).await.ok();
    let ledger = admin.lookup_budget("tenant:acme/allowance:yearly").await.ok();
    assert!(ledger["period_start"].as_str().unwrap().ends_with(new_year), "{ledger}");
}

#[tokio::test]
async fn a_zone_that_the_host_lacks_works_and_one_that_only_the_host_has_does_not() {
    let (data, zones) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    // The smallest TZif file: one kind of local time, at no offset from UTC.
    let counts = [0_u32, 0, 0, 0, 1, 4].map(u32::to_be_bytes).concat();
    let zone = [&b"TZif"[..], &[0; 16], &counts, &[0; 6], b"UTC\0"].concat();
    std::fs::write(zones.path().join("localtime"), zone).unwrap();
    let server = Server::start(serve_in(&data).env("TZDIR", zones.path())).await;
    let acme = server.admin.provision("acme", 1_000).await;

    yearly_in(&server.admin, "localtime").await.invalid("renew.time_zone");
    yearly_in(&server.admin, "US/Eastern").await.created();
    assert_spends(&server.admin, &acme, "-01-01T05:00:00Z").await;
}

#[tokio::test]
async fn a_stored_zone_that_is_not_built_in_stops_nothing() {
    for (zone, new_year) in [
        ("localtime", "-01-01T00:00:00Z"),
        ("posixrules", "-01-01T05:00:00Z"),
        ("Mars/Base", "-01-01T00:00:00Z"),
    ] {
        let data = TempDir::new().unwrap();
        let mut server = Server::start(&mut serve_in(&data)).await;
        let acme = server.admin.provision("acme", 1_000).await;
        yearly_in(&server.admin, "Asia/Tokyo").await.created();
        server.process.terminate().await;
        let database = rusqlite::Connection::open(data.path().join("cyclesd.db")).unwrap();
        let rename = "UPDATE allowances SET rule = replace(rule, 'Asia/Tokyo', ?1)";
        database.execute(rename, [zone]).unwrap();
        drop(database);

        let Server { admin, process: _running } = Server::start(&mut serve_in(&data)).await;
        assert_spends(&admin, &acme.at(&admin), new_year).await;
        assert_eq!(allowance(&admin, "GET").await.ok()["renew"]["time_zone"], zone);
        allowance(&admin, "DELETE").await.expect(204);
    }
}
