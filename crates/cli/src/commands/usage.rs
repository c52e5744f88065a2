use anyhow::Result;
use cyclesd_protocol::admin::{Bucket, Grouping};
use cyclesd_protocol::{Unit, Zone};
use serde::Serialize;
use serde_json::{Value, json};

use super::reservation::Levels;
use crate::client::Request;
use crate::input::{self, OneOf, Window};
use crate::session::{Limit, Session};
use crate::terminal;
use crate::view::Column::{self, Derived, Field};
use crate::view::{epoch_ms, in_unit_of, totals};

const CHARGED: Column = Derived("CHARGED", |it| in_unit_of(it, &it["charged"]));
const UNCHARGED: Column = Derived("UNCHARGED", |it| in_unit_of(it, &unless_zero(&it["uncharged"])));
const TOKENS_IN: Column = Derived("TOKENS IN", |it| unless_zero(&it["tokens_input"]));
const TOKENS_OUT: Column = Derived("TOKENS OUT", |it| unless_zero(&it["tokens_output"]));

const COLUMNS: &[Column] = &[
    Field("FROM", "/bucket"),
    Field("TENANT", "/tenant"),
    Field("WORKSPACE", "/workspace"),
    Field("APP", "/app"),
    Field("WORKFLOW", "/workflow"),
    Field("AGENT", "/agent"),
    Field("TOOLSET", "/toolset"),
    Field("KIND", "/action_kind"),
    Field("ACTION", "/action_name"),
    CHARGED,
    UNCHARGED,
    Field("CALLS", "/count"),
    TOKENS_IN,
    TOKENS_OUT,
];

const CHARGE_COLUMNS: &[Column] = &[
    Field("TIME", "/timestamp"),
    Field("SCOPE", "/scope_path"),
    Field("ACTION", "/action_name"),
    CHARGED,
    UNCHARGED,
    TOKENS_IN,
    TOKENS_OUT,
    Field("KIND", "/kind"),
    Field("ID", "/id"),
];

#[derive(clap::Args)]
pub struct Options {
    /// What to total by, separated with commas. Models are action_name
    #[arg(long, alias = "group-by", value_name = "FIELDS", default_value = "tenant,agent")]
    #[arg(value_delimiter = ',', value_parser = OneOf(Grouping::ALL))]
    by: Vec<Grouping>,
    /// A row for each hour, day, week or month
    #[arg(long, alias = "bucket", value_name = "PERIOD", value_parser = OneOf(Bucket::ALL))]
    every: Option<Bucket>,
    /// Whose calendar the periods follow [default: UTC]
    #[arg(long, value_name = "ZONE", requires = "every")]
    time_zone: Option<Zone>,
    /// Only the N rows that were charged most, in each period
    #[arg(long, value_name = "N", requires = "unit")]
    top: Option<u32>,
    #[command(flatten)]
    spend: Spend,
}

#[derive(clap::Args)]
#[command(mut_arg("csv", |it| it.conflicts_with("limit")))]
pub struct ChargeOptions {
    #[command(flatten)]
    spend: Spend,
    #[command(flatten)]
    limit: Limit,
}

#[derive(clap::Args, Serialize)]
struct Spend {
    #[arg(long, short)]
    tenant: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    levels: Levels,
    /// usd, tokens, credits or risk-points
    #[arg(long, value_parser = input::unit)]
    unit: Option<Unit>,
    #[command(flatten)]
    #[serde(flatten)]
    window: Window,
    /// Print all of it as CSV, with exact amounts as the API has them
    #[arg(long, conflicts_with = "json")]
    #[serde(skip)]
    csv: bool,
}

fn unless_zero(figure: &Value) -> Value {
    if *figure == 0 { Value::Null } else { figure.clone() }
}

/// A file gets the server's bytes, and a terminal nothing that could drive it.
async fn print_csv(request: Request<'_>) -> Result<()> {
    let csv = request.query(json!({"format": "csv"})).text().await?;
    if terminal::is_watched() {
        csv.lines().for_each(terminal::say)
    } else {
        terminal::write(&csv)
    }
    Ok(())
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { by, every, time_zone, top, spend } = self;
        let report = json!({"group_by": by, "bucket": every, "time_zone": time_zone, "top": top});
        let request = session.admin.get("/v1/x-cyclesd/usage").query(&spend).query(report);
        if spend.csv {
            return print_csv(request).await;
        }
        let mut rows: Vec<Value> = serde_json::from_value(request.send().await?["rows"].take())?;
        if let Some(unit) = spend.unit {
            rows.iter_mut().for_each(|row| row["unit"] = json!(unit));
        }
        rows.sort_by_cached_key(|row| {
            (
                epoch_ms(&row["bucket"]),
                row["unit"].to_string(),
                std::cmp::Reverse(row["charged"].as_i64()),
            )
        });
        if session.json || rows.is_empty() {
            session.list("spending", COLUMNS, rows);
            return Ok(());
        }
        // A period is named in its own zone, where it begins at midnight.
        let zone = time_zone.map_or("UTC".into(), |zone| zone.to_string());
        for row in &mut rows {
            if let Some(start) = epoch_ms(&row["bucket"]) {
                let start = jiff::Timestamp::from_millisecond(start)?.in_tz(&zone)?;
                let format = if every == Some(Bucket::Hour) { "%F %R %Z" } else { "%F" };
                row["bucket"] = start.strftime(format).to_string().into();
            }
        }
        let total = totals(rows.iter().map(|row| in_unit_of(row, &row["charged"])));
        session.list("spending", COLUMNS, rows);
        terminal::note(format!("In all, {total}."));
        Ok(())
    }
}

impl ChargeOptions {
    pub async fn run(self, session: &Session) -> Result<()> {
        let request = session.admin.get("/v1/x-cyclesd/charges").query(&self.spend);
        if self.spend.csv {
            return print_csv(request).await;
        }
        let charges = request.first(self.limit.fetched(), "charges").await?;
        session.log("charges", CHARGE_COLUMNS, charges, &self.limit);
        Ok(())
    }
}
