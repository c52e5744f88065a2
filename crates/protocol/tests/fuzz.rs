//! No text makes a parser panic, and what one accepts prints as text that reads back the same.
//! `PROPTEST_CASES` sets the number of cases.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use cyclesd_protocol::admin::{Field, ScopePattern};
use cyclesd_protocol::{
    BudgetScope, DAY_MS, Every, Schedule, ScopeFilterEntry, Timestamp, stored_spelling,
};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", "/", ":", "*", "/*", "%", "%2F", "%c3", "-", ".", " ", "0", "9", "4294967295", "T", "Z", "İ",
    "ς", "tenant:", "/agent:", "/app:X", "/allowance:", "dimensions.",
];

/// One of the examples, with up to three pieces put in or written over it.
fn near(examples: &'static [&'static str]) -> impl Strategy<Value = String> {
    let pieces = prop_oneof![4 => select(PIECES).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    (select(examples), vec((any::<Index>(), 0..3_usize, pieces), 0..4)).prop_map(
        |(example, edits)| {
            let mut letters: Vec<_> = example.chars().collect();
            for (place, removed, piece) in edits {
                let start = place.index(letters.len() + 1);
                letters.splice(start..letters.len().min(start + removed), piece.chars());
            }
            letters.into_iter().collect()
        },
    )
}

const SCOPES: &[&str] = &[
    "tenant:acme",
    "tenant:acme/workspace:Prod/agent:bot.1",
    "tenant:acme/app:x/agent:*",
    "tenant:acme/*",
    "tenant:acme/allowance:daily/dimensions.user:%C3%A9%2F1/agent:",
    "agent:*",
];

const FIELDS: &[&str] = &["agent", "Action_Name", "dimensions.User"];

const DURATIONS: &[&str] =
    &["PT1S", "PT7M", "PT61M", "pt90m", "PT24H", "P1D", "P366D", "P2W", "P1M", "P5M", "P1Y"];

/// With clocks that jump by half an hour, by two hours, at midnight, and by a whole day.
const ZONES: &[&str] =
    &["UTC", "Australia/Lord_Howe", "Antarctica/Troll", "America/Havana", "Pacific/Apia"];

/// 2011-12-30, which Samoa skipped, and days in 2027 on which the other zones' clocks jump.
const ODD_DAYS: &[i64] = &[15_338, 20_891, 20_905, 20_911, 21_093, 21_122, 21_129];

fn reads_back<T: FromStr<Err: Debug> + Display + Debug>(text: &str) -> Result<(), TestCaseError> {
    if let Ok(value) = text.parse::<T>() {
        let again = value.to_string().parse::<T>();
        prop_assert_eq!(format!("{again:?}"), format!("Ok({value:?})"));
    }
    Ok(())
}

proptest! {
    #![proptest_config(Config {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn scopes_are_rooted_and_spelled_as_they_are_stored(text in near(SCOPES)) {
        if let Ok(scope) = BudgetScope::of_any_ledger(&text) {
            let path = scope.path();
            let root = format!("tenant:{}", scope.tenant());
            prop_assert_eq!(path.lineage().next(), Some(&*root));
            prop_assert!(path.is_ascii() && stored_spelling(path) == **path, "{}", path);
            let again = BudgetScope::of_any_ledger(path).unwrap();
            prop_assert_eq!(again.path(), path);
        }
        if let Ok(scope) = text.parse::<BudgetScope>() {
            prop_assert_eq!(&**scope.path(), text.to_ascii_lowercase());
            prop_assert_eq!(scope.path().allowance(), None);
        }
    }

    #[test]
    fn patterns_and_filters_read_back(text in near(SCOPES)) {
        reads_back::<ScopePattern>(&text)?;
        reads_back::<ScopeFilterEntry>(&text)?;
    }

    #[test]
    fn any_value_is_one_segment_of_a_ledger_that_can_be_looked_up(
        field in near(FIELDS),
        value in near(SCOPES),
    ) {
        reads_back::<Field>(&field)?;
        let mut scope = String::from("tenant:acme/allowance:daily");
        field.parse().unwrap_or(Field::ActionName).push_segment(&mut scope, &value);
        prop_assert_eq!(scope.matches(['/', ':']).count(), 5);
        let found = BudgetScope::of_any_ledger(&scope).unwrap();
        prop_assert_eq!((&**found.path(), found.path().allowance()), (&*scope, Some("daily")));
    }

    #[test]
    fn instants_read_back(
        text in near(&["2027-01-31T12:00:00Z", "9999-12-31T23:59:59.999-00:01", "0000-01-01T00:00:00+09:00"]),
    ) {
        reads_back::<Timestamp>(&text)?;
    }

    #[test]
    fn periods_leave_no_gap_and_do_not_overlap(
        every in near(DURATIONS),
        usual in select(DURATIONS),
        zone in select(ZONES),
        anchor in option::of(0..84_000 * DAY_MS),
        day in prop_oneof![select(ODD_DAYS), 0..100_000_i64],
        ms in -DAY_MS..2 * DAY_MS,
    ) {
        reads_back::<Every>(&every)?;
        let schedule = Schedule {
            every: every.parse().or_else(|_| usual.parse()).unwrap(),
            time_zone: Some(zone.parse().unwrap()),
            anchor: anchor.map(Timestamp),
        };
        let now = Timestamp(day * DAY_MS + ms);
        let period = schedule.period_at(now);
        prop_assert!(period.contains(&now));
        prop_assert_eq!(schedule.period_at(period.start), period.clone());
        prop_assert_eq!(schedule.period_at(Timestamp(period.end.0 - 1)), period.clone());
        prop_assert_eq!(schedule.period_at(period.end).start, period.end);
    }
}
