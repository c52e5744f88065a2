use anyhow::{Result, ensure};
use cyclesd_protocol::admin::{ApiKey, KeyStatus, Permission};
use cyclesd_protocol::{ScopeFilter, Timestamp};
use cyclesd_store::imported_keys::{self, ImportedKey};
use cyclesd_store::keys;

use super::Importer;
use super::redis::Record;

/// The last instant that RFC 3339 can write.
pub(super) const NEVER: Timestamp = Timestamp(253_402_300_799_000);

/// The reason that closing a tenant gives for what it ends.
pub(super) const TENANT_CLOSED: &str = "tenant_closed";

impl Importer {
    pub(super) fn take_key(&mut self, record: &Record) -> Result<()> {
        let json = record.document()?;
        let bcrypt_hash: String = json.required("key_hash")?;
        ensure!(bcrypt_hash.starts_with("$2"), "key_hash is not a bcrypt hash");
        let named: Vec<String> = json.list("permissions")?.unwrap_or_default();
        let mut key = ApiKey {
            key_id: record.id().into(),
            tenant_id: json.required("tenant_id")?,
            // No secret has this hash. The real one takes its place when the key is first used.
            secret_hash: rand::random(),
            key_prefix: json.required("key_prefix")?,
            name: json.optional("name")?.unwrap_or_default(),
            description: json.optional("description")?,
            permissions: named.iter().flat_map(|name| name.parse()).collect(),
            scope_filter: ScopeFilter(json.list("scope_filter")?.unwrap_or_default()),
            status: json.required("status")?,
            created_at: json.optional("created_at")?.unwrap_or(self.now),
            expires_at: json.optional("expires_at")?.unwrap_or(NEVER),
            last_used_at: json.optional("last_used_at")?,
            revoked_at: json.optional("revoked_at")?,
            revoked_reason: json.optional("revoked_reason")?,
            metadata: json.raw_json("metadata"),
        };
        if key.status == KeyStatus::Expired {
            key.expires_at = key.expires_at.min(Timestamp(self.now.0 - 1));
        }
        let title = format!("key {} ({}) of {}", key.key_id, key.name, key.tenant_id);
        if self.is_closed(&key.tenant_id)? && key.status != KeyStatus::Revoked {
            self.report.repaired(format_args!("{title} was revoked, since its tenant is closed"));
            (key.status, key.revoked_at) = (KeyStatus::Revoked, Some(self.now));
            key.revoked_reason = TENANT_CLOSED.parse().ok();
        }
        if key.status == KeyStatus::Active && key.expires_at >= self.now {
            self.describe_rights(&title, &key, &named);
        }
        keys::insert(&self.tx, &key)?;
        if key.status != KeyStatus::Revoked {
            let ApiKey { key_id, tenant_id, key_prefix, .. } = key;
            let imported = ImportedKey { key_id, tenant_id, key_prefix, bcrypt_hash };
            imported_keys::insert(&self.tx, &imported)?;
        }
        Ok(())
    }

    /// The reference's runtime ignores permissions and scope filters.
    fn describe_rights(&self, title: &str, key: &ApiKey, named: &[String]) {
        let lacks = |needed: &Permission| !key.permissions.iter().any(|held| held.grants(*needed));
        let lacking = Permission::DEFAULT.into_iter().filter(lacks).map(Permission::as_str);
        let lacking: Vec<_> = lacking.collect();
        if !lacking.is_empty() {
            let lacking = lacking.join(", ");
            self.report
                .changed(format_args!("{title} lacks {lacking}, and now gets 403 for those"));
        }
        for unknown in named.iter().filter(|name| name.parse::<Permission>().is_err()) {
            self.report.repaired(format_args!("{title} lost {unknown}, which is no permission"));
        }
        if key.scope_filter.restrictions().next().is_some() {
            let entries: Vec<_> = key.scope_filter.0.iter().map(ToString::to_string).collect();
            let entries = entries.join(", ");
            self.report.changed(format_args!("{title} can now spend only within {entries}"));
        }
    }
}
