//! The API names a field by its path, and the visitor knows it by its label.

use cyclesd_protocol::{Unit, money};

use super::{Field, Kind, show, time};
use crate::api::Problem;

/// The field that `path` is in, or else the first that is in `path`.
fn named<'a>(path: &str, fields: &'a [Field]) -> Option<&'a Field> {
    let is_in = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
    };
    let around = fields.iter().find(|it| is_in(path, it.name));
    around.or_else(|| fields.iter().find(|it| is_in(it.name, path)))
}

/// A word of a message as the form has it, if it names a field or an option. A name that is also
/// a plain word, such as `to`, is taken for one only where it ends a clause.
fn relabelled(word: &str, is_last: bool, fields: &[Field]) -> String {
    let name = word.trim_end_matches(',');
    let is_option =
        |it: &Field| matches!(&it.kind, Kind::Choice(all) if all.contains(&name.into()));
    let label = match named(name, fields) {
        Some(field) if name.contains('_') || is_last || name != word => field.label.into(),
        _ if fields.iter().any(is_option) => show::in_words(name),
        _ => return word.into(),
    };
    format!("“{label}”{}", &word[name.len()..])
}

/// The name of the input at fault, if there is one, and the refusal in the form's words and units.
pub(super) fn in_words(
    problem: &Problem,
    fields: &[Field],
    unit: Option<Unit>,
) -> (Option<&'static str>, String) {
    let path = problem.field.as_deref().unwrap_or_default();
    let Some(field) = named(path, fields) else { return (None, problem.to_string()) };
    let words: Vec<_> = problem.message.split(' ').collect();
    let words = words.iter().zip(1..).map(|(it, nth)| relabelled(it, nth == words.len(), fields));
    let figure = |it| match (&field.kind, unit) {
        (Kind::Duration, _) => time::exact_duration(it),
        (Kind::Amount | Kind::BareAmount | Kind::Exceptions, Some(unit)) => {
            money::display(unit, it)
        }
        _ => show::grouped(it),
    };
    let message = problem.bounds.map(|it| it.wording(figure));
    let message = message.unwrap_or_else(|| words.collect::<Vec<_>>().join(" "));
    let index = path.split(['[', ']']).nth(1).and_then(|it| it.parse::<usize>().ok());
    let line = index.filter(|_| matches!(field.kind, Kind::Lines | Kind::Exceptions));
    let line = line.map(|index| format!(", line {}", index + 1)).unwrap_or_default();
    (field.is_visible().then_some(field.name), format!("{}{line}: {message}", field.label))
}
