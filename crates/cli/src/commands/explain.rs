use anyhow::Result;
use cyclesd_protocol::admin::{BudgetStatus, ExplainedLedger, ExplainedPolicy, Explanation, Term};
use cyclesd_protocol::{Amount, Decision, Denial, Unit};
use serde_json::{Value, json};

use crate::failure::Exit;
use crate::fields::typed;
use crate::input;
use crate::session::Session;
use crate::terminal::{say, say_json};
use crate::view::{self, Column, exact, time};

const LEDGER_COLUMNS: &[Column<(Unit, ExplainedLedger)>] = &[
    ("VERDICT", |(_, it)| verdict(&it.denial)),
    ("LEDGER", |(_, it)| json!(it.scope)),
    ("REMAINING", |(unit, it)| json!(unit.of(it.remaining))),
    ("OF", |(unit, it)| json!(unit.of(it.allocated))),
    ("PREPAID", |(unit, it)| json!((it.credit != 0).then(|| unit.of(it.credit)))),
    ("PERIOD ENDS", |(_, it)| json!(it.period_end.map(time))),
    ("NOTE", |(_, it)| match it.status {
        BudgetStatus::Active => json!((!it.exists).then_some("made on first use")),
        status => json!(status),
    }),
];

const POLICY_COLUMNS: &[Column<ExplainedPolicy>] = &[
    ("VERDICT", |it| verdict(&it.denial)),
    ("POLICY", |it| json!(it.name)),
    ("PATTERN", |it| json!(it.scope_pattern)),
    ("PRIORITY", |it| json!(it.priority)),
];

#[derive(clap::Args)]
#[command(after_help = "Nothing is reserved. Exits with 8 if the request would be denied.")]
pub struct Options {
    /// Who spends, such as acme/workspace:prod/agent:bot
    #[arg(value_parser = input::scope)]
    subject: Term,
    /// The estimate, such as '$0.25' or '4k tokens'
    #[arg(value_parser = input::amount)]
    amount: Amount,
    /// The action's name: a model or a tool
    #[arg(long, value_name = "NAME", default_value = "any")]
    action: String,
    /// The action's kind
    #[arg(long, default_value = "llm.completion")]
    kind: String,
    /// One of the subject's dimensions. Repeat for several
    #[arg(long = "dimension", value_name = "KEY=VALUE", value_parser = input::pair)]
    dimensions: Vec<(String, String)>,
}

fn verdict(denial: &Option<String>) -> Value {
    if denial.is_none() { "ok" } else { "DENIES" }.into()
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let levels: Option<Value> = self.subject.split('/').map(|it| it.split_once(':')).collect();
        let mut subject = levels
            .ok_or_else(|| Exit::Invalid.because("each part of a subject must be level:name"))?;
        subject["dimensions"] = json!(input::object(&self.dimensions));
        let action = json!({"kind": self.kind, "name": self.action});
        let request =
            typed(json!({"subject": subject, "action": action, "estimate": self.amount}))?;
        let answer = session.api.explain(&request).await?;
        if session.json {
            say_json(&answer)
        } else {
            self.print(&answer)
        }
        if answer.decision != Decision::Deny {
            return Ok(());
        }
        let why = answer.cause.as_ref().map(Denial::for_people).or(answer.message);
        Err(Exit::Denied.because(format!("{} ({})", exact(why), exact(answer.reason_code))))
    }

    fn print(&self, answer: &Explanation) {
        say(format!("{}: {} for {}", answer.decision, self.amount, self.subject));
        let ledgers: Vec<_> =
            answer.ledgers.iter().map(|it| (self.amount.unit, it.clone())).collect();
        if !ledgers.is_empty() {
            say("");
            view::table(LEDGER_COLUMNS, &ledgers);
        }
        if !answer.policies.is_empty() {
            say("");
            view::table(POLICY_COLUMNS, &answer.policies);
        }
        if answer.decision != Decision::Deny {
            say("");
            view::details(json!({
                "caps": answer.caps, "overage_policy": answer.overage_policy,
                "default_ttl_ms": answer.default_ttl_ms, "max_ttl_ms": answer.max_ttl_ms,
                "max_extensions": answer.max_extensions,
            }));
        }
    }
}
