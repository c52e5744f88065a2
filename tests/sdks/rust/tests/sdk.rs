//! The `runcycles` crate, used as an agent would use it.
//!
//! `test_rust_sdk.py` runs each test with a new tenant that has 1,000 tokens, of which the agent
//! `writer` may use 250.

use std::time::Duration;

use runcycles::models::{
    Action, Amount, BalanceParams, CommitRequest, Decision, DecisionRequest, EventCreateRequest,
    ListReservationsParams, ReservationCreateRequest, ReservationStatus, Subject,
};
use runcycles::{CyclesClient, CyclesConfig, Error, WithCyclesConfig, with_cycles};

fn client() -> CyclesClient {
    CyclesClient::new(CyclesConfig::from_env().unwrap())
}

fn writer(client: &CyclesClient) -> Subject {
    let tenant = client.config().tenant.clone();
    Subject { tenant, agent: Some("writer".into()), ..Subject::default() }
}

fn action() -> Action {
    Action::new("llm.completion", "model")
}

fn reservation(client: &CyclesClient, estimate: Amount) -> ReservationCreateRequest {
    let request = ReservationCreateRequest::builder().subject(writer(client)).action(action());
    request.estimate(estimate).build()
}

/// Asserts the totals of both the tenant's and the agent's budget.
async fn assert_totals(client: &CyclesClient, spent: i64, reserved: i64) {
    let filter = BalanceParams { tenant: client.config().tenant.clone(), ..Default::default() };
    let balances = client.get_balances(&filter).await.unwrap().balances;
    assert_eq!(balances.len(), 2);
    for balance in balances {
        assert_eq!(balance.spent, Some(Amount::tokens(spent)));
        assert_eq!(balance.reserved, Some(Amount::tokens(reserved)));
    }
}

#[tokio::test]
async fn spends_until_denied() {
    let client = client();
    let call = || {
        let config = WithCyclesConfig::new(Amount::tokens(100)).subject(writer(&client));
        with_cycles(&client, config, |_| async { Ok(((), Amount::tokens(60))) })
    };
    for _ in 0..3 {
        call().await.unwrap();
    }

    let denial = call().await.unwrap_err();
    let Error::BudgetExceeded { message, .. } = denial else { panic!("{denial:?}") };
    let scope = format!("tenant:{}/agent:writer", client.config().tenant.as_ref().unwrap());
    assert!(message.contains(&scope), "{message}");
    let figures = message.replace(&scope, "");
    assert!(figures.contains("70") && figures.contains("100"), "{message}");
    assert_totals(&client, 180, 0).await;
}

#[tokio::test]
async fn release_gives_the_hold_back() {
    let client = client();
    let guard = client.reserve(reservation(&client, Amount::tokens(100))).await.unwrap();
    assert_totals(&client, 0, 100).await;

    guard.release("not needed").await.unwrap();

    assert_totals(&client, 0, 0).await;
    let listed = client.list_reservations(&ListReservationsParams::default()).await.unwrap();
    let statuses: Vec<_> = listed.reservations.iter().map(|listed| listed.status).collect();
    assert_eq!(statuses, [ReservationStatus::Released]);
}

#[tokio::test]
async fn heartbeat_extends_the_lease() {
    // The heartbeat fires when `remaining_ttl_ms` is down to what two attempts could take: 15 s
    // with the SDK's default timeouts. This lease gets its first beat after a second.
    const TTL_MS: u64 = 16_000;
    let client = client();
    let mut request = reservation(&client, Amount::tokens(100));
    request.ttl_ms = TTL_MS;
    let guard = client.reserve(request).await.unwrap();

    let extended = guard.expires_at_ms().unwrap() + TTL_MS;
    let beat = async {
        let id = guard.reservation_id();
        while client.get_reservation(id).await.unwrap().expires_at_ms < extended {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), beat).await.expect("no heartbeat");

    guard.commit(CommitRequest::builder().actual(Amount::tokens(80)).build()).await.unwrap();
    assert_totals(&client, 80, 0).await;
}

#[tokio::test]
async fn direct_event_changes_the_decision() {
    let client = client();
    let decide = async || {
        let request = DecisionRequest::builder().subject(writer(&client)).action(action());
        client.decide(&request.estimate(Amount::tokens(100)).build()).await.unwrap().decision
    };
    assert_eq!(decide().await, Decision::Allow);

    let event = EventCreateRequest::builder().subject(writer(&client)).action(action());
    client.create_event(&event.actual(Amount::tokens(200)).build()).await.unwrap();

    assert_eq!(decide().await, Decision::Deny);
    assert_totals(&client, 200, 0).await;
}
