//! What a sweep deletes, and when.

use crate::harness::*;

async fn count(app: &App, table: &str) -> usize {
    app.select(&format!("SELECT tenant_id FROM {table}")).await.len()
}

#[tokio::test]
async fn a_finished_reservation_and_its_replays_last_thirty_days() {
    let (app, acme) = App::with_acme().await;
    let committed = acme.reserve(ACME, 100).await.id();
    let released = acme.reserve(ACME, 100).await.id();
    app.set_time(TTL);
    let requests =
        [acme.extend(&committed, 1), acme.commit(&committed, 40), acme.release(&released)];

    for time in [TTL, TTL + 30 * DAY - 1] {
        app.sweep_at(time).await;
        for request in &requests {
            request.send().await.ok();
        }
    }
    app.sweep_at(TTL + 30 * DAY + 1).await;
    for request in requests {
        request.await.refused(404, "NOT_FOUND");
    }
    assert_eq!(acme.reservations("").await.ok()["reservations"], json!([]));
    assert_eq!(app.figures(ACME).await, [960, 0, 40, 0]);
}

#[tokio::test]
async fn retention_is_a_setting_and_spares_active_holds() {
    let app = App::start_with(|settings| settings.engine.retention_days = 10).await;
    let acme = app.tenant("acme", json!({ "max_reservation_extensions": 20 })).await;
    let expired = acme.reserve(ACME, 10).await.id();
    let active = acme.reserve(ACME, 100).await.id();
    at_once((0..20).map(|_| acme.extend(&active, DAY))).await;
    acme.event(ACME, 1).await.created();
    app.sweep_at(TTL + GRACE + 1).await;

    app.sweep_at(10 * DAY - 1).await;
    acme.reservation(&expired).await.refused(410, "RESERVATION_EXPIRED");
    assert_eq!(count(&app, "direct_events").await, 1);

    app.sweep_at(10 * DAY + HOUR).await;
    acme.reservation(&expired).await.refused(404, "NOT_FOUND");
    assert_eq!(count(&app, "direct_events").await, 0);
    acme.commit(&active, 100).await.ok();
    assert_eq!(app.figures(ACME).await, [899, 0, 101, 0]);
}

#[tokio::test]
async fn stored_answers_are_deleted_with_their_window() {
    let (app, acme) = App::with_acme().await;
    at_once([acme.decide(ACME, 1), acme.dry_run(ACME, 1)]).await;
    assert_eq!(count(&app, "answers").await, 2);
    app.sweep_at(DAY + 1).await;
    assert_eq!(count(&app, "answers").await, 0);
}

#[tokio::test]
async fn audit_entries_have_their_own_retention() {
    for (setting, days) in [(None, 400), (Some(2), 2)] {
        let app = App::start_with(|settings| {
            settings.engine.audit.retention_days =
                setting.unwrap_or(settings.engine.audit.retention_days);
        })
        .await;
        app.admin.create_tenant("acme").await.created();

        app.sweep_at(days * DAY - 1).await;
        assert_eq!(count(&app, "audit_log").await, 1);
        app.sweep_at(days * DAY + 1).await;
        assert_eq!(count(&app, "audit_log").await, 0);
    }
}
