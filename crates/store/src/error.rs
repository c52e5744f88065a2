use cyclesd_protocol::{ApiError, ErrorCode};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The work itself said no, and its transaction was rolled back.
    #[error(transparent)]
    Refused(#[from] ApiError),
    /// The store is full, slow or away. A write may have been committed all the same.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    #[error("a read passed its deadline")]
    TooSlow,
    /// A bad row or a bug, which a retry will meet again. Nothing was written.
    #[error("the store failed: {0}")]
    Fault(String),
}

/// Why a store could not be opened, in words for the operator.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OpenError(pub(crate) String);

/// The cause is for the log. The caller learns only whether to retry.
impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let told = match error {
            Error::Refused(refusal) => return refusal,
            Error::Unavailable(_) => ApiError::unavailable(
                "The store is unavailable; retry with the same idempotency key",
            ),
            Error::TooSlow => ApiError::unavailable(
                "The store did not answer in time. If this is a list, narrow it, with from and to if it has them",
            ),
            Error::Fault(_) => {
                ApiError::new(ErrorCode::InternalError, "The store failed; the log has the cause")
            }
        };
        ApiError { cause: Some(error.to_string().into()), ..told }
    }
}
