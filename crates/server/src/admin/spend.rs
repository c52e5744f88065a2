//! What reports and lists of line items share: which spend the caller asks about, and may see.

use std::ops::Range;
use std::sync::Arc;

use cyclesd_protocol::admin::{Grouping, SpendQuery};
use cyclesd_protocol::{ApiError, SubjectQuery, Timestamp, check_order};
use cyclesd_store::selection::Selection;
use cyclesd_store::{Result, Tx, journal};

use crate::http::Call;
use crate::ownership::tenant_to_read;

/// In place of a bound that is left out. Rounding either to a day still fits.
pub(super) const ALL_TIME: Range<i64> = i64::MIN / 2..i64::MAX / 2;

pub(super) fn select(
    call: &Call,
    subject: &SubjectQuery,
    query: &SpendQuery,
) -> Result<(Selection, Range<i64>), ApiError> {
    check_order(("from", query.from), ("to", query.to))?;
    let named = subject.tenant.as_deref().map(str::to_ascii_lowercase);
    let everyone = call.key().is_none() && named.is_none();
    let tenant_id = if everyone { None } else { Some(tenant_to_read(call, named.as_deref())?) };
    let given = [
        (Grouping::Unit, query.unit.map(|it| it.as_str())),
        (Grouping::ActionKind, query.action_kind.as_deref()),
        (Grouping::ActionName, query.action_name.as_deref()),
    ];
    let given = given.into_iter().filter_map(|(field, value)| Some((field, value?)));
    let dimensions = query.dimensions.0.iter();
    let dimensions = dimensions.map(|(key, value)| (Grouping::Dimension(key.clone()), &**value));
    let absent = query.without.iter().flat_map(|it| &it.0).map(|field| (field.clone(), ""));
    let fields = given.chain(dimensions).chain(absent).map(|(field, it)| (field, vec![it.into()]));
    let mut selection = Selection { tenant_id, fields: fields.collect() };
    selection.confine(&call.scope_filter());
    selection.confine(&subject.scope_filter());
    let [from, to] = [query.from, query.to].map(|bound| bound.map(|it| it.0));
    Ok((selection, from.unwrap_or(ALL_TIME.start)..to.unwrap_or(ALL_TIME.end)))
}

pub(super) async fn scan<T, Fut>(
    call: &Arc<Call>,
    read: impl FnOnce(Tx) -> Fut + Send + 'static,
) -> Result<T>
where
    T: Send + 'static,
    Fut: Future<Output = Result<T>> + Send,
{
    call.app.store.scan(call.party(), read).await
}

/// Refuses a time of which only totals remain.
pub(super) async fn require_items(tx: &Tx, selection: &Selection, time: &Range<i64>) -> Result<()> {
    let since_ms = journal::kept_since_ms(tx).await?;
    let lost = time.start..time.end.min(since_ms);
    if !lost.is_empty() && journal::had_spend(tx, selection, &lost).await? {
        let problem = format!(
            "reaches before {}, and of that time only totals by UTC hour remain. Line items, \
             dimensions and parts of an hour need a later start",
            Timestamp(since_ms)
        );
        return Err(ApiError::invalid("from", problem).into());
    }
    Ok(())
}
