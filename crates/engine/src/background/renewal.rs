//! Renewing and deleting allowances' ledgers that no request comes for. Requests never wait for this:
//! it is here for the events, for lists that filter by figures, and for the disk.

use cyclesd_protocol::ApiError;
use cyclesd_store::{Tx, budgets};

use crate::Engine;

pub(super) async fn tend_ledgers(engine: &Engine, now_ms: i64) -> Result<(), ApiError> {
    let mut last_slice = Vec::new();
    loop {
        let mut slice = engine.store.read(move |tx: Tx| budgets::to_tend(&tx, now_ms)).await?;
        slice.sort();
        if slice.is_empty() || slice == last_slice {
            return Ok(());
        }
        for ledgers in slice.chunk_by(|one, other| one.0 == other.0) {
            let scopes = ledgers.iter().map(|(_, scope)| scope.clone()).collect();
            engine.writer.tend(&ledgers[0].0, scopes).await?;
        }
        last_slice = slice;
    }
}
