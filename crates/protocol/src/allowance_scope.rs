//! The scopes of allowances' ledgers, such as `tenant:acme/allowance:daily/agent:bot`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::admin::Field;
use crate::{BudgetScope, ScopePath};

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

/// Spells a scope, or the start of one, as it is stored: in lowercase, but for percent-escapes.
pub fn stored_spelling(scope: &str) -> String {
    let mut digits_left = 0_u8;
    let spell = |letter: char| {
        let in_escape = digits_left > 0;
        digits_left = if letter == '%' { 2 } else { digits_left.saturating_sub(1) };
        if in_escape { letter.to_ascii_uppercase() } else { letter.to_ascii_lowercase() }
    };
    scope.chars().map(spell).collect()
}

impl BudgetScope {
    /// As `parse`, and admits an allowance's ledger too, with its values encoded or not.
    pub fn of_any_ledger(text: &str) -> Result<Self, String> {
        let Some((tenant, rest)) = text.split_once(ALLOWANCE_SEGMENT) else { return text.parse() };
        let mut scope = tenant.parse::<Self>()?.path().to_string();
        for segment in format!("allowance:{rest}").split('/') {
            let (field, value) =
                segment.split_once(':').ok_or("each segment must be field:value")?;
            for (delimiter, part) in [('/', field), (':', value)] {
                scope.push(delimiter);
                push_encoded(&mut scope, &percent_decode_str(part).decode_utf8_lossy());
            }
        }
        Ok(Self(ScopePath::from_stored(&scope)))
    }
}
