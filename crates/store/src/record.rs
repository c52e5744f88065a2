//! Structs as rows.

use crate::{Error, FromValue, Result, Value};

/// A driver's row.
pub(crate) trait Cells {
    fn count(&self) -> usize;
    fn cell(&self, index: usize) -> Option<Value<'_>>;
}

/// A result row, read from left to right.
pub struct Row<'a> {
    cells: &'a dyn Cells,
    position: usize,
}

impl<'a> Row<'a> {
    pub(crate) fn parse<T: FromRow>(cells: &'a dyn Cells) -> Result<T> {
        T::from_row(&mut Self { cells, position: 0 })
    }

    /// The next column. `name` is for the error.
    pub fn read<T: FromValue>(&mut self, name: &str) -> Result<T> {
        let value = self.cells.cell(self.position).and_then(T::from_value);
        self.position += 1;
        value.ok_or_else(|| Error::Fault(format!("a stored {name} is unreadable")))
    }

    pub(crate) fn rest(&self) -> Vec<Value<'static>> {
        let cells = (self.position..self.cells.count()).filter_map(|index| self.cells.cell(index));
        cells.map(Value::into_owned).collect()
    }
}

pub trait FromRow: Sized + Send + 'static {
    fn from_row(row: &mut Row<'_>) -> Result<Self>;
}

impl<T: FromValue + Send + 'static> FromRow for T {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        row.read("value")
    }
}

impl<A: FromRow, B: FromRow> FromRow for (A, B) {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        Ok((A::from_row(row)?, B::from_row(row)?))
    }
}

/// Lets one unreadable row fail alone.
impl<T: FromRow> FromRow for Result<T> {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        Ok(T::from_row(row))
    }
}

pub(crate) struct Field<R> {
    pub name: &'static str,
    pub get: fn(&R) -> Value<'_>,
}

/// A struct whose fields are columns of the same names. Implemented by [`record!`].
pub(crate) trait Record: FromRow {
    const TABLE: &str;
    const FIELDS: &[Field<Self>];
    /// The columns that are read.
    const COLUMNS: &[&str];

    /// `SELECT <columns> FROM <table> <rest>`.
    fn select(rest: &str) -> String {
        format!("SELECT {} FROM {} {rest}", Self::COLUMNS.join(", "), Self::TABLE)
    }

    /// A SELECT list that has `expression` in the place of `column`.
    fn columns_with(column: &str, expression: &str) -> String {
        let columns = Self::COLUMNS.iter().map(|&it| if it == column { expression } else { it });
        columns.collect::<Vec<_>>().join(", ")
    }

    /// The columns that are written, less those in `left_out`.
    fn columns_but(left_out: &[&str]) -> Vec<&'static str> {
        Self::FIELDS.iter().map(|it| it.name).filter(|name| !left_out.contains(name)).collect()
    }
}

/// Maps a struct to a table. Nested structs, each after a semicolon, are flattened. A column after
/// `with` is computed from the struct, and only written. A field after `reading` is only read,
/// through the function after `=>` if there is one.
macro_rules! record {
    ($type:ident in $table:literal {
        $first:ident $(, $field:ident)* $(,)?
        $(; $group:ident: $group_type:ident { $($inner:ident),+ $(,)? })*
    } $(with $derived:ident = $derive:path)* $(, reading $read:ident = $sql:expr $(=> $convert:path)?)*) => {
        impl $crate::record::Record for $type {
            const TABLE: &str = $table;
            const FIELDS: &[$crate::record::Field<Self>] = {
                use $crate::{ToValue, record::Field};
                &[
                    Field { name: stringify!($first), get: |it| it.$first.to_value() },
                    $(Field { name: stringify!($field), get: |it| it.$field.to_value() },)*
                    $($(Field {
                        name: stringify!($inner),
                        get: |it| it.$group.$inner.to_value(),
                    },)+)*
                    $(Field {
                        name: stringify!($derived),
                        get: |it| $derive(it).to_value().into_owned(),
                    },)*
                ]
            };
            const COLUMNS: &[&str] = &[
                stringify!($first), $(stringify!($field),)* $($(stringify!($inner),)+)* $($sql,)*
            ];
        }

        impl $crate::FromRow for $type {
            fn from_row(row: &mut $crate::Row<'_>) -> $crate::Result<Self> {
                Ok(Self {
                    $first: row.read(concat!($table, ".", stringify!($first)))?,
                    $($field: row.read(concat!($table, ".", stringify!($field)))?,)*
                    $($group: $group_type {
                        $($inner: row.read(concat!($table, ".", stringify!($inner)))?),+
                    },)*
                    $($read: {
                        let stored = row.read(concat!($table, ".", stringify!($read)))?;
                        $(let stored = $convert(stored)?;)?
                        stored
                    },)*
                })
            }
        }
    };
}

pub(crate) use record;
