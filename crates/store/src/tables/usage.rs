//! Keeping the usage totals as spend is written.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use cyclesd_ledger::Usage;
use cyclesd_protocol::admin::{TenantId, UsageReport};
use cyclesd_protocol::{DAY_MS, HOUR_MS, Level, RawJson, Unit};
use serde::Deserialize;

use crate::record::record;
use crate::{Error, Result, Tx};

struct Total {
    tenant_id: TenantId,
    span_ms: i64,
    start_ms: i64,
    unit: Unit,
    workspace: String,
    app: String,
    workflow: String,
    agent: String,
    toolset: String,
    action_kind: String,
    action_name: String,
    earliest_ms: i64,
    charged: i64,
    uncharged: i64,
    count: i64,
    tokens_input: i64,
    tokens_output: i64,
}

record!(Total in "usage_totals" {
    tenant_id, span_ms, start_ms, unit, workspace, app, workflow, agent, toolset, action_kind,
    action_name, earliest_ms, charged, uncharged, count, tokens_input, tokens_output,
});

pub(crate) const KEY: &str = "tenant_id, span_ms, start_ms, unit, workspace, app, workflow, agent, \
                              toolset, action_kind, action_name";

/// A sum stops at the largest integer: an agent may report any cost, and must not fail a batch. It
/// stops at zero too, since more can be taken back than such a sum has kept.
static MERGE: LazyLock<String> = LazyLock::new(|| {
    let add = UsageReport::FIGURES.map(|name| {
        let (old, new, most) =
            (format!("usage_totals.{name}"), format!("excluded.{name}"), i64::MAX);
        format!(
            "{name} = CASE WHEN {new} >= 0 THEN
                               CASE WHEN {old} > {most} - {new} THEN {most} ELSE {old} + {new} END
                           WHEN {old} <= 0 THEN 0
                           WHEN {old} + {new} < 0 THEN 0 ELSE {old} + {new} END"
        )
    });
    format!(
        "ON CONFLICT ({KEY}) DO UPDATE SET {}, earliest_ms = CASE
         WHEN excluded.earliest_ms < usage_totals.earliest_ms THEN excluded.earliest_ms
         ELSE usage_totals.earliest_ms END",
        add.join(", ")
    )
});

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) struct ActionNames<'a> {
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
}

impl<'a> ActionNames<'a> {
    pub fn of(action: &'a RawJson) -> Result<Self> {
        serde_json::from_str(action.as_str())
            .map_err(|_| Error::Fault("a stored action is unreadable".into()))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    tenant_id: &'a TenantId,
    span_ms: i64,
    start_ms: i64,
    unit: Unit,
    levels: [&'a str; 5],
    action: ActionNames<'a>,
}

pub fn add(tx: &Tx, entries: &[Usage]) -> Result<()> {
    let mut totals = BTreeMap::new();
    for entry in entries {
        let Usage { tenant_id, unit, at_ms, created_at_ms, scope_path, tokens, .. } = entry;
        let name_at = |index| scope_path.name_at(Level::ALL[index + 1]).unwrap_or_default();
        let (levels, action) = (std::array::from_fn(name_at), ActionNames::of(&entry.action)?);
        let figures = [
            entry.charged,
            entry.uncharged,
            entry.count,
            tokens.tokens_input,
            tokens.tokens_output,
        ];
        for span_ms in [HOUR_MS, DAY_MS] {
            let (start_ms, action) = (at_ms - at_ms.rem_euclid(span_ms), action.clone());
            let group = Group { tenant_id, span_ms, start_ms, unit: *unit, levels, action };
            let (earliest_ms, sums) = totals.entry(group).or_insert((i64::MAX, [0_i64; 5]));
            *earliest_ms = (*earliest_ms).min(*created_at_ms);
            sums.iter_mut().zip(figures).for_each(|(sum, it)| *sum = sum.saturating_add(it));
        }
    }
    let rows = totals.into_iter().map(|(group, (earliest_ms, sums))| {
        let Group { tenant_id, span_ms, start_ms, unit, levels, action } = group;
        let [workspace, app, workflow, agent, toolset] = levels.map(String::from);
        let [charged, uncharged, count, tokens_input, tokens_output] = sums;
        let (tenant_id, action_kind, action_name) =
            (tenant_id.clone(), action.kind.into(), action.name.into());
        Total {
            tenant_id,
            span_ms,
            start_ms,
            unit,
            workspace,
            app,
            workflow,
            agent,
            toolset,
            action_kind,
            action_name,
            earliest_ms,
            charged,
            uncharged,
            count,
            tokens_input,
            tokens_output,
        }
    });
    tx.upsert_many(&MERGE, &rows.collect::<Vec<_>>())
}
