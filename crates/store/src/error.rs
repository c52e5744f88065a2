use std::time::{Duration, Instant};

use cyclesd_protocol::{ApiError, ErrorCode};
use parking_lot::Mutex;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The work itself said no, and its transaction was rolled back.
    #[error(transparent)]
    Refused(#[from] ApiError),
    /// The store is full, slow or away. A write may have been committed all the same.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// A bad row or a bug, which a retry will meet again. Nothing was written.
    #[error("the store failed: {0}")]
    Fault(String),
}

/// Why a store could not be opened, in words for the operator.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OpenError(pub(crate) String);

impl Error {
    /// Logs the cause, at most once a second: in an outage every request meets the same one.
    pub fn log(&self) {
        static LAST: Mutex<Option<Instant>> = Mutex::new(None);
        let mut last = LAST.lock();
        if last.is_none_or(|at| at.elapsed() >= Duration::from_secs(1)) {
            *last = Some(Instant::now());
            tracing::error!(cause = ?self.to_string(), "store error");
        }
    }
}

/// The cause goes to the log, and the caller learns only whether to retry.
impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let told = match error {
            Error::Refused(refusal) => return refusal,
            Error::Unavailable(_) => {
                ApiError::unavailable("The store is unavailable; retry with the same request")
            }
            Error::Fault(_) => {
                ApiError::new(ErrorCode::InternalError, "The store failed; the log has the cause")
            }
        };
        error.log();
        told
    }
}
