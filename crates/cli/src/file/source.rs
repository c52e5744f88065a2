//! A TOML document whose values remember their lines, and what is wrong with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub line: usize,
    pub cause: String,
}

/// A set, because a mistake in a plan is met once for each of its tenants.
pub type Problems = BTreeSet<Problem>;

pub type Table = BTreeMap<String, Node>;

#[derive(Clone)]
pub struct Node {
    pub line: usize,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Scalar(Value),
    List(Vec<Node>),
    Table(Table),
}

impl Node {
    pub fn problem(&self, cause: impl Display) -> Problem {
        Problem { line: self.line, cause: cause.to_string() }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match &self.content {
            Content::Scalar(_) => None,
            Content::List(items) => items.get(key.parse::<usize>().ok()?),
            Content::Table(table) => table.get(key),
        }
    }

    /// Blames the value at a path such as `renew.every` or `per[1]`, or what is nearest above it.
    pub fn problem_at(&self, path: &str, cause: impl Display) -> Problem {
        let steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
        let nearest = steps.fold(self, |node, step| node.get(step).unwrap_or(node));
        nearest.problem(format!("{path}: {cause}"))
    }

    /// `name` is what the file calls this node.
    pub fn table(&self, name: &str) -> Result<&Table, Problem> {
        match &self.content {
            Content::Table(table) => Ok(table),
            _ => Err(self.problem(format!("{name}: must be a table"))),
        }
    }

    /// This node, and what only `below` has of a table at any depth.
    pub fn over(mut self, below: Option<Self>) -> Self {
        if let (Content::Table(above), Some(Content::Table(below))) =
            (&mut self.content, below.map(|node| node.content))
        {
            for (key, below) in below {
                let merged = match above.remove(&key) {
                    Some(node) => node.over(Some(below)),
                    None => below,
                };
                above.insert(key, merged);
            }
        }
        self
    }

    pub fn json(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::json).collect(),
            Content::Table(table) => table.iter().map(|(key, node)| (key, node.json())).collect(),
        }
    }
}

pub fn parse(bytes: &[u8]) -> Result<Node, Problem> {
    let lines = Lines((0..bytes.len()).filter(|&at| bytes[at] == b'\n').collect());
    let encoded_in = |encoding, offset| Problem {
        line: lines.at(offset),
        cause: format!("the file is in {encoding}: save it as UTF-8"),
    };
    if bytes.contains(&0) {
        return Err(encoded_in("UTF-16", 0));
    }
    let text = str::from_utf8(bytes)
        .map_err(|error| encoded_in("Windows-1252 or another code page", error.valid_up_to()))?;
    let document = DeTable::parse(text).map_err(|error| Problem {
        line: lines.at(error.span().map_or(0, |span| span.start)),
        cause: error.message().into(),
    })?;
    lines.node(&Spanned::new(0..0, DeValue::Table(document.into_inner())))
}

/// Where each line ends.
struct Lines(Vec<usize>);

impl Lines {
    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset) + 1
    }

    fn node(&self, value: &Spanned<DeValue<'_>>) -> Result<Node, Problem> {
        let line = self.at(value.span().start);
        let out_of_range = || Problem { line, cause: "the number is out of range".into() };
        let content = match value.get_ref() {
            DeValue::String(text) => Content::Scalar((**text).into()),
            DeValue::Boolean(truth) => Content::Scalar((*truth).into()),
            DeValue::Datetime(time) => Content::Scalar(time.to_string().into()),
            DeValue::Integer(digits) => {
                let number = i64::from_str_radix(digits.as_str(), digits.radix());
                Content::Scalar(number.map_err(|_| out_of_range())?.into())
            }
            DeValue::Float(digits) => {
                let number = digits.as_str().parse().ok().filter(|it: &f64| it.is_finite());
                Content::Scalar(number.ok_or_else(out_of_range)?.into())
            }
            DeValue::Array(items) => {
                Content::List(items.iter().map(|item| self.node(item)).collect::<Result<_, _>>()?)
            }
            DeValue::Table(table) => {
                let entries = table
                    .iter()
                    .map(|(key, value)| Ok((key.get_ref().to_string(), self.node(value)?)));
                Content::Table(entries.collect::<Result<_, _>>()?)
            }
        };
        Ok(Node { line, content })
    }
}

/// A value on one line of TOML, whose basic strings are written as JSON's are.
pub fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) if !fields.is_empty() => {
            let pairs = fields.iter().map(|(name, value)| assignment(name, value));
            format!("{{ {} }}", pairs.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

pub fn assignment(name: &str, value: &Value) -> String {
    format!("{} = {}", key(name), inline(value))
}

pub fn key(name: &str) -> String {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if !name.is_empty() && name.bytes().all(is_bare) {
        name.into()
    } else {
        Value::from(name).to_string()
    }
}
