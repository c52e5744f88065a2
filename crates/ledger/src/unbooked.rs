//! Cost that is heard of and that no budget books. It stands in the journal until something does.

use cyclesd_protocol::admin::ChargeKind;
use cyclesd_protocol::{Amount, ReservationStatus, string_enum};

use crate::book::Entry;
use crate::operation::Debit;
use crate::{Actor, Book, Cost};

string_enum!(
    /// What is known of the cost of a hold that its agent did not settle in time.
    Fate {
        Abandoned = "abandoned",
        NamedLate = "named_late",
        /// A direct event has reported it instead.
        Recovered = "recovered",
    }
);

/// What the journal shows of a reservation that has not been committed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unbooked {
    /// The largest cost that a commit was refused for, which is uncharged.
    pub refused_cost: Option<i64>,
    pub unsettled: Option<i64>,
    pub fate: Option<Fate>,
}

impl Unbooked {
    pub(crate) fn uncharged(self) -> i64 {
        self.refused_cost.unwrap_or(0)
    }

    pub(crate) fn unsettled(self) -> i64 {
        self.unsettled.unwrap_or(0)
    }
}

impl Book {
    /// A retry of the refused commit adds nothing.
    pub(crate) fn note_refused_cost(&mut self, entry: Entry, cost: i64) {
        let uncharged = cost - self.reservation(entry).unbooked.uncharged();
        if uncharged > 0 {
            self.reservation_mut(entry).unbooked.refused_cost = Some(cost);
            let call = self.reservation(entry).call();
            self.append(ChargeKind::RefusedCommit, call, Cost::of(uncharged, 0));
        }
    }

    /// For a hold that lapses or is taken away. Its estimate stands in for a cost that nobody named.
    pub(crate) fn abandon(&mut self, entry: Entry) {
        let reservation = self.reservation(entry);
        let Unbooked { refused_cost, fate: None, .. } = reservation.unbooked else { return };
        let unsettled = if refused_cost.is_some() { 0 } else { reservation.estimate };
        self.set_unsettled(entry, Fate::Abandoned, unsettled);
    }

    /// For a commit that is refused because its hold is gone. The largest cost named counts.
    pub(crate) fn note_late_cost(&mut self, entry: Entry, actual: Amount) {
        let reservation = self.reservation(entry);
        let (unbooked, is_lapsed) =
            (reservation.unbooked, self.now_ms > reservation.lapses_at_ms());
        let is_late = match reservation.status {
            ReservationStatus::Active => is_lapsed,
            ReservationStatus::Expired => true,
            ReservationStatus::Released => unbooked.fate.is_some(),
            ReservationStatus::Committed => false,
        };
        let unsettled = (actual.amount.get() - unbooked.uncharged()).max(0);
        let is_news = match unbooked.fate {
            None | Some(Fate::Abandoned) => true,
            Some(Fate::NamedLate) => unsettled > unbooked.unsettled(),
            Some(Fate::Recovered) => false,
        };
        if is_late && is_news && actual.unit == reservation.unit {
            self.set_unsettled(entry, Fate::NamedLate, unsettled);
        }
    }

    fn set_unsettled(&mut self, entry: Entry, fate: Fate, amount: i64) {
        let unbooked = &mut self.reservation_mut(entry).unbooked;
        let unsettled = amount - unbooked.unsettled();
        (unbooked.fate, unbooked.unsettled) = (Some(fate), Some(amount));
        if unsettled != 0 {
            let call = self.reservation(entry).call();
            self.append(ChargeKind::Unsettled, call, Cost { unsettled, ..Cost::default() });
        }
    }

    /// The reservation whose cost a direct event is the first to report instead.
    pub(crate) fn to_recover(&self, actor: &Actor, debit: &Debit) -> Option<Entry> {
        let (Actor::Key(key), entry) = (actor, self.entry(debit.recovers?).ok()?) else {
            return None;
        };
        let it = self.reservation(entry);
        let is_its_own = it.tenant_id == key.tenant_id && key.scope_filter.admits(&it.scope_path);
        let is_open =
            it.status != ReservationStatus::Committed && it.unbooked.fate != Some(Fate::Recovered);
        (is_its_own && is_open && it.unit == debit.intent.unit).then_some(entry)
    }

    /// How much of the event's `cost` allowances have booked already, when the hold ended.
    pub(crate) fn booked_before(&self, entry: Entry, cost: i64) -> i64 {
        let reservation = self.reservation(entry);
        if reservation.hold().is_some() { 0 } else { reservation.unbooked.uncharged().min(cost) }
    }

    /// Takes back what the event is about to count.
    pub(crate) fn recover(&mut self, entry: Entry, cost: i64) {
        let before = self.reservation(entry).unbooked;
        let uncharged = before.uncharged().min(cost);
        self.reservation_mut(entry).unbooked = Unbooked {
            refused_cost: before.refused_cost.map(|it| it - uncharged),
            unsettled: None,
            fate: Some(Fate::Recovered),
        };
        self.reverse(&self.reservation(entry).call(), uncharged, before.unsettled());
    }
}
