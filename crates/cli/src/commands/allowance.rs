use anyhow::Result;
use cyclesd_client::{parse_period, spoken_period};
use cyclesd_protocol::admin::{
    Allowance, AllowanceRule, BudgetLedger, Exception, Field, STOP_PREFIX, TenantId,
};
use cyclesd_protocol::{ALLOWANCE_SEGMENT, Amount, Count, Every, Name, Zone, money};
use serde_json::{Value, json};

use super::prepaid::Loss;
use super::{agent, budget, in_flight};
use crate::failure::Exit;
use crate::fields::{Fields, edit, field_names, given, merged, typed};
use crate::session::Session;
use crate::view::{self, Column, counted, exact};
use crate::{input, renewal, terminal};

const COLUMNS: &[Column<Allowance>] = &[
    ("TENANT", |it| json!(it.tenant_id)),
    ("ALLOWANCE", |it| json!(it.name)),
    ("AMOUNT", |it| json!(it.rule.unit.of(it.rule.amount.get()))),
    ("EVERY", |it| json!(period(&it.rule))),
    ("ZONE", |it| json!(it.rule.renew.as_ref().map(|renew| &renew.time_zone))),
    ("PER", |it| json!(it.rule.per)),
    ("MATCH", |it| json!(it.rule.conditions)),
    ("EXCEPTIONS", |it| json!(Some(it.rule.exceptions.len()).filter(|&count| count > 0))),
    ("FORGET AFTER", |it| json!(it.rule.forget_after.as_ref().map(spoken_period))),
    ("LEDGERS", |it| json!(it.ledgers)),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List allowances
    List {
        #[arg(long, short)]
        tenant: Option<TenantId>,
    },
    /// Show an allowance, and what each of its ledgers has left
    Show(Named),
    /// Create an allowance, or change what is given and keep the rest
    #[command(visible_alias = "create")]
    #[command(
        after_help = "Example: cyclesd allowance set acme daily '$5' --per agent --every day"
    )]
    Set {
        #[command(flatten)]
        allowance: Named,
        #[command(flatten)]
        rule: Box<Rule>,
    },
    /// Delete an allowance, which lifts its limit
    Delete(Named),
}

#[derive(clap::Args)]
pub struct Named {
    tenant: TenantId,
    /// Such as daily
    name: String,
}

#[derive(clap::Args)]
pub struct Rule {
    /// What each ledger gets, such as '$5', 5usd or '2M tokens'
    #[arg(value_parser = input::amount)]
    amount: Amount,
    /// A ledger for each value of a level, action_kind, action_name or dimensions.KEY
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    per: Option<Vec<Field>>,
    /// Only for requests with this value. Repeat for several fields
    #[arg(id = "match", long = "match", value_name = "FIELD=VALUE", value_parser = input::pair)]
    conditions: Vec<(String, String)>,
    /// Renew every hour, day, week, month or year, or after a duration such as 6h
    #[arg(long, value_name = "PERIOD")]
    every: Option<String>,
    /// Whose calendar the periods follow [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<Zone>,
    /// The start of any one period, as a date or a time in that zone
    #[arg(long, value_name = "WHEN")]
    anchor: Option<String>,
    /// Carry what is unspent into the next period, up to this much
    #[arg(long = "carry-over", value_name = "AMOUNT", value_parser = input::amount)]
    carry_over_up_to: Option<Amount>,
    /// Delete a ledger, with its spend, once it has been idle for this long: 90min, 12h, 7d or month
    #[arg(long, value_name = "DURATION", value_parser = parse_period)]
    forget_after: Option<Every>,
    /// Another amount for some: --except agent=research '$50'. Repeat for several
    #[arg(long = "except", num_args = 2, value_names = ["FIELD=VALUE", "AMOUNT"])]
    exceptions: Vec<String>,
    /// Drop what the allowance had there
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    #[arg(value_parser = ["match", "exceptions", "renew", "carry_over_up_to", "forget_after"])]
    clear: Vec<String>,
}

fn period(rule: &AllowanceRule) -> String {
    rule.renew.as_ref().map(|renew| spoken_period(&renew.every)).unwrap_or_default()
}

