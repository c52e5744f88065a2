//! The audit entries of refused admin requests, and the events of failed sign-ins on either port.

use std::time::Duration;

use axum::http::Method;
use cyclesd_engine::Request;
use cyclesd_engine::events::Outbox;
use cyclesd_engine::log::{self, printable};
use cyclesd_ledger::{AuditNote, Credential, Occurrence};
use cyclesd_protocol::admin::{
    ADMIN_SENTINEL, AuditEntry, Event, EventType, TenantId, UNAUTHENTICATED_SENTINEL,
};
use cyclesd_protocol::{ApiError, Reason, Timestamp};
use serde_json::json;

use crate::http::{Call, Plane};

/// How long a refusal waits for its entry to be stored.
const PATIENCE: Duration = Duration::from_secs(1);

/// Returns the error to answer with. The limiter sees only requests that have failed already, so it
/// never keeps a valid key out.
pub(crate) async fn record_failure(
    call: &Call,
    method: &Method,
    path: &str,
    error: ApiError,
) -> ApiError {
    let (app, mut outbox) = (&call.app, Outbox::default());
    let now = Timestamp(app.store.clock().now_ms());
    if error.status == 401 {
        app.activity.note_failed_sign_in(now.0);
        let reason = match error.reason.as_deref() {
            Some(Reason::BadKey { defect, .. }) => defect,
            _ => "missing_or_invalid_key",
        };
        outbox.unrouted.extend(failed_sign_in(call, call.key().map(|key| &**key), reason));
    }
    if call.plane == Plane::Admin {
        if matches!(error.status, 401 | 403)
            && let Err(limited) =
                app.failure_limits.by_source.count(call.source, error.status, now.0)
        {
            app.metrics.admin.count_audit_writes("rate-limited", 1);
            store(call, outbox, Duration::ZERO).await;
            return limited;
        }
        outbox.entries.extend(entry(call, method, path, &error, now));
    }
    // A store that has just failed is not worth waiting for.
    store(call, outbox, if error.status < 500 { PATIENCE } else { Duration::ZERO }).await;
    error
}

/// For a key that failed validation in a request that itself succeeds.
pub(crate) async fn record_invalid_key(call: &Call, key: Option<&Credential>, reason: &str) {
    store(call, Outbox::of(failed_sign_in(call, key, reason).into_iter().collect()), PATIENCE)
        .await;
}

fn failed_sign_in(call: &Call, key: Option<&Credential>, reason: &str) -> Option<Event> {
    let now = Timestamp(call.app.store.clock().now_ms());
    call.app.failure_limits.sign_in_events.lock().admit(call.source, now.0).then(|| {
        let (tenant_id, key_id) = key.map(|key| (key.tenant_id.clone(), &key.key_id)).unzip();
        let data = json!({"key_id": key_id, "failure_reason": reason.to_lowercase(), "source_ip": call.source});
        let failed = Occurrence::new(EventType::ApiKeyAuthFailed, data);
        call.origin().event(&tenant_id.unwrap_or(TenantId::SYSTEM), now, failed)
    })
}

fn entry(
    call: &Call,
    method: &Method,
    path: &str,
    error: &ApiError,
    now: Timestamp,
) -> Option<AuditEntry> {
    let tenant_id = match call.principal.get().filter(|_| error.status != 401) {
        Some(_) => call.key().map_or(ADMIN_SENTINEL, |key| &key.tenant_id),
        None if call.app.failure_limits.samples(now) => UNAUTHENTICATED_SENTINEL,
        None => {
            call.app.metrics.admin.count_audit_writes("sampled-out", 1);
            return None;
        }
    };
    let (method, path) = (printable(method.as_str(), 16), printable(path, 200));
    let details =
        json!({"method": method, "path": path, "error_message": printable(&error.message, 1_024)});
    let note = AuditNote::on_nothing(&format!("{method}:{path}"), tenant_id).answered(error.status);
    let entry = call.origin().entry(note.with(details), now, &call.app.settings.engine.audit);
    Some(AuditEntry { error_code: Some(error.code), ..entry })
}

async fn store(call: &Call, outbox: Outbox, patience: Duration) {
    let (app, entries) = (call.app.clone(), outbox.entries.len());
    if entries == 0 && outbox.unrouted.is_empty() {
        return;
    }
    let Ok(place) = app.failure_limits.pending.clone().try_acquire_owned() else {
        return app.metrics.admin.count_audit_writes("error", entries);
    };
    let written = tokio::spawn(async move {
        let (written, _place) = (app.record(outbox).await, place);
        app.metrics
            .admin
            .count_audit_writes(if written.is_ok() { "written" } else { "error" }, entries);
        written.unwrap_or_else(|error| log::job_failed("failure_audit", &error.into()));
    });
    let _ = tokio::time::timeout(patience, written).await;
}
