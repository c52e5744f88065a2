//! Calling the API within the process, and what goes wrong.

use std::fmt;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::http::StatusCode;
use cyclesd_client::{BoxFuture, Call, Client, Error, Port, Request, Transport};
use cyclesd_protocol::{ApiError, Bounds, Denial, ErrorCode, List, Obstacle, Reason};
use cyclesd_server::{Loopback, Plane};

struct InProcess(Loopback);

impl Transport for InProcess {
    fn send(&self, port: Port, request: Request) -> BoxFuture<'_, Result<(u16, Vec<u8>), Error>> {
        let plane = if port == Port::Runtime { Plane::Runtime } else { Plane::Admin };
        Box::pin(async move {
            let (head, body) = self.0.send(plane, request.map(Body::from)).await.into_parts();
            let body =
                to_bytes(body, usize::MAX).await.map_err(|it| Error::Unanswered(it.to_string()))?;
            self.0.keep(body.len()).map_err(|full| Error::Unanswered(full.message.to_string()))?;
            Ok((head.status.as_u16(), body.into()))
        })
    }
}

pub(crate) fn client(server: Loopback) -> Client {
    Client { transport: Arc::new(InProcess(server)), is_admin: false }
}

/// Every row of a list, which must have at most `most`.
pub(crate) async fn all<L: List>(list: Call<L>, most: usize) -> Result<Vec<L::Item>> {
    at_most(list.first(most + 1).await?, most)
}

pub(crate) fn at_most<T>(rows: Vec<T>, most: usize) -> Result<Vec<T>> {
    let too_many = || Problem::invalid(format!("This takes at most {most} rows, and more match."));
    (rows.len() <= most).then_some(rows).ok_or_else(too_many)
}

/// Why a page or an action failed, in words for the visitor.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub status: StatusCode,
    /// The field at fault, if one is.
    pub field: Option<String>,
    pub message: String,
    /// For a number that is out of them, in the API's units.
    pub bounds: Option<Bounds>,
    /// Whether someone else has changed the field.
    is_conflict: bool,
}

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

impl Problem {
    pub fn new(status: u16, message: impl ToString) -> Self {
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        Self { status, field: None, message: message.to_string(), bounds: None, is_conflict: false }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(400, message)
    }

    pub fn at(field: &str, message: impl ToString) -> Self {
        Self { field: Some(field.into()), ..Self::invalid(message) }
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(404, format!("There is no such {what}."))
    }

    /// The field that someone else has changed, if that is the problem.
    pub fn conflict(&self) -> Option<&str> {
        self.field.as_deref().filter(|_| self.is_conflict)
    }

    fn because(self, reason: Option<Reason>) -> Self {
        match reason {
            Some(Reason::Invalid { field, problem, bounds }) => {
                Self { field: Some(field), message: problem, bounds, ..self }
            }
            Some(Reason::Conflict { field, .. }) => {
                let message = "was changed by someone else while this form was open. Nothing is \
                               saved, and it now has their value.";
                Self { field: Some(field), message: message.into(), is_conflict: true, ..self }
            }
            // The console makes no reservations, so this is a debit.
            Some(Reason::Denied(Denial::Ledger(it))) if it.obstacle == Obstacle::Short => {
                let bounds = Bounds { least: None, most: Some(it.remaining.max(0)) };
                Self { field: Some("amount".into()), bounds: Some(bounds), ..self }
            }
            _ => self,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.field.iter().try_for_each(|field| write!(f, "{field}: "))?;
        f.write_str(&self.message)
    }
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        Self::new(error.status, error.message).because(error.reason.map(|it| *it))
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            // Each opening of a form has its own key, and only a success uses a key up.
            Error::Refused { status, refusal }
                if refusal.code == ErrorCode::IdempotencyMismatch =>
            {
                let message = "An earlier attempt succeeded, with what the form said then. This \
                               one changed nothing. To do more, open the form again.";
                Self::new(status, message)
            }
            Error::Refused { status, refusal } => {
                Self::new(status, &refusal).because(refusal.reason)
            }
            Error::Unanswered(cause) => Self::new(503, cause),
            other => Self::new(500, other),
        }
    }
}
