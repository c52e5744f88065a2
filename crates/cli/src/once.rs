//! Moving money with a command that may have to be repeated.

use anyhow::{Context, Result};
use cyclesd_client::Call;
use cyclesd_protocol::IdempotencyKey;
use serde::de::DeserializeOwned;

use crate::failure::Exit;
use crate::fields::typed;

#[derive(clap::Args)]
pub struct Once {
    /// Makes it safe to repeat the command for a day
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<IdempotencyKey>,
}

impl Once {
    /// If no answer comes, the error gives the key to repeat it with.
    pub async fn send<T: DeserializeOwned + 'static>(
        self,
        call: impl FnOnce(IdempotencyKey) -> Call<T>,
    ) -> Result<T> {
        let key = self.idempotency_key.map_or_else(|| typed(uuid::Uuid::new_v4()), Ok)?;
        let advice = format!("to repeat this safely, add --idempotency-key {key}");
        match call(key).await {
            Err(error) if Exit::of(&error) == Exit::Unavailable => Err(error).context(advice),
            answer => Ok(answer?),
        }
    }
}
