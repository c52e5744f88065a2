//! Values in PostgreSQL's binary format.

use std::borrow::Cow;

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::Value;
use crate::record::Cells;

type Failure = Box<dyn std::error::Error + Sync + Send>;

/// A parameter that is already encoded, so that its statement can wait without borrowing.
#[derive(Debug)]
pub(super) struct Param {
    sql_type: Type,
    bytes: Option<BytesMut>,
}

impl Param {
    pub fn single(value: &Value<'_>) -> Self {
        Self::encode(value, types_of(value).0)
    }

    /// `values` is not empty, and all of one type.
    pub fn array(values: Vec<&Value<'_>>) -> Self {
        Self::encode(&values, types_of(values[0]).1)
    }

    fn encode(value: &impl ToSql, sql_type: Type) -> Self {
        let mut bytes = BytesMut::new();
        let null = value.to_sql(&sql_type, &mut bytes).expect("a value is far below 2 GiB");
        Self { sql_type, bytes: matches!(null, IsNull::No).then_some(bytes) }
    }

    pub fn sql_type(&self) -> Type {
        self.sql_type.clone()
    }
}

/// Spells SQLite's placeholders with `prefix`. A bare `?` follows the highest number so far.
pub(super) fn placeholders(sql: &str, prefix: &str) -> String {
    let (mut parts, mut highest) = (sql.split('?'), 0);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |spelled, part| {
        let rest = part.trim_start_matches(|it: char| it.is_ascii_digit());
        let number: usize = part[..part.len() - rest.len()].parse().unwrap_or(highest + 1);
        highest = highest.max(number);
        spelled + prefix + &number.to_string() + rest
    })
}

fn types_of(value: &Value<'_>) -> (Type, Type) {
    match value {
        Value::Int(_) => (Type::INT8, Type::INT8_ARRAY),
        Value::Real(_) => (Type::FLOAT8, Type::FLOAT8_ARRAY),
        Value::Text(_) => (Type::TEXT, Type::TEXT_ARRAY),
        Value::Bytes(_) => (Type::BYTEA, Type::BYTEA_ARRAY),
    }
}

impl ToSql for Param {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        self.bytes.as_deref().to_sql(&Type::BYTEA, out)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl ToSql for Value<'_> {
    fn to_sql(&self, sql_type: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        match self {
            Self::Int(int) => int.to_sql(sql_type, out),
            Self::Real(real) => real.to_sql(sql_type, out),
            Self::Text(text) => text.to_sql(sql_type, out),
            Self::Bytes(bytes) => bytes.to_sql(sql_type, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(sql_type: &Type, raw: &'a [u8]) -> Result<Self, Failure> {
        Ok(match *sql_type {
            Type::INT8 => Self::Int(Some(i64::from_sql(sql_type, raw)?)),
            Type::INT4 => Self::Int(Some(i32::from_sql(sql_type, raw)?.into())),
            Type::FLOAT8 => Self::Real(Some(f64::from_sql(sql_type, raw)?)),
            Type::BYTEA => Self::Bytes(Some(Cow::Borrowed(raw))),
            _ => Self::Text(Some(Cow::Borrowed(str::from_utf8(raw)?))),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failure> {
        Ok(Self::Int(None))
    }

    fn accepts(sql_type: &Type) -> bool {
        matches!(*sql_type, Type::INT8 | Type::INT4 | Type::FLOAT8 | Type::BYTEA | Type::TEXT)
    }
}

impl Cells for tokio_postgres::Row {
    fn count(&self) -> usize {
        self.len()
    }

    fn cell(&self, index: usize) -> Option<Value<'_>> {
        self.try_get(index).ok()
    }
}
