//! What this replica has seen lately. It is counted in memory, so it costs no write per request,
//! and a crash loses no more than the last minute of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use cyclesd_ledger::{Credential, Spend, Tally};
use cyclesd_protocol::admin::{EventType, TenantId};
use cyclesd_protocol::{ApiError, MINUTE_MS, Timestamp};
use cyclesd_store::activity::{self, Count, Series};
use cyclesd_store::{Store, keys};
use foldhash::HashMap;
use parking_lot::Mutex;

/// Ledgers beyond these in one minute are not watched.
const MOST_SERIES: usize = 10_000;

/// While the store is away, older minutes are dropped.
const MOST_MINUTES: usize = 10;

#[derive(Default)]
pub struct Activity {
    /// Each minute's hits and totals.
    minutes: Mutex<BTreeMap<i64, HashMap<Series, [f64; 2]>>>,
    key_uses: Mutex<HashMap<[u8; 32], i64>>,
    pub(crate) store_lost_at: Mutex<Option<Timestamp>>,
}

impl Activity {
    pub fn note_sign_in(&self, key: Option<&Arc<Credential>>, now_ms: i64) {
        self.note_rate(&TenantId::SYSTEM, EventType::ApiKeyAuthFailureRateSpike, [0, 1], now_ms);
        if let Some(key) = key {
            self.key_uses.lock().insert(key.secret_hash, now_ms);
        }
    }

    pub fn note_failed_sign_in(&self, now_ms: i64) {
        self.note_rate(&TenantId::SYSTEM, EventType::ApiKeyAuthFailureRateSpike, [1, 1], now_ms);
    }

    pub fn note_batch(&self, slow: bool, now_ms: i64) {
        self.note_rate(&TenantId::SYSTEM, EventType::SystemHighLatency, [slow.into(), 1], now_ms);
    }

    pub fn note_tally(&self, tenant_id: &TenantId, tally: &Tally, now_ms: i64) {
        self.note_rate(
            tenant_id,
            EventType::ReservationDenialRateSpike,
            [tally.denials, tally.attempts],
            now_ms,
        );
        self.note_rate(
            tenant_id,
            EventType::ReservationExpiryRateSpike,
            [tally.expiries, tally.endings],
            now_ms,
        );
    }

    pub fn note_spend(&self, Spend { tenant_id, scope, unit, amount }: Spend, now_ms: i64) {
        let event_type = EventType::BudgetBurnRateAnomaly;
        self.add(
            Series { tenant_id, event_type, scope: Some(scope), unit: Some(unit) },
            [amount as f64, 0.0],
            now_ms,
        );
    }

    fn note_rate(
        &self,
        tenant_id: &TenantId,
        event_type: EventType,
        [hits, total]: [u64; 2],
        now_ms: i64,
    ) {
        if total > 0 {
            let series =
                Series { tenant_id: tenant_id.clone(), event_type, scope: None, unit: None };
            self.add(series, [hits as f64, total as f64], now_ms);
        }
    }

    fn add(&self, series: Series, [hits, total]: [f64; 2], now_ms: i64) {
        let mut minutes = self.minutes.lock();
        if minutes.len() > MOST_MINUTES {
            minutes.pop_first();
        }
        let counts = minutes.entry(now_ms / MINUTE_MS).or_default();
        if series.scope.is_none() || counts.len() < MOST_SERIES || counts.contains_key(&series) {
            let count = counts.entry(series).or_default();
            *count = [count[0] + hits, count[1] + total];
        }
    }

    /// Stores the counts of the minutes before `minute`.
    pub(crate) async fn save_counts(&self, store: &Store, minute: i64) -> Result<(), ApiError> {
        let finished: Vec<_> = self.minutes.lock().extract_if(..minute, |_, _| true).collect();
        let rows = finished.into_iter().flat_map(|(minute, counts)| {
            counts.into_iter().map(move |(series, [hits, total])| Count {
                minute,
                hits,
                total,
                series,
            })
        });
        let rows: Vec<_> = rows.collect();
        for slice in rows.chunks(1_000).map(<[_]>::to_vec) {
            store.write(move |tx| async move { activity::insert(&tx, &slice) }).await?;
        }
        Ok(())
    }

    pub(crate) async fn save_key_uses(&self, store: &Store) -> Result<(), ApiError> {
        let uses: Vec<_> = self.key_uses.lock().drain().collect();
        for slice in uses.chunks(200).map(<[_]>::to_vec) {
            store.write(move |tx| async move { keys::note_uses(&tx, &slice) }).await?;
        }
        Ok(())
    }
}
