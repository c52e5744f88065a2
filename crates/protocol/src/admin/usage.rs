//! `GET /v1/x-cyclesd/usage`, and what it shares with the line items. Both also take `tenant`, and the
//! other subject levels as filters.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::{DeserializeFromStr, SerializeDisplay, skip_serializing_none};

use super::Field;
use crate::{Int, Level, Text, Timestamp, Unit, Zone, described, string_enum};

string_enum!(Bucket { Hour = "hour", Day = "day", Week = "week", Month = "month" });

string_enum!(Format { Json = "json", Csv = "csv" });

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub enum Grouping {
    Tenant,
    Workspace,
    App,
    Workflow,
    Agent,
    Toolset,
    ActionKind,
    ActionName,
    Unit,
    /// Its key, in lowercase.
    Dimension(Text<64, 1>),
}

impl Grouping {
    /// All but the dimensions, beginning with the levels in their order.
    pub const ALL: &[Self] = &[
        Self::Tenant,
        Self::Workspace,
        Self::App,
        Self::Workflow,
        Self::Agent,
        Self::Toolset,
        Self::ActionKind,
        Self::ActionName,
        Self::Unit,
    ];

    /// `None` for the unit, which is no part of a subject or an action.
    pub fn field(&self) -> Option<Field> {
        Some(match self {
            Self::Unit => return None,
            Self::ActionKind => Field::ActionKind,
            Self::ActionName => Field::ActionName,
            Self::Dimension(key) => Field::Dimension(key.clone()),
            level => Field::Level(Level::ALL[Self::ALL.iter().position(|it| it == level)?]),
        })
    }
}

impl From<Field> for Grouping {
    fn from(field: Field) -> Self {
        match field {
            Field::Level(level) => Self::ALL[level as usize].clone(),
            Field::ActionKind => Self::ActionKind,
            Field::ActionName => Self::ActionName,
            Field::Dimension(key) => Self::Dimension(key),
        }
    }
}

impl FromStr for Grouping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "unit" { Ok(Self::Unit) } else { text.parse::<Field>().map(Self::from) }
    }
}

impl fmt::Display for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field() {
            Some(field) => field.fmt(f),
            None => f.write_str("unit"),
        }
    }
}

/// As many as a subject and an action can have.
const MOST_GROUPINGS: usize = Grouping::ALL.len() + 16;

/// Groupings separated by commas.
#[derive(Clone, Debug, Default, DeserializeFromStr)]
pub struct GroupBy(pub Vec<Grouping>);

impl Serialize for GroupBy {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.iter().map(Grouping::to_string).collect::<Vec<_>>().join(",").serialize(to)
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
            if groupings.len() > MOST_GROUPINGS {
                return Err(format!("must name at most {MOST_GROUPINGS} fields"));
            }
        }
        Ok(Self(groupings))
    }
}

described!(GroupBy => { "type": "string", "examples": ["agent,action_name", "dimensions.user"] });

/// What totals and line items have in common. `to` is exclusive.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SpendQuery {
    pub unit: Option<Unit>,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub format: Option<Format>,
    pub action_kind: Option<Text<64>>,
    pub action_name: Option<Text<256>>,
    /// Keeps only the spend that has no value in these fields.
    pub without: Option<GroupBy>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub dimensions: DimensionFilters,
}

/// The parameters `dimensions.<key>`, by their keys in lowercase.
#[derive(Clone, Debug, Default)]
pub struct DimensionFilters(pub BTreeMap<Text<64, 1>, String>);

impl Serialize for DimensionFilters {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(key, it)| (format!("dimensions.{key}"), it)))
    }
}

impl<'de> Deserialize<'de> for DimensionFilters {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut filters = BTreeMap::new();
        for (name, value) in BTreeMap::<String, String>::deserialize(from)? {
            let refuse = |problem: &str| serde::de::Error::custom(format!("{name}: {problem}"));
            match name.parse() {
                Ok(Field::Dimension(_)) if filters.len() == 16 => {
                    return Err(refuse("a subject has at most 16 dimensions"));
                }
                Ok(Field::Dimension(key)) => {
                    value.parse::<Text<256>>().map_err(|it| refuse(&it))?;
                    filters.insert(key, value);
                }
                Err(problem) if name.starts_with("dimensions.") => return Err(refuse(&problem)),
                _ => {}
            }
        }
        Ok(Self(filters))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReportQuery {
    pub bucket: Option<Bucket>,
    pub time_zone: Option<Zone>,
    pub group_by: Option<GroupBy>,
    /// Keeps, of each bucket, this many rows with the largest real cost, largest first.
    pub top: Option<Int<1, 1_000>>,
}

/// A sum of 64-bit amounts may need more bits.
pub type UsageFigures = [i128; 6];

/// `{"rows": [{"bucket": start, …groups, "charged": N, …}]}`, in the order of the buckets and then of
/// the groups. A field that the subjects left out is `null`. Unless the query names a unit, `unit`
/// is among the groups.
#[derive(Debug)]
pub struct UsageReport {
    /// The names of the groups.
    pub names: Vec<String>,
    /// The start of the rows' bucket, with the offset of the report's zone.
    pub bucket: Option<String>,
    pub rows: Vec<UsageRow>,
}

#[derive(Debug)]
pub struct UsageRow {
    pub groups: Vec<Option<String>>,
    pub figures: UsageFigures,
}

impl UsageReport {
    pub const FIGURES: [&str; 6] =
        ["charged", "uncharged", "count", "tokens_input", "tokens_output", "unsettled"];
}

impl Serialize for UsageReport {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        struct Named<'a>(&'a UsageReport, &'a UsageRow);

        impl Serialize for Named<'_> {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                let Self(UsageReport { names, bucket, .. }, UsageRow { groups, figures }) = self;
                let mut row = to.serialize_map(None)?;
                bucket.iter().try_for_each(|start| row.serialize_entry("bucket", start))?;
                names.iter().zip(groups).try_for_each(|(by, it)| row.serialize_entry(by, it))?;
                for (name, figure) in UsageReport::FIGURES.iter().zip(figures) {
                    row.serialize_entry(name, figure)?;
                }
                row.end()
            }
        }

        to.collect_map([("rows", Vec::from_iter(self.rows.iter().map(|row| Named(self, row))))])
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
    pub unsettled: i128,
}

impl UsageTotal {
    /// The real cost.
    pub fn cost(&self) -> i128 {
        self.charged + self.uncharged
    }
}
