use cyclesd_protocol::admin::{AuditEntry, AuditFilter, AuditSort, Sort};
use cyclesd_protocol::{Int, Page, PageRequest};
use uuid::Uuid;

use crate::list::{List, SortKey};
use crate::record::record;
use crate::{Result, Tx};

record!(AuditEntry in "audit_log" {
    log_id, timestamp, tenant_id, key_id, user_agent, source_ip, operation, resource_type,
    resource_id, request_id, trace_id, status, error_code, amount, metadata, keep_until_ms,
} with search_text = search_text);

/// The four searchable fields in lowercase, a line each.
fn search_text(entry: &AuditEntry) -> String {
    let resource_id = entry.resource_id.as_deref().unwrap_or_default();
    let error_code = entry.error_code.map_or("", |code| code.as_str());
    format!("{}\n{}\n{resource_id}\n{error_code}", entry.log_id, entry.operation).to_lowercase()
}

pub fn insert(tx: &Tx, entries: &[AuditEntry]) -> Result<()> {
    tx.insert_many(entries)
}

pub async fn list(
    tx: &Tx,
    filter: &AuditFilter,
    sort: &Sort<AuditSort>,
    page: &PageRequest,
) -> Result<Page<AuditEntry>> {
    let mut list = List::new();
    list.filter_if("tenant_id = ?", filter.tenant_id.as_ref())
        .filter_if("key_id = ?", filter.key_id.as_ref())
        .filter_if("resource_id = ?", filter.resource_id.as_ref())
        .filter_if("request_id = ?", filter.request_id.as_ref())
        .filter_if("trace_id = ?", filter.trace_id.as_ref().map(|id| &id.0))
        .filter_if("status = ?", filter.status)
        .filter_if("status >= ?", filter.status_min.map(Int::get))
        .filter_if("status <= ?", filter.status_max.map(Int::get))
        .filter_if("timestamp >= ?", filter.from)
        .filter_if("timestamp <= ?", filter.to)
        .any_of("operation IN (?)", filter.operation.as_ref())
        .any_of("resource_type IN (?)", filter.resource_type.as_ref())
        .any_of("error_code IN (?)", filter.error_code.as_ref())
        .any_of("(error_code IS NULL OR error_code NOT IN (?))", filter.error_code_exclude.as_ref())
        .filter_if(tx.contains("search_text"), filter.search.as_ref().map(|it| it.to_lowercase()));
    let first = match sort.sort_by.unwrap_or(AuditSort::Timestamp) {
        AuditSort::Timestamp => None,
        AuditSort::Status => Some(SortKey::of::<i64>("status")),
        column => Some(SortKey::of::<str>(column.as_str())),
    };
    let by_time = [SortKey::of::<i64>("timestamp"), SortKey::of::<Uuid>("log_id")];
    list.page(tx, first.into_iter().chain(by_time), sort.direction(), page).await
}
