//! Mending what only describes a request. The SDKs drop a commit that gets a 400, so a flaw in its
//! telemetry would otherwise leave real cost unbooked.

mod tokens;

use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_slice};

use self::tokens::Token;
use crate::{
    AnyText, ApiError, BYTE_ORDER_MARK, Count, MAX_BODY_BYTES, MAX_METADATA_DEPTH, Metadata,
    RawJson, parse_json,
};

/// The members of an object that may be mended, and how.
pub type Mends = &'static [(&'static str, Mend)];

#[derive(Clone, Copy)]
pub enum Mend {
    /// Flaws in its strings become U+FFFD. Any other fault stays, to be refused.
    Strings,
    /// An object whose other members stay as they are.
    Within(Mends),
    /// An object that loses its other members. This and the kinds below are dropped if unreadable.
    Only(Mends),
    /// A string that is cut to this many characters.
    Label(usize),
    /// At most this many labels, of this length.
    Labels(usize, usize),
    /// Rounded, also from a string.
    Number,
    /// [`Metadata`], with `null` for what nests too deep or is no finite number.
    FreeForm,
}

pub trait Mendable: Serialize + DeserializeOwned {
    const MENDS: Mends;

    /// A valid body is read once, and stays as it is.
    fn parse_mending(body: &[u8]) -> Result<Self, ApiError> {
        parse_json(body).or_else(|error| {
            mend_body(body, Self::MENDS).map_or(Err(error), |body| parse_json(&body))
        })
    }

    /// The request without the numbers beyond a double's range that its telemetry may validly have.
    fn within_doubles(&self) -> Option<Self> {
        parse_json(&mend_body(RawJson::of(self).as_str().as_bytes(), Self::MENDS)?).ok()
    }
}

/// `None` if there is nothing to mend.
fn mend_body(body: &[u8], mends: Mends) -> Option<Vec<u8>> {
    let sent = tokens::split(body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body));
    object(&sent, mends, true).filter(|mended| tokens::split(mended) != sent)
}

impl Mend {
    fn apply(self, value: &[Token<'_>]) -> Option<Vec<u8>> {
        match (self, value) {
            (Self::Strings, _) => {
                let mended: Vec<_> = value.iter().map(|it| string(it)).collect();
                let fits = mended.iter().map(|it| it.len()).sum::<usize>() <= MAX_BODY_BYTES;
                Some(if fits { tokens::join(&mended) } else { tokens::join(value) })
            }
            (Self::Within(mends), _) => object(value, mends, true).or(Some(tokens::join(value))),
            (Self::Only(mends), _) => object(value, mends, false),
            (Self::Label(length), _) => label(value, length).map(json),
            (Self::Labels(most, length), _) => {
                let items = tokens::items(value, b"[]")?.into_iter();
                Some(json(items.filter_map(|it| label(it, length)).take(most).collect::<Vec<_>>()))
            }
            (Self::Number, [token]) => count(token).map(json),
            (Self::Number, _) => None,
            (Self::FreeForm, _) => free_form(value),
        }
    }
}

fn json(value: impl Serialize) -> Vec<u8> {
    RawJson::of(&value).as_str().into()
}

fn object(value: &[Token<'_>], mends: Mends, keeps_others: bool) -> Option<Vec<u8>> {
    let (mut members, mut seen) = (Vec::new(), Vec::new());
    for member in tokens::items(value, b"{}")? {
        let [quoted_name, b":", value @ ..] = member else { return None };
        // Dropping it could otherwise take other members along.
        let name = tokens::text(quoted_name).filter(|_| tokens::is_one_value(value))?;
        let value = match mends.iter().find(|(it, _)| *it == name) {
            None => keeps_others.then(|| tokens::join(value)),
            Some((_, mend @ (Mend::Strings | Mend::Within(_)))) => mend.apply(value),
            // Telemetry that is given twice counts once.
            Some(_) if seen.contains(&name) => None,
            Some((_, mend)) => {
                seen.push(name);
                mend.apply(value)
            }
        };
        members.extend(value.map(|value| [quoted_name, &b":"[..], &value].concat()));
    }
    Some([&b"{"[..], &members.join(&b','), b"}"].concat())
}

/// Mends the token if it is a flawed string.
fn string(token: Token<'_>) -> Cow<'_, [u8]> {
    let is_flawed = token.starts_with(b"\"") && from_slice::<AnyText>(token).is_err();
    is_flawed.then(|| tokens::text(token)).flatten().map_or(token.into(), |it| json(it).into())
}

fn label(value: &[Token<'_>], length: usize) -> Option<String> {
    let [token] = value else { return None };
    Some(tokens::text(token)?.chars().take(length).collect())
}

fn count(token: Token<'_>) -> Option<Count> {
    let text = tokens::text(token).unwrap_or_else(|| String::from_utf8_lossy(token).into());
    let rounded = || {
        let number = text.trim().parse::<f64>().ok()?.round();
        (0.0..i64::MAX as f64).contains(&number).then_some(number as i64)
    };
    Count::new(text.parse().ok().or_else(rounded)?)
}

fn free_form(value: &[Token<'_>]) -> Option<Vec<u8>> {
    const DEEPEST: isize = MAX_METADATA_DEPTH as isize;
    let mut depth = 0;
    let kept = value.iter().filter_map(|&token| {
        let before = depth;
        depth += tokens::step(token);
        let is_mark = depth != before || matches!(token, b":" | b",");
        let token = string(token);
        let is_readable = depth <= DEEPEST && (is_mark || from_slice::<Value>(&token).is_ok());
        (before <= DEEPEST).then(|| if is_readable { token } else { b"null".into() })
    });
    let metadata: Metadata = from_slice(&tokens::join(&kept.collect::<Vec<_>>())).ok()?;
    // U+FFFD takes three bytes, and mending must not get past the limit on what a request stores.
    Some(json(metadata)).filter(|json| json.len() <= MAX_BODY_BYTES)
}
