//! The body of every `PATCH`: what to set, what to take away, and what its sender last read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};

use crate::{ApiError, RawJson, parse_json};

/// A `null` in `set` counts as left out, since many clients write one for each field that they do
/// not mean.
#[derive(Clone, Debug, Serialize)]
pub struct Edit<R> {
    #[serde(flatten)]
    pub set: R,
    /// The fields that go back to their defaults.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clear: Vec<String>,
    /// The changed fields as they were read. The edit is refused if one has changed since.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub expected: Map<String, Value>,
}

impl<R> From<R> for Edit<R> {
    fn from(set: R) -> Self {
        Self { set, clear: Vec::new(), expected: Map::new() }
    }
}

impl<R: Serialize + DeserializeOwned> Edit<R> {
    /// What turns `read` into `wanted`. A field that `wanted` leaves out stays as it is, and one that
    /// is null there is cleared.
    pub fn between(read: &impl Serialize, wanted: &impl Serialize) -> Result<Self, ApiError> {
        let typed = |json: RawJson| parse_json::<R>(json.as_str().as_bytes());
        // As the server spells it, so that two spellings of an instant are no change.
        let (read, mut set) = (Value::from(members(read)), members(&typed(RawJson::of(wanted))?));
        let blank = members(wanted).into_iter().filter(|(_, value)| value.is_null());
        set.extend(blank);
        set.retain(|name, value| !same_value(&read[name], value));
        Ok(Self {
            set: typed(RawJson::of(&set))?,
            clear: set.iter().filter(|(_, it)| it.is_null()).map(|it| it.0.clone()).collect(),
            expected: set.keys().map(|name| (name.clone(), read[name].clone())).collect(),
        })
    }
}

impl<R: Serialize> Edit<R> {
    /// Those that it sets, and then those that it clears.
    pub fn fields(&self) -> impl Iterator<Item = String> {
        let set = members(&self.set).into_iter().filter(|(_, value)| !value.is_null());
        set.map(|(name, _)| name).chain(self.clear.clone())
    }

    pub fn is_empty(&self) -> bool {
        self.fields().next().is_none()
    }
}

/// Metadata may hold a number that a `Value` cannot, and then stands as its text.
pub fn members(object: &impl Serialize) -> Map<String, Value> {
    let members: BTreeMap<String, RawJson> = RawJson::of(object).parse().unwrap_or_default();
    let value = |json: RawJson| json.parse().unwrap_or_else(|_| json.as_str().into());
    members.into_iter().map(|(name, json)| (name, value(json))).collect()
}

/// Whether two values of a field mean the same. An empty one is as good as none.
pub fn same_value(one: &Value, other: &Value) -> bool {
    let is_empty = |it: &Value| [json!(null), json!(""), json!([]), json!({})].contains(it);
    is_empty(one) && is_empty(other) || equal(one, other)
}

/// JavaScript writes `2.0` as `2`.
fn equal(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().chain(b.keys()).all(|name| equal(&one[name], &other[name]))
        }
        _ => one == other,
    }
}

impl<R: JsonSchema> JsonSchema for Edit<R> {
    fn schema_name() -> Cow<'static, str> {
        format!("EditOf{}", R::schema_name()).into()
    }

    fn json_schema(types: &mut SchemaGenerator) -> Schema {
        let mut schema = R::json_schema(types);
        let fields = &mut schema.ensure_object()["properties"];
        fields["clear"] = json!({"type": "array", "items": {"type": "string"}});
        fields["expected"] = json!({"type": "object"});
        schema
    }
}

/// Serde's `flatten` would let unknown fields pass, and lose the path to a bad one.
impl<'de, R: Deserialize<'de>> Deserialize<'de> for Edit<R> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Object(PhantomData))
    }
}

struct Object<R>(PhantomData<R>);

impl<'de, R: Deserialize<'de>> Visitor<'de> for Object<R> {
    type Value = Edit<R>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Edit<R>, A::Error> {
        let mut sieve = Sieve { members, clear: Vec::new(), expected: Map::new() };
        let set = R::deserialize(MapAccessDeserializer::new(&mut sieve))?;
        Ok(Edit { set, clear: sieve.clear, expected: sieve.expected })
    }
}

/// Keeps two of an object's members, and passes the others on.
struct Sieve<A> {
    members: A,
    clear: Vec<String>,
    expected: Map<String, Value>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sieve<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(name) = self.members.next_key::<String>()? {
            match &*name {
                "clear" => self.clear = self.members.next_value()?,
                "expected" => self.expected = self.members.next_value()?,
                _ => return seed.deserialize(name.into_deserializer()).map(Some),
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.members.next_value_seed(seed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::admin::PolicyUpdateRequest;

    fn between(read: &Value, wanted: Value) -> Result<Edit<PolicyUpdateRequest>, ApiError> {
        Edit::between(read, &wanted)
    }

    #[test]
    fn a_number_beyond_a_doubles_range_stands_as_text() {
        let key = RawJson::from_text(r#"{"name":"a","metadata":{"n":1e999}}"#.into()).unwrap();
        assert_eq!(json!(members(&key)), json!({"name": "a", "metadata": r#"{"n":1e999}"#}));
    }

    #[test]
    fn an_edit_holds_only_what_differs() {
        let read = json!({
            "policy_id": "p", "name": "old", "description": "kept", "priority": 3, "caps": {},
            "effective_from": "2027-01-01T00:00:00Z", "effective_until": "2028-01-01T00:00:00Z",
        });
        let same = json!({
            "name": "old", "caps": null, "rate_limits": null,
            "effective_from": "2027-01-01T01:00:00+01:00",
        });
        assert!(between(&read, same).unwrap().is_empty());

        let wanted =
            json!({"priority": 3, "name": "new", "effective_until": null, "status": "ACTIVE"});
        let sent = json!({
            "name": "new", "status": "ACTIVE", "clear": ["effective_until"],
            "expected": {"name": "old", "status": null, "effective_until": "2028-01-01T00:00:00Z"},
        });
        assert_eq!(json!(between(&read, wanted).unwrap()), sent);

        let error = between(&read, json!({"caps": {"max_tokens": -1}})).unwrap_err();
        assert!(error.message.starts_with("caps.max_tokens: "), "{error}");
    }
}
