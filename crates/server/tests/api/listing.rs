//! `GET /v1/reservations`: filters, windows, order, projection and cursors.

use std::collections::BTreeSet;

use crate::harness::*;

/// Five reservations, made a second apart and named by their idempotency keys.
///
/// | Key | Made at | Expires at | Amount | Status | Finalized at |
/// |---|---|---|---|---|---|
/// | a | :00 | :50 | 30 | COMMITTED | :10 |
/// | b | :01 | :02 | 9 | EXPIRED | |
/// | c | :02 | :42 | 100 | RELEASED | :11 |
/// | d | :03 | :33 | 20 | ACTIVE | |
/// | e | :04 | :59 | 1 | ACTIVE | |
async fn five_reservations() -> (App, Client) {
    let (app, acme) = App::with_acme().await;
    let mut ids = Vec::new();
    for (key, scope, estimate, ttl_ms) in [
        ("a", "workspace:eng/app:web/agent:a_b", 30, 50_000),
        ("b", "workspace:eng/agent:axb", 9, 1_000),
        ("c", "workspace:engineering/workflow:eng", 100, 40_000),
        ("d", "workspace:eng-2/agent:A_B/toolset:search", 20, 30_000),
        ("e", "workspace:eng", 1, 55_000),
    ] {
        let reserve = acme.reserve(&format!("{ACME}/{scope}"), estimate).set("ttl_ms", ttl_ms);
        ids.push(reserve.set("idempotency_key", key).set("metadata.at", "reserve").await.id());
        app.clock.advance(1_000);
    }
    app.sweep_at(10_000).await;
    acme.commit(&ids[0], 5).set("metadata.at", "commit").await.ok();
    app.set_time(11_000);
    acme.release(&ids[2]).await.ok();

    let globex = app.admin.provision("globex", 1_000).await;
    globex.reserve("tenant:globex/workspace:eng", 1).set("idempotency_key", "a").await.id();
    (app, acme)
}

async fn rows(list: Request) -> Value {
    list.pages("reservations").await.concat().into()
}

/// The keys that a query lists, which must not depend on the size of its pages.
async fn listed(caller: &Client, query: &str) -> String {
    let whole = rows(caller.reservations(query)).await;
    assert_eq!(rows(caller.reservations(query).query("limit", 1)).await, whole, "{query}");
    column(&whole, "idempotency_key").concat()
}

#[tokio::test]
async fn filters_match_whole_values_and_combine() {
    let (_app, acme) = five_reservations().await;
    for (query, keys) in [
        ("", "edcba"),
        ("tenant=acme&unknown=ignored", "edcba"),
        ("status=ACTIVE", "ed"),
        ("status=COMMITTED", "a"),
        ("status=RELEASED", "c"),
        ("status=EXPIRED", "b"),
        ("idempotency_key=a", "a"),
        ("idempotency_key=A", ""),
        ("idempotency_key=a&status=ACTIVE", ""),
        ("workspace=eng", "eba"),
        ("workspace=ENG", "eba"),
        ("app=web", "a"),
        ("app=eng", ""),
        ("workflow=eng", "c"),
        ("toolset=search", "d"),
        ("workspace=eng&agent=a_b", "a"),
        ("workspace=eng&status=ACTIVE", "e"),
        // Nothing is a pattern, and a value cannot reach into the next level.
        ("agent=a_b", "da"),
        ("agent=a%25", ""),
        ("agent=*", ""),
        ("agent=a%5C_b", ""),
        ("idempotency_key=_", ""),
        ("workspace=eng/app:web", ""),
        ("workspace=eng'--", ""),
    ] {
        assert_eq!(listed(&acme, query).await, keys, "{query}");
    }
}

#[tokio::test]
async fn windows_are_inclusive_and_bind_their_own_timestamp() {
    let (_app, acme) = five_reservations().await;
    for (query, keys) in [
        ("from=@02Z", "edc"),
        ("from=@02.001Z", "ed"),
        ("to=@02Z", "cba"),
        ("to=@01.999Z", "ba"),
        ("from=@01Z&to=@01Z", "b"),
        ("from=2027-01-15T09:00:03%2B01:00", "ed"),
        ("from=@02Z&sort_by=expires_at_ms", "ecd"),
        ("expires_from=@42Z", "eca"),
        ("expires_to=@42Z", "dcb"),
        ("expires_from=@02.001Z&expires_to=@41.999Z", "d"),
        ("finalized_from=@00Z", "ca"),
        ("finalized_from=@11Z", "c"),
        ("finalized_to=@10Z", "a"),
        ("finalized_to=@59Z", "ca"),
        ("from=@01Z&expires_from=@40Z&finalized_to=@59Z", "c"),
        ("from=&to=&expires_from=&expires_to=&finalized_from=&finalized_to=", "edcba"),
        ("from=0001-01-01T00:00:00Z&to=9999-12-31T23:59:59Z", "edcba"),
        ("to=1969-12-31T23:59:59Z", ""),
    ] {
        let query = query.replace('@', "2027-01-15T08:00:");
        assert_eq!(listed(&acme, &query).await, keys, "{query}");
    }

    for prefix in ["", "expires_", "finalized_"] {
        let (from, to) = (format!("{prefix}from"), format!("{prefix}to"));
        let list = || acme.reservations("");
        list().query(&from, "2027-01-15T08:00:01Z").query(&to, T0_TEXT).await.invalid(&from);
        list().query(&from, "yesterday").await.invalid(&from);
        list().query(&to, T0).await.invalid(&to);
    }
}

