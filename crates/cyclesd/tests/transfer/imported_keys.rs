//! Keys that the reference knew only by their bcrypt hashes.

use cyclesd_testkit::{Plane, json};
use futures_util::future::join_all;

use crate::harness::{Process, assert_unavailable, once_available};
use crate::reference::{ROOT, Reference, SECRET};
use crate::store::Store;

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_key_is_checked_once_however_many_agents_bring_it() {
    let reference = Reference::start().await;
    reference.budget(ROOT, [1_000, 0, 0], json!({}));
    for store in Store::of_each_kind().await {
        Process::run(&mut reference.import_into(&store)).await;
        let mut server = store.serve().await;
        let agent = server.admin.with_api_key(SECRET);
        let reserves: Vec<_> = (0..30).map(|_| agent.reserve(ROOT, 1)).collect();
        join_all(reserves.iter().map(once_available)).await.iter().for_each(|sent| drop(sent.ok()));
        server.process.terminate().await;

        // Without its bcrypt hash to check, a near miss is just an unknown key.
        let server = store.serve().await;
        for guess in 0..10 {
            let stranger = server.admin.with_api_key(&format!("{SECRET}{guess}"));
            stranger.decide(ROOT, 1).await.refused(401, "UNAUTHORIZED");
        }
        agent.at(&server.admin).reserve(ROOT, 1).await.ok();
        server.admin.revoke_key("key_agent").await.ok();
        agent.at(&server.admin).reserve(ROOT, 1).await.naming("KEY_REVOKED");
    }
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn wrong_secrets_are_rationed_for_each_key_and_never_sign_in() {
    let reference = Reference::start().await;
    let (other, revoked) = (SECRET.replace("agent", "other"), SECRET.replace("agent", "stale"));
    reference.key("key_other", &other, json!({}));
    reference.key("key_stale", &revoked, json!({"status": "REVOKED", "scope_filter": {}}));
    let stored: String = reference.ask("GET", "apikey:key_agent");
    let stored: cyclesd_testkit::Value = serde_json::from_str(&stored).unwrap();
    let store = Store::sqlite();
    Process::run(&mut reference.import_into(&store)).await;
    let server = store.serve().await;
    let read_as =
        async |secret: &str| server.admin.with_api_key(secret).balances("tenant=acme").await;

    for secret in [&revoked, stored["key_hash"].as_str().unwrap(), &SECRET.repeat(2)] {
        read_as(secret).await.refused(401, "UNAUTHORIZED");
    }
    for guess in ["a", "a", "a", "a", "b", "c", "a"] {
        read_as(&format!("{}{guess}", &SECRET[..14])).await.refused(401, "UNAUTHORIZED");
    }
    assert_unavailable(&read_as(&format!("{}d", &SECRET[..14])).await);

    let validate = server.admin.post("/v1/auth/validate", json!({"key_secret": other}));
    assert_eq!(validate.on(Plane::Admin).await.ok()["key_id"], "key_other");
    read_as(&other).await.ok();
}
