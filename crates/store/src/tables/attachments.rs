//! A reservation's free-form JSON. It can be large and no rule reads it, so it has its own rows.

use cyclesd_ledger::{Attached, Attachment};
use uuid::Uuid;

use crate::record::{Record, record};
use crate::{FromRow, Result, Rows, ToValue, Tx};

record!(Attachment in "attachments" { reservation_id, field, tenant_id, json });

pub fn get(tx: &Tx, ids: &[Uuid], fields: &[Attached]) -> Rows<Attachment> {
    each(tx, &Attachment::COLUMNS.join(", "), ids, fields)
}

/// The bytes that [`get`] would read.
pub async fn size(tx: &Tx, ids: &[Uuid], fields: &[Attached]) -> Result<i64> {
    Ok(each::<i64>(tx, "octet_length(json)", ids, fields).await?.iter().sum())
}

fn each<T: FromRow>(tx: &Tx, columns: &str, ids: &[Uuid], fields: &[Attached]) -> Rows<T> {
    let sql = format!("SELECT {columns} FROM attachments WHERE reservation_id = ?1 AND field = ?2");
    tx.query_each(
        &sql,
        ids.iter().flat_map(|id| fields.iter().map(|field| [id.to_value(), field.to_value()])),
    )
}
