//! The addresses of pages, and what their queries and forms say.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub(crate) type Params<'a> = &'a [(&'a str, &'a str)];

/// Adds to the query that `path` may have. Blank parameters are left out.
pub(crate) fn link(path: &str, params: Params<'_>) -> String {
    let given = params.iter().filter(|(_, value)| !value.is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
        query if query.is_empty() => path.into(),
        query if path.contains('?') => format!("{path}&{query}"),
        query => format!("{path}?{query}"),
    }
}

pub(crate) fn child(path: &str, id: &str) -> String {
    format!("{path}/{}", utf8_percent_encode(id, RESERVED))
}

/// `address` if it is one of the console's own, else the first page.
pub(crate) fn local(address: &str) -> &str {
    let plain = address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if plain && address.starts_with('/') && !address.starts_with("//") { address } else { "/" }
}

/// A query string or a submitted form.
#[derive(Clone, Default)]
pub(crate) struct Entries(pub Vec<(String, String)>);

impl Entries {
    pub fn parse(encoded: impl AsRef<[u8]>) -> Self {
        Self(form_urlencoded::parse(encoded.as_ref()).into_owned().collect())
    }

    pub fn set(&mut self, name: &str, values: impl IntoIterator<Item = impl Into<String>>) {
        self.0.retain(|(it, _)| it != name);
        self.0.extend(values.into_iter().map(|value| (name.into(), value.into())));
    }

    /// Those that are not blank, trimmed.
    pub fn all(&self, name: &str) -> Vec<&str> {
        let named = self.0.iter().filter(|(it, _)| it == name);
        named.map(|(_, value)| value.trim()).filter(|value| !value.is_empty()).collect()
    }

    pub fn get(&self, name: &str) -> &str {
        self.all(name).first().unwrap_or(&"")
    }
}
