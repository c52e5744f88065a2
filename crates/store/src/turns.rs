//! Sharing the store's connections, so that no one caller's slow work keeps the others waiting.

use std::hash::{BuildHasher, RandomState};

use tokio::sync::{Semaphore, SemaphorePermit};

const OF_ONE_PARTY: usize = 2;

/// Parties are hashed onto this many lines, which bounds the memory that they take.
const LINES: usize = 256;

pub(crate) struct Turns {
    all: Semaphore,
    lines: Box<[Semaphore]>,
    hasher: RandomState,
}

impl Turns {
    pub fn new(at_once: usize) -> Self {
        let each = OF_ONE_PARTY.min(at_once - 1).max(1);
        Self {
            all: Semaphore::new(at_once),
            lines: (0..LINES).map(|_| Semaphore::new(each)).collect(),
            hasher: RandomState::new(),
        }
    }

    pub async fn take(&self, party: &str) -> [SemaphorePermit<'_>; 2] {
        let line = &self.lines[self.hasher.hash_one(party) as usize % LINES];
        [line.acquire().await, self.all.acquire().await].map(|permit| permit.expect("never closed"))
    }
}
