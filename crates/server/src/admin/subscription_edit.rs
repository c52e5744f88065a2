//! What a subscription may be. Creating one is editing a blank one, so every path has one check.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::{HeaderName, HeaderValue};
use cyclesd_engine::events::new_id;
use cyclesd_engine::webhooks::{Guard, RESERVED_HEADERS, Vault};
use cyclesd_ledger::Patch;
use cyclesd_protocol::admin::{
    Edit, EventCategory, MASK, MOST_WEBHOOKS, RetryPolicy, Subscription, TenantId, WebhookRequest,
    WebhookStatus, event_scope_filter,
};
use cyclesd_protocol::{AnyText, ApiError, ErrorCode, Int, RawJson, ScopePath, Text, Timestamp};
use cyclesd_store::{Tx, subscriptions, system};
use foldhash::HashSet;

use crate::http::Call;

const DISABLE_AFTER_FAILURES: i64 = 10;

const MOST_METADATA_MIB: i64 = 16;

/// Each is an event of its own for every ledger that crosses it.
const MOST_LEVELS: usize = 100;

pub(super) fn blank(tenant_id: TenantId, now: Timestamp) -> Subscription {
    Subscription {
        subscription_id: new_id("whsub"),
        tenant_id,
        name: None,
        description: None,
        url: String::new(),
        event_types: Vec::new(),
        event_categories: Vec::new(),
        scope_filter: None,
        thresholds: None,
        signing_secret: String::new(),
        headers: BTreeMap::new(),
        status: WebhookStatus::Active,
        retry_policy: RetryPolicy::default(),
        disable_after_failures: DISABLE_AFTER_FAILURES,
        consecutive_failures: 0,
        created_at: now,
        updated_at: now,
        last_triggered_at: None,
        last_success_at: None,
        last_failure_at: None,
        metadata: None,
    }
}

/// A request whose URL, if it has one, the guard has admitted.
pub(super) struct Admitted(Edit<WebhookRequest>, Arc<Call>);

impl Admitted {
    /// Looks up the URL's host, so it comes before the transaction.
    pub async fn new(call: &Arc<Call>, mut edit: Edit<WebhookRequest>) -> Result<Self, ApiError> {
        if let Some(url) = &mut edit.set.url {
            let security = call.app.store.read(|tx| system::webhook_security(&tx)).await?;
            let guard =
                Guard::new(&security, call.app.settings.engine.webhooks.allow_private_networks)?;
            let refused = |why: String| ApiError {
                code: ErrorCode::WebhookUrlInvalid,
                ..ApiError::invalid("url", why)
            };
            let admitted =
                guard.admit(url).await.map_err(|refusal| refused(refusal.to_string()))?;
            // The caller's spelling is kept where it differs by no more than the final slash.
            if admitted.as_str().strip_suffix('/') != Some(url) {
                *url = admitted.as_str().parse().map_err(refused)?;
            }
        }
        Ok(Self(edit, call.clone()))
    }

    /// Returns the names of the fields that changed.
    pub fn apply(self, to: &mut Subscription) -> Result<Vec<&'static str>, ApiError> {
        let Self(edit, call) = self;
        let (mut patch, request) = (Patch::begin(&edit, to)?, edit.set);
        let vault = &call.app.vault;
        if request.status == Some(WebhookStatus::Disabled) {
            return Err(ApiError::invalid("status", "must be ACTIVE or PAUSED"));
        }
        let scope_filter = request.scope_filter.as_deref().map(event_scope_filter).transpose()?;
        let headers =
            request.headers.map(|sent| seal_headers(vault, &sent, &to.headers)).transpose()?;
        let secret = request.signing_secret.filter(|secret| !secret.is_empty());
        let secret = secret.map(|secret| vault.reseal(&secret, &to.signing_secret));
        patch
            .optional("name", &mut to.name, request.name)
            .optional("description", &mut to.description, request.description)
            .set("url", &mut to.url, request.url.as_deref())
            .optional("event_types", &mut to.event_types, request.event_types.map(|it| it.to_vec()))
            .optional(
                "event_categories",
                &mut to.event_categories,
                request.event_categories.map(|it| it.to_vec()),
            )
            .optional("scope_filter", &mut to.scope_filter, scope_filter)
            .optional("thresholds", &mut to.thresholds, request.thresholds)
            .set("signing_secret", &mut to.signing_secret, secret)
            .optional("headers", &mut to.headers, headers)
            .optional("retry_policy", &mut to.retry_policy, request.retry_policy)
            .set_or(
                "disable_after_failures",
                &mut to.disable_after_failures,
                request.disable_after_failures.map(Int::get),
                DISABLE_AFTER_FAILURES,
            )
            .optional("metadata", &mut to.metadata, request.metadata.map(RawJson::from));
        to.status = request.status.unwrap_or(to.status);
        if request.status == Some(WebhookStatus::Active) {
            to.consecutive_failures = 0;
        }
        let changed = patch.finish(to)?;
        check_selectors(to)?;
        call.require_access(&to.tenant_id, &confinement(to))?;
        // One that is stored already can still be paused or mended.
        if changed
            .iter()
            .any(|it| matches!(*it, "scope_filter" | "event_types" | "event_categories"))
        {
            to.check_scope_filter()?;
        }
        Ok(changed)
    }
}

