//! Cuts server-sent events into their data and their ends, without keeping either.

/// A line's first bytes, which are enough to tell its field and `data: [DONE]`.
const HEAD_BYTES: usize = 13;

const DATA: &[u8] = b"data:";

#[derive(Default)]
pub(super) struct Lines {
    head: Vec<u8>,
    after_cr: bool,
}

pub(super) struct Piece<'a> {
    /// Every byte of the stream is in one piece.
    pub bytes: &'a [u8],
    /// Those of them that belong to the event's data.
    pub data: &'a [u8],
    pub mark: Mark,
}

#[derive(PartialEq)]
pub(super) enum Mark {
    None,
    /// The piece ends the line `data: [DONE]`.
    Done,
    /// The piece is the blank line that ends an event.
    EventEnd,
    /// The piece is the second half of a CRLF.
    LateLineFeed,
}

impl Lines {
    /// The first piece of `bytes`, which must not be empty.
    pub fn next<'a>(&mut self, bytes: &'a [u8]) -> Piece<'a> {
        if std::mem::take(&mut self.after_cr) && bytes[0] == b'\n' {
            return Piece { bytes: &bytes[..1], data: &[], mark: Mark::LateLineFeed };
        }
        let end = memchr::memchr2(b'\n', b'\r', bytes);
        let text = &bytes[..end.unwrap_or(bytes.len())];
        let before = self.head.len();
        self.head.extend_from_slice(&text[..text.len().min(HEAD_BYTES - before)]);
        let value = self.head.strip_prefix(DATA);
        let data = if value.is_some() { &text[DATA.len().saturating_sub(before)..] } else { &[] };
        let Some(end) = end else {
            return Piece { bytes, data, mark: Mark::None };
        };
        let mark = match value {
            Some(value) if value.trim_ascii() == b"[DONE]" => Mark::Done,
            _ if self.head.is_empty() => Mark::EventEnd,
            _ => Mark::None,
        };
        self.head.clear();
        self.after_cr = bytes[end] == b'\r';
        Piece { bytes: &bytes[..=end], data, mark }
    }
}
