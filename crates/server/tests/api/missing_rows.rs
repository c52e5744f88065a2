//! Writes whose rows are not there.

use cyclesd_ledger::{Budget, Changes};
use cyclesd_protocol::admin::Delivery;
use cyclesd_store::{Error, budgets, changes, deliveries};

use crate::harness::*;

#[tokio::test]
async fn a_write_that_misses_a_row_fails_its_whole_transaction() {
    let (app, _) = App::with_acme().await;
    app.budget(BOT, 10).await;
    let dropping = |dropped_budgets| Changes { dropped_budgets, ..Changes::default() };
    let restating = |restated_budgets| Changes { restated_budgets, ..Changes::default() };
    for change in [restating as fn(Vec<Budget>) -> Changes, dropping] {
        let attempt = app.store.write(move |tx| async move {
            let both = budgets::at_scopes(&tx, [("acme", ACME), ("acme", BOT)]).await?;
            changes::write(&tx, &dropping(both[1..].to_vec()))?;
            changes::write(&tx, &change(both))
        });
        let Err(Error::Fault(cause)) = attempt.await else { panic!("it did not fail") };
        assert!(cause.contains("a write to budgets did not find"), "{cause}");
        assert_eq!(app.figures(BOT).await, [10, 0, 0, 0]);
    }
}

#[tokio::test]
async fn attempts_are_recorded_though_one_delivery_has_been_deleted() {
    let app = App::start().await;
    for id in ["deleted", "kept"] {
        app.sql(&format!(
            "INSERT INTO deliveries (delivery_id, subscription_id, tenant_id, event_id, event_type,
                 status, attempted_at, due_at, attempts, trace_id, traceparent_inbound_valid)
             VALUES ('{id}', 'hook', 'acme', 'event', 'tenant.created', 'PENDING', 0, 0, 0, '', 0)"
        ))
        .await;
    }
    let sent = app.store.read(|tx| deliveries::due(&tx, "hook", T0)).await.unwrap();
    app.sql("DELETE FROM deliveries WHERE delivery_id = 'deleted'").await;

    let done: Vec<_> = sent.into_iter().map(|it| Delivery { due_at: None, ..it }).collect();
    app.store.write(|tx| async move { deliveries::record_attempts(&tx, &done) }).await.unwrap();

    assert_eq!(
        app.select("SELECT delivery_id FROM deliveries WHERE due_at IS NULL").await,
        ["kept"]
    );
}
