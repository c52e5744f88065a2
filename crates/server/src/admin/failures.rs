//! The audit entries of refused admin requests, and the events of failed sign-ins on either port.
//! Strangers can cause both, so both are bounded.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::Method;
use cyclesd_ledger::{Occurrence, Throttle};
use cyclesd_protocol::admin::{
    ADMIN_SENTINEL, AuditEntry, Event, EventType, TenantId, UNAUTHENTICATED_SENTINEL,
};
use cyclesd_protocol::{ApiError, HOUR_MS, Timestamp};
use cyclesd_store::audit;
use parking_lot::Mutex;
use serde_json::json;

use super::Deed;
use crate::AuditSettings;
use crate::app::App;
use crate::events::{Origin, Outbox};
use crate::http::{Call, Plane, RateLimiter};
use crate::log::{self, printable};

/// Whatever the number of sources. At the default retention, that is 2.6 million entries.
const UNAUTHENTICATED_PER_HOUR: u32 = 3_600;

/// Entries that may wait while the store is slow.
const MOST_PENDING: usize = 10_000;

/// How long a refusal waits for its entry to be stored.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Failures {
    limiter: RateLimiter,
    state: Mutex<State>,
    /// Whoever holds it writes all that is pending, so a flood shares its transactions.
    writing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    entries: Vec<AuditEntry>,
    events: Vec<Event>,
    reported: Throttle<IpAddr>,
    unauthenticated: u64,
    hour: i64,
    written_this_hour: u32,
}

impl Failures {
    pub fn new(settings: &AuditSettings) -> Self {
        Self {
            limiter: RateLimiter::new(settings.failures_per_minute, settings.max_tracked_sources),
            state: Mutex::default(),
            writing: tokio::sync::Mutex::default(),
        }
    }
}

impl State {
    fn samples(&mut self, one_in: u64, now: Timestamp) -> bool {
        if self.hour != now.0 / HOUR_MS {
            (self.hour, self.written_this_hour) = (now.0 / HOUR_MS, 0);
        }
        let chosen = self.unauthenticated.is_multiple_of(one_in)
            && self.written_this_hour < UNAUTHENTICATED_PER_HOUR;
        self.unauthenticated += 1;
        self.written_this_hour += u32::from(chosen);
        chosen
    }
}

/// Returns the error to answer with. The limiter sees only requests that have failed already, so it
/// never keeps a valid key out.
pub(crate) async fn record_failure(
    call: &Arc<Call>,
    method: &Method,
    path: &str,
    error: ApiError,
) -> ApiError {
    let app = &call.app;
    let now = Timestamp(app.store.clock().now_ms());
    let audited = call.plane == Plane::Admin;
    let mut pending = false;
    if error.status == 401 {
        app.activity.note_failed_sign_in(now.0);
        // The message of a tenant key's refusal begins with the reason.
        let reason =
            error.message.split_once(':').map_or("missing_or_invalid_key", |(reason, _)| reason);
        let key = call.key().map(|key| (key.tenant_id.clone(), key.key_id.clone()));
        pending = report_sign_in(call, key, reason);
    }
    if audited
        && matches!(error.status, 401 | 403)
        && let Err(limited) = app.failures.limiter.count(call.source, error.status, now.0)
    {
        app.metrics.admin.count_audit_writes("rate-limited", 1);
        store(app, pending, false).await;
        return limited;
    }
    if audited {
        pending |= queue_entry(call, method, path, &error, now);
    }
    // A store that has just failed is not worth waiting for.
    store(app, pending, error.status < 500).await;
    error
}

/// `key` is the tenant and id of a key that is known. Returns whether an event is now pending.
fn report_sign_in(call: &Call, key: Option<(TenantId, String)>, reason: &str) -> bool {
    let now = Timestamp(call.app.store.clock().now_ms());
    let mut state = call.app.failures.state.lock();
    let admitted = state.reported.admits(&call.source, now.0);
    if admitted {
        state.reported.count(call.source, now.0);
        let (tenant_id, key_id) = key.unzip();
        let data = json!({"key_id": key_id, "failure_reason": reason.to_lowercase(), "source_ip": call.source});
        let failed = Occurrence::new(EventType::ApiKeyAuthFailed, data);
        state.events.push(Origin::of(call).event(
            &tenant_id.unwrap_or(TenantId::SYSTEM),
            now,
            failed,
        ));
    }
    admitted
}

/// For a key that failed validation in a request that itself succeeds.
pub(super) async fn record_invalid_key(call: &Call, key: Option<(TenantId, String)>, reason: &str) {
    store(&call.app, report_sign_in(call, key, reason), true).await;
}

fn queue_entry(call: &Call, method: &Method, path: &str, error: &ApiError, now: Timestamp) -> bool {
    let App { failures, metrics, settings, .. } = &*call.app;
    let tenant_id = match call.principal.get().filter(|_| error.status != 401) {
        Some(_) => call.key().map_or(ADMIN_SENTINEL, |key| &key.tenant_id),
        None => UNAUTHENTICATED_SENTINEL,
    };
    let mut state = failures.state.lock();
    if tenant_id == UNAUTHENTICATED_SENTINEL
        && !state.samples(settings.audit.unauthenticated_sample, now)
    {
        metrics.admin.count_audit_writes("sampled-out", 1);
        return false;
    }
    if state.entries.len() >= MOST_PENDING {
        metrics.admin.count_audit_writes("error", 1);
        return false;
    }
    let (method, path) = (printable(method.as_str(), 16), printable(path, 200));
    let details =
        json!({"method": method, "path": path, "error_message": printable(&error.message, 1_024)});
    let deed = Deed::on_nothing(&format!("{method}:{path}"), tenant_id)
        .answered(error.status)
        .with(details);
    state.entries.push(AuditEntry { error_code: Some(error.code), ..deed.into_entry(call, now) });
    true
}

async fn store(app: &Arc<App>, pending: bool, wait: bool) {
    if pending {
        let written = tokio::spawn(write_pending(app.clone()));
        let _ = tokio::time::timeout(if wait { PATIENCE } else { Duration::ZERO }, written).await;
    }
}

async fn write_pending(app: Arc<App>) {
    let _writing = app.failures.writing.lock().await;
    let (entries, events) = {
        let mut state = app.failures.state.lock();
        (std::mem::take(&mut state.entries), std::mem::take(&mut state.events))
    };
    if entries.is_empty() && events.is_empty() {
        return;
    }
    let count = entries.len();
    let written = app.store.write(move |tx| async move {
        audit::insert(&tx, &entries)?;
        Outbox::publish(&tx, events).await
    });
    let written = written.await;
    app.metrics.admin.count_audit_writes(if written.is_ok() { "written" } else { "error" }, count);
    match written {
        Ok(published) => published.announce(&app),
        Err(error) => log::job_failed("failure_audit", &error.into()),
    }
}
