//! One pass over a JSON text that builds nothing.
//!
//! serde would not give the places of values, notice duplicate keys in what it skips, or leap over
//! strings, which are nearly all of a large body. What is inside a string that nobody reads is left
//! for the provider to check: no parser can disagree about where it ends.

use std::borrow::Cow;
use std::ops::Range;

use crate::Refusal;

const MAX_DEPTH: usize = 128;

/// In an object and those around it. It bounds the memory for finding duplicates.
const MAX_OPEN_KEYS: usize = 100_000;

pub(super) type Read<T = ()> = Result<T, Refusal>;

pub(super) struct Json<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    open_keys: Vec<Cow<'a, str>>,
}

impl<'a> Json<'a> {
    pub fn new(body: &'a [u8]) -> Read<Json<'a>> {
        let text = str::from_utf8(body)
            .map_err(|error| Refusal::Malformed { at: error.valid_up_to(), expected: "UTF-8" })?;
        Ok(Json { text, at: 0, depth: 0, open_keys: Vec::with_capacity(32) })
    }

    /// The next byte that is not white space, or 0 at the end.
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                byte => return byte.copied().unwrap_or(0),
            }
        }
    }

    /// Reads the whole text as an object, and returns its place.
    pub fn root(&mut self, member: impl FnMut(&mut Self, &str) -> Read) -> Read<Range<usize>> {
        if self.peek() != b'{' {
            return Err(self.expected("{"));
        }
        let (span, ()) = self.spanned(|json| json.object(member))?;
        self.peek();
        if self.at < self.text.len() { Err(self.expected("the end")) } else { Ok(span) }
    }

    /// Calls `member` to read the value of each key. Skips a value that is not an object.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Read) -> Read {
        if self.peek() != b'{' {
            return self.skip();
        }
        let first = self.open_keys.len();
        self.sequence(b'}', "a comma or }", |json| {
            let key = json.string()?;
            if json.peek() != b':' {
                return Err(json.expected("a colon"));
            }
            json.at += 1;
            member(json, &key)?;
            if json.open_keys.len() == MAX_OPEN_KEYS {
                return Err(Refusal::TooComplex {
                    what: "keys in an object",
                    limit: MAX_OPEN_KEYS,
                });
            }
            json.open_keys.push(key);
            Ok(())
        })?;
        let keys = &mut self.open_keys[first..];
        // Lengths tell most keys apart without a look at their bytes.
        keys.sort_unstable_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
        if let Some(pair) = keys.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Refusal::DuplicateKey(Refusal::quoted(&pair[0])));
        }
        self.open_keys.truncate(first);
        Ok(())
    }

    /// Calls `item` for each value in a list, or for a value that stands in place of a list, as
    /// Gemini allows. Skips nulls.
    pub fn each(&mut self, item: &mut impl FnMut(&mut Self) -> Read) -> Read {
        match self.peek() {
            b'[' => self.sequence(b']', "a comma or ]", |json| json.each(item)),
            b'n' => self.skip(),
            _ => item(self),
        }
    }

    /// Reads one member of an object, and skips the others.
    pub fn member<T>(
        &mut self,
        wanted: &str,
        mut read: impl FnMut(&mut Self) -> Read<Option<T>>,
    ) -> Read<Option<T>> {
        let mut found = None;
        self.object(|json, key| {
            if key == wanted { read(json).map(|value| found = value) } else { json.skip() }
        })?;
        Ok(found)
    }

    pub fn spanned<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Read<T>,
    ) -> Read<(Range<usize>, T)> {
        self.peek();
        let start = self.at;
        let value = read(self)?;
        Ok((start..self.at, value))
    }

    /// Skips a value, and returns it as it was written.
    pub fn raw(&mut self) -> Read<&'a str> {
        self.spanned(Self::skip).map(|(span, ())| &self.text[span])
    }

    /// Skips a value, and says whether it was more than null, false or empty.
    pub fn is_set(&mut self) -> Read<bool> {
        let raw = self.raw()?;
        let is_empty = raw.starts_with(['[', '"']) && raw[1..raw.len() - 1].trim().is_empty();
        Ok(!is_empty && !matches!(raw, "null" | "false"))
    }

    /// A string. Any other value is skipped.
    pub fn text(&mut self) -> Read<Option<Cow<'a, str>>> {
        if self.peek() == b'"' { self.string().map(Some) } else { self.skip().map(|()| None) }
    }

    /// A value that decides the cost. Servers differ in what they make of `"5"` or `-1`, so only
    /// the plain form and null are taken.
    pub fn count(&mut self, field: &'static str) -> Read<Option<u32>> {
        self.plain(field, "a whole number from 0 to 4294967295")
    }

    pub fn flag(&mut self, field: &'static str) -> Read<bool> {
        Ok(self.plain(field, "true or false")?.unwrap_or(false))
    }

    pub fn name(&mut self, field: &'static str) -> Read<Option<Cow<'a, str>>> {
        match self.peek() {
            b'"' | b'n' => self.text(),
            _ => self.skip().and(Err(Refusal::Field { field, expected: "a string" })),
        }
    }

    pub fn skip(&mut self) -> Read {
        match self.peek() {
            b'"' => self.quoted().map(drop),
            b'{' => self.object(|json, _| json.skip()),
            b'[' => self.sequence(b']', "a comma or ]", Self::skip),
            _ => {
                let rest = &self.text.as_bytes()[self.at..];
                let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                let word = &rest[..rest.iter().take_while(is_part).count()];
                if !matches!(word, b"null" | b"true" | b"false" | [b'-' | b'0'..=b'9', ..]) {
                    return Err(self.expected("a value"));
                }
                self.at += word.len();
                Ok(())
            }
        }
    }

    fn plain<T: std::str::FromStr>(
        &mut self,
        field: &'static str,
        expected: &'static str,
    ) -> Read<Option<T>> {
        match self.raw()? {
            "null" => Ok(None),
            raw => raw.parse().map(Some).map_err(|_| Refusal::Field { field, expected }),
        }
    }

    fn sequence(
        &mut self,
        close: u8,
        expected: &'static str,
        mut item: impl FnMut(&mut Self) -> Read,
    ) -> Read {
        if self.depth == MAX_DEPTH {
            return Err(Refusal::TooComplex { what: "levels of nesting", limit: MAX_DEPTH });
        }
        self.depth += 1;
        self.at += 1;
        if self.peek() != close {
            item(self)?;
            while self.peek() == b',' {
                self.at += 1;
                item(self)?;
            }
        }
        if self.peek() != close {
            return Err(self.expected(expected));
        }
        self.at += 1;
        self.depth -= 1;
        Ok(())
    }

    fn string(&mut self) -> Read<Cow<'a, str>> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let at = self.at;
        let quoted = self.quoted()?;
        if !quoted.bytes().any(|byte| byte == b'\\') {
            return Ok(Cow::Borrowed(&quoted[1..quoted.len() - 1]));
        }
        let unescaped = serde_json::from_str(quoted).map(Cow::Owned);
        unescaped.map_err(|_| Refusal::Malformed { at, expected: "a string with valid escapes" })
    }

    /// The string that starts here, with its quotes.
    fn quoted(&mut self) -> Read<&'a str> {
        let inside = &self.text.as_bytes()[self.at + 1..];
        let is_unescaped = |&quote: &usize| {
            inside[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
        };
        let Some(length) = memchr::memchr_iter(b'"', inside).find(is_unescaped) else {
            return Err(self.expected("a string that ends"));
        };
        let start = self.at;
        self.at += length + 2;
        Ok(&self.text[start..self.at])
    }

    fn expected(&self, expected: &'static str) -> Refusal {
        Refusal::Malformed { at: self.at, expected }
    }
}
