use std::path::PathBuf;

use anyhow::Result;
use cyclesd_client::{BillingPeriod, Month, StatementLine, StatementQuery};
use cyclesd_protocol::admin::{GroupBy, Grouping, TenantId};
use serde_json::json;

use super::spend;
use crate::failure::Exit;
use crate::period::{self, Calendar, Period};
use crate::session::Session;
use crate::view::{Column, counted};
use crate::{input, terminal};

const PERIOD: &[Column<StatementLine>] = &[
    ("FROM", |it| json!(it.local(it.period_start))),
    ("UP TO", |it| json!(it.local(it.period_end))),
    ("ZONE", |it| json!(it.time_zone)),
];

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("period").args(["month", "period_of"]).required(true))]
pub struct Options {
    #[arg(long, short)]
    tenant: Option<TenantId>,
    /// A calendar month, such as 2027-01
    #[arg(long)]
    month: Option<Month>,
    #[command(flatten)]
    calendar: Calendar,
    /// Each tenant's own last whole period of this allowance
    #[arg(long, value_name = "ALLOWANCE", conflicts_with = "time_zone")]
    period_of: Option<String>,
    /// A line for each of these too, separated with commas: levels, action_kind, action_name or
    /// dimensions.KEY
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', value_parser = input::grouping)]
    by: Vec<Grouping>,
    /// Write it for a spreadsheet, or with - to standard output
    #[arg(long, short, value_name = "FILE.csv", conflicts_with = "json")]
    output: Option<PathBuf>,
}

impl Options {
    fn period(&self) -> BillingPeriod {
        let (now, zone) = (period::now(), self.calendar.named());
        let Some(month) = self.month else {
            return BillingPeriod::LastOf {
                allowance: self.period_of.clone().unwrap_or_default(),
                now,
            };
        };
        let range = month.range(&zone.rules());
        Period { from: Some(range.start), to: Some(range.end), zone: zone.rules() }.announce();
        if now < range.end {
            terminal::note("That month is not over.");
        }
        BillingPeriod::Month(month, zone)
    }

    pub async fn run(self, session: &Session) -> Result<()> {
        let query =
            StatementQuery { period: self.period(), tenant: self.tenant, by: GroupBy(self.by) };
        let statement = session.api.statement(&query).await?;
        for tenant in &statement.left_out {
            terminal::note(format!("Tenant {tenant} is left out: its allowance never renews."));
        }
        spend::note_unused(&statement.by, statement.lines.iter().map(|it| &it.total));
        match self.output {
            Some(path) if path == *"-" => spend::print_csv(statement.csv())?,
            Some(path) => {
                let (name, lines) = (path.display(), counted(statement.lines.len(), "line"));
                let unwritable =
                    |error| Exit::Invalid.because(format!("cannot write {name}: {error}"));
                std::fs::write(&path, statement.csv()).map_err(unwritable)?;
                terminal::say(format!("Wrote {lines} to {name}."));
            }
            None if session.json || statement.lines.is_empty() => {
                session.list("spending", &[], statement.lines)
            }
            None => {
                let rows = statement.lines.into_iter().map(|it| (it.clone(), it.total));
                let by = [vec![Grouping::Tenant], statement.by].concat();
                spend::table(PERIOD, &by, &Vec::from_iter(rows), false);
            }
        }
        Ok(())
    }
}
