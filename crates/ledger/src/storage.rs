//! Bounding what one tenant can make the server store. New spend can be refused. Money that is
//! already spent is always booked, with less of what describes it.

use std::collections::BTreeMap;

use cyclesd_protocol::{ApiError, ErrorCode, HOUR_MS, RawJson, ScopePath};
use serde_json::value::RawValue;

use crate::window::Counter;
use crate::{Actor, Book, Command, Labels, Operation, Room};

/// How much of each request is not counted.
const FREE_BYTES: usize = 4_096;

/// Stands in an object for the members that were left out.
const MARKER: &str = "cyclesd_omitted_bytes";

/// The window's name, which no real scope has.
const WINDOW: &str = "storage";
const FREE_FORM: Counter = Counter { span_ms: HOUR_MS, index: 0 };
const EVALUATIONS: Counter = Counter { span_ms: HOUR_MS, index: 1 };

/// What a stored answer takes besides its body: its keys and their indexes.
const ROW_BYTES: usize = 200;

impl Command {
    fn excess_bytes(&self) -> usize {
        match self.operation {
            Operation::Explain(_) | Operation::Extend(..) => 0,
            _ => self.idempotency.request_bytes.saturating_sub(FREE_BYTES),
        }
    }

    pub(crate) fn storage_window(&self) -> Option<ScopePath> {
        let evaluates = matches!(self.operation, Operation::Decide(_) | Operation::DryRun(_));
        (evaluates || self.excess_bytes() > 0).then(|| ScopePath::from_stored(WINDOW))
    }
}

impl Book {
    fn storage_wait_ms(&self, counter: Counter) -> Option<i64> {
        self.wait_ms(WINDOW, counter, self.terms.stored_bytes_per_hour?)
    }

    /// Whether the command is too large to be stored whole.
    pub(crate) fn must_abridge(&self, actor: &Actor, command: &Command) -> bool {
        matches!(actor, Actor::Key(_))
            && command.excess_bytes() > 0
            && (self.room > Room::Enough || self.storage_wait_ms(FREE_FORM).is_some())
    }

    /// For a command that has stored something.
    pub(crate) fn count_free_form(&mut self, actor: &Actor, command: &Command) {
        match command.excess_bytes() {
            bytes if bytes == 0 || !matches!(actor, Actor::Key(_)) => {}
            _ if self.abridging => self.tally.over_storage += 1,
            bytes => self.count(&ScopePath::from_stored(WINDOW), FREE_FORM, bytes as i64),
        }
    }

    /// For a request that has spent nothing yet.
    pub(crate) fn require_storage(&mut self) -> Result<(), ApiError> {
        self.room.require(Room::Enough)?;
        let Some(wait_ms) = self.storage_wait_ms(FREE_FORM).filter(|_| self.abridging) else {
            return Ok(());
        };
        self.tally.over_storage += 1;
        let message = format!(
            "Tenant {} has sent more metadata in an hour than the server stores. Requests of up to \
             {FREE_BYTES} bytes still pass",
            self.tenant.tenant_id
        );
        Err(ApiError::new(ErrorCode::LimitExceeded, message).retry_after(wait_ms))
    }

    /// Whether a decide or a dry run may leave an answer and evidence behind. It changes nothing, so
    /// it can be answered without them.
    pub(crate) fn may_keep_evaluation(&mut self) -> bool {
        let may = self.storage_wait_ms(EVALUATIONS).is_none();
        self.tally.over_storage += u64::from(!may);
        may
    }

    pub(crate) fn count_evaluation(&mut self, command: &Command, body: &RawJson) {
        let answer = ROW_BYTES + command.idempotency.key.len() + body.as_str().len();
        let request = command.idempotency.request_bytes.min(FREE_BYTES);
        let evidence = command.witness.as_ref().map_or(0, |_| answer + request);
        self.count(&ScopePath::from_stored(WINDOW), EVALUATIONS, (answer + evidence) as i64);
    }

    /// While abridging, these have the dimensions that lead to a ledger, and the shortest others.
    pub(crate) fn kept_labels(&self, labels: &Labels) -> Labels {
        let (mut kept, mut room) = (labels.clone(), FREE_BYTES / 2);
        let mut others = Vec::from_iter(labels.dimensions.iter().filter(|_| self.abridging));
        others.sort_by_key(|(key, value)| key.len() + value.len());
        for (key, value) in others {
            if !fits(key, value, &mut room) && !self.allowances.divide_by(key) {
                kept.dimensions.remove(key);
            }
        }
        kept
    }

    /// The object as it is stored. While abridging, that is its small members and the marker.
    pub(crate) fn kept(&self, object: &RawJson) -> RawJson {
        let (text, mut room) = (object.as_str(), FREE_BYTES / 2);
        if !self.abridging || text.len() <= room {
            return object.clone();
        }
        let mut members: BTreeMap<String, &RawValue> =
            serde_json::from_str(text).unwrap_or_default();
        members.retain(|name, value| fits(name, value.get(), &mut room));
        let omitted = text.len().saturating_sub(RawJson::of(&members).as_str().len()).to_string();
        members.insert(MARKER.into(), serde_json::from_str(&omitted).expect("a number"));
        RawJson::of(&members)
    }
}

/// Takes a member's size from the `room`, if that has enough.
fn fits(name: &str, value: &str, room: &mut usize) -> bool {
    let left = room.checked_sub(name.len() + value.len() + r#""":,"#.len());
    *room = left.unwrap_or(*room);
    left.is_some()
}
