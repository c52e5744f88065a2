use std::fmt;

use cyclesd_protocol::{ApiError, ErrorCode, NO_SUCH_ROUTE, Reason};
use serde::Deserialize;

use crate::Port;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{refusal} ({})", refusal.code)]
    Refused { status: u16, refusal: Box<Refusal> },
    /// Another program is on that port, or a release whose operations or fields differ.
    #[error("the server answered HTTP {status}, and not as this cyclesd does: {cause}")]
    Unexpected { port: Port, status: u16, cause: String },
    /// From the transport. A change may have been made.
    #[error("{0}")]
    Unanswered(String),
}

/// It displays in words for people.
#[derive(Clone, Debug, Deserialize)]
pub struct Refusal {
    #[serde(rename = "error")]
    pub code: ErrorCode,
    message: String,
    pub reason: Option<Reason>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason.as_ref().map_or_else(|| self.message.clone(), Reason::for_people))
    }
}

/// For what a client refuses by itself.
impl From<ApiError> for Error {
    fn from(ApiError { status, code, message, reason, .. }: ApiError) -> Self {
        let refusal = Refusal { code, message, reason: reason.map(|it| *it) };
        Self::Refused { status, refusal: refusal.into() }
    }
}

impl Error {
    pub(crate) fn of_answer(port: Port, status: u16, body: &[u8]) -> Self {
        let cause = match serde_json::from_slice::<Box<Refusal>>(body) {
            Ok(refusal) if refusal.message != NO_SUCH_ROUTE => {
                return Self::Refused { status, refusal };
            }
            Ok(_) => "it has no such operation",
            Err(_) => "it gave no reason",
        };
        Self::Unexpected { port, status, cause: cause.into() }
    }

    /// Told by the code, since a missing tenant is a 400 when a body names it.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { refusal, .. } if refusal.code.as_str().ends_with("NOT_FOUND"))
    }
}
