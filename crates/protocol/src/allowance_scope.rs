//! The scopes of allowances' ledgers, such as `tenant:acme/allowance:daily/agent:bot`.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::admin::Field;
use crate::{BudgetScope, Level, ScopePath};

/// Follows the tenant in each of these scopes, and stands in no other.
pub const ALLOWANCE_SEGMENT: &str = "/allowance:";

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Letter by letter, so that the result does not depend on a letter's neighbours.
pub fn fold_case(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}

fn push_encoded(scope: &mut String, text: &str) {
    for letter in fold_case(text) {
        scope.extend(utf8_percent_encode(letter.encode_utf8(&mut [0; 4]), ENCODED));
    }
}

impl Field {
    /// Appends `/field:value`.
    pub fn push_segment(&self, scope: &mut String, value: &str) {
        scope.push('/');
        match self {
            Self::Level(level) => scope.push_str(level.as_str()),
            other => push_encoded(scope, &other.to_string()),
        }
        scope.push(':');
        push_encoded(scope, value);
    }
}

impl ScopePath {
    /// The name of the allowance whose ledger this is.
    pub fn allowance(&self) -> Option<&str> {
        self[self.find('/')?..].strip_prefix(ALLOWANCE_SEGMENT)?.split('/').next()
    }
}

/// Spells the start of a scope as it is stored: in lowercase, with an allowance's values encoded.
pub fn stored_spelling(start: &str) -> String {
    respell(start, false)
}

/// Text as it would stand in a ledger's scope, but for `/` and `:`, which may be delimiters.
pub fn spelling_in_scope(text: &str) -> String {
    let mut encoded = String::new();
    push_encoded(&mut encoded, text);
    encoded.replace("%2F", "/").replace("%3A", ":")
}

/// A scope with its values decoded, unless that would hide something or name another ledger.
pub fn scope_for_people(scope: &str) -> Cow<'_, str> {
    let is_plain = |text: &str| {
        // Quotes and backslashes are the only visible characters that this escapes.
        let visible = text.replace(['\'', '"', '\\'], "");
        visible.escape_debug().eq(visible.chars()) && text.trim() == text
    };
    match percent_decode_str(scope).decode_utf8() {
        Ok(Cow::Owned(text)) if is_plain(&text) && respell(&text, true) == scope => text.into(),
        _ => scope.into(),
    }
}

/// Each value may be encoded or not. A slash belongs to the value unless a field follows it.
fn respell(text: &str, is_whole: bool) -> String {
    let text = text.to_ascii_lowercase();
    let Some((tenant, rest)) = text.split_once(ALLOWANCE_SEGMENT) else { return text };
    let (mut scope, mut segments) = (tenant.to_owned(), Vec::<String>::new());
    let rest = format!("allowance:{rest}");
    let mut pieces = rest.split('/').peekable();
    while let Some(piece) = pieces.next() {
        let has_field =
            piece.split_once(':').is_some_and(|(field, _)| decoded(field).parse::<Field>().is_ok());
        let is_cut_short = !is_whole && pieces.peek().is_none() && begins_field(piece);
        match &mut segments[..] {
            [_, .., last] if !has_field && (!is_cut_short || last.contains('/')) => {
                last.extend(["/", piece]);
            }
            _ => segments.push(piece.into()),
        }
    }
    for segment in segments {
        for (delimiter, part) in ['/', ':'].into_iter().zip(segment.splitn(2, ':')) {
            scope.push(delimiter);
            push_encoded(&mut scope, &decoded(part));
        }
    }
    scope
}

fn decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

fn begins_field(text: &str) -> bool {
    let levels = Level::ALL.iter().map(|level| level.as_str());
    let mut names = levels.chain(["action_kind", "action_name", "dimensions."]);
    names.any(|name| name.starts_with(text)) || text.starts_with("dimensions.")
}

impl BudgetScope {
    /// As `parse`, and admits an allowance's ledger too, as it is stored or as people are shown it.
    pub fn of_any_ledger(text: &str) -> Result<Self, String> {
        let Some((tenant, _)) = text.split_once(ALLOWANCE_SEGMENT) else { return text.parse() };
        tenant.parse::<Self>()?;
        let scope = respell(text, true);
        if !scope.split('/').all(|segment| segment.contains(':')) {
            return Err("each segment must be field:value".into());
        }
        Ok(Self(ScopePath::from_stored(&scope)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USER: &str = "tenant:acme/allowance:each/dimensions.user:";

    fn ledger_of(user: &str) -> String {
        let mut scope = USER.to_owned();
        push_encoded(&mut scope, user);
        scope + "/agent:bot"
    }

    #[test]
    fn people_see_and_type_values_as_they_are() {
        for user in
            ["ann@example.com", "gid://shop/Buyer/42", "山田 花子", "O'Brien", "100%", "a/b/"]
        {
            let (stored, typed) = (ledger_of(user), format!("{USER}{user}/agent:bot"));
            assert_eq!(scope_for_people(&stored), typed.to_lowercase());
            assert_eq!(**BudgetScope::of_any_ledger(&typed).unwrap().path(), stored);
            assert!(stored.starts_with(&stored_spelling(&format!("{USER}{user}"))), "{user}");
            assert!(stored.starts_with(&stored_spelling(&stored[..stored.len() - 6])), "{user}");
        }
    }

    #[test]
    fn what_would_mislead_stays_encoded() {
        for user in ["a/app:b", "%41", "\x1b[2J", "a\u{202e}b", "a\u{200b}"] {
            assert_eq!(scope_for_people(&ledger_of(user)), ledger_of(user));
        }
    }
}
