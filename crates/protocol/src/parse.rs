//! Reading bodies and query strings, with errors that name the field at fault.

use std::fmt::Display;
use std::str::FromStr;

use compact_str::CompactString;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

use crate::{ApiError, Bounds};

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

pub fn parse_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    let body = body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body);
    serde_json::from_slice(body).map_err(|error| {
        // Tracking the path allocates for every field, so only a failed parse pays for it.
        let mut again = serde_json::Deserializer::from_slice(body);
        match serde_path_to_error::deserialize::<_, T>(&mut again) {
            Err(located) if !matches!(&*located.path().to_string(), "." | "?") => {
                invalid_json(&located.path().to_string(), located.inner())
            }
            _ => invalid_json("request body", &error),
        }
    })
}

/// Unknown parameters are ignored, as the protocol requires. A blank one counts as left out.
pub fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T, ApiError> {
    let mut given = form_urlencoded::Serializer::new(String::new());
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        // These are matched as they were sent, spaces and all.
        let is_verbatim =
            ["idempotency_key", "action_", "dimensions."].iter().any(|it| name.starts_with(it));
        let value = if is_verbatim { &value } else { value.trim() };
        if !value.is_empty() {
            given.append_pair(&name, value);
        }
    }
    let query = given.finish();
    let pairs = form_urlencoded::parse(query.as_bytes());
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(|error| {
        match error.path().iter().len() {
            0 => ApiError::invalid("query", error.inner()),
            _ => invalid_value(&error.path().to_string(), &error.inner().to_string()),
        }
    })
}

fn invalid_value(field: &str, problem: &str) -> ApiError {
    ApiError::invalid(field, problem).within(Bounds::of_refusal(problem))
}

/// Only the message has the position, which means nothing to someone who wrote no JSON.
fn invalid_json(field: &str, error: &serde_json::Error) -> ApiError {
    let (text, position) =
        (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    let mut refusal = invalid_value(field, text.strip_suffix(&position).unwrap_or(&text));
    refusal.message += &position;
    refusal
}

/// Deserializes a string through the type's `FromStr`.
pub fn parse_string<'de, D, T>(from: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    CompactString::deserialize(from)?.parse().map_err(D::Error::custom)
}

#[cfg(test)]
mod tests {
    use crate::{ReservationQuery, parse_query};

    #[test]
    fn a_query_is_trimmed_but_for_its_idempotency_key() {
        let query = "status=%20ACTIVE+&from=%20&to&idempotency_key=%20a%26b%20";
        let read: ReservationQuery = parse_query(query).unwrap();
        assert_eq!((read.status.unwrap().as_str(), read.from, read.to), ("ACTIVE", None, None));
        assert_eq!(read.idempotency_key.as_deref(), Some(" a&b "));
    }
}
