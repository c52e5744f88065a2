//! Usage reports, and the line items behind them.

use std::ops::Range;

use axum::body::Body;
use cyclesd_protocol::admin::{
    AdminPageQuery, Bucket, Charge, Format, Grouping, ReportQuery, SpendQuery, UsageReport,
};
use cyclesd_protocol::{
    ApiError, ChargeList, DAY_MS, HOUR_MS, Int, PageRequest, Schedule, SubjectQuery, Timestamp,
    check_order,
};
use cyclesd_store::reports::{self, Selection, Width};
use cyclesd_store::{Error, Result, Tx, charges};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::csv::{self, Table};
use super::report_text::ReportText;
use crate::auth::{AdminOrKey, may};
use crate::http::{Call, Failure, Json, Query};
use crate::ownership::tenant_to_read;

const MOST_BUCKETS: usize = 10_000;
const MOST_ROWS: usize = 250_000;
const EXPORT_SLICE: usize = 1_000;
/// The most that a line item takes, with the longest scope and action.
const CHARGE_BYTES: usize = 2_500;

/// The spend that the caller asks about and may see, and the whole hours that hold it.
fn select(
    call: &Call,
    subject: &SubjectQuery,
    query: &SpendQuery,
) -> Result<(Selection, Range<i64>), ApiError> {
    check_order(("from", query.from), ("to", query.to))?;
    let named = subject.tenant.as_deref();
    let everyone = call.key().is_none() && named.is_none();
    let selection = Selection {
        tenant_id: if everyone { None } else { Some(tenant_to_read(call, named)?) },
        unit: query.unit,
        filters: [call.scope_filter(), subject.scope_filter()],
    };
    let from = query.from.map_or(0, |from| from.0 - from.0.rem_euclid(HOUR_MS));
    let to = query.to.map_or(i64::MAX / 2, |to| to.0);
    Ok((selection, from..to + (-to).rem_euclid(HOUR_MS)))
}

pub(super) async fn report(
    caller: AdminOrKey<may::ReadLedgers>,
    Query(subject): Query<SubjectQuery>,
    Query(query): Query<SpendQuery>,
    Query(shape): Query<ReportQuery>,
) -> Result<Table<UsageReport>, Failure> {
    let (selection, hours) = select(&caller, &subject, &query)?;
    let format = query.format.unwrap_or(Format::Json);
    let read = |width| {
        let (call, selection) = (caller.clone(), selection.clone());
        let (hours, shape) = (hours.clone(), shape.clone());
        let add_up = async move |tx| {
            let text = ReportText::new(call, format, groupings(&selection, &shape), shape.bucket);
            add_up(tx, selection, hours, shape, width, text).await
        };
        caller.app.store.scan(caller.party(), add_up)
    };
    let text = match read(Width::Bits64).await {
        Err(Error::Fault(_)) => read(Width::Bits128).await?,
        text => text?,
    };
    Ok(text.finish()?)
}

fn groupings(selection: &Selection, shape: &ReportQuery) -> Vec<Grouping> {
    let mut groupings = shape.group_by.clone().unwrap_or_default().0;
    // Amounts in different units do not add up.
    if selection.unit.is_none() && !groupings.contains(&Grouping::Unit) {
        groupings.push(Grouping::Unit);
    }
    groupings
}

/// A bucket at a time, since rows take more memory than their text.
async fn add_up(
    tx: Tx,
    selection: Selection,
    hours: Range<i64>,
    shape: ReportQuery,
    width: Width,
    mut text: ReportText,
) -> Result<ReportText> {
    let now_ms = tx.now_ms().await?;
    let first_day = reports::first_day(&tx, selection.tenant_id.as_deref()).await?;
    // Up to tomorrow's end, in case the clock has stepped back.
    let tomorrow = now_ms - now_ms.rem_euclid(DAY_MS) + DAY_MS;
    let first_day = first_day.unwrap_or(tomorrow - DAY_MS);
    let hours = hours.start.max(first_day)..hours.end.min(tomorrow + DAY_MS);
    let (top, mut rows_left) = (shape.top.map(Int::get), MOST_ROWS);
    for (start, hours) in buckets(hours, shape, now_ms)? {
        let rows = loop {
            let (by, limit) = (&text.groupings, text.most_rows_at_once().min(rows_left) + 1);
            let rows = reports::sums(&tx, &selection, by, &hours, top, limit, width).await?;
            if rows.len() < limit || rows.len() > rows_left {
                break rows;
            }
            text.make_room_for_many_rows()?;
        };
        rows_left = rows_left.checked_sub(rows.len()).ok_or_else(|| {
            let problem = format!("gives more than {MOST_ROWS} rows; narrow it with from and to");
            ApiError::invalid("query", problem)
        })?;
        text.add(start, rows)?;
    }
    Ok(text)
}

