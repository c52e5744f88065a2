//! JSON that cyclesd keeps and returns without interpreting it.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::AnyText;

pub const MAX_METADATA_DEPTH: usize = 32;

/// JSON text that is already serialized.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RawJson(Box<RawValue>);

impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl RawJson {
    pub fn of(value: &impl Serialize) -> Self {
        Self(to_raw_value(value).expect("wire types have string keys and serialize infallibly"))
    }

    pub fn from_text(text: String) -> serde_json::Result<Self> {
        RawValue::from_string(text).map(Self)
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }
}

/// A caller's free-form object, in canonical form: keys sorted, no whitespace, and numbers digit
/// for digit as sent. Two spellings of one object are therefore equal, and nothing is rounded.
#[derive(Clone, Debug, Serialize)]
pub struct Metadata(RawJson);

impl From<Metadata> for RawJson {
    fn from(metadata: Metadata) -> Self {
        metadata.0
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let sent = Box::<RawValue>::deserialize(from)?;
        if !sent.get().starts_with('{') {
            return Err(D::Error::custom("must be a JSON object"));
        }
        canonical(&sent, MAX_METADATA_DEPTH).map(Self).map_err(|error| {
            // The position is relative to a fragment, and would mislead.
            let message = error.to_string();
            D::Error::custom(message.split(" at line ").next().unwrap_or_default())
        })
    }
}

fn canonical(value: &RawValue, levels_left: usize) -> serde_json::Result<RawJson> {
    let text = value.get();
    let nested = |inner| canonical(inner, levels_left - 1);
    match text.as_bytes()[0] {
        b'{' | b'[' if levels_left == 0 => {
            Err(Error::custom(format!("must not nest deeper than {MAX_METADATA_DEPTH} levels")))
        }
        b'{' => {
            let members: BTreeMap<AnyText, &RawValue> = serde_json::from_str(text)?;
            let members = members.into_iter().map(|(key, inner)| Ok((key, nested(inner)?)));
            Ok(RawJson::of(&members.collect::<serde_json::Result<BTreeMap<_, _>>>()?))
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            Ok(RawJson::of(&items.into_iter().map(nested).collect::<Result<Vec<_>, _>>()?))
        }
        b'"' => Ok(RawJson::of(&serde_json::from_str::<AnyText>(text)?)),
        _ => Ok(RawJson(value.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, String> {
        let metadata = serde_json::from_str::<Metadata>(text).map_err(|error| error.to_string())?;
        Ok(metadata.0.as_str().to_owned())
    }

    #[test]
    fn keys_are_sorted_and_numbers_keep_every_digit() {
        let sent = r#"{ "b": [1.10, {"z": null, "a": "\u0041"}], "a": 123456789012345678901234 }"#;
        let kept = r#"{"a":123456789012345678901234,"b":[1.10,{"a":"A","z":null}]}"#;
        assert_eq!(read(sent).unwrap(), kept);
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |levels| format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
        assert!(read(&nested(32)).is_ok());
        assert!(read(&nested(33)).unwrap_err().contains("deeper than 32"));
    }
}
