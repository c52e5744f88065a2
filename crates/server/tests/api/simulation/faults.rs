//! What can befall a request. None of it needs a hook in the server.

use proptest::prelude::*;
use proptest::sample::select;

use super::simulator::{Simulator, configure};
use crate::harness::*;

/// Most are written after the budgets, so the transaction has something to roll back.
const TABLES: &[&str] = &[
    "answers",
    "audit_log",
    "budgets",
    "direct_events",
    "events",
    "holds",
    "line_items",
    "usage_totals",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// The transaction fails if and when it gets to this table.
    MissingTable(&'static str),
    ClosedStore,
    /// The request takes effect, and the client sends it again.
    LostReply,
    LostReplyAndRestart,
    /// Copies race, and may share a batch.
    Copies,
}

impl Fault {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::MissingTable(_) | Self::ClosedStore)
    }
}

pub(super) fn faults() -> impl Strategy<Value = Fault> {
    prop_oneof![
        12 => select(TABLES).prop_map(Fault::MissingTable),
        1 => Just(Fault::ClosedStore),
        4 => Just(Fault::LostReply),
        1 => Just(Fault::LostReplyAndRestart),
        4 => Just(Fault::Copies),
    ]
}

impl Simulator {
    /// Sends the request until it is answered. Each answer must be what one delivery would have had.
    pub async fn deliver(&mut self, request: Request, fault: Option<Fault>) -> Vec<Response> {
        let mut answers = Vec::new();
        let first = request.at(&self.app().admin);
        match fault {
            None => {}
            Some(Fault::MissingTable(table)) => {
                self.app().sql(&format!("ALTER TABLE {table} RENAME TO away")).await;
                let answer = first.await;
                self.app().sql(&format!("ALTER TABLE away RENAME TO {table}")).await;
                if answer.status < 500 {
                    return vec![answer];
                }
                self.require_no_trace(answer, 500).await;
            }
            Some(Fault::ClosedStore) => {
                self.app().store.close().await;
                let answer = first.await;
                self.restart().await;
                self.require_no_trace(answer, 503).await;
            }
            Some(Fault::LostReply) => answers.push(first.await),
            Some(Fault::LostReplyAndRestart) => {
                answers.push(first.await);
                self.restart().await;
            }
            Some(Fault::Copies) => return at_once(vec![first; 3]).await,
        }
        answers.push(request.at(&self.app().admin).await);
        answers
    }

    /// The model has not heard of the request yet.
    async fn require_no_trace(&mut self, answer: Response, status: u16) {
        answer.refused(status, "INTERNAL_ERROR");
        self.outcomes.push(format!("failed with {status}"));
        self.audit_ledgers().await;
        self.audit_records().await;
    }

    async fn restart(&mut self) {
        self.app = Some(self.app.take().unwrap().restart_with(configure).await);
    }
}
