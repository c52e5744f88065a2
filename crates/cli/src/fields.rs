//! Requests that are put together from parts, such as some flags over what the server has. The
//! protocol's types check the result, and refuse a field that they do not know.

use cyclesd_protocol::admin::Edit;
use cyclesd_protocol::{ApiError, RawJson, parse_json};
use serde::Serialize;
use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, Error};
use serde_json::{Map, Value};

use crate::failure::Exit;

pub type Fields = Map<String, Value>;

/// The fields that are set, at any depth. An object with none of them is left out, too.
pub fn given(fields: impl Serialize) -> Fields {
    let Ok(Value::Object(fields)) = serde_json::to_value(fields) else { return Map::new() };
    let set = fields.into_iter().filter_map(|(name, value)| match value {
        Value::Null => None,
        Value::Object(inner) if !inner.is_empty() => {
            Some(given(inner)).filter(|inner| !inner.is_empty()).map(|inner| (name, inner.into()))
        }
        value => Some((name, value)),
    });
    set.collect()
}

/// Reads `value` as the server would.
pub fn typed<T: DeserializeOwned>(value: impl Serialize) -> Result<T, ApiError> {
    parse_json(RawJson::of(&value).as_str().as_bytes())
}

/// What `above` gives, and the rest from `below`.
pub fn merged<T: DeserializeOwned>(
    below: impl Serialize,
    above: impl Serialize,
) -> Result<T, ApiError> {
    typed(given(below).into_iter().chain(given(above)).collect::<Fields>())
}

/// What `--clear` calls each setting, and its field.
pub type Clearable<const N: usize> = [(&'static str, &'static str); N];

/// The fields of the settings that are named.
pub fn cleared<const N: usize>(settings: &Clearable<N>, named: &[String]) -> Vec<&'static str> {
    let named = settings.iter().filter(|(word, _)| named.iter().any(|it| it == word));
    named.map(|(_, field)| *field).collect()
}

/// Clears some fields and sets those that `flags` gives, unless one is no longer as it was `read`.
pub fn edit<T: Serialize + DeserializeOwned>(
    read: &impl Serialize,
    clear: &[&str],
    flags: impl Serialize,
) -> anyhow::Result<Edit<T>> {
    let nulls = clear.iter().map(|&field| (field.into(), Value::Null));
    let wanted: Fields = nulls.chain(given(flags)).collect();
    if wanted.is_empty() {
        return Err(Exit::Invalid.because("nothing to change: --help lists the options"));
    }
    Ok(Edit::between(read, &wanted)?)
}

/// The fields of a request that refuses any others, in the order of their declaration.
pub fn field_names<T: DeserializeOwned>() -> &'static [&'static str] {
    /// serde names the fields that it expects only to the error for one that it does not.
    #[derive(Debug, thiserror::Error)]
    #[error("expected {0:?}")]
    struct Expected(&'static [&'static str]);

    impl Error for Expected {
        fn custom<M>(_: M) -> Self {
            Self(&[])
        }

        fn unknown_field(_: &str, expected: &'static [&'static str]) -> Self {
            Self(expected)
        }
    }

    let unknown = MapDeserializer::new([("", ())].into_iter());
    T::deserialize(unknown).err().map_or(&[], |Expected(names)| names)
}
