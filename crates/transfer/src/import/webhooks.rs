use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, anyhow, ensure};
use cyclesd_protocol::admin::{
    Delivery, DeliveryStatus, EventCategory, EventType, Subscription, TenantId, WebhookSecurity,
    WebhookStatus,
};
use cyclesd_store::{subscriptions, system};

use super::Importer;
use super::fields::Document;
use super::history::trace_id;
use super::redis::Record;

/// Every secret would fail alike, and the right key mends it, so it ends the import.
#[derive(Debug)]
pub(super) struct WrongKey;

impl fmt::Display for WrongKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "its secret cannot be decrypted. Set WEBHOOK_SECRET_ENCRYPTION_KEY to the key that the \
             Java services have",
        )
    }
}

fn owner(subscription: &Document<'_>) -> Result<TenantId> {
    let named = subscription.text("tenant_id")?;
    let owner = named.map_or(Ok(TenantId::SYSTEM), |id| TenantId::of_owner(&id));
    owner.map_err(|problem| anyhow!("tenant_id: {problem}"))
}

impl Importer {
    pub(super) fn take_subscription(&mut self, record: &Record) -> Result<()> {
        let (id, json) = (record.id(), record.document()?);
        let tenant_id = owner(&json)?;
        let closed = tenant_id != TenantId::SYSTEM && self.is_closed(&tenant_id)?;
        let secret = self.redis.get(&format!("webhook:secret:{id}"))?;
        let headers: BTreeMap<String, String> = json.optional("headers")?.unwrap_or_default();
        let headers = headers.into_iter().map(|(name, value)| Ok((name, self.sealed(value)?)));
        let scope_filter = json.text("scope_filter")?.unwrap_or_default().trim().to_lowercase();
        let created_at = json.optional("created_at")?.unwrap_or(self.now);
        let mut subscription = Subscription {
            subscription_id: id.into(),
            tenant_id,
            name: json.optional("name")?,
            description: json.optional("description")?,
            url: json.required("url")?,
            event_types: json.list("event_types")?.unwrap_or_default(),
            event_categories: json.list("event_categories")?.unwrap_or_default(),
            scope_filter: (!scope_filter.is_empty())
                .then(|| scope_filter.parse().map_err(|problem| anyhow!("scope_filter {problem}")))
                .transpose()?,
            thresholds: json.optional("thresholds")?,
            signing_secret: self
                .sealed(secret.clone().unwrap_or_else(cyclesd_engine::random_secret))?,
            headers: headers.collect::<Result<_>>()?,
            status: json.required("status")?,
            retry_policy: json.optional("retry_policy")?.unwrap_or_default(),
            disable_after_failures: json.optional("disable_after_failures")?.unwrap_or(10),
            consecutive_failures: json.optional("consecutive_failures")?.unwrap_or(0),
            created_at,
            updated_at: json.optional("updated_at")?.unwrap_or(created_at),
            last_triggered_at: json.optional("last_triggered_at")?,
            last_success_at: json.optional("last_success_at")?,
            last_failure_at: json.optional("last_failure_at")?,
            metadata: json.raw_json("metadata"),
        };
        let key = &record.key;
        if secret.is_none() {
            self.report
                .changed(format_args!("{key} had no secret, and is now signed with a random one"));
        }
        if closed && subscription.status != WebhookStatus::Disabled {
            self.report.repaired(format_args!("{key} was disabled, since its tenant is closed"));
            (subscription.status, subscription.updated_at) = (WebhookStatus::Disabled, self.now);
        }
        self.confine_selectors(key, &mut subscription);
        subscriptions::insert(&self.tx, &subscription)?;
        Ok(system::adopt_key_fingerprint(&self.tx, self.vault.fingerprint())?)
    }

    /// In the reference, no selector at all selects everything.
    fn confine_selectors(&self, key: &str, subscription: &mut Subscription) {
        let Subscription { tenant_id, event_types, event_categories, .. } = subscription;
        let allowed = if *tenant_id == TenantId::SYSTEM {
            EventCategory::ALL
        } else {
            &EventCategory::FOR_TENANTS
        };
        let named = event_types.len() + event_categories.len();
        event_types.retain(|it: &EventType| allowed.contains(&it.category()));
        event_categories.retain(|it| allowed.contains(it));
        if named == 0 {
            event_categories.extend(allowed);
        } else if event_types.len() + event_categories.len() < named {
            self.report.changed(format_args!("{key} no longer selects the operator's events"));
        }
    }

    /// Our encrypted form is the reference's. Without a key, it keeps secrets in the clear.
    fn sealed(&self, stored: String) -> Result<String> {
        if !stored.starts_with("enc:") {
            return Ok(self.vault.seal(&stored));
        }
        ensure!(self.vault.open(&stored).is_some(), WrongKey);
        Ok(stored)
    }

    pub(super) fn take_delivery(&mut self, record: &Record) -> Result<()> {
        let json = record.document()?;
        let subscription_id: String = json.required("subscription_id")?;
        let (status, attempted_at) = (json.required("status")?, json.required("attempted_at")?);
        let next_retry_at = json.optional("next_retry_at")?;
        let unfinished = matches!(status, DeliveryStatus::Pending | DeliveryStatus::Retrying);
        let event_id: String = json.required("event_id")?;
        let delivery = Delivery {
            delivery_id: record.id().into(),
            tenant_id: self.owner_of(&subscription_id)?,
            subscription_id,
            event_type: json.required("event_type")?,
            status,
            attempted_at,
            due_at: unfinished.then_some(next_retry_at.unwrap_or(attempted_at)),
            completed_at: json.optional("completed_at")?,
            attempts: json.optional("attempts")?.unwrap_or(0),
            response_status: json.optional("response_status")?,
            response_time_ms: json.optional("response_time_ms")?,
            error_message: json.text("error_message")?,
            next_retry_at,
            trace_id: trace_id(&json, &event_id)?,
            trace_flags: json.text("trace_flags")?,
            traceparent_inbound_valid: json.optional("traceparent_inbound_valid")?.unwrap_or(false),
            event_id,
        };
        self.pending.deliveries.push(delivery);
        Ok(())
    }

    /// The deliveries of a deleted subscription are never sent or listed, so any owner will do.
    fn owner_of(&mut self, subscription_id: &str) -> Result<TenantId> {
        if let Some(known) = self.subscription_owners.get(subscription_id) {
            return Ok(known.clone());
        }
        let stored = self.redis.get(&format!("webhook:{subscription_id}"))?;
        let found = stored.and_then(|text| owner(&Document::parse(&text).ok()?).ok());
        let found = found.unwrap_or(TenantId::SYSTEM);
        self.subscription_owners.insert(subscription_id.into(), found.clone());
        Ok(found)
    }

    pub(super) fn take_webhook_security(&mut self, record: &Record) -> Result<()> {
        let (json, default) = (record.document()?, WebhookSecurity::default());
        let security = WebhookSecurity {
            blocked_cidr_ranges: json
                .list("blocked_cidr_ranges")?
                .unwrap_or(default.blocked_cidr_ranges),
            allowed_url_patterns: json.list("allowed_url_patterns")?.unwrap_or_default(),
            allow_http: json.optional("allow_http")?.unwrap_or(default.allow_http),
        };
        Ok(system::set_webhook_security(&self.tx, &security)?)
    }
}
