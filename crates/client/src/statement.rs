//! What each tenant cost in a billing period, and the file that people read it in.

use std::ops::Range;

use cyclesd_protocol::admin::*;
use cyclesd_protocol::{
    ApiError, Schedule, SubjectQuery, Timestamp, Unit, Zone, money, spreadsheet_text,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::{Client, Month, Result};

/// How many tenants' reports are asked for at a time.
const AT_ONCE: usize = 4;

/// Without it, Excel reads a file in the machine's code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

const PERIOD_HEADINGS: [&str; 4] =
    ["Tenant", "Period start", "Period end (not included)", "Time zone"];
const FIGURE_HEADINGS: [&str; 8] =
    ["Unit", "Cost", "Charged", "Uncharged", "Unsettled", "Calls", "Input tokens", "Output tokens"];

const LEFT_OUT: &str = "Left out: its allowance never renews";

pub enum BillingPeriod {
    Month(Month, Zone),
    /// Each tenant's last whole period of its allowance with this name.
    LastOf {
        allowance: String,
        now: Timestamp,
    },
}

pub struct StatementQuery {
    /// By default, all that the key sees.
    pub tenant: Option<TenantId>,
    pub period: BillingPeriod,
    /// Besides the tenant and the unit, which always have lines of their own.
    pub by: GroupBy,
}

impl StatementQuery {
    pub fn file_name(&self) -> String {
        let period = match &self.period {
            BillingPeriod::Month(month, _) => month.to_string(),
            BillingPeriod::LastOf { allowance, .. } => format!("last-{allowance}"),
        };
        let words = ["statement"].into_iter().chain(self.tenant.as_deref()).chain([&*period]);
        Vec::from_iter(words).join("-").replace(|c: char| !c.is_ascii_alphanumeric(), "-") + ".csv"
    }
}

pub struct Statement {
    /// Without the tenant and the unit.
    pub by: Vec<Grouping>,
    pub lines: Vec<StatementLine>,
    /// The tenants that have no billing period, since their allowance never renews.
    pub left_out: Vec<TenantId>,
}

#[derive(Clone, Serialize)]
pub struct StatementLine {
    pub period_start: Timestamp,
    /// It is not included.
    pub period_end: Timestamp,
    pub time_zone: Zone,
    #[serde(flatten)]
    pub total: UsageTotal,
}

impl Client {
    /// Those of one tenant, or all that the key sees.
    pub async fn allowances_of(&self, tenant: Option<TenantId>) -> Result<Vec<Allowance>> {
        let tenant = match tenant {
            None if !self.is_admin => self.introspect().await?.tenant_id,
            named => named,
        };
        tenant.map_or_else(|| self.all_allowances(), |id| self.allowances(&id)).all().await
    }

    /// So that a misspelled tenant does not pass for one that spent nothing. A tenant's key is refused
    /// any other than its own anyway.
    pub async fn require_tenant(&self, id: &str) -> Result<()> {
        if self.is_admin {
            self.tenant(&id.to_ascii_lowercase()).await?;
        }
        Ok(())
    }

    pub async fn statement(&self, query: &StatementQuery) -> Result<Statement> {
        let mut by = query.by.0.clone();
        by.retain(|it| !matches!(it, Grouping::Tenant | Grouping::Unit));
        if let Some(tenant) = &query.tenant {
            self.require_tenant(tenant).await?;
        }
        let mut left_out = Vec::new();
        let lines = match &query.period {
            BillingPeriod::Month(month, zone) => {
                let period = month.range(&zone.rules());
                self.lines(query.tenant.as_deref(), period, zone.clone(), &by).await?
            }
            BillingPeriod::LastOf { allowance: name, now } => {
                let mut plans = self.allowances_of(query.tenant.clone()).await?;
                plans.retain(|it| it.name.eq_ignore_ascii_case(name));
                if plans.is_empty() {
                    return Err(refusal(format!("there is no allowance named {name}")));
                }
                let mut each = Vec::new();
                for plan in &plans {
                    match &plan.rule.renew {
                        Some(renew) => each.push(self.last_of(plan, renew, *now, &by)),
                        None => left_out.push(plan.tenant_id.clone()),
                    }
                }
                if each.is_empty() {
                    return Err(refusal(format!("allowance {name} never renews")));
                }
                stream::iter(each).buffered(AT_ONCE).try_concat().await?
            }
        };
        Ok(Statement { by, lines, left_out })
    }

    /// A tenant that spent nothing gets a line too, which tells its period.
    async fn last_of(
        &self,
        plan: &Allowance,
        renew: &Schedule,
        now: Timestamp,
        by: &[Grouping],
    ) -> Result<Vec<StatementLine>> {
        let Allowance { tenant_id, rule, .. } = plan;
        let period = renew.period_at(Timestamp(renew.period_at(now).start.0 - 1));
        let zone = renew.time_zone.clone().unwrap_or(Zone::Known(TimeZone::UTC));
        let mut lines = self.lines(Some(tenant_id), period.clone(), zone.clone(), by).await?;
        if lines.is_empty() {
            let groups = [(Grouping::Tenant, Some(tenant_id.to_string()))].into();
            let nothing = UsageTotal { unit: Some(rule.unit), groups, ..Default::default() };
            lines.push(StatementLine::new(&period, &zone, nothing));
        }
        Ok(lines)
    }

    async fn lines(
        &self,
        tenant: Option<&str>,
        period: Range<Timestamp>,
        zone: Zone,
        by: &[Grouping],
    ) -> Result<Vec<StatementLine>> {
        let subject =
            SubjectQuery { tenant: tenant.and_then(|id| id.parse().ok()), ..Default::default() };
        let spend =
            SpendQuery { from: Some(period.start), to: Some(period.end), ..Default::default() };
        let group_by = Some(GroupBy([&[Grouping::Tenant], by].concat()));
        let report = self.usage(&subject, &spend, &ReportQuery { group_by, ..Default::default() });
        Ok(report
            .await?
            .rows
            .into_iter()
            .map(|it| StatementLine::new(&period, &zone, it))
            .collect())
    }
}

fn refusal(problem: String) -> crate::Error {
    ApiError::invalid("period_of", problem).into()
}

impl StatementLine {
    fn new(period: &Range<Timestamp>, zone: &Zone, total: UsageTotal) -> Self {
        Self { period_start: period.start, period_end: period.end, time_zone: zone.clone(), total }
    }

    /// On the clocks of its zone, in a form that spreadsheets read as a date.
    pub fn local(&self, at: Timestamp) -> String {
        let instant =
            jiff::Timestamp::from_millisecond(at.0).expect("a period is near the present");
        self.time_zone.rules().to_datetime(instant).strftime("%F %T%.f").to_string()
    }

    fn cells(&self, by: &[Grouping]) -> Vec<String> {
        let Self { period_start, period_end, time_zone, total } = self;
        let group =
            |by| spreadsheet_text(total.groups.get(by).and_then(Option::as_deref).unwrap_or(""));
        let unit = total.unit.unwrap_or(Unit::UsdMicrocents);
        let amounts = [total.cost(), total.charged, total.uncharged, total.unsettled];
        let period = [self.local(*period_start), self.local(*period_end), time_zone.to_string()];
        ([group(&Grouping::Tenant)].into_iter().chain(period).chain(by.iter().map(group)))
            .chain([money::plain_unit(unit)])
            .chain(amounts.map(|it| money::plain(unit, it)))
            .chain([total.count, total.tokens_input, total.tokens_output].map(|it| it.to_string()))
            .collect()
    }
}

impl Statement {
    pub fn csv(&self) -> Vec<u8> {
        let headings =
            PERIOD_HEADINGS.map(String::from).into_iter().chain(self.by.iter().map(heading));
        let headings = headings.chain(FIGURE_HEADINGS.map(String::from)).collect();
        // The file may be all that its reader sees.
        let left_out = self.left_out.iter().map(|tenant| {
            let mut cells = vec![spreadsheet_text(tenant), LEFT_OUT.into()];
            cells.resize(
                PERIOD_HEADINGS.len() + self.by.len() + FIGURE_HEADINGS.len(),
                String::new(),
            );
            cells
        });
        let lines = self.lines.iter().map(|it| it.cells(&self.by));
        let mut file = csv::Writer::from_writer(Vec::from(BYTE_ORDER_MARK));
        for row in [headings].into_iter().chain(lines).chain(left_out) {
            file.write_record(row).expect("rows of one length, written to memory");
        }
        file.into_inner().expect("written to memory")
    }
}

/// `Agent`, `Action name`, or `User` for `dimensions.user` unless another column could have that name.
fn heading(by: &Grouping) -> String {
    let mut words = by.to_string().trim_start_matches("dimensions.").replace('_', " ");
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    let is_taken = matches!(by, Grouping::Dimension(key) if key.parse::<Grouping>().is_ok())
        || PERIOD_HEADINGS.iter().chain(&FIGURE_HEADINGS).any(|it| *it == words);
    spreadsheet_text(&if is_taken { by.to_string() } else { words })
}
