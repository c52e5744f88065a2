use cyclesd_protocol::admin::{AuditEntry, AuditFilter, AuditSort, Sort};
use cyclesd_protocol::{Int, Page, PageRequest};
use uuid::Uuid;

use crate::list::Searched::{Encoded, Id, Sql};
use crate::list::{List, SortKey};
use crate::record::record;
use crate::tx::Arm;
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
    // SQLite has no statistics to choose an index by, so only the narrowest filter may use one.
    let mut has_index = false;
    let mut on = |is_given: bool, condition: &str| {
        let is_spare = has_index && matches!(tx.arm, Arm::Sqlite(_));
        has_index |= is_given;
        format!("{}{condition}", if is_spare { "+" } else { "" })
    };
    let mut list = during(filter);
    for (condition, value) in [
        ("request_id = ?", filter.request_id.as_deref()),
        ("trace_id = ?", filter.trace_id.as_ref().map(|id| &*id.0)),
        ("resource_id = ?", filter.resource_id.as_deref()),
        ("key_id = ?", filter.key_id.as_deref()),
        ("tenant_id = ?", filter.tenant_id.as_deref()),
    ] {
        list.filter_if(on(value.is_some(), condition), value.map(str::to_owned));
    }
    for (condition, values) in [
        ("error_code IN", &filter.error_code),
        ("operation IN", &filter.operation),
        ("resource_type IN", &filter.resource_type),
    ] {
        list.any_of(&on(values.is_some(), condition), values.as_ref());
    }
    let [least, most] = [filter.status_min, filter.status_max].map(|it| it.map(Int::get));
    let (search, contains) = (filter.search.as_ref(), tx.contains("search_text"));
    let mut places = vec![Sql(&contains), Encoded("search_text")];
    // No index has this column beside the text, so only what can be a trace id is looked for there.
    if search.is_some_and(|it| it.chars().all(|it| it.is_ascii_hexdigit() || it == '…')) {
        places.push(Id("trace_id"));
    }
    list.filter_if(on(filter.status.is_some(), "status = ?"), filter.status)
        .filter_if(on(false, "status >= ?"), least)
        .filter_if(on(false, "status <= ?"), most)
        .any_of("error_code IS NULL OR error_code NOT IN", filter.error_code_exclude.as_ref())
        .search(&places, search);

    if !has_index && search.is_some() {
        let mut probe = during(filter);
        probe.search(&places, search);
        list.shortlist(tx, "log_id", probe, "timestamp DESC, log_id DESC").await?;
    } else if !has_index && least.or(most).is_some() {
        let mut probe = List::new();
        probe.filter_if("status >= ?", least).filter_if("status <= ?", most);
        list.shortlist(tx, "log_id", probe, "status").await?;
    }
    let first = match sort.sort_by.unwrap_or(AuditSort::Timestamp) {
        AuditSort::Timestamp => None,
        AuditSort::Status => Some(SortKey::of::<i64>("status")),
        column => Some(SortKey::of::<str>(column.as_str())),
    };
    let by_time = [SortKey::of::<i64>("timestamp"), SortKey::of::<Uuid>("log_id")];
    list.page(tx, first.into_iter().chain(by_time), sort.direction(), page).await
}

fn during(filter: &AuditFilter) -> List<AuditEntry> {
    let mut list = List::new();
    list.filter_if("timestamp >= ?", filter.from).filter_if("timestamp <= ?", filter.to);
    list
}
