//! `GET /v1/x-cyclesd/usage` and `GET /v1/x-cyclesd/charges`. Both also take `tenant`, and the other
//! subject levels as filters. The charges are paged like any list.

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_with::{DeserializeFromStr, skip_serializing_none};
use uuid::Uuid;

use crate::{Int, ScopePath, Timestamp, Unit, Zone, described, string_enum};

string_enum!(Bucket { Hour = "hour", Day = "day", Week = "week", Month = "month" });

string_enum!(Format { Json = "json", Csv = "csv" });

string_enum!(Grouping {
    Tenant = "tenant",
    Workspace = "workspace",
    App = "app",
    Workflow = "workflow",
    Agent = "agent",
    Toolset = "toolset",
    ActionKind = "action_kind",
    ActionName = "action_name",
    Unit = "unit",
});

/// Groupings separated by commas.
#[derive(Clone, Debug, Default, DeserializeFromStr)]
pub struct GroupBy(pub Vec<Grouping>);

impl Serialize for GroupBy {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.iter().map(|by| by.as_str()).collect::<Vec<_>>().join(",").serialize(to)
    }
}

impl FromStr for GroupBy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut groupings = Vec::new();
        for grouping in text.split(',').map(|name| name.trim().parse()) {
            let grouping = grouping?;
            if !groupings.contains(&grouping) {
                groupings.push(grouping);
            }
        }
        Ok(Self(groupings))
    }
}

described!(GroupBy => { "type": "string", "examples": ["agent,action_name"] });

/// What totals and line items have in common. `to` is exclusive, and both widen to whole hours.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SpendQuery {
    pub unit: Option<Unit>,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub format: Option<Format>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReportQuery {
    pub bucket: Option<Bucket>,
    pub time_zone: Option<Zone>,
    pub group_by: Option<GroupBy>,
    /// Keeps, of each bucket, this many rows with the largest `charged`, largest first.
    pub top: Option<Int<1, 1_000>>,
}

/// A sum of 64-bit amounts may need more bits.
pub type UsageFigures = [i128; 5];

/// `{"rows": [{"bucket": start, …groups, "charged": N, …}]}`, in the order of the buckets and then of
/// the groups. A level that the subjects left out is `null`. Unless the query names a unit, `unit`
/// is among the groups.
#[derive(Debug)]
pub struct UsageReport {
    pub groupings: Vec<Grouping>,
    pub buckets: Vec<(Option<Timestamp>, Vec<UsageRow>)>,
}

#[derive(Debug)]
pub struct UsageRow {
    pub groups: Vec<Option<String>>,
    pub figures: UsageFigures,
}

impl UsageReport {
    pub const FIGURES: [&str; 5] =
        ["charged", "uncharged", "count", "tokens_input", "tokens_output"];
}

impl Serialize for UsageReport {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        struct Named<'a>(&'a [Grouping], Option<&'a str>, &'a UsageRow);

        impl Serialize for Named<'_> {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                let Self(groupings, bucket, UsageRow { groups, figures }) = self;
                let mut row = to.serialize_map(None)?;
                bucket.iter().try_for_each(|start| row.serialize_entry("bucket", start))?;
                groupings
                    .iter()
                    .zip(groups)
                    .try_for_each(|(by, it)| row.serialize_entry(by, it))?;
                for (name, figure) in UsageReport::FIGURES.iter().zip(figures) {
                    row.serialize_entry(name, figure)?;
                }
                row.end()
            }
        }

        let starts: Vec<_> = self.buckets.iter().map(|it| it.0.map(|at| at.to_string())).collect();
        let rows = self.buckets.iter().zip(&starts).flat_map(|((_, rows), start)| {
            rows.iter().map(|row| Named(&self.groupings, start.as_deref(), row))
        });
        to.collect_map([("rows", rows.collect::<Vec<_>>())])
    }
}

described!(UsageReport => {
    "type": "object",
    "required": ["rows"],
    "properties": { "rows": { "type": "array", "items": {
        "type": "object", "required": UsageReport::FIGURES
    } } }
});

/// A [`UsageReport`] as a client reads it.
#[derive(Debug, Deserialize)]
pub struct UsageTotals {
    pub rows: Vec<UsageTotal>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UsageTotal {
    pub bucket: Option<Timestamp>,
    /// Absent if the query named it.
    pub unit: Option<Unit>,
    #[serde(flatten)]
    pub groups: BTreeMap<Grouping, Option<String>>,
    pub charged: i128,
    pub uncharged: i128,
    pub count: i128,
    pub tokens_input: i128,
    pub tokens_output: i128,
}

string_enum!(ChargeKind {
    Commit = "commit",
    /// A reservation whose commit was refused for overage, and that has had no other.
    RefusedCommit = "refused_commit",
    Event = "event",
});

/// One line item. `id` is the reservation's or the direct event's.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Charge {
    pub timestamp: Timestamp,
    pub id: Uuid,
    pub kind: ChargeKind,
    pub tenant: String,
    pub scope_path: ScopePath,
    pub action_kind: String,
    pub action_name: String,
    pub unit: Unit,
    pub charged: i64,
    pub uncharged: i64,
    pub tokens_input: i64,
    pub tokens_output: i64,
}
