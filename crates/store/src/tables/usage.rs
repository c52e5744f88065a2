//! Keeping the usage totals as line items are written.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use cyclesd_ledger::{Cost, LineItem};
use cyclesd_protocol::admin::{UsageFigures, UsageReport};
use cyclesd_protocol::{DAY_MS, HOUR_MS, Level, Unit};

use crate::tx::{Bulk, Verb};
use crate::{Result, ToValue, Tx, Value};

/// Every time zone is a whole number of these from UTC. Their totals are a whole tenant's, and also
/// say which stretch of its journal they come from.
pub(crate) const QUARTER_MS: i64 = HOUR_MS / 4;

/// An agent may report any cost, and must not fail a batch. So a total that gets this far from zero
/// becomes the largest integer and stays that, and reports add up its line items instead.
pub(crate) const TOO_LARGE: i64 = 1 << 62;

pub(crate) const KEY: &str = "tenant_id, span_ms, start_ms, unit, workspace, app, workflow, agent, \
                              toolset, action_kind, action_name";

static COLUMNS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    KEY.split(", ").chain(UsageReport::FIGURES).chain(["first_seq", "last_seq"]).collect()
});

static MERGE: LazyLock<String> = LazyLock::new(|| {
    let add = UsageReport::FIGURES.map(|name| {
        let (old, new, most) =
            (format!("usage_totals.{name}"), format!("excluded.{name}"), i64::MAX);
        format!(
            "{name} = CASE WHEN {old} >= {TOO_LARGE} OR {new} >= {TOO_LARGE} THEN {most}
                           WHEN abs({old} + {new}) >= {TOO_LARGE} THEN {most} ELSE {old} + {new} END"
        )
    });
    format!("ON CONFLICT ({KEY}) DO UPDATE SET {}, last_seq = excluded.last_seq", add.join(", "))
});

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    tenant_id: &'a str,
    span_ms: i64,
    start_ms: i64,
    unit: Unit,
    /// The levels below the tenant, and the action's kind and name.
    names: [&'a str; 7],
}

#[derive(Default)]
struct Total {
    figures: UsageFigures,
    first_seq: i64,
    last_seq: i64,
}

pub(crate) fn add(tx: &Tx, items: &[LineItem]) -> Result<()> {
    let mut totals = BTreeMap::<_, Total>::new();
    for LineItem { tenant_id, seq, at_ms, kind, call, cost, tokens, .. } in items {
        let names = std::array::from_fn(|index| match index {
            5 => &*call.labels.action_kind,
            6 => &*call.labels.action_name,
            _ => call.scope_path.name_at(Level::ALL[index + 1]).unwrap_or_default(),
        });
        let (Cost { charged, uncharged, unsettled }, count) = (*cost, kind.is_booked().into());
        let figures =
            [charged, uncharged, count, tokens.tokens_input, tokens.tokens_output, unsettled];
        for (span_ms, names, seq) in
            [(QUARTER_MS, [""; 7], *seq), (HOUR_MS, names, 0), (DAY_MS, names, 0)]
        {
            let start_ms = at_ms - at_ms.rem_euclid(span_ms);
            let group = Group { tenant_id, span_ms, start_ms, unit: call.unit, names };
            let total = totals.entry(group).or_insert(Total { first_seq: seq, ..Total::default() });
            total.figures.iter_mut().zip(figures).for_each(|(sum, it)| *sum += i128::from(it));
            total.last_seq = seq;
        }
    }
    let bulk =
        Bulk { verb: Verb::Insert(&MERGE), table: "usage_totals", key: &[], columns: &COLUMNS };
    tx.bulk_cells(&bulk, &Vec::from_iter(totals), |(group, total), index| match index {
        0 => str::to_value(group.tenant_id),
        1 => group.span_ms.to_value(),
        2 => group.start_ms.to_value(),
        3 => group.unit.to_value(),
        4..11 => str::to_value(group.names[index - 4]),
        11..17 => stored(total.figures[index - 11]),
        17 => total.first_seq.to_value(),
        _ => total.last_seq.to_value(),
    })
}

fn stored(sum: i128) -> Value<'static> {
    Value::Int(Some(if sum.abs() < TOO_LARGE.into() { sum as i64 } else { i64::MAX }))
}
