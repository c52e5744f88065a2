//! Requests that go through the writer.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use cyclesd_ledger::{Command, Reply, Witness};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{
    ApiError, CommitRequest, DecideRequest, DirectEventRequest, DirectEventResponse, Evaluation,
    ExtendRequest, ExtendResponse, Mendable, ReleaseRequest, ReserveAnswer, ReserveRequest,
    SettleResponse, Shaped, parse_json,
};
use schemars::JsonSchema;
use serde_json::json;
use tokio::sync::Semaphore;
use uuid::Uuid;

use super::{reads, reservation_id};
use crate::auth::may::{self, Right};
use crate::auth::{Admin, AdminOrKey, Spender};
use crate::http::{
    Answer, Call, Caller, Described, Failure, Id, Json, Operation, RawBody, SMALL_BODY,
};

type Replied<Shape> = Answer<Shaped<Shape, Reply>>;

/// A command's body, or why it is none. The refusal waits, because the key is judged first.
pub(super) struct Sent<T> {
    request: Result<T, ApiError>,
    key_header: Option<HeaderValue>,
}

impl<T: Mendable + Send + 'static> FromRequest<()> for Sent<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &()) -> Result<Self, Failure> {
        let (mut head, body) = request.into_parts();
        let request = match RawBody::read(&Call::of(&head), body).await {
            Ok(RawBody(bytes)) if bytes.len() <= SMALL_BODY => T::parse_mending(&bytes),
            Ok(RawBody(bytes)) if let Ok(request) = parse_json(&bytes) => Ok(request),
            Ok(RawBody(bytes)) => Box::pin(mend_aside(bytes)).await,
            Err(error) => Err(error),
        };
        Ok(Self { request, key_header: head.headers.remove("x-idempotency-key") })
    }
}

/// Mending takes many times the body's size, and long enough to hold up other requests.
async fn mend_aside<T: Mendable + Send + 'static>(body: Bytes) -> Result<T, ApiError> {
    static TURN: Semaphore = Semaphore::const_new(1);
    let turn = TURN.acquire().await;
    let mended = tokio::task::spawn_blocking(move || (T::parse_mending(&body), turn).0).await;
    mended.unwrap_or_else(|_| Err(ApiError::unavailable("The server is stopping")))
}

impl<T: JsonSchema> Described for Sent<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.takes_body::<T>(true);
        operation.takes_parameter("header", "X-Idempotency-Key", false, &json!({"type": "string"}));
    }
}

/// Whether a kind of request gets evidence, when the server signs any.
#[derive(Clone, Copy, PartialEq)]
enum Attested {
    Yes,
    No,
}

impl<T: Mendable> Sent<T> {
    fn into_command(
        self,
        call: &Call,
        attested: Attested,
        make: impl FnOnce(T) -> Result<Command, ApiError>,
    ) -> Result<Command, ApiError> {
        let request = self.request?;
        let witness = |it: &T| Witness::new(it, call.ids.request_id(), call.ids.trace_id());
        let witness = (attested == Attested::Yes && call.app.notary.is_some()).then(|| {
            witness(&request).or_else(|error| witness(&request.within_doubles().ok_or(error)?))
        });
        let command = Command { witness: witness.transpose()?, ..make(request)? };
        if self.key_header.is_some_and(|key| key.as_bytes() != command.idempotency.key.as_bytes()) {
            return Err(ApiError::invalid(
                "X-Idempotency-Key",
                "must equal the body's idempotency_key",
            ));
        }
        Ok(command)
    }
}

/// `make` gets the id of the key's tenant.
async fn submit<T: Mendable, Shape>(
    spender: Spender<impl Right>,
    sent: Sent<T>,
    attested: Attested,
    make: impl FnOnce(&str, T) -> Result<Command, ApiError>,
) -> Replied<Shape> {
    let holder = &spender.0;
    let tenant_id = &holder.key.tenant_id;
    match sent.into_command(holder, attested, |request| make(tenant_id, request)) {
        Ok(command) => run(holder, tenant_id.clone(), command).await,
        Err(error) => Err(Box::pin(spender.refuse(error)).await.into()),
    }
}

async fn run<Shape>(call: &Arc<Call>, tenant_id: TenantId, command: Command) -> Replied<Shape> {
    Ok(Json(call.app.writer.run(tenant_id, call.caller(), command).await?.reply.into()))
}

pub(super) async fn decide(
    spender: Spender<may::Reserve>,
    sent: Sent<DecideRequest>,
) -> Replied<Evaluation> {
    submit(spender, sent, Attested::Yes, Command::decide).await
}

pub(super) async fn reserve(
    spender: Spender<may::Reserve>,
    sent: Sent<ReserveRequest>,
) -> Replied<ReserveAnswer> {
    let make = |tenant: &str, request| Command::reserve(tenant, Uuid::now_v7(), request);
    submit(spender, sent, Attested::Yes, make).await
}

pub(super) async fn direct_event(
    spender: Spender<may::Charge>,
    sent: Sent<DirectEventRequest>,
) -> Result<(StatusCode, Json<Shaped<DirectEventResponse, Reply>>), Failure> {
    let make = |tenant: &str, request| Command::direct_event(tenant, Uuid::now_v7(), request);
    Ok((StatusCode::CREATED, submit(spender, sent, Attested::No, make).await?))
}

pub(super) async fn commit(
    spender: Spender<may::Commit>,
    Id(id): Id,
    sent: Sent<CommitRequest>,
) -> Replied<SettleResponse> {
    let make = |tenant: &str, request| Ok(Command::commit(tenant, reservation_id(&id), request));
    submit(spender, sent, Attested::Yes, make).await
}

pub(super) async fn extend(
    spender: Spender<may::Extend>,
    Id(id): Id,
    sent: Sent<ExtendRequest>,
) -> Replied<ExtendResponse> {
    let make = |tenant: &str, request| Ok(Command::extend(tenant, reservation_id(&id), request));
    submit(spender, sent, Attested::No, make).await
}

pub(super) enum Releaser {
    Admin(Arc<Call>),
    Key(Spender<may::Release>),
}

impl Caller for Releaser {
    const SCHEMES: &[&str] = AdminOrKey::<may::Release>::SCHEMES;
}

impl FromRequestParts<()> for Releaser {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        match Admin::on_behalf(request)? {
            Some(call) => Ok(Self::Admin(call)),
            None => Spender::from_request_parts(request, &()).await.map(Self::Key),
        }
    }
}

pub(super) async fn release(
    releaser: Releaser,
    Id(id): Id,
    sent: Sent<ReleaseRequest>,
) -> Replied<SettleResponse> {
    let id = reservation_id(&id);
    let make = |tenant: &str, request| Ok(Command::release(tenant, id, request));
    let call = match releaser {
        Releaser::Key(spender) => return submit(spender, sent, Attested::Yes, make).await,
        Releaser::Admin(call) => call,
    };
    sent.request.as_ref().map_err(Clone::clone)?;
    let tenant_id = call.app.store.read(move |tx| reads::find(tx, id)).await?.tenant_id;
    let command = sent.into_command(&call, Attested::Yes, |request| make(&tenant_id, request))?;
    run(&call, tenant_id, command).await
}
