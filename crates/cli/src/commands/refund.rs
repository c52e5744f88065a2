use anyhow::Result;
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{Amount, Text};
use uuid::Uuid;

use crate::failure::Exit;
use crate::fields::typed;
use crate::input;
use crate::once::Once;
use crate::session::Session;
use crate::view::time;

#[derive(clap::Args)]
pub struct Options {
    /// As `cyclesd charges` shows it
    charge_id: Uuid,
    /// Such as '$0.40' [default: all of its cost that has not been refunded]
    #[arg(value_parser = input::amount)]
    amount: Option<Amount>,
    /// For the audit log
    #[arg(long)]
    reason: Text<512, 1>,
    #[command(flatten)]
    once: Once,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self { charge_id, amount, reason, once } = self;
        let query = ChargeQuery { id: Some(charge_id), sort_dir: None };
        let items =
            session.api.charges(&Default::default(), &Default::default(), &query).all().await?;
        let unknown =
            || Exit::NotFound.because(format!("no commit or direct event has the id {charge_id}"));
        let charge = items.iter().find(|it| it.kind.is_booked()).ok_or_else(unknown)?;
        let cost = |items: &[Charge]| {
            let sum: i128 = items.iter().map(Charge::cost).sum();
            charge.unit.of(sum.abs().try_into().unwrap_or(i64::MAX))
        };
        let (scope, action, left) = (&charge.scope_path, &charge.action_name, cost(&items));
        let part = amount.map_or("All".into(), |amount| amount.to_string());
        session.confirm(&[
            format!(
                "{scope} called {action} {}, and that stands at {left}.",
                time(charge.timestamp)
            ),
            format!("{part} of it will be refunded. This cannot be undone."),
        ])?;
        let (tenant_id, amount) = (typed(&charge.tenant)?, amount.map(LooseAmount::InUnit));
        let request = |idempotency_key| RefundRequest {
            idempotency_key,
            tenant_id,
            charge_id,
            reason,
            amount,
        };
        let refund = once.send(|key| session.api.refund(&request(key))).await?;
        session.done(&refund, format!("Refunded {}.", cost(std::slice::from_ref(&refund))));
        Ok(())
    }
}
