//! Reading an answer as it goes by, for its usage.

mod events;
mod sieve;
mod sse;
mod usage;

use events::{Events, Field};
use sieve::Sieve;
use sse::{Lines, Mark};
pub(crate) use usage::Usage;

use crate::Quote;

/// A chunk that has only usage is far smaller, so a larger event is not held back.
const MAX_HELD_BYTES: usize = 16 * 1024;

/// What an answer told. [`Quote::bill`] prices it. The default is an answer that told nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// The provider's id for it.
    pub id: Option<String>,
    pub(crate) usage: Usage,
    /// The usage is that of the whole call, and no running total.
    pub(crate) is_final: bool,
}

/// Takes a body that is not compressed, in pieces of any size. It tells JSON from server-sent
/// events by the first byte, and its memory does not grow with the answer.
pub struct AnswerReader {
    framing: Framing,
    sieve: Sieve<Field>,
    events: Events,
    hider: Option<Hider>,
}

enum Framing {
    Unknown,
    Json,
    Events(Lines),
}

impl Quote {
    pub fn reader(&self) -> AnswerReader {
        AnswerReader {
            framing: Framing::Unknown,
            sieve: Sieve::new(events::wanted(self.endpoint)),
            events: Events::new(self),
            hider: self.hides_usage.then(Hider::default),
        }
    }
}

impl AnswerReader {
    /// Whether [`AnswerReader::feed`] may return other bytes than it is given. If so, the
    /// provider's `Content-Length` must not be passed on.
    pub fn filters(&self) -> bool {
        self.hider.is_some()
    }

    /// Returns what the client is to get now. That is `bytes`, unless the client did not ask for
    /// usage: then each event is passed on once it is whole, except the one with only usage.
    pub fn feed<'a>(&'a mut self, bytes: &'a [u8]) -> &'a [u8] {
        let mut rest = bytes;
        if matches!(self.framing, Framing::Unknown) {
            let is_lead =
                |byte: &&u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
            rest = &bytes[bytes.iter().take_while(is_lead).count()..];
            self.framing = match rest.first() {
                None => return bytes,
                Some(b'{' | b'[') => Framing::Json,
                Some(_) => Framing::Events(Lines::default()),
            };
            self.events.is_stream |= rest[0] != b'{';
        }
        let Framing::Events(lines) = &mut self.framing else {
            self.sieve.feed(rest, &mut self.events);
            return bytes;
        };
        if let Some(hider) = &mut self.hider {
            hider.ready.clear();
            hider.ready.extend_from_slice(&bytes[..bytes.len() - rest.len()]);
        }
        while !rest.is_empty() {
            let piece = lines.next(rest);
            rest = &rest[piece.bytes.len()..];
            self.sieve.feed(piece.data, &mut self.events);
            self.events.saw_done |= piece.mark == Mark::Done;
            let mut is_only_usage = false;
            if piece.mark == Mark::EventEnd {
                self.sieve.reset();
                is_only_usage = self.events.next_event();
            }
            if let Some(hider) = &mut self.hider {
                hider.take(&piece, is_only_usage);
            }
        }
        self.hider.as_ref().map_or(bytes, |hider| &hider.ready)
    }

    /// Call it however the body ended. Returns the last bytes for the client, which are those of
    /// an event that never ended.
    pub fn finish(mut self) -> (Vec<u8>, Answer) {
        let is_only_usage = self.events.next_event();
        let held = self.hider.filter(|_| !is_only_usage).map(|hider| hider.held);
        (held.unwrap_or_default(), self.events.into_answer())
    }
}

/// Holds each event back until it is known not to be the usage.
#[derive(Default)]
struct Hider {
    held: Vec<u8>,
    ready: Vec<u8>,
    /// This event is too large to hold, so it passes as it comes.
    is_passing: bool,
    hid_last: bool,
}

impl Hider {
    fn take(&mut self, piece: &sse::Piece, is_only_usage: bool) {
        if piece.mark == Mark::LateLineFeed && self.held.is_empty() && !self.is_passing {
            // It goes the way of the event that it ends.
            if !self.hid_last {
                self.ready.extend_from_slice(piece.bytes);
            }
            return;
        }
        self.is_passing |= self.held.len() + piece.bytes.len() > MAX_HELD_BYTES;
        let ends = piece.mark == Mark::EventEnd;
        self.hid_last = is_only_usage && !self.is_passing;
        if self.hid_last {
            self.held.clear();
        } else if ends || self.is_passing {
            self.ready.append(&mut self.held);
            self.ready.extend_from_slice(piece.bytes);
        } else {
            self.held.extend_from_slice(piece.bytes);
        }
        self.is_passing &= !ends;
    }
}
