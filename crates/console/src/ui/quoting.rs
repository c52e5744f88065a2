//! Lists and pairs within one input. A value that would be cut apart is typed in double quotes,
//! as in JSON.

use serde_json::{Map, Value};

use super::show::{members, plain};

pub(super) fn quoted(text: &str, separators: &str) -> String {
    let is_special = |it: char| it == '"' || it.is_control() || separators.contains(it);
    match text.contains(is_special) || text != text.trim() {
        true => Value::from(text).to_string(),
        false => text.into(),
    }
}

fn unquoted(text: &str) -> Result<String, String> {
    match text.trim() {
        text if !text.starts_with('"') => Ok(text.into()),
        text => serde_json::from_str(text).map_err(|_| format!("{text} must end with its quote")),
    }
}

/// Matches `separator` outside quotes, when it is given a text's characters in order.
fn outside_quotes(separator: char) -> impl FnMut(char) -> bool {
    let (mut is_quoted, mut is_escaped) = (false, false);
    move |it| {
        is_quoted ^= it == '"' && !is_escaped;
        is_escaped = is_quoted && it == '\\' && !is_escaped;
        it == separator && !is_quoted
    }
}

pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

pub(super) fn between_commas(text: &str) -> impl Iterator<Item = &str> {
    text.split(outside_quotes(',')).map(str::trim).filter(|part| !part.is_empty())
}

pub(super) fn words(text: &str) -> Result<Value, String> {
    between_commas(text).map(unquoted).collect()
}

pub(super) fn pairs<'a>(pairs: impl Iterator<Item = &'a str>) -> Result<Value, String> {
    let mut members = Map::new();
    for pair in pairs {
        let halves = pair.split_once(outside_quotes('='));
        let (name, value) = halves.ok_or_else(|| format!("{pair:?} is not name=value"))?;
        if members.insert(unquoted(name)?, unquoted(value)?.into()).is_some() {
            return Err(format!("{:?} is given twice", name.trim()));
        }
    }
    Ok(members.into())
}

pub(crate) fn pair(name: &str, value: &str) -> String {
    format!("{}={}", quoted(name, ",="), quoted(value, ","))
}

pub(super) fn joined_pairs(pairs: &Value, separator: &str) -> String {
    members(pairs)
        .map(|(name, value)| pair(name, &plain(value)))
        .collect::<Vec<_>>()
        .join(separator)
}
