//! Reading the API's answers by dotted paths. What is absent reads as empty.

use cyclesd_protocol::{Timestamp, Unit};
use serde_json::Value;

pub(crate) trait Members {
    /// The empty path is the value itself.
    fn at(&self, path: &str) -> &Value;

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    /// A number, or the number in an amount.
    fn int(&self, path: &str) -> i64 {
        let value = self.at(path);
        let number = value.get("amount").unwrap_or(value);
        number.as_i64().or(number.as_f64().map(|huge| huge as i64)).unwrap_or_default()
    }

    fn list(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self, path: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.at(path).as_object().into_iter().flatten()
    }

    /// An instant in either of the protocol's spellings.
    fn ms(&self, path: &str) -> Option<i64> {
        self.at(path).as_i64().or_else(|| Some(self.text(path).parse::<Timestamp>().ok()?.0))
    }

    fn unit(&self) -> Option<Unit> {
        self.text("unit").parse().ok()
    }

    /// As a person would type it: a string without its quotes, and null as nothing.
    fn plain(&self, path: &str) -> String {
        match self.at(path) {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

impl Members for Value {
    fn at(&self, path: &str) -> &Value {
        path.split_terminator('.').fold(self, |value, name| &value[name])
    }
}

/// The place at `path`, with the objects on the way to it.
pub(crate) fn slot<'a>(value: &'a mut Value, path: &str) -> &'a mut Value {
    path.split_terminator('.').fold(value, |value, name| &mut value[name])
}
