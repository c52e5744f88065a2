//! One budget of memory for the large bodies of all connections, in both directions.
//!
//! Nobody may hold more than stays free. One party alone can therefore take half, two a third each,
//! and there is always room left for one that holds little.

use std::net::IpAddr;
use std::sync::{Arc, Weak};

use cyclesd_protocol::admin::TenantId;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::rate_limit::network;

/// A large holding leaves this much of its party's room, for the party's smaller ones.
const MARGIN: usize = 1 << 20;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Party {
    Operator,
    Tenant(TenantId),
    /// A caller that has shown no key. Addresses are cheap, so all of them share half of the budget.
    Address(IpAddr),
}

impl Party {
    pub fn at(address: IpAddr) -> Self {
        Self::Address(network(address))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// Requests can wait unread, so they leave room for their party's answers, which cannot.
    Request,
    Answer,
}

type Line = tokio::sync::Mutex<()>;

pub(crate) struct Memory {
    total: usize,
    accounts: Mutex<Accounts>,
    /// A party waits in one line for each power of two, so that no request waits behind larger ones.
    lines: Mutex<HashMap<(Party, u32), Weak<Line>>>,
    released: Notify,
}

#[derive(Default)]
struct Accounts {
    used: usize,
    used_by_addresses: usize,
    held: HashMap<Party, usize>,
}

impl Memory {
    pub fn new(total: usize) -> Arc<Self> {
        let (accounts, lines, released) = Default::default();
        Arc::new(Self { total, accounts, lines, released })
    }

    /// What a caller with a key can be sent while nobody else holds anything.
    pub fn largest_answer(&self) -> usize {
        (self.total - MARGIN) / 2
    }

    pub(super) fn empty_room(self: &Arc<Self>, party: Party) -> Room {
        Room { memory: self.clone(), party, bytes: 0 }
    }

    pub(super) async fn wait_for_room(self: &Arc<Self>, party: Party, bytes: usize) -> Room {
        let line = self.line((party.clone(), bytes.ilog2()));
        let _first = line.lock().await;
        let mut room = self.empty_room(party);
        loop {
            let released = self.released.notified();
            if room.resize(bytes, Purpose::Request) {
                return room;
            }
            released.await;
        }
    }

    fn line(&self, key: (Party, u32)) -> Arc<Line> {
        let mut lines = self.lines.lock();
        lines.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            lines.retain(|_, line| line.strong_count() > 0);
            let line = Arc::default();
            lines.insert(key, Arc::downgrade(&line));
            line
        })
    }
}

/// A part of the budget, which is given back when this is dropped.
pub(super) struct Room {
    memory: Arc<Memory>,
    party: Party,
    bytes: usize,
}

impl Room {
    /// Whether it now has that size. Shrinking always works.
    pub fn resize(&mut self, bytes: usize, purpose: Purpose) -> bool {
        let Memory { total, accounts, released, .. } = &*self.memory;
        let mut accounts = accounts.lock();
        let resized = |sum: usize| sum - self.bytes + bytes;
        let used = resized(accounts.used);
        let held = resized(accounts.held.get(&self.party).copied().unwrap_or(0));
        let (mut free, mut used_by_addresses) =
            (total.saturating_sub(used), accounts.used_by_addresses);
        if let Party::Address(_) = self.party {
            used_by_addresses = resized(used_by_addresses);
            free = free.min((total / 2).saturating_sub(used_by_addresses));
        }
        let allowed = match purpose {
            Purpose::Request => free / 2,
            Purpose::Answer => free,
        };
        if bytes > self.bytes && held + bytes.min(MARGIN) > allowed {
            return false;
        }
        (accounts.used, accounts.used_by_addresses) = (used, used_by_addresses);
        match held {
            0 => accounts.held.remove(&self.party),
            _ => accounts.held.insert(self.party.clone(), held),
        };
        drop(accounts);
        if std::mem::replace(&mut self.bytes, bytes) > bytes {
            released.notify_waiters();
        }
        true
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.resize(0, Purpose::Answer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    fn tenant(number: usize) -> Party {
        Party::Tenant(format!("tenant-{number}").parse().unwrap())
    }

    /// As many rooms of that size as the party gets.
    fn grab(memory: &Arc<Memory>, party: &Party, bytes: usize, purpose: Purpose) -> Vec<Room> {
        let one = || {
            let mut room = memory.empty_room(party.clone());
            room.resize(bytes, purpose).then_some(room)
        };
        std::iter::from_fn(one).collect()
    }

    #[test]
    fn however_many_take_all_they_can_there_is_room_for_a_modest_one() {
        for purpose in [Purpose::Request, Purpose::Answer] {
            let memory = Memory::new(128 * MIB);
            let hogs: Vec<_> =
                (0..1_000).flat_map(|n| grab(&memory, &tenant(n), 3 * MIB, purpose)).collect();
            assert!(hogs.len() * 3 < 128);
            assert!(memory.empty_room(Party::Operator).resize(MIB / 2, purpose));
            drop(hogs);
            assert!(memory.accounts.lock().held.is_empty());
            assert!(memory.empty_room(tenant(0)).resize(memory.largest_answer(), Purpose::Answer));
        }
    }

    #[test]
    fn callers_without_a_key_leave_half_whatever_their_number() {
        let memory = Memory::new(128 * MIB);
        let addresses = (0..=255).map(|host| Party::at([192, 0, 2, host].into()));
        let _held: Vec<_> =
            addresses.flat_map(|it| grab(&memory, &it, MIB, Purpose::Answer)).collect();
        assert!(memory.empty_room(tenant(0)).resize(31 * MIB, Purpose::Answer));
    }
}
