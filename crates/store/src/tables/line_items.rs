//! Line items as rows.

use std::collections::BTreeMap;

use cyclesd_ledger::{Call, Cost, Labels, LineItem, Tokens};
use cyclesd_protocol::admin::{ChargeKind, TenantId};
use cyclesd_protocol::{Level, ScopePath, Unit};
use uuid::Uuid;

use crate::record::{Field, Record, record};
use crate::{Error, FromRow, Result, Row, Rows, ToValue, Tx, Value, usage};

/// A condition that `id` is `?1`, which its index can serve.
pub(crate) const HAS_ID: &str = "substr(id, 1, 6) = substr(?1, 1, 6) AND id = ?1";

pub(crate) fn kind_letter(kind: ChargeKind) -> &'static str {
    match kind {
        ChargeKind::Commit => "c",
        ChargeKind::RefusedCommit => "C",
        ChargeKind::Event => "e",
        ChargeKind::RefusedEvent => "E",
        ChargeKind::Unsettled => "u",
        ChargeKind::Reversal => "v",
        ChargeKind::Refund => "r",
    }
}

pub(crate) fn unit_letter(unit: Unit) -> &'static str {
    &unit.as_str()[..1]
}

fn nonzero(figure: i64) -> Value<'static> {
    Value::Int((figure != 0).then_some(figure))
}

fn level(item: &LineItem, level: Level) -> Value<'_> {
    Value::Text(item.call.scope_path.name_at(level).map(Into::into))
}

fn dimensions(item: &LineItem) -> Value<'_> {
    let dimensions = &item.call.labels.dimensions;
    if dimensions.is_empty() { str::NULL } else { dimensions.to_value() }
}

impl Record for LineItem {
    const TABLE: &str = "line_items";
    const FIELDS: &[Field<Self>] = &[
        Field { name: "tenant_id", get: |it| it.tenant_id.to_value() },
        Field { name: "workspace", get: |it| level(it, Level::Workspace) },
        Field { name: "app", get: |it| level(it, Level::App) },
        Field { name: "workflow", get: |it| level(it, Level::Workflow) },
        Field { name: "agent", get: |it| level(it, Level::Agent) },
        Field { name: "toolset", get: |it| level(it, Level::Toolset) },
        Field { name: "kind", get: |it| str::to_value(kind_letter(it.kind)) },
        Field { name: "unit", get: |it| str::to_value(unit_letter(it.call.unit)) },
        Field { name: "charged", get: |it| nonzero(it.cost.charged) },
        Field { name: "uncharged", get: |it| nonzero(it.cost.uncharged) },
        Field { name: "unsettled", get: |it| nonzero(it.cost.unsettled) },
        Field { name: "tokens_input", get: |it| nonzero(it.tokens.tokens_input) },
        Field { name: "tokens_output", get: |it| nonzero(it.tokens.tokens_output) },
        Field { name: "action_kind", get: |it| it.call.labels.action_kind.to_value() },
        Field { name: "action_name", get: |it| it.call.labels.action_name.to_value() },
        Field { name: "dimensions", get: dimensions },
        Field { name: "id", get: |it| it.call.id.to_value() },
        Field { name: "seq", get: |it| it.seq.to_value() },
        Field { name: "at_ms", get: |it| it.at_ms.to_value() },
        Field { name: "ledgers", get: |it| it.ledgers.to_value() },
    ];
    const COLUMNS: &[&str] = &{
        let (mut names, mut at) = ([""; Self::FIELDS.len()], 0);
        while at < names.len() {
            (names[at], at) = (Self::FIELDS[at].name, at + 1);
        }
        names
    };
}

impl FromRow for LineItem {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        const NAME: &str = "line item";
        let tenant_id: TenantId = row.read(NAME)?;
        let mut path = format!("tenant:{tenant_id}");
        for level in &Level::ALL[1..] {
            if let Some(name) = row.read::<Option<String>>(NAME)? {
                path.extend(["/", level.as_str(), ":", &name]);
            }
        }
        let (kind, unit): (String, String) = (row.read(NAME)?, row.read(NAME)?);
        let kind = ChargeKind::ALL.iter().find(|&&it| kind_letter(it) == kind);
        let unit = Unit::ALL.iter().find(|&&it| unit_letter(it) == unit);
        let (&kind, &unit) = kind
            .zip(unit)
            .ok_or_else(|| Error::Fault("a stored line item is unreadable".into()))?;
        let mut figure = || row.read::<Option<i64>>(NAME).map(Option::unwrap_or_default);
        let cost = Cost { charged: figure()?, uncharged: figure()?, unsettled: figure()? };
        let tokens = Tokens { tokens_input: figure()?, tokens_output: figure()? };
        let labels = Labels {
            action_kind: row.read(NAME)?,
            action_name: row.read(NAME)?,
            dimensions: row.read::<Option<_>>(NAME)?.unwrap_or_default(),
        };
        let call =
            Call { id: row.read(NAME)?, unit, scope_path: ScopePath::from_stored(&path), labels };
        let (seq, at_ms, ledgers) = (row.read(NAME)?, row.read(NAME)?, row.read(NAME)?);
        Ok(Self { tenant_id, seq, at_ms, kind, call, cost, tokens, ledgers })
    }
}

struct Length {
    tenant_id: TenantId,
    journal_length: i64,
}

record!(Length in "tenants" { tenant_id, journal_length });

/// Each tenant's are in their order.
pub(crate) fn append(tx: &Tx, items: &[LineItem]) -> Result<()> {
    let lengths: BTreeMap<_, _> = items.iter().map(|it| (&it.tenant_id, it.seq)).collect();
    let length =
        |(id, journal_length): (&TenantId, _)| Length { tenant_id: id.clone(), journal_length };
    tx.replace(&["tenant_id"], &Vec::from_iter(lengths.into_iter().map(length)))?;
    insert(tx, items)
}

/// An import gives each item a negative number of its own, and then calls [`number_by_time`].
pub fn insert(tx: &Tx, items: &[LineItem]) -> Result<()> {
    usage::add(tx, items)?;
    tx.insert_many(items)
}

pub fn number_by_time(tx: &Tx) -> Result<()> {
    let steps = [
        "UPDATE line_items SET seq = place
         FROM (SELECT tenant_id AS owner, seq AS former,
                      row_number() OVER (PARTITION BY tenant_id ORDER BY at_ms, id) AS place
               FROM line_items) places
         WHERE tenant_id = owner AND seq = former",
        &format!(
            "UPDATE usage_totals SET first_seq = low, last_seq = high
             FROM (SELECT tenant_id AS owner, at_ms / {span} AS quarter, min(seq) AS low, max(seq) AS high
                   FROM line_items GROUP BY 1, 2) places
             WHERE tenant_id = owner AND span_ms = {span} AND start_ms = quarter * {span}",
            span = usage::QUARTER_MS
        ),
        "UPDATE tenants SET journal_length = length
         FROM (SELECT tenant_id AS owner, max(seq) AS length FROM line_items GROUP BY 1) lengths
         WHERE tenant_id = owner",
    ];
    steps.iter().try_for_each(|sql| tx.execute(sql, &[]))
}

pub fn of_calls<'a>(tx: &Tx, ids: impl IntoIterator<Item = &'a Uuid>) -> Rows<LineItem> {
    let sql = LineItem::select(&format!("WHERE {HAS_ID}"));
    tx.query_each(&sql, ids.into_iter().map(|id| [id.to_value()]))
}
