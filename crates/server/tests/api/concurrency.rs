//! Races on one server.

use crate::harness::*;
use crate::routes::mutations;

/// Sends 20 copies of every keyed request at once, spread over `apps`.
pub async fn assert_copies_take_effect_once(acme: &Client, apps: &[&App]) {
    let mut requests = mutations(acme).await;
    requests.push(apps[0].admin.fund(ACME, "CREDIT", 100).set("idempotency_key", "k"));

    for request in requests {
        let answers = at_once(apps.iter().cycle().take(20).map(|app| request.at(&app.admin))).await;
        assert!(answers[0].status < 300, "{}", answers[0]);
        for answer in &answers {
            assert_eq!(answer.expect(answers[0].status), answers[0].body);
        }
    }
    assert_eq!(apps[0].figures(ACME).await, [1_097, 1, 2, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_hundred_reserves_of_a_tenth_grant_exactly_ten() {
    let (app, acme) = App::with_acme().await;
    let answers = at_once((0..200).map(|_| acme.reserve(ACME, 100))).await;
    assert_eq!(granted(answers, 409, "BUDGET_EXCEEDED").len(), 10);
    assert_eq!(app.figures(ACME).await, [0, 1_000, 0, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn copies_of_one_request_take_effect_once_and_get_one_answer() {
    let (app, acme) = App::with_acme().await;
    assert_copies_take_effect_once(&acme, &[&app]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn one_key_on_different_requests_admits_one_of_them() {
    let (app, acme) = App::with_acme().await;
    let requests =
        (1..=20).map(|estimate| acme.reserve(ACME, estimate).set("idempotency_key", "k"));
    let winners = granted(at_once(requests).await, 409, "IDEMPOTENCY_MISMATCH");
    assert_eq!(winners.len(), 1);
    assert_eq!(winners[0].body["reserved"], amount(app.admin.ledger(ACME).await.reserved));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_a_commit_and_a_release_exactly_one_wins() {
    let (app, acme) = App::with_acme().await;
    let holds = at_once((0..50).map(|_| acme.reserve(ACME, 20))).await;
    let rivals =
        holds.iter().flat_map(|hold| [acme.commit(&hold.id(), 7), acme.release(&hold.id())]);

    let winners = granted(at_once(rivals).await, 409, "RESERVATION_FINALIZED");
    assert_eq!(winners.len(), 50);
    let spent = winners.iter().filter_map(|answer| answer.body["charged"]["amount"].as_i64()).sum();
    assert_eq!(app.figures(ACME).await, [1_000 - spent, 0, spent, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn debits_and_reserves_compete_for_the_same_funds() {
    let (app, acme) = App::with_acme().await;
    let rivals = (0..40).flat_map(|_| [acme.reserve(ACME, 25), app.admin.fund(ACME, "DEBIT", 25)]);
    assert_eq!(granted(at_once(rivals).await, 409, "BUDGET_EXCEEDED").len(), 40);
    assert_eq!(app.admin.ledger(ACME).await.remaining, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reserve_that_races_the_closure_of_its_tenant_is_whole_or_refused() {
    let (app, acme) = App::with_acme().await;
    app.budget(BOT, 1_000).await;
    let close = async {
        acme.reserve(BOT, 0).await.id();
        app.set_acme_status("CLOSED").await;
        app.figures(ACME).await
    };
    let (at_closure, answers) =
        tokio::join!(close, at_once((0..200).map(|_| acme.reserve(BOT, 1))));

    let held = granted(answers, 409, "TENANT_CLOSED").len() as i64;
    for figures in [at_closure, app.figures(ACME).await, app.figures(BOT).await] {
        assert_eq!(figures, [1_000 - held, held, 0, 0]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tenant_or_budget_created_many_times_at_once_is_created_once() {
    let app = App::start().await;
    for (request, repeat_status) in
        [(app.admin.create_tenant("acme"), 200), (app.admin.create_budget(ACME, 1), 409)]
    {
        let answers = at_once(vec![request; 10]).await;
        let count = |status| answers.iter().filter(|answer| answer.status == status).count();
        assert_eq!([count(201), count(repeat_status)], [1, 9]);
    }
}

#[tokio::test]
async fn a_write_that_fails_midway_takes_none_of_its_neighbours_with_it() {
    let (app, _) = App::with_acme().await;
    let credit = |number: i64| {
        app.store.write(move |tx| async move {
            tx.execute(&format!("UPDATE budgets SET allocated = allocated + {number}"), &[])?;
            let table = if number % 2 == 0 { "tenants" } else { "no_such_table" };
            tx.query::<String>(&format!("SELECT tenant_id FROM {table}"), &[]).await
        })
    };
    let outcomes = futures_util::future::join_all((1..=20).map(credit)).await;
    assert!(outcomes.iter().zip(1..).all(|(it, number)| it.is_ok() == (number % 2 == 0)));
    assert_eq!(app.admin.ledger(ACME).await.allocated, 1_110);
}