/// `$5.00 every day for each agent where workspace=prod`.
fn described(rule: &AllowanceRule) -> String {
    let (per, conditions) = (exact(&rule.per), exact(&rule.conditions));
    let parts = [("every", period(rule)), ("for each", per), ("where", conditions)];
    let parts = parts.iter().filter(|(_, text)| !text.is_empty());
    let amount = money::display(rule.unit, rule.amount.get());
    parts.fold(amount, |so_far, (words, text)| format!("{so_far} {words} {text}"))
}

/// A rule's figures are bare numbers. These are its fields with each written in its unit.
pub fn with_amounts(rule: &AllowanceRule) -> Fields {
    let text = |figure: Count| money::display(rule.unit, figure.get());
    let exception = |it: &Exception| json!({"for": it.conditions, "amount": text(it.amount)});
    let amounts = given(json!({
        "amount": text(rule.amount),
        "carry_over_up_to": rule.carry_over_up_to.filter(|most| most.get() > 0).map(text),
        "exceptions": rule.exceptions.iter().map(exception).collect::<Value>(),
    }));
    given(rule).into_iter().chain(amounts).collect()
}

/// The server would fold capitals, and two entries of a file could then be one allowance.
pub fn check_name(name: &str) -> Result<(), String> {
    let cause = match name.parse::<Name>() {
        Err(cause) => cause.to_owned(),
        Ok(_) if name.contains(char::is_uppercase) => "must be in lowercase".into(),
        Ok(_) if name.starts_with('.') => "must not begin with a dot".into(),
        Ok(_) if agent::is_stop(name) => {
            format!("must not begin with {STOP_PREFIX:?}, as stops do")
        }
        Ok(_) => return Ok(()),
    };
    Err(format!("an allowance's name {cause}"))
}

impl Rule {
    /// These flags, over the allowance as it stands.
    fn over(self, current: Option<&AllowanceRule>) -> Result<AllowanceRule> {
        let Amount { unit, amount } = self.amount;
        let figure = |sum: Amount| match sum.unit == unit {
            true => Ok(sum.amount),
            false => {
                Err(Exit::Invalid.because(format!("{sum} is not in the unit of {}", self.amount)))
            }
        };
        let mut kept = given(current);
        kept.retain(|part, _| !self.clear.contains(part));
        let kept: AllowanceRule = merged(kept, json!({"unit": unit, "amount": amount}))?;

        let mut exceptions = kept.exceptions.to_vec();
        for (at, pair) in self.exceptions.chunks(2).enumerate() {
            let refuse = |cause| Exit::Invalid.because(format!("--except: {cause}"));
            let conditions = input::conditions(&pair[0]).map_err(|it| refuse(it.to_owned()))?;
            let conditions = typed(conditions).map_err(|it| refuse(it.message))?;
            let amount = figure(input::amount(&pair[1]).map_err(refuse)?)?;
            // The first that matches wins, so the new ones go before the old.
            exceptions.retain(|it| it.conditions != conditions);
            exceptions.insert(at.min(exceptions.len()), Exception { conditions, amount });
        }
        let moved = kept
            .renew
            .as_ref()
            .filter(|old| self.time_zone.is_some() && self.time_zone != old.time_zone);
        let anchor = self.anchor.or_else(|| renewal::local_anchor(moved?));
        let renew = json!({"every": self.every, "time_zone": self.time_zone, "anchor": anchor});
        let mut renew: Fields = merged(&kept.renew, renew)?;
        renewal::spell_out(&mut renew)?;
        let needs_period =
            !renew.is_empty() || self.carry_over_up_to.is_some_and(|it| it.amount.get() > 0);
        if needs_period && !renew.contains_key("every") {
            return Err(
                Exit::Invalid.because("--time-zone, --anchor and --carry-over need --every")
            );
        }
        let flags = json!({
            "forget_after": self.forget_after,
            "per": self.per, "exceptions": exceptions, "match": input::object(&self.conditions),
            "renew": Some(renew).filter(|renew| !renew.is_empty()),
            "carry_over_up_to": self.carry_over_up_to.map(figure).transpose()?,
        });
        Ok(merged(kept, flags)?)
    }
}

