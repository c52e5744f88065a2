//! Picks a few values out of JSON that arrives in pieces, and keeps nothing else. An answer can be
//! far larger than the memory that a call may take, and its usage comes last.

/// The longest value that is kept. A longer one is reported as empty.
const MAX_VALUE_BYTES: usize = 64 * 1024;

/// Longer than any key that is wanted.
const MAX_KEY_BYTES: usize = 32;

/// Deeper than any value that is wanted.
const MAX_LEVELS: usize = 12;

/// What is wanted of a value. What is wanted of a list is wanted of each of its objects.
pub(super) enum Want<F: 'static> {
    Value(F),
    Members(&'static [(&'static str, Want<F>)]),
}

pub(super) trait Sink<F> {
    fn value(&mut self, field: F, json: &[u8]);

    /// An outermost object has ended.
    fn end(&mut self);
}

struct Level<F: 'static> {
    want: &'static Want<F>,
    is_object: bool,
}

pub(super) struct Sieve<F: 'static> {
    root: &'static Want<F>,
    /// The open objects and lists that may hold something wanted.
    levels: Vec<Level<F>>,
    /// How many more are open inside those.
    passing: usize,
    state: State<F>,
    in_string: bool,
    escaped: bool,
    kept: Vec<u8>,
    overflowed: bool,
}

enum State<F: 'static> {
    Key,
    Unwanted,
    Wanted(&'static Want<F>),
}

impl<F: Copy> Sieve<F> {
    pub fn new(root: &'static Want<F>) -> Sieve<F> {
        Sieve {
            root,
            levels: Vec::new(),
            passing: 0,
            state: State::Wanted(root),
            in_string: false,
            escaped: false,
            kept: Vec::new(),
            overflowed: false,
        }
    }

    /// Starts on a new text, whatever was left of the last.
    pub fn reset(&mut self) {
        self.levels.clear();
        (self.passing, self.in_string, self.escaped) = (0, false, false);
        self.enter(State::Wanted(self.root));
    }

    pub fn feed(&mut self, mut bytes: &[u8], sink: &mut impl Sink<F>) {
        while let Some(&byte) = bytes.first() {
            let length = if self.in_string {
                self.string(bytes)
            } else if self.passing > 0 {
                self.pass(bytes)
            } else {
                self.step(byte, sink);
                1
            };
            bytes = &bytes[length..];
        }
    }

    /// Takes some of a string, and returns how much.
    fn string(&mut self, bytes: &[u8]) -> usize {
        let length = if std::mem::take(&mut self.escaped) {
            1
        } else if let Some(at) = memchr::memchr2(b'"', b'\\', bytes) {
            self.escaped = bytes[at] == b'\\';
            self.in_string = self.escaped;
            at + 1
        } else {
            bytes.len()
        };
        self.keep(&bytes[..length]);
        length
    }

    /// Takes some of an object or a list that is not looked into, and returns how much.
    fn pass(&mut self, bytes: &[u8]) -> usize {
        let mark = bytes.iter().position(|byte| matches!(byte, b'"' | b'{' | b'[' | b'}' | b']'));
        match mark.map(|at| bytes[at]) {
            Some(b'"') => self.in_string = true,
            Some(b'{' | b'[') => self.passing += 1,
            Some(_) => self.passing -= 1,
            None => {}
        }
        let length = mark.map_or(bytes.len(), |at| at + 1);
        self.keep(&bytes[..length]);
        length
    }

    fn step(&mut self, byte: u8, sink: &mut impl Sink<F>) {
        match (byte, &self.state) {
            (b' ' | b'\t' | b'\r' | b'\n', _) => {}
            (b'{' | b'[', &State::Wanted(want @ Want::Members(_)))
                if self.levels.len() < MAX_LEVELS =>
            {
                self.levels.push(Level { want, is_object: byte == b'{' });
                self.next_item();
            }
            (b':', State::Key) => self.enter(self.wanted().map_or(State::Unwanted, State::Wanted)),
            (b',' | b'}' | b']', state) => {
                if let State::Wanted(Want::Value(field)) = state {
                    sink.value(*field, if self.overflowed { b"" } else { &self.kept });
                }
                let closed = if byte == b',' { None } else { self.levels.pop() };
                if closed.is_some_and(|level| level.is_object)
                    && !self.levels.iter().any(|level| level.is_object)
                {
                    sink.end();
                }
                self.next_item();
            }
            _ => {
                self.in_string = byte == b'"';
                self.passing = matches!(byte, b'{' | b'[').into();
                self.keep(&[byte]);
            }
        }
    }

    /// What is wanted of the value whose key was just read.
    fn wanted(&self) -> Option<&'static Want<F>> {
        let Want::Members(members) = self.levels.last()?.want else { return None };
        let key =
            self.kept.strip_prefix(b"\"")?.strip_suffix(b"\"").filter(|_| !self.overflowed)?;
        members.iter().find(|(name, _)| name.as_bytes() == key).map(|(_, want)| want)
    }

    fn next_item(&mut self) {
        self.enter(match self.levels.last() {
            Some(level) if level.is_object => State::Key,
            Some(level) => State::Wanted(level.want),
            None => State::Wanted(self.root),
        });
    }

    fn enter(&mut self, state: State<F>) {
        self.state = state;
        self.kept.clear();
        self.overflowed = false;
    }

    fn keep(&mut self, bytes: &[u8]) {
        let limit = match self.state {
            State::Key => MAX_KEY_BYTES,
            State::Wanted(Want::Value(_)) => MAX_VALUE_BYTES,
            _ => return,
        };
        self.overflowed |= self.kept.len() + bytes.len() > limit;
        if !self.overflowed {
            self.kept.extend_from_slice(bytes);
        }
    }
}