/// A bucket's start, and its part of the hours.
type Slot = (Option<Timestamp>, Range<i64>);

fn buckets(
    hours: Range<i64>,
    ReportQuery { bucket, time_zone, .. }: ReportQuery,
    now_ms: i64,
) -> Result<Vec<Slot>, ApiError> {
    let every = match bucket {
        None => return Ok(Vec::from_iter((!hours.is_empty()).then_some((None, hours)))),
        Some(Bucket::Hour) => "PT1H",
        Some(Bucket::Day) => "P1D",
        Some(Bucket::Week) => "P1W",
        Some(Bucket::Month) => "P1M",
    };
    let schedule = Schedule { every: every.parse().expect("a duration"), time_zone, anchor: None };
    if hours.is_empty() {
        // A zone that cannot work is refused whether or not there is spend to show.
        whole_hours_at(&schedule, now_ms)?;
    }
    let (mut buckets, mut from) = (Vec::new(), hours.start);
    while from < hours.end {
        let Range { start, end } = whole_hours_at(&schedule, from)?;
        if buckets.len() == MOST_BUCKETS {
            let problem = format!("gives more than {MOST_BUCKETS}; narrow it with from and to");
            return Err(ApiError::invalid("bucket", problem));
        }
        buckets.push((Some(start), from..end.0.min(hours.end)));
        from = end.0;
    }
    Ok(buckets)
}

fn whole_hours_at(schedule: &Schedule, at_ms: i64) -> Result<Range<Timestamp>, ApiError> {
    let period = schedule.period_at(Timestamp(at_ms));
    if let Some(zone) = &schedule.time_zone
        && (period.start.0 % HOUR_MS != 0 || period.end.0 % HOUR_MS != 0)
    {
        let problem = format!("{zone} is not a whole number of hours from UTC, as totals are");
        return Err(ApiError::invalid("time_zone", problem));
    }
    Ok(period)
}

pub(super) async fn charges(
    caller: AdminOrKey<may::ReadLedgers>,
    Query(subject): Query<SubjectQuery>,
    Query(query): Query<SpendQuery>,
    Query(page): Query<AdminPageQuery>,
) -> Result<Table<ChargeList>, Failure> {
    let (selection, hours) = select(&caller, &subject, &query)?;
    let call = caller.clone();
    let read = move |page: PageRequest| {
        let (call, selection, hours) = (call.clone(), selection.clone(), hours.clone());
        let list = async move |tx| charges::list(&tx, &selection, &hours, &page).await;
        async move { call.app.store.scan(call.party(), list).await }
    };
    if query.format != Some(Format::Csv) {
        return Ok(Table::Json(Json(read(page.into()).await?.into())));
    }
    caller.make_room_for_answer(EXPORT_SLICE * CHARGE_BYTES)?;
    // Each slice is a read of its own, so that no transaction waits for the client.
    let read = move |cursor| read(PageRequest { limit: EXPORT_SLICE, cursor });
    let first = read(None).await?;
    let rest = stream::try_unfold(first.next_cursor, move |cursor| {
        let page = cursor.map(|cursor| read(Some(cursor)));
        async {
            let Some(page) = page else { return Ok(None) };
            page.await.map(|page| Some((page.items, page.next_cursor)))
        }
    });
    let slices = stream::iter([Ok(first.items)]).chain(rest);
    // An error among the lines breaks the response off, so that it cannot pass for a whole file.
    let lines = slices.map_ok(|slice| csv::lines(slice.into_iter().map(cells)));
    let header = stream::iter([Ok::<_, Error>(csv::lines([CHARGE_COLUMNS.split(',')]))]);
    Ok(Table::Csv { file_name: "charges.csv", body: Body::from_stream(header.chain(lines)) })
}

const CHARGE_COLUMNS: &str = "timestamp,id,kind,tenant,scope_path,action_kind,action_name,unit,\
                              charged,uncharged,tokens_input,tokens_output";

fn cells(it: Charge) -> [String; 12] {
    #[rustfmt::skip]
    let cells: [&dyn ToString; 12] = [
        &it.timestamp, &it.id, &it.kind, &it.tenant, &it.scope_path, &it.action_kind,
        &it.action_name, &it.unit, &it.charged, &it.uncharged, &it.tokens_input, &it.tokens_output,
    ];
    cells.map(ToString::to_string)
}
