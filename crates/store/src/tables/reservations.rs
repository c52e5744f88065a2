use cyclesd_ledger::{Namespace, Reservation, Tokens, Unbooked};
use cyclesd_protocol::{
    Page, PageRequest, RawJson, ReservationQuery, ReservationSort, ReservationStatus, ScopeFilter,
    SortDirection,
};
use uuid::Uuid;

use crate::list::{List, SortKey};
use crate::record::{Record, record};
use crate::value::abridge;
use crate::{Error, FromRow, Result, Rows, ToValue, Tx};

record!(Reservation in "reservations" {
    reservation_id, tenant_id, key_hash, status, unit, estimate, overage_policy, created_at_ms,
    expires_at_ms, grace_period_ms, extensions_left, scope_path, idempotency_key,
    fingerprint, granted_ttl_ms, granted_figures, finished_at_ms, actual, charged, settlement_key,
    settlement_fingerprint, settled_figures, release_reason, action, extensions_used,
    reserve_evidence, settlement_evidence, caps;
    unbooked: Unbooked { refused_cost, unsettled, fate };
    tokens: Tokens { tokens_input, tokens_output }
} with held_scopes = held_scopes with subject = subject,
reading held_scopes = HELD_SCOPES,
reading subject = "CASE subject WHEN '' THEN scope_path ELSE subject END" => read_subject);

/// Two columns are empty where they would only repeat the path. They are a fifth of a usual row.
pub(crate) const HELD_SCOPES: &str =
    "CASE held_scopes WHEN '' THEN '@' || scope_path ELSE held_scopes END";

fn held_scopes(Reservation { held_scopes, scope_path, .. }: &Reservation) -> String {
    let is_lineage = held_scopes.iter().map(|it| &**it).eq(scope_path.lineage());
    if is_lineage { String::new() } else { abridge(held_scopes) }
}

fn subject(Reservation { subject, scope_path, .. }: &Reservation) -> &str {
    if subject.as_str() == subject_at(scope_path) { "" } else { subject.as_str() }
}

fn read_subject(stored: String) -> Result<RawJson> {
    let json = if stored.starts_with('{') { stored } else { subject_at(&stored) };
    RawJson::from_text(json).map_err(|_| Error::Fault("a stored subject is unreadable".into()))
}

fn subject_at(path: &str) -> String {
    ["{\"", &path.replace(':', "\":\"").replace('/', "\",\""), "\"}"].concat()
}

/// The columns that can change after a reserve.
const LIFECYCLE: &[&str] = &[
    "status",
    "expires_at_ms",
    "extensions_left",
    "finished_at_ms",
    "actual",
    "charged",
    "settlement_key",
    "settlement_fingerprint",
    "settled_figures",
    "release_reason",
    "extensions_used",
    "settlement_evidence",
    "refused_cost",
    "unsettled",
    "fate",
    "tokens_input",
    "tokens_output",
];

/// `T` is [`Reservation`], or a `Result` of one so that a bad row fails alone.
pub fn by_ids<'a, T: FromRow>(tx: &Tx, ids: impl IntoIterator<Item = &'a Uuid>) -> Rows<T> {
    let keys = ids.into_iter().map(|id| [id.to_value()]);
    tx.query_each(&Reservation::select("WHERE reservation_id = ?1"), keys)
}

pub fn by_key_hashes<'a>(tx: &Tx, hashes: impl IntoIterator<Item = &'a i64>) -> Rows<Reservation> {
    let keys = hashes.into_iter().map(|hash| [hash.to_value()]);
    tx.query_each(&Reservation::select("WHERE key_hash = ?1"), keys)
}

pub(crate) fn update_lifecycle(tx: &Tx, reservations: &[Reservation]) -> Result<()> {
    tx.update_many(&["reservation_id"], LIFECYCLE, reservations)
}

pub async fn list(
    tx: &Tx,
    tenant_id: &str,
    query: &ReservationQuery,
    filters: [&ScopeFilter; 2],
    page: &PageRequest,
) -> Result<Page<Reservation>> {
    let mut list = List::new();
    // The first three cases have a far narrower way in than the tenant's whole history.
    if let Some(id) = query.reservation_id {
        list.filter("reservation_id = ?", id)
            .filter_if("idempotency_key = ?", query.idempotency_key.as_ref())
            .filter("tenant_id || '' = ?", tenant_id);
    } else if let Some(key) = &query.idempotency_key {
        list.filter("key_hash = ?", Namespace::Reserve.hash(tenant_id, key))
            .filter("idempotency_key = ?", key)
            .filter("tenant_id || '' = ?", tenant_id);
    } else if query.status == Some(ReservationStatus::Active) {
        let held = "reservation_id IN (SELECT reservation_id FROM holds WHERE tenant_id = ?)";
        list.filter(held, tenant_id);
    } else {
        list.filter("tenant_id = ?", tenant_id);
    }
    list.filter_if("status = ?", query.status)
        .filter_if("created_at_ms >= ?", query.from)
        .filter_if("created_at_ms <= ?", query.to)
        .filter_if("expires_at_ms >= ?", query.expires_from)
        .filter_if("expires_at_ms <= ?", query.expires_to)
        .filter_if("finished_at_ms >= ? AND status <> 'EXPIRED'", query.finalized_from)
        .filter_if("finished_at_ms <= ? AND status <> 'EXPIRED'", query.finalized_to)
        .within("scope_path", filters[0])
        .within("scope_path", filters[1]);

    let first = match query.sort_by.unwrap_or(ReservationSort::CreatedAt) {
        // Every row has the same tenant, which leaves the tie-break.
        ReservationSort::ReservationId | ReservationSort::Tenant => None,
        ReservationSort::ScopePath => Some(SortKey::of::<str>("scope_path")),
        ReservationSort::Status => Some(SortKey::of::<str>("status")),
        ReservationSort::Reserved => Some(SortKey::of::<i64>("estimate")),
        ReservationSort::CreatedAt => Some(SortKey::of::<i64>("created_at_ms")),
        ReservationSort::ExpiresAt => Some(SortKey::of::<i64>("expires_at_ms")),
    };
    let order = first.into_iter().chain([SortKey::of::<Uuid>("reservation_id")]);
    list.page(tx, order, query.sort_dir.unwrap_or(SortDirection::Descending), page).await
}
