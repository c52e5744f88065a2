//! Bringing a stopped deployment of the reference over from its Redis.
//!
//! One pass over the keys, in whatever order they come. A record that needs another, such as its
//! tenant, looks it up.

mod answers;
mod budgets;
mod direct_events;
mod fields;
mod funding;
mod history;
mod keys;
mod keyspace;
mod policies;
mod redis;
mod report;
mod reservations;
mod snapshot;
mod tenants;
mod webhooks;

use std::collections::BTreeMap;
use std::mem;

use anyhow::{Context, Result, ensure};
use cyclesd_engine::Vault;
use cyclesd_evidence::Envelope;
use cyclesd_ledger::{Changes, LineItem};
use cyclesd_protocol::admin::{AuditEntry, Delivery, Event, Tenant, TenantId, TenantStatus};
use cyclesd_protocol::{Timestamp, inert};
use cyclesd_store::whole::{Draft, Location, Schema};
use cyclesd_store::{Tx, audit, changes, deliveries, events, evidence, line_items};
use foldhash::{HashMap, HashSet};

use self::keyspace::Kind;
use self::redis::{Record, Redis};
use self::report::Report;

const MOST_UNKNOWN_PREFIXES: usize = 50;

const STILL_RUNNING: &str = "Redis was written to while it was being read";

pub struct ImportOptions {
    pub redis_url: String,
    pub evidence_prefix: String,
    /// Opens the reference's webhook secrets, and seals those that it kept in the clear.
    pub encryption_key: [u8; 32],
    /// A rehearsal may read a deployment that is still running.
    pub rehearsal: bool,
}

/// A filled store. Dropping it, rather than committing its draft, undoes everything.
pub struct Import {
    pub draft: Draft,
    pub problems: u64,
    /// Whether it holds anything that is encrypted with the key.
    pub uses_encryption_key: bool,
}

/// Rows that are stored together after each batch of keys.
#[derive(Default)]
struct Pending {
    tenants: Vec<Tenant>,
    changes: Changes,
    line_items: Vec<LineItem>,
    deliveries: Vec<Delivery>,
    audit: Vec<AuditEntry>,
    events: Vec<Event>,
    envelopes: Vec<Envelope>,
}

struct Importer {
    redis: Redis,
    tx: Tx,
    vault: Vault,
    now: Timestamp,
    report: Report,
    pending: Pending,
    /// `None` for one that is unreadable.
    tenants: HashMap<TenantId, Option<TenantStatus>>,
    policy_names: HashSet<(TenantId, String)>,
    subscription_owners: HashMap<String, TenantId>,
    funding: funding::Funding,
    lapsed_holds: u64,
    line_items: i64,
}

/// Prints its findings and a comparison of both sides.
pub async fn import(options: ImportOptions, location: &Location) -> Result<Import> {
    let mut redis = Redis::connect(&options.redis_url)?;
    let keys = redis.size().context("cannot read Redis")?;
    let draft = Draft::begin(location, Schema::of("this release", Schema::LATEST)?).await?;
    let writes = redis.writes();
    let batches = redis.scan(options.evidence_prefix).context("cannot connect to Redis")?;
    let mut importer = Importer {
        redis,
        tx: draft.tx.clone(),
        vault: Vault::new(&options.encryption_key),
        now: Timestamp(draft.tx.now_ms().await?),
        report: Report::new(keys),
        pending: Pending::default(),
        tenants: HashMap::default(),
        policy_names: HashSet::default(),
        subscription_owners: HashMap::default(),
        funding: funding::Funding::default(),
        lapsed_holds: 0,
        line_items: 0,
    };
    let (mut unknown, mut written_to) = (BTreeMap::<String, u64>::new(), false);
    for batch in batches {
        let batch = batch.context("cannot read Redis")?;
        batch.records.iter().try_for_each(|record| importer.take(record))?;
        importer.store_pending(&draft).await?;
        importer.report.advance(batch.keys);
        for (prefix, count) in batch.unknown {
            let listed = unknown.len() < MOST_UNKNOWN_PREFIXES || unknown.contains_key(&prefix);
            *unknown.entry(if listed { prefix } else { String::new() }).or_default() += count;
        }
        written_to |= importer.redis.writes() != writes;
        ensure!(
            options.rehearsal || !written_to,
            "{STILL_RUNNING}. Stop every Java service first, or import from a copy"
        );
    }
    ensure!(
        !importer.tenants.is_empty() || importer.report.problems > 0,
        "this Redis database holds no tenant of the Cycles reference. Check the URL's host and \
         database number"
    );

    importer.match_funding();
    importer.store_pending(&draft).await?;
    line_items::number_by_time(&draft.tx)?;
    let totals = importer.reconcile_ledgers().await?;
    importer.note_what_stays_behind(unknown)?;
    let report = &importer.report;
    if written_to {
        report.note(format!("{STILL_RUNNING}, so its ledgers and holds may seem to disagree"));
    } else if writes.is_none() {
        report.note("Redis refuses INFO, so nothing shows whether the Java services have stopped");
    }
    report.compare(&draft, &totals).await?;
    let uses_encryption_key = draft.count("subscriptions").await? > 0;
    Ok(Import { problems: report.problems, uses_encryption_key, draft })
}

