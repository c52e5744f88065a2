use anyhow::Result;
use cyclesd_protocol::SortDirection;
use cyclesd_protocol::admin::*;
use serde_json::json;
use uuid::Uuid;

use super::spend::{self, Spend};
use crate::session::{Limit, Session};
use crate::view::{Column, time_in};

const COLUMNS: &[Column<(String, Charge)>] = &[
    ("TIME", |(time, _)| json!(time)),
    ("ID", |(_, it)| json!(it.id)),
    ("KIND", |(_, it)| json!(it.kind)),
    ("DIMENSIONS", |(_, it)| json!(it.dimensions)),
    ("SCOPE", |(_, it)| json!(it.scope_path)),
    ("ACTION", |(_, it)| json!(it.action_name)),
];

#[derive(clap::Args)]
#[command(mut_arg("csv", |it| it.conflicts_with("limit")))]
pub struct Options {
    /// Only the items of this reservation or direct event
    #[arg(long)]
    id: Option<Uuid>,
    #[command(flatten)]
    spend: Spend,
    #[command(flatten)]
    limit: Limit,
}

/// An item as the total of itself alone.
fn figures(item: &Charge) -> UsageTotal {
    UsageTotal {
        unit: Some(item.unit),
        charged: item.charged.into(),
        uncharged: item.uncharged.into(),
        unsettled: item.unsettled.into(),
        tokens_input: item.tokens_input.into(),
        tokens_output: item.tokens_output.into(),
        ..Default::default()
    }
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { id, spend, limit } = self;
        let zone = spend.window.calendar.rules();
        let (subject, spend) = spend.queries(session).await?;
        let query = ChargeQuery { id, sort_dir: Some(SortDirection::Descending) };
        let charges = session.api.charges(&subject, &spend, &query);
        if spend.format.is_some() {
            return spend::print_csv(charges.bytes().await?);
        }
        let items = charges.first(limit.fetched()).await?;
        let (is_empty, is_cut) = (items.is_empty(), items.len() == limit.fetched());
        limit.show(items, |items| {
            if session.json || items.is_empty() {
                return session.list("charges", &[], items);
            }
            let row =
                |it: Charge| ((time_in(it.timestamp, &zone, "%F %T %Z"), it.clone()), figures(&it));
            spend::table(COLUMNS, &[], &Vec::from_iter(items.into_iter().map(row)), is_cut);
        });
        if is_empty {
            spend::note_letter_case(&spend);
        }
        Ok(())
    }
}
