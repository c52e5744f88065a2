use anyhow::Result;
use cyclesd_protocol::Int;
use cyclesd_protocol::admin::*;
use serde_json::json;

use crate::session::{Excerpt, Session};
use crate::view::{Column, time};

const COLUMNS: &[Column<AuditEntry>] = &[
    ("TIME", |it| json!(time(it.timestamp))),
    ("TENANT", |it| json!(it.tenant_id)),
    ("OPERATION", |it| json!(it.operation)),
    ("RESOURCE", |it| json!(details(it).scope.as_ref().or(it.resource_id.as_ref()))),
    ("AMOUNT", |it| json!(it.amount)),
    ("HTTP", |it| json!(it.status)),
    ("ERROR", |it| json!(it.error_code)),
    ("BY", |it| match details(it).actor_type {
        Some(actor) if actor == ActorType::ApiKey.as_str() => json!(it.key_id),
        Some(actor) if actor == ActorType::AdminOnBehalfOf.as_str() => json!(ActorType::Admin),
        other => json!(other),
    }),
    ("FROM", |it| json!(it.source_ip)),
    ("REASON", |it| json!(details(it).reason)),
];

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, short)]
    tenant: Option<Term>,
    /// Such as fundBudget. Separate several with commas
    #[arg(long)]
    operation: Option<AnyOf>,
    /// What one key did, and what was done to it
    #[arg(long, value_name = "KEY_ID")]
    key: Option<Term>,
    /// What was done to one thing
    #[arg(long, value_name = "ID")]
    resource: Option<Term>,
    #[arg(long, value_name = "TRACE_ID")]
    trace: Option<TraceId>,
    /// Only requests that were refused or failed
    #[arg(long)]
    failed: bool,
    #[arg(long, value_name = "TEXT")]
    search: Option<Search>,
    #[command(flatten)]
    excerpt: Excerpt,
}

/// An imported entry may have none.
fn details(entry: &AuditEntry) -> AuditDetails {
    entry.metadata.parse().unwrap_or_default()
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Excerpt { window, limit, .. } = self.excerpt;
        let (from, to) = window.inclusive()?;
        let filter = AuditFilter {
            tenant_id: self.tenant,
            operation: self.operation,
            key_id: self.key,
            resource_id: self.resource,
            trace_id: self.trace,
            status_min: Int::new(400).filter(|_| self.failed),
            search: self.search,
            from,
            to,
            ..Default::default()
        };
        let log = session.api.audit_log(&filter, &Sort::default());
        session.log("audit entries", COLUMNS, log.first(limit.fetched()).await?, &limit);
        Ok(())
    }
}
