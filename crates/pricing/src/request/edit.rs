//! The two changes that a body may need: a lower cap, and a request for usage. Every other byte
//! stays as it came.

use std::ops::Range;

use super::{Cap, Request};
use crate::{CapField, Endpoint, Hold, Quote};

/// Text that takes the place of a range of the body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    /// A copy of the body with the edits of one request made.
    pub fn apply(edits: &[Edit], body: &[u8]) -> Vec<u8> {
        let added: usize = edits.iter().map(|edit| edit.text.len()).sum();
        let mut edited = Vec::with_capacity(body.len() + added);
        let mut at = 0;
        for edit in edits {
            edited.extend_from_slice(&body[at..edit.range.start]);
            edited.extend_from_slice(edit.text.as_bytes());
            at = edit.range.end;
        }
        edited.extend_from_slice(&body[at..]);
        edited
    }
}

/// The places of a top-level object and of one value in it, as far as the body has them.
#[derive(Clone, Debug, Default)]
pub(super) struct Nested {
    pub parent: Option<Range<usize>>,
    pub value: Option<Range<usize>>,
}

impl Request<'_> {
    /// What must change for the call to stay within `hold` and to report its usage. The edits are
    /// in order and apart, so a large body can be sent in slices with no copy.
    pub fn edits(&self, quote: &Quote, hold: &Hold) -> Vec<Edit> {
        let mut edits = Vec::new();
        if let Some(cap) = hold.cap {
            self.write_cap(cap, quote, &mut edits);
        }
        if self.lacks_usage() {
            let place = &self.stream_options;
            edits.push(self.set_nested(place, "stream_options", "include_usage", "true"));
        }
        edits.sort_by_key(|edit| edit.range.start);
        edits
    }

    fn write_cap(&self, cap: u32, quote: &Quote, edits: &mut Vec<Edit>) {
        if self.asked_cap().is_none() && quote.provider_stops_at == Some(cap) {
            return;
        }
        let text = cap.to_string();
        let is_loose = |field: &Cap| field.tokens.is_none_or(|tokens| tokens > cap);
        let mut lower = |field: &Cap, key, needed: bool| {
            // A 0 is lowered too, since a server may take it for no cap and prefer it.
            let is_written = field.place.clone().is_some_and(|place| &self.body[place] != b"null");
            if is_loose(field) && (needed || is_written) {
                edits.push(self.set(&self.root, &field.place, key, &text));
            }
        };
        match self.endpoint {
            Endpoint::ChatCompletions => {
                // Some servers ignore the newer field. Those that prefer it still read the older.
                let needs_older = quote.cap_field == CapField::MaxTokens;
                let needs_newer = !needs_older && self.older_cap.tokens.is_none();
                lower(&self.older_cap, "max_tokens", needs_older);
                lower(&self.cap, "max_completion_tokens", needs_newer);
            }
            Endpoint::Responses => lower(&self.cap, "max_output_tokens", true),
            Endpoint::Messages => lower(&self.cap, "max_tokens", true),
            Endpoint::GenerateContent | Endpoint::StreamGenerateContent if is_loose(&self.cap) => {
                let place = Nested {
                    parent: self.generation_config.clone(),
                    value: self.cap.place.clone(),
                };
                edits.push(self.set_nested(&place, "generationConfig", "maxOutputTokens", &text));
            }
            _ => {}
        }
    }

    fn set_nested(&self, place: &Nested, parent: &str, key: &str, value: &str) -> Edit {
        match &place.parent {
            Some(object) if self.body[object.start] == b'{' => {
                self.set(object, &place.value, key, value)
            }
            other => self.set(&self.root, other, parent, &format!(r#"{{"{key}":{value}}}"#)),
        }
    }

    /// Replaces the value at `old`, or makes it the first member of `object`.
    fn set(
        &self,
        object: &Range<usize>,
        old: &Option<Range<usize>>,
        key: &str,
        value: &str,
    ) -> Edit {
        if let Some(range) = old.clone() {
            return Edit { range, text: value.into() };
        }
        let inside = object.start + 1;
        let comma = if self.body[inside..].trim_ascii_start().starts_with(b"}") { "" } else { "," };
        Edit { range: inside..inside, text: format!(r#""{key}":{value}{comma}"#) }
    }
}