impl Importer {
    /// A record that is unreadable is a problem. Only a failure of either side is an error.
    fn take(&mut self, record: &Record) -> Result<()> {
        if !matches!(record.kind, Kind::Answer | Kind::Funding | Kind::BulkAnswer) {
            self.report.count(record.kind);
        }
        let taken = match record.kind {
            Kind::Tenant => self.take_tenant(record),
            Kind::ApiKey => self.take_key(record),
            Kind::Budget => self.take_budget(record),
            Kind::Policy => self.take_policy(record),
            Kind::Reservation => self.take_reservation(record),
            Kind::DirectEvent => self.take_direct_event(record),
            Kind::Answer => self.take_answer(record),
            Kind::Funding => self.take_funding(record),
            Kind::BulkAnswer => self.take_bulk_answer(record),
            Kind::Subscription => self.take_subscription(record),
            Kind::Delivery => self.take_delivery(record),
            Kind::WebhookSecurity => self.take_webhook_security(record),
            Kind::Evidence => self.take_envelope(record),
            Kind::AuditEntry => self.take_audit_entry(record),
            Kind::Event => self.take_event(record),
        };
        self.unless_fatal(taken, &record.key, "it is left out").map(drop)
    }

    fn unless_fatal<T>(&mut self, read: Result<T>, key: &str, remedy: &str) -> Result<Option<T>> {
        match read {
            Err(error)
                if !error.is::<::redis::RedisError>()
                    && !error.is::<cyclesd_store::Error>()
                    && !error.is::<webhooks::WrongKey>() =>
            {
                self.report.problem(format_args!("{key} is unreadable: {error:#}"), remedy);
                Ok(None)
            }
            read => read.map(Some).with_context(|| inert(key)),
        }
    }

    async fn store_pending(&mut self, draft: &Draft) -> Result<()> {
        let (tx, mut pending) = (&self.tx, mem::take(&mut self.pending));
        for tenant in &pending.tenants {
            cyclesd_store::tenants::insert(tx, tenant).await?;
        }
        changes::write(tx, &pending.changes)?;
        for item in &mut pending.line_items {
            self.line_items += 1;
            item.seq = -self.line_items;
        }
        line_items::insert(tx, &pending.line_items)?;
        deliveries::insert(tx, &pending.deliveries)?;
        audit::insert(tx, &pending.audit)?;
        events::insert(tx, &pending.events)?;
        evidence::insert(tx, &pending.envelopes)?;
        Ok(draft.settle().await?)
    }

    /// When Redis would have dropped the record.
    fn expiry_of(&self, record: &Record) -> i64 {
        record.ttl_ms.map_or(i64::MAX, |ttl_ms| self.now.0.saturating_add(ttl_ms))
    }

    fn note_what_stays_behind(&mut self, unknown: BTreeMap<String, u64>) -> Result<()> {
        let unsigned = self.redis.list_length("evidence:pending").context("evidence:pending")?;
        if unsigned > 0 {
            self.report.problem(
                format_args!("evidence:pending has {unsigned} records that cycles-server-events has yet to sign"),
                "they are left out, and their evidence URLs answer 404",
            );
        }
        if self.lapsed_holds > 0 {
            self.report.note(format_args!(
                "{} active reservations are past their grace period, and will expire",
                self.lapsed_holds
            ));
        }
        for (prefix, count) in unknown {
            self.report.note(format_args!("left out {count} unknown keys that match {prefix}*"));
        }
        Ok(())
    }
}
