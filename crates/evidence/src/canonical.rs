//! The canonical form of JSON: RFC 8785.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// JSON as RFC 8785 reads it: every number is a double, and no object has a name twice.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "an object has two members of one name")]
pub(crate) enum Json {
    Number(f64),
    Text(String),
    Truth(bool),
    Null,
    Array(Vec<Json>),
    Object(#[serde(with = "serde_with::rust::maps_duplicate_key_is_error")] BTreeMap<String, Json>),
}

/// Integers above 2^53 are rounded. Numbers beyond a double's range have no canonical form.
pub fn canonical(value: &impl Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string(value)?;
    let mut sorted = String::with_capacity(json.len());
    match sort_plain(&json, &mut sorted) {
        Some("") => Ok(sorted),
        _ => serde_json_canonicalizer::to_string(&serde_json::from_str::<Json>(&json)?),
    }
}

/// Copies the value that `json` starts with, and returns what follows it.
///
/// Compact ASCII with integers and no escapes only needs its members sorted and long integers rounded.
/// Nearly every answer is of that kind, and the writer cannot spare the library's allocations for
/// each member. Anything else gives `None`.
fn sort_plain<'a>(json: &'a str, out: &mut String) -> Option<&'a str> {
    let bytes = json.as_bytes();
    let length = match bytes.first()? {
        b'{' | b'[' => return sort_items(json, out),
        b'"' => {
            let end = 1 + bytes[1..].iter().position(|it| matches!(it, b'"' | b'\\' | 0x80..))?;
            (bytes[end] == b'"').then_some(end + 1)?
        }
        b't' | b'n' => 4,
        b'f' => 5,
        b'-' | b'0'..=b'9' if !json.starts_with("-0") => {
            let length = 1 + bytes[1..].iter().position(|it| !it.is_ascii_digit())?;
            if length > 15 {
                let rounded: f64 = json[..length].parse().ok()?;
                out.push_str(&serde_json_canonicalizer::to_string(&rounded).ok()?);
                return Some(&json[length..]);
            }
            length
        }
        _ => return None,
    };
    let (value, rest) = json.split_at(length);
    out.push_str(value);
    Some(rest)
}

fn sort_items<'a>(json: &'a str, out: &mut String) -> Option<&'a str> {
    let (opening, mut rest) = json.split_at(1);
    let (is_object, closing) = if opening == "{" { (true, '}') } else { (false, ']') };
    out.push_str(opening);
    let (first, mut members) = (out.len(), Vec::new());
    while !rest.starts_with(closing) {
        if out.len() > first {
            rest = rest.strip_prefix(',')?;
            out.push(',');
        }
        let (start, item) = (out.len(), rest);
        rest = sort_plain(item, out)?;
        if is_object {
            let name = item.get(1..item.len() - rest.len() - 1)?;
            out.push(':');
            rest = sort_plain(rest.strip_prefix(':')?, out)?;
            members.push((name, start - first..out.len() - first));
        }
    }
    if !members.is_sorted_by_key(|(name, _)| *name) {
        members.sort_unstable_by_key(|(name, _)| *name);
        let unsorted = out.split_off(first);
        members.into_iter().for_each(|(_, text)| out.extend([&unsorted[text], ","]));
        out.pop();
    }
    out.push(closing);
    Some(&rest[1..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::value::RawValue;
    use serde_json::{Value, json};

    use super::*;

    fn values(text: &'static str, numbers: BoxedStrategy<Value>) -> impl Strategy<Value = Value> {
        let leaves = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map_into(),
            text.prop_map_into(),
            numbers
        ];
        leaves.prop_recursive(4, 40, 6, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..6).prop_map(Value::Array),
                prop::collection::vec((text, inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    /// With each object's members in reverse, since a `Value` writes them sorted.
    fn reversed(value: &Value) -> String {
        match value {
            Value::Array(items) => {
                format!("[{}]", items.iter().map(reversed).collect::<Vec<_>>().join(","))
            }
            Value::Object(members) => {
                let member = |(name, value)| format!("{}:{}", json!(name), reversed(value));
                format!("{{{}}}", members.iter().rev().map(member).collect::<Vec<_>>().join(","))
            }
            leaf => leaf.to_string(),
        }
    }

    fn of_text(json: &str) -> serde_json::Result<String> {
        canonical(&RawValue::from_string(json.into()).unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8785), ..Default::default() })]

        #[test]
        fn plain_json_is_sorted_as_the_library_sorts_it(
            value in values("[ !a_b,:{}\\[\\]]{0,3}", any::<(i64, u8)>().prop_map(|(int, shift)| json!(int >> (shift % 64))).boxed())
        ) {
            let (value, mut sorted) = (json!([value]), String::new());
            let json = reversed(&value);
            prop_assert_eq!(sort_plain(&json, &mut sorted), Some(""));
            prop_assert_eq!(sorted, serde_json_canonicalizer::to_string(&value).unwrap());
        }

        #[test]
        fn any_json_gets_the_form_that_the_library_gives_it(
            value in values("[ab\"\\\\\n\u{7f}é\u{fb33}😀]{0,2}", prop_oneof![
                any::<i64>().prop_map_into(), any::<f64>().prop_map_into(), (0..9).prop_map_into()
            ].boxed())
        ) {
            let expected = serde_json_canonicalizer::to_string(&value).unwrap();
            prop_assert_eq!(of_text(&reversed(&value)).unwrap(), expected);
        }
    }

    #[test]
    fn numbers_are_doubles_and_names_sort_by_utf_16() {
        for (json, expected) in [
            ("[9007199254740993]", "[9007199254740992]"),
            ("[9223372036854775807]", "[9223372036854776000]"),
            ("[-0,1.10,1e2,1E21]", "[0,1.1,100,1e+21]"),
            (r#"{"b":1e2,"a":2}"#, r#"{"a":2,"b":100}"#),
            (r#"{ "b": [ 1 ], "a": "\u0041\/" }"#, r#"{"a":"A/","b":[1]}"#),
            ("{\"\u{fb33}\":1,\"😀\":2}", "{\"😀\":2,\"\u{fb33}\":1}"),
        ] {
            assert_eq!(of_text(json).unwrap(), expected);
        }
        assert!(of_text("[1e999]").is_err());
    }
}
