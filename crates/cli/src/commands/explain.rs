use anyhow::Result;
use cyclesd_protocol::SignedAmount;
use cyclesd_protocol::money::reworded;
use serde_json::{Value, json};

use crate::failure::Exit;
use crate::input::{self, Scope};
use crate::session::Session;
use crate::terminal::{say, say_json};
use crate::view::Column::{self, Derived, Field};
use crate::view::{self, exact, in_unit_of, plain};

const LEDGER_COLUMNS: &[Column] = &[
    Derived("VERDICT", verdict),
    Field("LEDGER", "/scope"),
    Derived("REMAINING", |it| in_unit_of(it, &it["remaining"])),
    Derived("OF", |it| in_unit_of(it, &it["allocated"])),
    Field("PERIOD ENDS", "/period_end"),
    Derived("NOTE", |it| match it["status"].as_str() {
        Some("ACTIVE") => json!((it["exists"] == false).then_some("made on first use")),
        _ => it["status"].clone(),
    }),
];

const POLICY_COLUMNS: &[Column] = &[
    Derived("VERDICT", verdict),
    Field("POLICY", "/name"),
    Field("PATTERN", "/scope_pattern"),
    Field("PRIORITY", "/priority"),
];

#[derive(clap::Args)]
#[command(after_help = "Nothing is reserved. Exits with 8 if the request would be denied.")]
pub struct Options {
    /// Who spends, such as acme/workspace:prod/agent:bot
    #[arg(value_parser = input::scope)]
    subject: Scope,
    /// The estimate, such as '$0.25' or '4k tokens'
    #[arg(value_parser = input::amount)]
    amount: SignedAmount,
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

fn verdict(limit: &Value) -> Value {
    if limit["denial"].is_null() { "ok" } else { "DENIES" }.into()
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let levels: Option<Value> =
            self.subject.0.split('/').map(|it| it.split_once(':')).collect();
        let mut subject = levels
            .ok_or_else(|| Exit::Invalid.because("each part of a subject must be level:name"))?;
        subject["dimensions"] = json!(input::object(&self.dimensions));
        let action = json!({"kind": self.kind, "name": self.action});
        let body = json!({"subject": subject, "action": action, "estimate": self.amount});
        let answer = session.admin.post("/v1/x-cyclesd/explain").body(body).send().await?;
        if session.json {
            say_json(&answer)
        } else {
            self.print(&answer)
        }
        if answer["decision"] != "DENY" {
            return Ok(());
        }
        let (message, code) = (reworded(&plain(&answer["message"])), plain(&answer["reason_code"]));
        Err(Exit::Denied.because(format!("{message} ({code})")))
    }

    fn print(&self, answer: &Value) {
        let (decision, amount) = (plain(&answer["decision"]), exact(&json!(self.amount)));
        say(format!("{decision}: {amount} for {}", self.subject.0));
        for (field, columns) in [("ledgers", LEDGER_COLUMNS), ("policies", POLICY_COLUMNS)] {
            let mut limits = answer[field].as_array().cloned().unwrap_or_default();
            limits.iter_mut().for_each(|limit| limit["unit"] = json!(self.amount.unit));
            if !limits.is_empty() {
                say("");
                view::table(columns, &limits);
            }
        }
        if decision != "DENY" {
            let terms =
                ["caps", "overage_policy", "default_ttl_ms", "max_ttl_ms", "max_extensions"];
            say("");
            view::details(&terms.map(|term| (term, answer[term].clone())).into_iter().collect());
        }
    }
}