/// The first `most` of them.
pub async fn ledgers(
    session: &Session,
    tenant: &str,
    name: &str,
    most: usize,
) -> Result<Vec<BudgetLedger>> {
    let root = format!("tenant:{tenant}{ALLOWANCE_SEGMENT}{}", name.to_lowercase());
    // The root is also the start of other allowances' names.
    let mut found = budget::beginning_with(session, &root).first(1).await?;
    found.retain(|it| *it.scope == root);
    found.extend(budget::beginning_with(session, &(root + "/")).first(most).await?);
    Ok(found)
}

impl Named {
    async fn ledgers(&self, session: &Session) -> Result<Vec<BudgetLedger>> {
        ledgers(session, &self.tenant, &self.name, usize::MAX).await
    }

    async fn set(&self, session: &Session, rule: Rule) -> Result<()> {
        let Self { tenant, name } = self;
        check_name(name).map_err(|cause| Exit::Invalid.because(cause))?;
        // Reading one that is not there would leave a failure in the audit log.
        let all = session.api.allowances(tenant).all().await?;
        let found = all.into_iter().find(|it| it.name == *name);
        let current = found.as_ref().map(|it| &it.rule);
        let rule = rule.over(current)?;
        if let Some(old) = current.filter(|old| rule.unit == old.unit && rule.amount < old.amount) {
            let (old, new) = (described(old), described(&rule));
            let fate = format!("Allowance {name} will fall at once from {old} to {new}.");
            self.ask(session, fate).await?;
        }
        let allowance = match found {
            Some(old) => {
                let edit = edit(&old.rule, field_names::<AllowanceRule>(), &rule)?;
                let call = session.api.edit_allowance(tenant, name, &edit);
                session.update(format!("allowance {name}"), old, &edit, call).await?
            }
            None => {
                let new = session.api.create_allowance(tenant, name, &rule).await?;
                session.done(&new, format!("Created allowance {name}."));
                new
            }
        };
        if !session.json {
            let rule = &allowance.rule;
            let next =
                rule.renew.as_ref().map(|it| format!(" It next renews {}.", renewal::next(it)));
            terminal::say(format!(
                "Allowance {name} gives {}.{}",
                described(rule),
                next.unwrap_or_default()
            ));
        }
        Ok(())
    }

    async fn delete(&self, session: &Session) -> Result<()> {
        let (Self { tenant, name }, api) = (self, &session.api);
        let allowance = api.allowance(tenant, name).await?;
        let loss = Loss::of_deleting(session, tenant, name).await?;
        let fate = format!(
            "Allowance {name} will no longer limit spending to {}, and will forget what was spent.",
            described(&allowance.rule)
        );
        self.ask(session, Vec::from_iter([fate].into_iter().chain(loss.warning())).join(" "))
            .await?;
        if api.allowance(tenant, name).await?.rule != allowance.rule
            || Loss::of_deleting(session, tenant, name).await?.exceeds(loss)
        {
            return Err(Exit::overtaken());
        }
        api.delete_allowance(tenant, name).await?;
        session.done(&allowance, format!("Deleted allowance {name}."));
        Ok(())
    }

    async fn ask(&self, session: &Session, fate: String) -> Result<()> {
        let ledgers = self.ledgers(session).await?;
        let calls = in_flight::held_at(&ledgers, "They will settle as usual.");
        session.confirm(&[fate, format!("It has {}. {calls}", counted(ledgers.len(), "ledger"))])
    }
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let api = &session.api;
        match self {
            Self::List { tenant } => {
                session.list("allowances", COLUMNS, api.allowances_of(tenant).await?)
            }
            Self::Show(named) => {
                let allowance = api.allowance(&named.tenant, &named.name).await?;
                if session.json {
                    session.show(&allowance);
                } else {
                    view::details(merged::<Fields>(&allowance, with_amounts(&allowance.rule))?);
                    terminal::say("");
                    session.list("ledgers yet", budget::COLUMNS, named.ledgers(session).await?);
                }
            }
            Self::Set { allowance, rule } => allowance.set(session, *rule).await?,
            Self::Delete(named) => named.delete(session).await?,
        }
        Ok(())
    }
}