#[tokio::test]
async fn every_sort_runs_both_ways_with_ties_broken_by_id() {
    let (_app, acme) = five_reservations().await;
    let by_id = rows(acme.reservations("sort_by=reservation_id&sort_dir=asc")).await;
    assert!(column(&by_id, "reservation_id").is_sorted());

    for (sort_by, ascending) in [
        ("reservation_id", "abcde"),
        ("tenant", "abcde"),
        ("created_at_ms", "abcde"),
        ("expires_at_ms", "bdcae"),
        ("reserved", "ebdac"),
        ("status", "deabc"),
        // By bytes, where `-` comes before `/`; a language's collation ignores both.
        ("scope_path", "edbac"),
    ] {
        let descending: String = ascending.chars().rev().collect();
        for (direction, keys) in
            [("&sort_dir=asc", ascending), ("&sort_dir=desc", &descending), ("", &descending)]
        {
            let query = format!("sort_by={sort_by}{direction}");
            assert_eq!(listed(&acme, &query).await, keys, "{query}");
        }
    }
    assert_eq!(listed(&acme, "sort_dir=asc").await, "abcde");
}

#[tokio::test]
async fn metadata_is_listed_only_on_request() {
    let (_app, acme) = five_reservations().await;
    for (include, omitted) in [
        ("", &["metadata", "committed_metadata"][..]),
        ("evidence,unknown", &["metadata", "committed_metadata"]),
        ("metadata", &["committed_metadata"]),
        ("committed_metadata", &["metadata"]),
        (" metadata ,, committed_metadata,", &[]),
    ] {
        let row = &rows(acme.reservations("status=COMMITTED").query("include", include)).await[0];
        let mut detail = acme.reservation(row["reservation_id"].as_str().unwrap()).await.ok();
        for field in omitted {
            detail.as_object_mut().unwrap().remove(*field).unwrap();
        }
        assert_eq!(*row, detail, "{include}");
    }
}

#[tokio::test]
async fn a_cursor_is_bound_to_its_filters_and_order_but_not_to_its_projection() {
    let (app, acme) = five_reservations().await;
    let cursor = acme.reservations("limit=2").await.ok()["next_cursor"].clone();
    let cursor = cursor.as_str().unwrap();
    let resumed = |query: &str| acme.reservations(query).query("cursor", cursor);

    for query in ["limit=2", "limit=200", "include=metadata"] {
        assert_eq!(column(&rows(resumed(query)).await, "idempotency_key").concat(), "cba");
    }
    for query in
        ["status=ACTIVE", "agent=a_b", "idempotency_key=a", "sort_by=status", "sort_dir=asc"]
    {
        resumed(query).await.invalid("cursor");
    }
    for bound in ["from", "to", "expires_from", "expires_to", "finalized_from", "finalized_to"] {
        resumed("").query(bound, T0_TEXT).await.invalid("cursor");
    }
    app.admin.reservations("tenant=globex").query("cursor", cursor).await.invalid("cursor");
    acme.balances("tenant=acme").query("cursor", cursor).await.invalid("cursor");
    for damaged in ["0", "not a cursor", &cursor[..cursor.len() / 2], &"A".repeat(5_000)] {
        resumed("").query("cursor", damaged).await.invalid("cursor");
    }
}

#[tokio::test]
async fn a_cursor_keeps_its_place_while_rows_come_and_go() {
    let (_app, acme) = five_reservations().await;
    let list = acme.reservations("status=ACTIVE&limit=1");
    let page = list.send().await.ok();

    acme.release(page["reservations"][0]["reservation_id"].as_str().unwrap()).await.ok();
    acme.reserve(ACME, 1).await.id();
    let rest = rows(list.query("cursor", page["next_cursor"].as_str().unwrap())).await;
    assert_eq!(column(&rest, "idempotency_key"), ["d"]);
}

#[tokio::test]
async fn an_exactly_full_last_page_has_no_successor() {
    let (_app, acme) = five_reservations().await;
    assert_eq!(acme.reservations("limit=5").pages("reservations").await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn thousands_of_rows_from_one_millisecond_are_each_paged_once() {
    let app = App::start().await;
    let acme = app.admin.provision("acme", 10_000).await;
    let made = at_once((0..2_001).map(|n| acme.reserve(ACME, n % 3))).await;
    let made: BTreeSet<_> = made.iter().map(Response::id).collect();
    assert_eq!(column(&acme.reservations("").await.ok()["reservations"], "status").len(), 50);

    for query in ["limit=200", "limit=200&sort_by=reserved&sort_dir=asc"] {
        let mut ids = column(&rows(acme.reservations(query)).await, "reservation_id");
        ids.sort();
        assert!(ids.iter().eq(&made), "{query}");
    }
}

#[tokio::test]
async fn an_empty_parameter_counts_as_left_out() {
    let (app, acme) = App::with_acme().await;
    let id = acme.reserve(ACME, 1).await.id();
    assert_eq!(
        column(&acme.reservations("limit=&status=").await.ok()["reservations"], "reservation_id"),
        [id]
    );
    let listed = app.admin.get("/v1/admin/budgets?limit=&over_limit=").await.ok();
    assert_eq!(column(&listed["ledgers"], "scope"), [ACME]);
}
