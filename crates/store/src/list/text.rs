//! Conditions on a part of a column's text.

use std::collections::BTreeSet;

use cyclesd_protocol::admin::Search;
use cyclesd_protocol::{ScopeFilter, spelling_in_scope, stored_spelling};

use super::{List, Record, ToValue};

/// Where a search looks.
pub(crate) enum Searched<'a> {
    /// Anywhere in the column.
    Text(&'a str),
    /// For the text as a ledger's scope encodes it.
    Encoded(&'a str),
    /// In an id that tables show a part of.
    Id(&'a str),
    /// A condition on the text in lowercase, which is `?`.
    Sql(&'a str),
}

/// Fewer characters would match ids by chance.
const SHORTEST_PART: usize = 8;

impl<R: Record> List<R> {
    /// The prefix may be spelled as people are shown it.
    pub fn scope_prefix(&mut self, prefix: Option<&str>) -> &mut Self {
        let Some(prefix) = prefix.map(stored_spelling) else { return self };
        self.filter("scope >= ?", &prefix).filter("scope < ?", prefix + "\x7f")
    }

    /// Keeps the rows in which one of the places holds the text, in any letter case.
    pub fn search(&mut self, places: &[Searched<'_>], text: Option<&Search>) -> &mut Self {
        let Some(text) = text.map(|it| it.trim_matches('…')) else { return self };
        let found: Vec<_> = places.iter().filter_map(|it| self.found_in(it, text)).collect();
        self.require(format!("({})", found.join(" OR ")))
    }

    fn found_in(&mut self, place: &Searched<'_>, text: &str) -> Option<String> {
        let folded = escape_like(&text.chars().map(fold).collect::<String>());
        let (column, pattern) = match *place {
            Searched::Id(_) if text.len() < SHORTEST_PART => return None,
            Searched::Text(column) | Searched::Id(column) => {
                (self.folded(column, text), format!("%{folded}%"))
            }
            Searched::Encoded(column) => {
                let encoded = spelling_in_scope(text).to_ascii_lowercase();
                if encoded.eq_ignore_ascii_case(text) && !text.contains(['/', ':']) {
                    return None;
                }
                let column = format!("replace(replace(lower({column}), '%2f', '/'), '%3a', ':')");
                (column, format!("%{}%", escape_like(&encoded)))
            }
            Searched::Sql(sql) => {
                return Some(sql.replace('?', &self.bind(text.to_lowercase().to_value())));
            }
        };
        Some(format!("{column} LIKE {} ESCAPE '\\'", self.bind(pattern.to_value())))
    }

    /// Both stores lower only ASCII, so the other letters of `text` are replaced one by one.
    fn folded(&mut self, column: &str, text: &str) -> String {
        let mut folded = format!("lower({column})");
        for letter in text.chars().flat_map(spellings).collect::<BTreeSet<_>>() {
            if !letter.is_ascii() && letter != fold(letter) {
                let [from, to] =
                    [letter, fold(letter)].map(|it| self.bind(it.to_string().to_value()));
                folded = format!("replace({folded}, {from}, {to})");
            }
        }
        folded
    }

    /// Keeps the rows whose path in `column` the filter admits.
    pub fn within(&mut self, column: &str, filter: &ScopeFilter) -> &mut Self {
        for (level, names) in filter.restrictions() {
            let mut has_segment = |name: &str| {
                let pattern = format!("%/{level}:{}/%", escape_like(name));
                format!("'/' || {column} || '/' LIKE {} ESCAPE '\\'", self.bind(pattern.to_value()))
            };
            // No name holds a slash, and one that did would match across segments.
            let alternatives = names.iter().filter(|name| !name.contains('/'));
            let any: String = alternatives.map(|name| has_segment(name) + " OR ").collect();
            self.require(format!("({any}FALSE)"));
        }
        self
    }
}

/// The one letter that stands for all cases of `letter`. Unlike `str::to_lowercase`, it never
/// depends on the neighbours and never makes two letters of one.
fn fold(letter: char) -> char {
    only(capital(letter).to_lowercase()).unwrap_or(letter)
}

fn capital(letter: char) -> char {
    only(letter.to_uppercase()).unwrap_or(letter)
}

fn only(mut letters: impl ExactSizeIterator<Item = char>) -> Option<char> {
    letters.next().filter(|_| letters.len() == 0)
}

/// The letters that a search for `letter` should find. Sigma has a second small form.
fn spellings(letter: char) -> impl Iterator<Item = char> {
    [letter, capital(letter)].into_iter().chain((fold(letter) == 'σ').then_some('ς'))
}

fn escape_like(text: &str) -> String {
    text.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_")
}
