//! Telling a primary from a standby.

use std::str::FromStr;

use tokio_postgres::Row;

/// A SELECT list for [`Role::check`]. It reads the same in a read-only transaction.
pub(super) const STATE: &str =
    "pg_is_in_recovery(), current_setting('default_transaction_read_only')::boolean";

/// What a server must be, as in libpq's `target_session_attrs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Any,
    Primary,
    Standby,
    ReadWrite,
    ReadOnly,
}

impl Role {
    /// `row` begins with [`STATE`].
    pub fn check(self, row: &Row) -> Result<(), &'static str> {
        let (standby, read_only): (bool, bool) = (row.get(0), row.get(1));
        match self {
            Self::Primary | Self::ReadWrite if standby => Err("it is a standby, not the primary"),
            Self::ReadWrite if read_only => Err("it has default_transaction_read_only=on"),
            Self::Standby if !standby => Err("it is not a standby"),
            Self::ReadOnly if !standby && !read_only => Err("it is not read-only"),
            _ => Ok(()),
        }
    }

    pub fn for_writing(self) -> Result<Self, String> {
        match self {
            Self::Standby | Self::ReadOnly => {
                Err("target_session_attrs rules out the primary, and this command writes".into())
            }
            _ => Ok(Self::ReadWrite),
        }
    }
}

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Ok(match name {
            "any" => Self::Any,
            "primary" => Self::Primary,
            "standby" => Self::Standby,
            "read-write" => Self::ReadWrite,
            "read-only" => Self::ReadOnly,
            _ => Err("target_session_attrs must be one of any, primary, standby, read-write, \
                      read-only")?,
        })
    }
}
