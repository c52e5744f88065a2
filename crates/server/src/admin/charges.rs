//! Line items, a page at a time or all at once.

use std::ops::Range;
use std::sync::Arc;

use axum::body::Body;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cyclesd_protocol::admin::{
    AdminPageQuery, Charge, ChargeList, ChargeQuery, Format, SpendQuery,
};
use cyclesd_protocol::{ApiError, PageRequest, RawJson, SortDirection, SubjectQuery};
use cyclesd_store::journal::{self, Stretch, Stretches};
use cyclesd_store::selection::Selection;
use cyclesd_store::{Error, Result, Tx};
use futures_util::{StreamExt, stream};
use sha2::{Digest, Sha256};

use super::csv::{self, Table};
use super::spend::{ALL_TIME, require_items, scan, select};
use crate::auth::{AdminOrKey, may};
use crate::http::{Call, Failure, Json, Query};

const EXPORT_SLICE: usize = 250;
/// The most that a line item takes, with the longest scope, action and dimensions.
const CHARGE_BYTES: usize = 24_000;

/// Each read is a transaction of its own, so none waits for the client or runs out of time.
struct Reader {
    call: Arc<Call>,
    wanted: Arc<(Selection, Range<i64>)>,
    direction: SortDirection,
    unread: Stretches,
}

impl Reader {
    /// Fewer than `limit` mean that there are no more.
    async fn next(&mut self, limit: usize) -> Result<Vec<Charge>> {
        let (mut found, direction) = (Vec::<Charge>::new(), self.direction);
        while found.len() < limit && !self.unread.0.is_empty() {
            let stretches = self.unread.clone().take(direction);
            let (wanted, room) = (self.wanted.clone(), limit - found.len());
            let read = async move |tx: Tx| {
                let mut items = Vec::new();
                for stretch in stretches.iter() {
                    let (wanted, room) = ((&wanted.0, &wanted.1), room - items.len());
                    if room > 0 {
                        items.extend(journal::items(&tx, wanted, stretch, direction, room).await?);
                    }
                }
                Ok(items)
            };
            found.extend(scan(&self.call, read).await?.into_iter().map(Charge::from));
            match found.last().filter(|_| found.len() == limit) {
                Some(last) => self.unread.pass(&last.tenant, last.seq, direction),
                None => drop(self.unread.take(direction)),
            }
        }
        Ok(found)
    }
}

pub(super) async fn list(
    caller: AdminOrKey<may::ReadLedgers>,
    Query(subject): Query<SubjectQuery>,
    Query(query): Query<SpendQuery>,
    Query(ChargeQuery { id, sort_dir }): Query<ChargeQuery>,
    Query(page): Query<AdminPageQuery>,
) -> Result<Table<ChargeList>, Failure> {
    let wanted = Arc::new(select(&caller, &subject, &query)?);
    let direction = sort_dir.unwrap_or(SortDirection::Ascending);
    // In no other list does every later item come after the last one so far.
    let can_follow = direction == SortDirection::Ascending && query.to.is_none();
    let (asked, followed) = (wanted.clone(), wanted.0.tenant_id.clone().filter(|_| can_follow));
    let find = async move |tx: Tx| {
        let (selection, time) = &*asked;
        if time.start > ALL_TIME.start {
            require_items(&tx, selection, time).await?;
        }
        let unread = match (id, selection.tenant_id.as_ref()) {
            (Some(id), tenant_id) => journal::of_call(&tx, tenant_id, id).await?,
            (_, tenant_id) if *time == ALL_TIME => journal::whole(&tx, tenant_id).await?,
            (_, tenant_id) => journal::during(&tx, tenant_id, time).await?,
        };
        let Some(tenant_id) = followed else { return Ok((unread, None)) };
        let kept = journal::whole(&tx, Some(&tenant_id)).await?.0.pop_front();
        Ok((unread, Some(kept.unwrap_or(Stretch { tenant_id, first: 1, last: 0 }))))
    };
    let (unread, followed) = scan(&caller, find).await?;
    let reader = Reader { call: caller.clone(), wanted, direction, unread };
    if query.format == Some(Format::Csv) {
        return export(reader).await;
    }
    // The window may move from one page to the next, as "the last hour" does.
    let list =
        RawJson::of(&(&subject, SpendQuery { from: None, to: None, ..query }, id, direction));
    let list = BASE64_URL_SAFE_NO_PAD.encode(&Sha256::digest(list.as_str())[..9]);
    Ok(Table::Json(Json(next_page(reader, &list, page.into(), followed).await?)))
}

