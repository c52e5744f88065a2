use anyhow::Result;
use serde::Serialize;

use crate::session::{Excerpt, Session};
use crate::view::Column::{self, Derived, Field};

const COLUMNS: &[Column] = &[
    Field("TIME", "/timestamp"),
    Field("TENANT", "/tenant_id"),
    Field("OPERATION", "/operation"),
    Derived("RESOURCE", |it| it["metadata"].get("scope").unwrap_or(&it["resource_id"]).clone()),
    Field("AMOUNT", "/amount"),
    Field("HTTP", "/status"),
    Field("ERROR", "/error_code"),
    Derived("BY", |it| match it["metadata"]["actor_type"].as_str() {
        Some("api_key") => it["key_id"].clone(),
        Some("admin_on_behalf_of") => "admin".into(),
        other => other.into(),
    }),
    Field("FROM", "/source_ip"),
    Field("REASON", "/metadata/reason"),
];

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    excerpt: Excerpt,
}

#[derive(clap::Args, Serialize)]
struct Filter {
    #[arg(long = "tenant", short, value_name = "TENANT")]
    tenant_id: Option<String>,
    /// Such as fundBudget. Separate several with commas
    #[arg(long)]
    operation: Option<String>,
    /// What one key did, and what was done to it
    #[arg(long = "key", value_name = "KEY_ID")]
    key_id: Option<String>,
    /// What was done to one thing
    #[arg(long = "resource", value_name = "ID")]
    resource_id: Option<String>,
    #[arg(long = "trace", value_name = "TRACE_ID")]
    trace_id: Option<String>,
    /// Only requests that were refused or failed
    #[arg(long = "failed", num_args = 0, default_missing_value = "400")]
    status_min: Option<u16>,
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let request =
            session.admin.get("/v1/admin/audit/logs").query(self.filter).query(self.excerpt.window);
        let entries = request.first(self.excerpt.limit.fetched(), "logs").await?;
        session.log("audit entries", COLUMNS, entries, &self.excerpt.limit);
        Ok(())
    }
}
