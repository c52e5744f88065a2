//! Following the line items.

use super::get;
use crate::harness::*;

#[tokio::test]
async fn a_poller_sees_each_item_once_whatever_the_clock_and_the_replica() {
    let (app, acme) = App::with_acme().await;
    let second = match app.store.is_shared() {
        true => Some(App::start_on(app.storage.clone(), app.clock.clone(), |_| {}).await),
        false => None,
    };
    let elsewhere = acme.at(&second.as_ref().unwrap_or(&app).admin);
    let early = acme.reserve(BOT, 1).set("ttl_ms", HOUR).await.id();
    let (mut cursor, mut seen) = (String::new(), Vec::new());
    let mut poll = async || {
        let page = get(&acme, "charges?limit=7").query("cursor", &cursor).await.ok();
        let items = page["charges"].as_array().unwrap();
        seen.extend(items.iter().map(|it| it["seq"].as_i64().unwrap()));
        cursor = page["poll_cursor"].as_str().unwrap().into();
        items.len()
    };
    for jump_ms in [60_000, -120_000, 60_000] {
        let events = [&acme, &elsewhere].repeat(20).into_iter().map(|it| it.event(BOT, 1));
        tokio::join!(at_once(events), async { poll().await + poll().await + poll().await });
        while poll().await > 0 {}
        app.clock.jump(jump_ms);
    }
    acme.commit(&early, 1).await.ok();
    assert_eq!([poll().await, poll().await], [1, 0]);
    assert_eq!(seen, Vec::from_iter(1..=121));
}

#[tokio::test]
async fn a_list_runs_either_way_over_long_journals_of_several_tenants() {
    let (app, acme) = App::with_acme().await;
    let globex = app.admin.provision("globex", 100).await;
    for cost in [1, 2] {
        acme.event(BOT, cost).await.created();
        globex.event("tenant:globex", 10 * cost).await.created();
        // Further on than one read goes.
        app.sql("UPDATE tenants SET journal_length = journal_length + 600000").await;
    }
    for window in ["", "&from=2027-01-15T08:00:00Z"] {
        for (direction, costs) in [("asc", [1, 2, 10, 20]), ("desc", [20, 10, 2, 1])] {
            let list = get(&app.admin, &format!("charges?limit=1&sort_dir={direction}{window}"));
            assert_eq!(
                super::pick(&list.rows("charges").await, &["charged"]),
                json!(costs.map(|it| [it]))
            );
        }
    }
    assert_eq!(
        super::report(&app.admin, "group_by=dimensions.user", &["charged"]).await,
        json!([[33]])
    );
    let cursor = get(&acme, "charges").await.ok()["poll_cursor"].clone();
    get(&acme, "charges?agent=bot")
        .query("cursor", cursor.as_str().unwrap())
        .await
        .invalid("other filters");
    get(&acme, "charges?cursor=x").await.invalid("cursor");
    let foreign = get(&globex, "charges").await.ok()["charges"][0]["id"].clone();
    assert_eq!(
        get(&acme, "charges").query("id", foreign.as_str().unwrap()).await.ok()["charges"],
        json!([])
    );
}

#[tokio::test]
async fn a_poller_that_would_miss_items_is_told() {
    let (app, acme) = App::with_acme().await;
    let cursor =
        async || get(&acme, "charges").await.ok()["poll_cursor"].as_str().unwrap().to_owned();
    let at_first = cursor().await;
    acme.event(BOT, 1).await.created();
    let up_to_date = cursor().await;
    assert_eq!(get(&acme, "charges?to=2027-01-16T00:00:00Z").await.ok().get("poll_cursor"), None);
    app.sweep_at(402 * DAY).await;
    let acme = app.key(json!({})).await;
    get(&acme, "charges").query("cursor", at_first).await.invalid("no longer kept");
    let poll = get(&acme, "charges").query("cursor", up_to_date);
    poll.send().await.ok();
    app.sql("UPDATE tenants SET journal_length = 0").await;
    poll.await.invalid("after a restore");
}
