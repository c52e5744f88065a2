//! Reading a record's fields, with errors that name the field.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use cyclesd_protocol::RawJson;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::redis::Record;

pub(super) fn without_nul(text: String) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

impl Record {
    fn values(&self) -> Result<&[Option<String>]> {
        self.values.as_deref().context("the key has another Redis type than the reference gives it")
    }

    pub fn text(&self) -> Result<&str> {
        Ok(self.values()?[0].as_deref().unwrap_or_default())
    }

    pub fn document(&self) -> Result<Document<'_>> {
        Document::parse(self.text()?)
    }

    pub fn hash(&self) -> Result<Hash<'_>> {
        Ok(Hash { names: self.kind.fields().unwrap_or_default(), values: self.values()? })
    }
}

/// A Redis hash.
pub(super) struct Hash<'a> {
    names: &'a [&'a str],
    values: &'a [Option<String>],
}

impl<'a> Hash<'a> {
    pub fn text(&self, name: &str) -> Option<&'a str> {
        let position = self.names.iter().position(|it| *it == name).expect("a field that is read");
        self.values[position].as_deref()
    }

    pub fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        self.text(name).map(str::parse).transpose().map_err(|error| anyhow!("{name}: {error}"))
    }

    pub fn required<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        self.optional(name)?.with_context(|| format!("{name} is missing"))
    }

    pub fn json<T: Deserialize<'a>>(&self, name: &str) -> Result<Option<T>> {
        self.text(name).map(serde_json::from_str).transpose().with_context(|| name.to_owned())
    }

    pub fn raw_json(&self, name: &str) -> Result<Option<RawJson>> {
        Ok(self.json::<&RawValue>(name)?.map(|json| RawJson::of(&json)))
    }

    /// An object of the protocol's, which has no nulls on the wire.
    pub fn object(&self, name: &str) -> Result<RawJson> {
        let text = self.text(name).with_context(|| format!("{name} is missing"))?;
        Ok(Document::parse(text).with_context(|| name.to_owned())?.to_json())
    }
}

/// A JSON object, in which a null is the same as no member.
#[derive(Default)]
pub(super) struct Document<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut members: BTreeMap<String, &RawValue> =
            serde_json::from_str(text).ok().context("it is not a JSON object")?;
        members.retain(|_, value| value.get() != "null");
        Ok(Self(members))
    }

    pub fn to_json(&self) -> RawJson {
        RawJson::of(&self.0)
    }

    pub fn optional<T: Deserialize<'a>>(&self, name: &str) -> Result<Option<T>> {
        let value = self.0.get(name).map(|value| serde_json::from_str(value.get()));
        value.transpose().with_context(|| name.to_owned())
    }

    pub fn required<T: Deserialize<'a>>(&self, name: &str) -> Result<T> {
        self.optional(name)?.with_context(|| format!("{name} is missing"))
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        Ok(self.optional(name)?.map(without_nul))
    }

    /// A record that went through Lua has `{}` for an empty list.
    pub fn list<T: Deserialize<'a>>(&self, name: &str) -> Result<Option<Vec<T>>> {
        match self.0.get(name) {
            Some(value) if value.get() == "{}" => Ok(Some(Vec::new())),
            _ => self.optional(name),
        }
    }

    pub fn raw_json(&self, name: &str) -> Option<RawJson> {
        self.0.get(name).map(RawJson::of)
    }

    pub fn nested(&self, name: &str) -> Result<Option<Self>> {
        let nested = self.0.get(name).map(|value| Self::parse(value.get()));
        nested.transpose().with_context(|| name.to_owned())
    }
}
