use anyhow::{Context, Result, anyhow};
use cyclesd_protocol::admin::{ExpiryPolicy, Tenant, TenantCreateRequest, TenantId, TenantStatus};

use super::Importer;
use super::fields::Document;
use super::redis::Record;

pub(super) fn tenant_id(text: &str) -> Result<TenantId> {
    text.parse().map_err(|problem| anyhow!("its tenant's id {problem}"))
}

impl Importer {
    pub(super) fn take_tenant(&mut self, record: &Record) -> Result<()> {
        record.text()?;
        self.meet(&tenant_id(record.id())?).map(drop)
    }

    /// Whether the tenant is closed. Fails if what it owns cannot be imported.
    pub(super) fn is_closed(&mut self, id: &TenantId) -> Result<bool> {
        let status = self.meet(id)?.with_context(|| format!("its tenant {id} is left out"))?;
        Ok(status == TenantStatus::Closed)
    }

    /// Imports the tenant when it is first named.
    fn meet(&mut self, id: &TenantId) -> Result<Option<TenantStatus>> {
        if let Some(known) = self.tenants.get(id) {
            return Ok(*known);
        }
        let key = format!("tenant:{id}");
        let stored = self.redis.get(&key)?;
        if stored.is_none() {
            // The reference's runtime serves a tenant that was never registered.
            self.report
                .repaired(format_args!("{key} is missing, and was created with the defaults"));
        }
        let read = stored.as_deref().map_or(Ok(Document::default()), Document::parse);
        let read = read.and_then(|json| self.read_tenant(id, &json, stored.is_some()));
        let tenant = self.unless_fatal(read, &key, "it is left out with all that it owns")?;
        let status = tenant.as_ref().map(|tenant| tenant.status);
        self.tenants.insert(id.clone(), status);
        self.pending.tenants.extend(tenant);
        Ok(status)
    }

    fn read_tenant(&self, id: &TenantId, json: &Document<'_>, registered: bool) -> Result<Tenant> {
        let request = TenantCreateRequest {
            tenant_id: id.clone(),
            name: json.optional("name")?.or(id.parse().ok()).unwrap_or_default(),
            parent_tenant_id: json.optional("parent_tenant_id")?,
            metadata: json.optional("metadata")?,
            default_commit_overage_policy: json.optional("default_commit_overage_policy")?,
            default_reservation_ttl_ms: json.optional("default_reservation_ttl_ms")?,
            max_reservation_ttl_ms: json.optional("max_reservation_ttl_ms")?,
            max_reservation_extensions: json.optional("max_reservation_extensions")?,
            reservation_expiry_policy: json.optional("reservation_expiry_policy")?,
        };
        let created = Tenant::new(request, json.optional("created_at")?.unwrap_or(self.now));
        let tenant = Tenant {
            status: if registered { json.required("status")? } else { created.status },
            updated_at: json.optional("updated_at")?.unwrap_or(created.created_at),
            suspended_at: json.optional("suspended_at")?,
            closed_at: json.optional("closed_at")?,
            ..created
        };
        if tenant.status == TenantStatus::Suspended {
            self.report.changed(format_args!(
                "tenant {id} is suspended, and its keys can now read, commit and release"
            ));
        }
        if tenant.reservation_expiry_policy == ExpiryPolicy::ManualCleanup {
            self.report.changed(format_args!(
                "tenant {id} has MANUAL_CLEANUP, so its lapsed holds now stay until they are released"
            ));
        }
        Ok(tenant)
    }
}
