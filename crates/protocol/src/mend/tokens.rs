//! Taking apart text that is nearly JSON, which `serde_json` would refuse.

use serde_with::{As, Bytes};

/// A string with its quotes, a punctuation mark, or a bare word such as a number or `NaN`.
pub type Token<'a> = &'a [u8];

const MARKS: &[u8] = b"{}[]:,";

pub fn split(mut rest: &[u8]) -> Vec<Token<'_>> {
    let next = || {
        rest = rest.trim_ascii_start();
        let length = match rest.first()? {
            b'"' => {
                let mut end = 1;
                while let Some(&byte) = rest.get(end).filter(|&&byte| byte != b'"') {
                    end += if byte == b'\\' { 2 } else { 1 };
                }
                rest.len().min(end + 1)
            }
            first if MARKS.contains(first) => 1,
            _ => {
                let ends = |it: &u8| MARKS.contains(it) || *it == b'"' || it.is_ascii_whitespace();
                rest.iter().position(ends).unwrap_or(rest.len())
            }
        };
        rest.split_off(..length)
    };
    std::iter::from_fn(next).collect()
}

/// The spaces keep two words from becoming one.
pub fn join(tokens: &[impl std::borrow::Borrow<[u8]>]) -> Vec<u8> {
    tokens.join(&b' ')
}

/// How the token changes the depth of nesting.
pub fn step(token: Token<'_>) -> isize {
    match token {
        b"{" | b"[" => 1,
        b"}" | b"]" => -1,
        _ => 0,
    }
}

/// Whether its brackets close at its last token, and no sooner.
pub fn is_one_value(value: &[Token<'_>]) -> bool {
    let mut depth = 0;
    let end = value.iter().position(|token| {
        depth += step(token);
        depth <= 0
    });
    depth == 0 && end.is_some_and(|end| end + 1 == value.len())
}

/// The members of an object or the items of an array, whichever the brackets say.
pub fn items<'a>(value: &'a [Token<'a>], brackets: &'a [u8; 2]) -> Option<Vec<&'a [Token<'a>]>> {
    let inner = value.strip_prefix(&[&brackets[..1]])?.strip_suffix(&[&brackets[1..]])?;
    let mut depth = 0;
    let items = inner.split(|token| {
        depth += step(token);
        depth == 0 && *token == b","
    });
    Some(items.filter(|_| !inner.is_empty()).collect())
}

/// A string's content, with U+FFFD for each lone surrogate, U+0000 and piece of invalid UTF-8.
pub fn text(token: Token<'_>) -> Option<String> {
    // Read as bytes, a string may hold anything, and a surrogate comes out as three of them.
    let mut reader = serde_json::Deserializer::from_slice(token);
    let mut bytes: Vec<u8> = As::<Bytes>::deserialize(&mut reader).ok()?;
    for at in 0..bytes.len() {
        if let [0xED, 0xA0..=0xBF, 0x80..=0xBF, ..] = bytes[at..] {
            char::REPLACEMENT_CHARACTER.encode_utf8(&mut bytes[at..]);
        }
    }
    Some(String::from_utf8_lossy(&bytes).replace('\0', "\u{FFFD}"))
}
