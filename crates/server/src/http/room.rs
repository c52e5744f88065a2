//! Charging a request's body and its answer to the [`super::Memory`].

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::Response;
use cyclesd_engine::keys::unknown_key;
use cyclesd_ledger::Need;
use cyclesd_protocol::ApiError;
use hyper::body::{Frame, SizeHint};

use super::memory::{Party, Purpose, Room};
use super::{Call, Principal};

/// A body this small takes no room and never waits. The limit on connections bounds those.
pub(crate) const SMALL_BODY: usize = 8 << 10;

/// A command holds its body's content, the text of its fingerprint, and that of its evidence.
pub(super) const COPIES: usize = 3;

/// Just inside the five seconds that the SDKs wait for an answer.
const PATIENCE: Duration = Duration::from_secs(4);

impl Call {
    fn memory_party(&self) -> Party {
        match self.principal.get() {
            Some(Principal::Key(key)) => Party::Tenant(key.tenant_id.clone()),
            Some(_) => Party::Operator,
            None => self.page_party.get().cloned().unwrap_or_else(|| Party::at(self.source)),
        }
    }

    /// The room lasts as long as the call, which a command keeps alive while it is queued.
    pub(super) async fn wait_for_room(&self, body_bytes: usize) -> Result<(), ApiError> {
        if let Some(key) = self.key() {
            // It may have come from the cache, which only the writer checks.
            let (key, now_ms) = self.app.credentials.current(key.secret_hash).await?;
            key.ok_or_else(unknown_key)?.authorize(Need::NOTHING, now_ms)?;
        }
        let room = self.app.memory.wait_for_room(self.memory_party(), COPIES * body_bytes);
        let room = tokio::time::timeout(PATIENCE.min(self.app.settings.body_timeout), room).await;
        let busy = "Too many large bodies are on their way; retry with the same request";
        *self.room.lock() = Some(room.map_err(|_| ApiError::unavailable(busy))?);
        Ok(())
    }

    /// Only an answer that is streamed needs this from its handler, for the most that it holds.
    pub fn make_room_for_answer(&self, bytes: usize) -> Result<(), ApiError> {
        if bytes <= SMALL_BODY {
            return Ok(());
        }
        let mut room = self.room.lock();
        let room = room.get_or_insert_with(|| self.app.memory.empty_room(self.memory_party()));
        let busy = "There is no room for so large an answer; retry, or ask for less";
        room.resize(bytes, Purpose::Answer).then_some(()).ok_or_else(|| ApiError::unavailable(busy))
    }

    /// Charges the response's body until its last byte has been sent.
    pub(super) fn charge_for(&self, response: &mut Response) -> Result<(), ApiError> {
        match response.body().size_hint().exact().map(|bytes| bytes as usize) {
            Some(..=SMALL_BODY) => return Ok(()),
            Some(bytes) => self.make_room_for_answer(bytes)?,
            None => {}
        }
        if let Some(room) = self.room.lock().take() {
            let content = std::mem::take(response.body_mut());
            *response.body_mut() = Body::new(Charged { content, room: Arc::new(room) });
        }
        Ok(())
    }
}

/// Each piece holds the room too, since hyper drops a body as soon as it has queued the last one.
struct Charged<T> {
    content: T,
    room: Arc<Room>,
}

impl AsRef<[u8]> for Charged<Bytes> {
    fn as_ref(&self) -> &[u8] {
        &self.content
    }
}

impl HttpBody for Charged<Body> {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = Pin::new(&mut self.content).poll_frame(context);
        let charged = |content| Bytes::from_owner(Charged { content, room: self.room.clone() });
        frame.map_ok(|frame| frame.map_data(charged))
    }

    fn is_end_stream(&self) -> bool {
        self.content.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.content.size_hint()
    }
}
