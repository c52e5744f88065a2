//! Writes other than batches. Those that wait together share one commit, and so one fsync.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{FairMutex, Mutex};
use tokio::sync::oneshot;

use super::{Session, closed, perform};
use crate::store::Work;
use crate::{Clock, Error, Result};

/// A group takes no further write after this long, because the next batch waits for it.
const GROUP_TIME: Duration = Duration::from_millis(1);

/// Tells a write's caller its outcome, given that of the commit.
type Reply = Box<dyn FnOnce(&Result<()>) + Send>;
type Write = Box<dyn FnOnce(&Session) -> Reply + Send>;

#[derive(Default)]
pub(super) struct GroupCommit {
    waiting: Arc<Mutex<VecDeque<Write>>>,
    /// Admits one group at a time, so that no more than one ever delays a batch.
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl GroupCommit {
    pub async fn write<T: Send + 'static>(
        &self,
        writer: &Arc<FairMutex<Option<Session>>>,
        clock: Clock,
        work: impl Work<T>,
    ) -> Result<T> {
        let (caller, mut outcome) = oneshot::channel();
        self.waiting.lock().push_back(Box::new(move |session| {
            if caller.is_closed() {
                return Box::new(|_| ());
            }
            let result = session.attempt(|| perform(session, clock, work));
            Box::new(move |commit| {
                // A refusal may rest on what the writes before it did.
                let _ = caller.send(match (result, commit) {
                    (Ok(_) | Err(Error::Refused(_)), Err(error)) => Err(error.clone()),
                    (result, _) => result,
                });
            })
        }));
        loop {
            tokio::select! {
                biased;
                outcome = &mut outcome => return outcome.map_err(|_| closed())?,
                turn = self.turn.clone().lock_owned() => {
                    let (writer, waiting) = (writer.clone(), self.waiting.clone());
                    tokio::task::spawn_blocking(move || {
                        match &*writer.lock() {
                            Some(session) => commit_group(session, &waiting),
                            None => waiting.lock().clear(),
                        }
                        drop(turn);
                    });
                }
            }
        }
    }
}

fn commit_group(session: &Session, waiting: &Mutex<VecDeque<Write>>) {
    let next = || waiting.lock().pop_front();
    let (mut replies, started) = (Vec::new(), Instant::now());
    let commit = session.transact(None, || {
        while let Some(write) = next() {
            replies.push(write(session));
            if started.elapsed() > GROUP_TIME {
                break;
            }
        }
        Ok(())
    });
    // Without a transaction a write fails by itself, which spares it waiting for one forever.
    if commit.is_err() && replies.is_empty() {
        replies.extend(next().map(|write| write(session)));
    }
    replies.into_iter().for_each(|reply| reply(&commit));
}