/// `list` identifies the filters and the order that a cursor belongs to. `followed` is all that is
/// kept of the journal, if the list can be polled.
async fn next_page(
    mut reader: Reader,
    list: &str,
    page: PageRequest,
    followed: Option<Stretch>,
) -> Result<ChargeList> {
    if let Some(cursor) = &page.cursor {
        let json = BASE64_URL_SAFE_NO_PAD.decode(cursor).unwrap_or_default();
        let refuse = |problem| Err(ApiError::invalid("cursor", problem).into());
        let Ok((of, tenant, seq)) = serde_json::from_slice::<(String, String, i64)>(&json) else {
            return refuse("must be the next_cursor of an earlier page");
        };
        if of != list {
            return refuse("belongs to a list with other filters or another sort");
        }
        match &followed {
            Some(kept) if seq < kept.first - 1 => {
                return refuse("is before items that are no longer kept");
            }
            Some(kept) if seq > kept.last => {
                return refuse("is past the last item, as after a restore");
            }
            _ => reader.unread.pass(&tenant, seq, reader.direction),
        }
    }
    let mut charges = reader.next(page.limit + 1).await?;
    let has_more = charges.len() > page.limit;
    charges.truncate(page.limit);
    let after = |tenant: &str, seq: i64| {
        BASE64_URL_SAFE_NO_PAD.encode(RawJson::of(&(list, tenant, seq)).as_str())
    };
    let next_cursor = charges.last().filter(|_| has_more).map(|it| after(&it.tenant, it.seq));
    let poll_cursor =
        followed.map(|it| next_cursor.clone().unwrap_or_else(|| after(&it.tenant_id, it.last)));
    Ok(ChargeList { charges, has_more, next_cursor, poll_cursor })
}

async fn export(reader: Reader) -> Result<Table<ChargeList>, Failure> {
    reader.call.make_room_for_answer(EXPORT_SLICE * CHARGE_BYTES)?;
    // An error among the lines breaks the response off, so that it cannot pass for a whole file.
    let lines = stream::try_unfold(reader, async |mut reader| {
        let slice = reader.next(EXPORT_SLICE).await?;
        Ok((!slice.is_empty()).then(|| (csv::lines(slice.into_iter().map(cells)), reader)))
    });
    let header = stream::iter([Ok::<_, Error>(csv::lines([COLUMNS.split(',')]))]);
    Ok(Table::Csv { file_name: "charges.csv", body: Body::from_stream(header.chain(lines)) })
}

const COLUMNS: &str = "timestamp,id,kind,tenant,scope_path,action_kind,action_name,unit,\
                       charged,uncharged,tokens_input,tokens_output,unsettled,seq,dimensions";

fn cells(it: Charge) -> [String; 15] {
    let dimensions = RawJson::of(&it.dimensions);
    #[rustfmt::skip]
    let cells: [&dyn ToString; 15] = [
        &it.timestamp, &it.id, &it.kind, &it.tenant, &it.scope_path, &it.action_kind,
        &it.action_name, &it.unit, &it.charged, &it.uncharged, &it.tokens_input, &it.tokens_output,
        &it.unsettled, &it.seq, &dimensions.as_str(),
    ];
    cells.map(ToString::to_string)
}
