//! Requests that go through the writer.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use cyclesd_ledger::{Command, Reply};
use cyclesd_protocol::{
    ApiError, CommitRequest, DecideRequest, DirectEventRequest, ExtendRequest, ReleaseRequest,
    ReserveRequest, Timestamp, parse_json,
};
use serde::de::DeserializeOwned;
use serde_json::json;
use uuid::Uuid;

use super::{reads, reservation_id};
use crate::admin::Deed;
use crate::auth::may::{self, Right};
use crate::auth::{Admin, Spender};
use crate::http::{Answer, Call, Failure, Id, Json, RawBody};
use crate::writer::Actor;

/// A command's body, or why it is none. The refusal waits, because the key is judged first.
pub(super) struct Sent<T> {
    request: Result<T, ApiError>,
    key_header: Option<HeaderValue>,
    size: usize,
}

impl<T: DeserializeOwned> FromRequest<()> for Sent<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &()) -> Result<Self, Failure> {
        let (mut head, body) = request.into_parts();
        let body = RawBody::read(&Call::of(&head), body).await;
        Ok(Self {
            size: body.as_ref().map_or(0, |RawBody(bytes)| bytes.len()),
            request: body.and_then(|RawBody(bytes)| parse_json(&bytes)),
            key_header: head.headers.remove("x-idempotency-key"),
        })
    }
}

impl<T> Sent<T> {
    fn into_command(
        self,
        make: impl FnOnce(T) -> Result<Command, ApiError>,
    ) -> Result<Command, ApiError> {
        let command = make(self.request?)?;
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
async fn submit<T>(
    spender: Spender<impl Right>,
    sent: Sent<T>,
    make: impl FnOnce(&str, T) -> Result<Command, ApiError>,
) -> Answer<Reply> {
    let (holder, size) = (&spender.0, sent.size);
    let tenant_id = &holder.key.tenant_id;
    match sent.into_command(|request| make(tenant_id, request)) {
        Ok(command) => {
            let actor = Actor::Key(holder.key.clone());
            Ok(Json(holder.app.writer.run(tenant_id.clone(), actor, command, size).await?.reply))
        }
        Err(error) => Err(spender.refuse(error).await.into()),
    }
}

pub(super) async fn decide(
    spender: Spender<may::Reserve>,
    sent: Sent<DecideRequest>,
) -> Answer<Reply> {
    submit(spender, sent, Command::decide).await
}

pub(super) async fn reserve(
    spender: Spender<may::Reserve>,
    sent: Sent<ReserveRequest>,
) -> Answer<Reply> {
    submit(spender, sent, |tenant, request| Command::reserve(tenant, Uuid::now_v7(), request)).await
}

pub(super) async fn direct_event(
    spender: Spender<may::Charge>,
    sent: Sent<DirectEventRequest>,
) -> Result<(StatusCode, Json<Reply>), Failure> {
    let make = |tenant: &str, request| Command::direct_event(tenant, Uuid::now_v7(), request);
    Ok((StatusCode::CREATED, submit(spender, sent, make).await?))
}

pub(super) async fn commit(
    spender: Spender<may::Commit>,
    Id(id): Id,
    sent: Sent<CommitRequest>,
) -> Answer<Reply> {
    submit(spender, sent, |tenant, request| {
        Ok(Command::commit(tenant, reservation_id(&id), request))
    })
    .await
}

pub(super) async fn extend(
    spender: Spender<may::Extend>,
    Id(id): Id,
    sent: Sent<ExtendRequest>,
) -> Answer<Reply> {
    submit(spender, sent, |tenant, request| {
        Ok(Command::extend(tenant, reservation_id(&id), request))
    })
    .await
}

pub(super) enum Releaser {
    Admin(Admin),
    Key(Spender<may::Release>),
}

impl FromRequestParts<()> for Releaser {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &()) -> Result<Self, Failure> {
        match Admin::if_presented(request)? {
            Some(admin) => Ok(Self::Admin(admin)),
            None => Spender::from_request_parts(request, &()).await.map(Self::Key),
        }
    }
}

pub(super) async fn release(
    releaser: Releaser,
    Id(id): Id,
    sent: Sent<ReleaseRequest>,
) -> Answer<Reply> {
    let id = reservation_id(&id);
    let make = |tenant: &str, request| Ok(Command::release(tenant, id, request));
    let admin = match releaser {
        Releaser::Key(spender) => return submit(spender, sent, make).await,
        Releaser::Admin(admin) => admin,
    };
    let (reason, size) = (sent.request.as_ref().map_err(Clone::clone)?.reason.clone(), sent.size);
    let tenant_id = reads::find(&admin, id).await?.tenant_id;
    let command = sent.into_command(|request| make(&tenant_id, request))?;
    let deed = Deed::new("releaseReservation", &tenant_id, "reservation", id)
        .with(json!({"reason": reason}));
    let entry = deed.into_entry(&admin, Timestamp(admin.app.store.clock().now_ms()));
    Ok(Json(
        admin.app.writer.run(tenant_id, Actor::Admin(entry.into()), command, size).await?.reply,
    ))
}