/// Holds the subscription, together with its owner's others, against the limits.
pub(super) async fn require_room(
    tx: &Tx,
    subscription: &Subscription,
) -> cyclesd_store::Result<()> {
    let own_bytes = subscription.metadata.as_ref().map_or(0, |it| it.as_str().len() as i64);
    let mut all = subscriptions::others_like(tx, subscription).await?;
    all.push((subscription.thresholds.clone(), own_bytes));
    let levels = all.iter().filter_map(|(it, _)| it.as_ref()?.budget_utilization.as_ref());
    let levels: HashSet<_> = levels.flat_map(|it| it.iter()).map(|it| it.get().to_bits()).collect();
    let most = if all.len() > MOST_WEBHOOKS {
        format!("{MOST_WEBHOOKS} subscriptions")
    } else if levels.len() > MOST_LEVELS {
        format!("{MOST_LEVELS} different budget_utilization thresholds")
    } else if all.iter().map(|(_, bytes)| bytes).sum::<i64>() > MOST_METADATA_MIB << 20 {
        format!("{MOST_METADATA_MIB} MiB of metadata in its subscriptions")
    } else {
        return Ok(());
    };
    let message = format!("An owner can have at most {most}");
    Err(ApiError::new(ErrorCode::LimitExceeded, message).with_status(400).into())
}

/// The scope that every event it receives is at or below. A key with a `scope_filter` can only have
/// subscriptions that are confined as it is.
pub(super) fn confinement(subscription: &Subscription) -> ScopePath {
    let filter = subscription.scope_filter.as_deref().unwrap_or_default();
    let whole_segments = filter.rsplit_once('/').map_or("", |(above, _)| above);
    ScopePath::from_stored(if filter.ends_with('*') { whole_segments } else { filter })
}

fn check_selectors(subscription: &Subscription) -> Result<(), ApiError> {
    let Subscription { tenant_id, event_types, event_categories, .. } = subscription;
    if event_types.is_empty() && event_categories.is_empty() {
        return Err(ApiError::invalid("event_types", "must not be empty when event_categories is"));
    }
    let of_types = event_types.iter().map(|it| ("event_types", it.category()));
    let mut selected = of_types.chain(event_categories.iter().map(|&it| ("event_categories", it)));
    match selected.find(|(_, category)| !EventCategory::FOR_TENANTS.contains(category)) {
        Some((field, category)) if *tenant_id != TenantId::SYSTEM => Err(ApiError::invalid(
            field,
            format!("{category} events cannot go to a tenant's subscription"),
        )),
        _ => Ok(()),
    }
}

/// A value sent as it was shown, masked, stays what it was.
fn seal_headers(
    vault: &Vault,
    sent: &BTreeMap<AnyText, Text<4096>>,
    stored: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, ApiError> {
    let seal = |(name, value): (&AnyText, &Text<4096>)| {
        let refuse = |problem| Err(ApiError::invalid(&format!("headers.{name}"), problem));
        let same_name = |other: &str| other.eq_ignore_ascii_case(name);
        let kept = stored.iter().find(|(other, _)| same_name(other)).map(|(_, kept)| &**kept);
        match (name.parse::<HeaderName>(), kept) {
            (Err(_), _) => refuse("is not a valid header name"),
            (Ok(header), _) if RESERVED_HEADERS.contains(&header.as_str()) => {
                refuse("is set by the server")
            }
            _ if HeaderValue::from_bytes(value.as_bytes()).is_err() => {
                refuse("must be one line of text")
            }
            _ if sent.keys().filter(|other| same_name(other)).count() > 1 => {
                refuse("is given twice")
            }
            (_, None) if &**value == MASK => refuse("is masked, but has no stored value to keep"),
            (_, Some(kept)) if &**value == MASK => Ok((name.to_string(), kept.into())),
            _ => Ok((name.to_string(), vault.reseal(value, kept.unwrap_or_default()))),
        }
    };
    sent.iter().map(seal).collect()
}
