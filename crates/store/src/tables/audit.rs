use cyclesd_protocol::admin::AuditEntry;

use crate::record::record;
use crate::{Result, Tx};

record!(AuditEntry in "audit_log" {
    log_id, timestamp, tenant_id, key_id, user_agent, source_ip, operation, resource_type,
    resource_id, request_id, trace_id, status, error_code, metadata, keep_until_ms,
});

pub fn insert(tx: &Tx, entries: &[AuditEntry]) -> Result<()> {
    tx.insert_many(entries)
}
