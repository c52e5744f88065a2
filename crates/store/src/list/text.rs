//! Conditions on a part of a column's text.

use std::collections::BTreeSet;

use cyclesd_protocol::ScopeFilter;
use cyclesd_protocol::admin::Search;

use super::{List, Record, ToValue};

impl<R: Record> List<R> {
    /// For a column of lowercase ASCII.
    pub fn starting_with(&mut self, column: &str, prefix: Option<&str>) -> &mut Self {
        let Some(prefix) = prefix.map(str::to_ascii_lowercase) else { return self };
        self.filter(format!("{column} >= ?"), &prefix)
            .filter(format!("{column} < ?"), prefix + "\x7f")
    }

    /// Keeps the rows in which one of the columns holds the text, in any letter case.
    pub fn search(&mut self, columns: &[&str], text: Option<&Search>) -> &mut Self {
        let Some(text) = text else { return self };
        // Both stores lower only ASCII, so the other letters that matter are replaced one by one.
        let mut folded: Vec<_> = columns.iter().map(|column| format!("lower({column})")).collect();
        for letter in text.chars().flat_map(spellings).collect::<BTreeSet<_>>() {
            if !letter.is_ascii() && letter != fold(letter) {
                let [from, to] =
                    [letter, fold(letter)].map(|it| self.bind(it.to_string().to_value()));
                folded.iter_mut().for_each(|it| *it = format!("replace({it}, {from}, {to})"));
            }
        }
        let text: String = text.chars().map(fold).collect();
        let pattern = self.bind(format!("%{}%", escape_like(&text)).to_value());
        let holds = |column: &String| format!("{column} LIKE {pattern} ESCAPE '\\'");
        self.require(format!("({})", folded.iter().map(holds).collect::<Vec<_>>().join(" OR ")))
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
