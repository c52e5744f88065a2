//! Taking batches from the queue, and what happens when one cannot be written as it is.

use std::sync::Arc;

use cyclesd_protocol::{ApiError, ErrorCode};
use cyclesd_store::{Error, Lock};

use super::batch::{Batch, Verdicts};
use super::queue::Turn;
use crate::app::App;

#[derive(Clone)]
pub(super) struct Lane(pub Arc<App>);

impl Lane {
    pub async fn run(self) {
        while let Some(turns) = self.0.writer.queue.take().await {
            for locked_elsewhere in self.serve(turns, Lock::Skip).await {
                self.0.writer.tasks.spawn(self.clone().wait_aside(locked_elsewhere));
            }
        }
    }

    async fn wait_aside(self, mut turn: Turn) {
        let _connection = self.0.writer.aside.acquire().await;
        self.0.writer.queue.top_up(&mut turn);
        for mut absent in self.serve(vec![turn], Lock::Wait).await {
            let message = "The tenant is missing from the store";
            absent.fail(&ApiError::new(ErrorCode::InternalError, message));
            self.0.writer.queue.give_back(absent);
        }
    }

    /// Answers the turns' jobs, and returns the turns whose tenant's lock it did not get.
    async fn serve(&self, mut turns: Vec<Turn>, lock: Lock) -> Vec<Turn> {
        let mut skipped = Vec::new();
        match self.commit(&turns, lock).await {
            Ok(verdicts) => {
                for (mut turn, verdicts) in turns.into_iter().zip(verdicts) {
                    match verdicts {
                        Some(verdicts) => {
                            turn.answer(verdicts);
                            self.0.writer.queue.give_back(turn);
                        }
                        None => skipped.push(turn),
                    }
                }
                return skipped;
            }
            Err(Error::Fault(_)) => {
                for turn in &mut turns {
                    self.serve_singly(turn).await;
                }
            }
            Err(error) => {
                let error = error.into();
                turns.iter_mut().for_each(|turn| turn.fail(&error));
            }
        }
        turns.into_iter().for_each(|turn| self.0.writer.queue.give_back(turn));
        skipped
    }

    /// After a fault, so that the job that meets a bad row fails without its neighbours.
    async fn serve_singly(&self, turn: &mut Turn) {
        for job in std::mem::take(&mut turn.jobs) {
            let mut single = [Turn { tenant_id: turn.tenant_id.clone(), jobs: vec![job] }];
            match self.commit(&single, Lock::Wait).await {
                Ok(mut verdicts) => single[0].answer(verdicts.remove(0).unwrap_or_default()),
                Err(error) => single[0].fail(&error.into()),
            }
            turn.jobs.append(&mut single[0].jobs);
        }
    }

    async fn commit(&self, turns: &[Turn], lock: Lock) -> Result<Verdicts, Error> {
        Batch { app: self.0.clone(), shares: turns.iter().map(Turn::share).collect(), lock }
            .commit()
            .await
    }
}
