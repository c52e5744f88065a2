use std::collections::BTreeSet;

use cyclesd_testkit::ScratchDatabase;
use tempfile::TempDir;

use crate::harness::{Server, eventually};
use crate::receiver::Answer;
use crate::{serve_in, subscribe};

/// On PostgreSQL when `CYCLESD_TEST_DATABASE_URL` is set, where it waits out the dead server's lease.
#[tokio::test]
async fn kill_9_between_commit_and_delivery_loses_no_event() {
    let (data, database) = (TempDir::new().unwrap(), ScratchDatabase::create().await);
    let mut command = serve_in(&data);
    command.env("EVIDENCE_SIGNING_PRIVATE_KEY_HEX", "01".repeat(32));
    command.envs(database.as_ref().map(|database| ("DATABASE_URL", database.url())));
    let mut server = Server::start(&mut command).await;
    let acme = server.admin.provision("acme", 1_000).await;
    let mut hooks = Vec::new();
    for answer in [Answer::Hang, Answer::Status(503), Answer::Status(200)] {
        let (receiver, created) = subscribe(&server.admin).await;
        receiver.answer(answer);
        hooks.push((receiver, created));
    }

    let mut committed = BTreeSet::new();
    for _ in 0..30 {
        let id = acme.reserve("tenant:acme", 1).await.id();
        acme.commit(&id, 2).await.ok();
        committed.insert(id);
    }
    server.process.kill();
    assert!(hooks[0].0.received().len() <= 1, "the rest are only in the store");
    hooks.iter().for_each(|(receiver, _)| receiver.answer(Answer::Status(200)));
    let server = Server::start(&mut command).await;

    for (receiver, created) in hooks {
        let id = created["subscription"]["subscription_id"].as_str().unwrap();
        let delivered =
            server.admin.get(&format!("/v1/admin/webhooks/{id}/deliveries?status=SUCCESS"));
        eventually("every delivery", async || {
            delivered.clone().rows("deliveries").await.len() == 30
        })
        .await;
        let events = receiver.events();
        let heard =
            events.iter().map(|event| event["data"]["reservation_id"].as_str().unwrap().into());
        assert_eq!(heard.collect::<BTreeSet<String>>(), committed);
        let secret = created["signing_secret"].as_str().unwrap();
        assert!(receiver.received().iter().all(|it| it.is_signed_with(secret)));
        assert!(!server.process.has_printed(secret));
    }
}
