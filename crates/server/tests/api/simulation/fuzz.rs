//! Fuzzing the parsers that only a request reaches. `PROPTEST_CASES` sets the number of cases.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::Config;

use super::draw;
use crate::harness::*;

fn cases<S: Strategy>(strategy: S) -> impl Iterator<Item = S::Value> {
    (0..Config::default().cases).map(move |seed| draw(&strategy, seed.into()))
}

/// Each replaces up to two bytes at some place.
type Edits = Vec<(Index, usize, &'static str)>;

fn edits(pieces: &'static [&'static str]) -> impl Strategy<Value = Edits> {
    vec((any::<Index>(), 0..3_usize, select(pieces)), 0..3)
}

fn edited(mut bytes: Vec<u8>, edits: Edits) -> Vec<u8> {
    for (place, removed, piece) in edits {
        let start = place.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + removed), piece.bytes());
    }
    bytes
}

#[tokio::test]
async fn a_damaged_cursor_gives_a_page_or_a_400() {
    let (app, acme) = App::with_acme().await;
    app.budget(BOT, 100).await;
    for _ in 0..2 {
        acme.commit(&acme.reserve(BOT, 1).await.id(), 1).await.ok();
    }
    let mut lists = Vec::new();
    for list in [
        acme.reservations(""),
        acme.balances("tenant=acme"),
        app.admin.get("/v1/admin/budgets?sort_by=utilization"),
        app.admin.get("/v1/admin/events"),
        app.admin.get("/v1/x-cyclesd/charges").on(Plane::Admin),
    ] {
        let list = list.query("limit", 1);
        let cursor = list.send().await.ok()["next_cursor"].as_str().unwrap().to_owned();
        lists.push((list, BASE64_URL_SAFE_NO_PAD.decode(cursor).unwrap()));
    }

    let pieces = &[
        "",
        "-",
        "9",
        "99999999999999999999",
        "e999",
        ".5",
        "null",
        "\\u0000",
        "\\ud800",
        "é",
        "'",
        "\"",
        "[",
        "]",
        ",",
        "{\"Int\":null},",
        "{\"Real\":1e308},",
        "{\"Bytes\":[]},",
    ];
    let mut pages = 0;
    for (list, edits) in cases((any::<Index>(), edits(pieces))) {
        let (list, cursor) = list.get(&lists);
        let damaged = edited(cursor.clone(), edits);
        let answer = list.clone().query("cursor", BASE64_URL_SAFE_NO_PAD.encode(&damaged)).await;
        if damaged == *cursor {
            answer.ok();
        } else if answer.status == 200 {
            pages += 1;
        } else {
            answer.invalid("cursor");
        }
    }
    assert!(pages > 0, "no damaged cursor got as far as the store");
}

#[tokio::test]
async fn a_damaged_trace_header_is_followed_only_if_it_is_still_valid() {
    let app = App::start().await;
    let hex = |text: &str, digits| {
        let parsed = u128::from_str_radix(text, 16).ok();
        parsed.filter(|number| format!("{number:0digits$x}") == text && text.len() == digits)
    };
    let pieces = &["", "0", "00", "f", "ab", "F", "g", "-", "+", "é", "0 0"];
    let ids = prop_oneof![Just(0), Just(1), any::<u128>()];
    for (trace, span, is_flat, edits) in cases((ids, 0..3_u64, any::<bool>(), edits(pieces))) {
        let (name, valid) = match is_flat {
            true => ("X-Cycles-Trace-Id", format!("{trace:032x}")),
            false => ("traceparent", format!("00-{trace:032x}-{span:016x}-01")),
        };
        let sent = String::from_utf8_lossy(&edited(valid.into(), edits)).trim().to_owned();
        let named = match sent.split('-').collect::<Vec<_>>()[..] {
            [id] if is_flat => Some(id),
            ["00", id, span, flags] if !is_flat => {
                Some(id).filter(|_| hex(span, 16) > Some(0) && hex(flags, 2).is_some())
            }
            _ => None,
        };
        let answer = app.admin.get("/v1/admin/tenants").header(name, &sent).await;
        answer.ok();
        let id = answer.header("X-Cycles-Trace-Id").unwrap();
        assert!(hex(id, 32) > Some(0), "{name}: {sent} gave {id}");
        match named.filter(|id| hex(id, 32) > Some(0)) {
            Some(named) => assert_eq!(id, named),
            None => assert!(!sent.contains(id), "{name}: {sent} was followed"),
        }
    }
}
