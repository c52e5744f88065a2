//! Counts over a span of time that slides.

use cyclesd_protocol::ScopePath;
use cyclesd_protocol::admin::TenantId;
use serde::{Deserialize, Serialize};

use crate::Book;

/// A count is forgotten late by at most one of this many parts of the span, and never early.
const SLICES: i64 = 30;

/// Two counts of one scope, over the last `span_ms`.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub tenant_id: TenantId,
    pub scope: ScopePath,
    /// When the last slice is forgotten.
    pub ends_at_ms: i64,
    pub slices: Vec<Slice>,
}

/// The time of the last addition, and the counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice(i64, [i64; 2]);

/// One of the counts of a kind of window.
#[derive(Clone, Copy)]
pub struct Counter {
    pub span_ms: i64,
    pub index: usize,
}

impl Counter {
    /// A slice far ahead of the clock is left from when that was wrong, and would block for as long.
    fn sees(self, Slice(at_ms, _): &Slice, now_ms: i64) -> bool {
        (now_ms - at_ms).abs() < self.span_ms
    }

    /// How long it takes until the count is below `limit`, if it is not now.
    pub fn wait_ms(self, slices: &[Slice], limit: i64, now_ms: i64) -> Option<i64> {
        let mut count = 0;
        let Slice(at_ms, _) =
            slices.iter().rev().filter(|it| self.sees(it, now_ms)).find(|it| {
                count += it.1[self.index];
                count >= limit
            })?;
        Some(at_ms + self.span_ms - now_ms)
    }

    /// Returns when the addition is forgotten.
    pub fn add(self, slices: &mut Vec<Slice>, amount: i64, now_ms: i64) -> i64 {
        let slice_ms = self.span_ms / SLICES;
        slices.retain(|it| self.sees(it, now_ms));
        let Slice(at_ms, counts) = match slices.last_mut() {
            Some(last) if last.0 / slice_ms >= now_ms / slice_ms => last,
            _ => slices.push_mut(Slice(now_ms, [0, 0])),
        };
        counts[self.index] += amount;
        *at_ms = now_ms.max(*at_ms);
        *at_ms + self.span_ms
    }
}

impl Book {
    pub fn load_window(&mut self, window: Window) {
        self.windows.entry(window.scope.clone()).or_insert((window, false));
    }

    pub(crate) fn wait_ms(&self, scope: &str, counter: Counter, limit: i64) -> Option<i64> {
        counter.wait_ms(&self.windows.get(scope)?.0.slices, limit, self.now_ms)
    }

    pub(crate) fn count(&mut self, scope: &ScopePath, counter: Counter, amount: i64) {
        let (window, changed) = self.windows.entry(scope.clone()).or_insert_with(|| {
            let (tenant_id, scope) = (self.tenant.tenant_id.clone(), scope.clone());
            (Window { tenant_id, scope, ends_at_ms: 0, slices: Vec::new() }, true)
        });
        (window.ends_at_ms, *changed) =
            (counter.add(&mut window.slices, amount, self.now_ms), true);
    }
}
