//! What tables show can be searched for as it is shown.

use super::*;

async fn found(app: &App, list: &str, parameter: &str, value: &str) -> Value {
    app.admin.get(list).query(parameter, value).rows(field_of(list)).await.into()
}

#[tokio::test]
async fn an_end_user_is_found_and_funded_as_typed() {
    let (app, acme) = App::with_acme().await;
    let rule = json!({ "per": ["dimensions.user"], "unit": UNIT, "amount": 5 });
    to_allowance(&app.admin, "POST", "each", rule).await.created();
    let users = ["ann@example.com", "gid://shop/Buyer/42", "山田 花子", "ZOË_100%"];
    for user in users {
        acme.event(BOT, 1).set("subject.dimensions.user", user).await.created();
    }
    for user in users {
        let typed = format!("{ACME}/allowance:each/dimensions.user:{user}");
        app.admin.fund(&typed, "CREDIT", 1).await.ok();
        let stored = app.admin.lookup_budget(&typed).await.ok()["scope"].take();
        let (stored, lowercase) = (text(&stored), user.to_lowercase());
        for search in [user, &lowercase, &typed, stored] {
            assert_eq!(column(&found(&app, BUDGETS, "search", search).await, "scope"), [stored]);
            let events = column(&found(&app, EVENTS, "search", search).await, "scope");
            assert!(!events.is_empty() && events.iter().all(|it| it == stored), "{search}");
            let entries = found(&app, AUDIT, "search", search).await;
            assert_eq!(column(&entries, "operation"), ["fundBudget"], "{search}");
        }
        for prefix in [&typed, stored] {
            assert_eq!(count(&found(&app, BUDGETS, "scope_prefix", prefix).await), 1, "{prefix}");
            assert_ne!(count(&found(&app, EVENTS, "scope", prefix).await), 0, "{prefix}");
        }
    }
}

#[tokio::test]
async fn a_key_is_found_by_its_prefix_and_a_trace_by_a_part() {
    let (app, _) = App::with_acme().await;
    let answer = app.admin.create_key("acme").await;
    let (key, trace) = (answer.created(), answer.header("X-Cycles-Trace-Id").unwrap());
    let prefix = text(&key["key_prefix"]);
    for search in [prefix, &format!("{prefix}…")] {
        let keys = found(&app, KEYS, "search", search).await;
        assert_eq!(column(&keys, "key_id"), [text(&key["key_id"])]);
    }
    assert_eq!(count(&found(&app, KEYS, "search", "cyc").await), 0);
    for list in [EVENTS, AUDIT] {
        for search in [&format!("…{}", &trace[24..]), &trace[..20].to_uppercase(), trace] {
            assert_eq!(column(&found(&app, list, "search", search).await, "trace_id"), [trace]);
        }
    }
}

#[tokio::test]
async fn an_expired_reservation_is_listed_by_its_id() {
    let (app, acme) = App::with_acme().await;
    let (id, _) = (acme.reserve(BOT, 1).await.id(), acme.reserve(BOT, 1).await.id());
    let globex = app.admin.provision("globex", 1).await;
    app.sweep_at(HOUR).await;
    for (caller, statuses) in
        [(&app.admin, &["EXPIRED"][..]), (&acme, &["EXPIRED"]), (&globex, &[])]
    {
        let page = caller.reservations(&format!("reservation_id={id}")).await.ok();
        assert_eq!(column(&page["reservations"], "status"), statuses);
    }
}

#[tokio::test]
async fn a_caller_that_retries_is_among_the_denials_once_for_each_cause() {
    let (app, acme) = App::with_acme().await;
    let (quiet, globex) = ("tenant:acme/agent:quiet", app.admin.provision("globex", 1).await);
    globex.reserve("tenant:globex", 2).await.expect(409);
    acme.reserve(quiet, 2_000).await.expect(409);
    for minute in 1..=12 {
        app.set_time(minute * 60_000);
        acme.reserve(BOT, 2_000 + minute).await.expect(409);
    }
    app.set_time(HOUR);
    app.admin.freeze(ACME).await.ok();
    acme.reserve(BOT, 1).await.expect(409);

    let denials = |caller: &Client, from: &str| {
        caller.get("/v1/x-cyclesd/denials").on(Plane::Admin).query("from", from).query("limit", 2)
    };
    let latest = denials(&app.admin, T0_TEXT).query("tenant_id", "acme").rows("events").await;
    let requested: Vec<_> = latest.iter().map(|it| &it["data"]["requested_amount"]).collect();
    assert_eq!(requested, [1, 2_012, 2_000]);
    assert_eq!(denials(&app.admin, T0_TEXT).rows("events").await.len(), 4);
    assert_eq!(denials(&app.admin, "2027-01-15T08:30:00Z").rows("events").await.len(), 1);
    let confined = json!({ "permissions": ["events:read"], "scope_filter": ["agent:quiet"] });
    let seen = denials(&app.key(confined).await, T0_TEXT).rows("events").await;
    assert_eq!(column(&seen.into(), "scope"), [quiet]);
}
