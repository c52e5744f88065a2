//! The file that finance bills from.

use std::str::FromStr;

use axum::response::Response;
use cyclesd_client::{BillingPeriod, StatementQuery};
use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::GroupBy;
use maud::Markup;

use super::period::{self, Period};
use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::{self, Kind, Page, export, field, time};

fn parsed<T: FromStr<Err: ToString>>(session: &Session, name: &str) -> Result<T> {
    session.param(name).parse().map_err(|problem| Problem::at(name, problem))
}

fn last_month_of(session: &Session, period: &Period) -> String {
    time::written(period.end.0 - 1, &session.zone, "%Y-%m")
}

/// The form, with the month in which a report's period ends.
pub(super) fn address(session: &Session, period: Option<&Period>) -> String {
    let month = period.map(|it| last_month_of(session, it)).unwrap_or_default();
    session.link("/usage/statement", &[("month", &month)])
}

async fn download(session: &Session) -> Result<Response> {
    let period = match session.param("period_of") {
        "" => BillingPeriod::Month(parsed(session, "month")?, parsed(session, "time_zone")?),
        name => BillingPeriod::LastOf { allowance: name.into(), now: Timestamp(session.now_ms) },
    };
    let by =
        if session.param("by").is_empty() { GroupBy::default() } else { parsed(session, "by")? };
    let tenant =
        (!session.chosen_tenant().is_empty()).then(|| parsed(session, "tenant_id")).transpose()?;
    let query = StatementQuery { tenant, period, by };
    Ok(export::attachment(&query.file_name(), session.api.statement(&query).await?.csv()))
}

pub(super) async fn show(session: Session) -> Result<Response> {
    let fields = [
        field("month", "Month", Kind::Month),
        field("time_zone", "Time zone", Kind::Text),
        field("period_of", "Or last period of allowance", Kind::Text),
        field("by", "Split by", Kind::Text),
        field("export", "Export", Kind::Hidden),
    ];
    let about =
        "A CSV file of each tenant's cost. Split it by fields such as agent or dimensions.user.";
    let (session, outcome) = if export::is_wanted(&session) {
        match download(&session).await {
            Ok(file) => return Ok(file),
            Err(problem) => (session, Err(problem)),
        }
    } else {
        let month = match session.param("month") {
            "" => last_month_of(&session, &period::named(&session, "last-month")?),
            chosen => chosen.into(),
        };
        let zone = session.zone.iana_name().unwrap_or_default();
        (
            session.with(&[("month", &month), ("time_zone", zone), ("export", "csv")]),
            Ok(Markup::default()),
        )
    };
    Ok(ui::filtered(&session, Page::new("Statement", about), (&fields, "Download"), outcome))
}
