use anyhow::Result;
use cyclesd_protocol::admin::{Field as RequestField, TenantId};
use cyclesd_protocol::{ALLOWANCE_SEGMENT, Every, Name, SignedAmount, Timestamp, Zone};
use reqwest::Method;
use serde_json::{Value, json};

use super::{agent, budget, in_flight};
use crate::client::{Request, given};
use crate::failure::Exit;
use crate::input;
use crate::session::Session;
use crate::terminal::{self, Consent};
use crate::view::Column::{self, Derived, Field};
use crate::view::{self, counted, exact, in_unit_of, plain};

/// How `--every` is spoken, and how the API writes it.
const PERIODS: [(&str, &str); 6] = [
    ("minute", "PT1M"),
    ("hour", "PT1H"),
    ("day", "P1D"),
    ("week", "P1W"),
    ("month", "P1M"),
    ("year", "P1Y"),
];

const COLUMNS: &[Column] = &[
    Field("TENANT", "/tenant_id"),
    Field("ALLOWANCE", "/name"),
    Derived("AMOUNT", |it| in_unit_of(it, &it["amount"])),
    Derived("EVERY", |it| period(it).into()),
    Field("ZONE", "/renew/time_zone"),
    Field("PER", "/per"),
    Field("MATCH", "/match"),
    Derived("EXCEPTIONS", |it| json!(it["exceptions"].as_array().map(Vec::len).filter(|&n| n > 0))),
    Field("LEDGERS", "/ledgers"),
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
        rule: Rule,
        #[command(flatten)]
        consent: Consent,
    },
    /// Delete an allowance, which lifts its limit
    Delete {
        #[command(flatten)]
        allowance: Named,
        #[command(flatten)]
        consent: Consent,
    },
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
    amount: SignedAmount,
    /// A ledger for each value of a level, action_kind, action_name or dimensions.KEY
    #[arg(long, value_name = "FIELDS", value_delimiter = ',')]
    per: Option<Vec<RequestField>>,
    /// Only for requests with this value. Repeat for several fields
    #[arg(long = "match", value_name = "FIELD=VALUE", value_parser = input::pair)]
    conditions: Vec<(String, String)>,
    /// Renew every hour, day, week, month or year, or after an ISO 8601 duration such as PT6H
    #[arg(long, value_name = "PERIOD", value_parser = every)]
    every: Option<Every>,
    /// Whose calendar the periods follow [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<Zone>,
    /// The start of any one period, as an RFC 3339 time
    #[arg(long, value_name = "TIME")]
    anchor: Option<Timestamp>,
    /// Carry what is unspent into the next period, up to this much
    #[arg(long, value_name = "AMOUNT", value_parser = input::amount)]
    carry_over: Option<SignedAmount>,
    /// Another amount for some: --except agent=research '$50'. Repeat for several
    #[arg(long, num_args = 2, value_names = ["FIELD=VALUE", "AMOUNT"])]
    except: Vec<String>,
    /// Drop what the allowance had there
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    #[arg(value_parser = ["match", "exceptions", "renew", "carry_over_up_to"])]
    clear: Vec<String>,
}

fn every(text: &str) -> Result<Every, String> {
    let iso = PERIODS.iter().find(|(word, _)| *word == text).map_or(text, |(_, iso)| iso);
    iso.parse().map_err(|cause| format!("unless it is hour, day, week, month or year, it {cause}"))
}

fn period(allowance: &Value) -> String {
    let iso = plain(&allowance["renew"]["every"]);
    PERIODS.iter().find(|(_, it)| *it == iso).map_or(iso, |(word, _)| (*word).into())
}

/// `$5.00 every day for each agent where workspace=prod`.
fn described(allowance: &Value) -> String {
    let (per, conditions) = (plain(&allowance["per"]), exact(&allowance["match"]));
    let parts = [("every", period(allowance)), ("for each", per), ("where", conditions)];
    let parts = parts.iter().filter(|(_, text)| !text.is_empty());
    parts.fold(exact(&in_unit_of(allowance, &allowance["amount"])), |so_far, (words, text)| {
        format!("{so_far} {words} {text}")
    })
}

/// An allowance's figures are bare numbers. This gives each its unit, and passes it to `show`.
pub fn with_amounts(allowance: &Value, show: fn(Value) -> Value) -> Value {
    let mut shown = allowance.clone();
    for pointer in amount_pointers(allowance) {
        if let Some(figure) = shown.pointer_mut(&pointer) {
            *figure = show(in_unit_of(allowance, figure));
        }
    }
    shown
}

/// Where an allowance may have amounts.
pub fn amount_pointers(allowance: &Value) -> impl Iterator<Item = String> + use<> {
    let exceptions = 0..allowance["exceptions"].as_array().map_or(0, Vec::len);
    let excepted = exceptions.map(|at| format!("/exceptions/{at}/amount"));
    ["/amount", "/carry_over_up_to"].into_iter().map(String::from).chain(excepted)
}

/// The server would fold capitals, and two entries of a file could then be one allowance.
pub fn check_name(name: &str) -> Result<(), String> {
    let cause = match name.parse::<Name>() {
        Err(cause) => cause.to_owned(),
        Ok(_) if name.contains(char::is_uppercase) => "must be in lowercase".into(),
        Ok(_) if name.starts_with('.') => "must not begin with a dot".into(),
        Ok(_) if agent::is_stop(name) => {
            format!("must not begin with {:?}, as stops do", agent::PREFIX)
        }
        Ok(_) => return Ok(()),
    };
    Err(format!("an allowance's name {cause}"))
}

pub fn request<'a>(session: &'a Session, method: Method, tenant: &str) -> Request<'a> {
    session.admin.request(method, "/v1/x-cyclesd/tenants").at(tenant).at("allowances")
}

/// Those of one tenant, or all that the key sees.
pub async fn list(session: &Session, tenant: Option<&str>) -> Result<Vec<Value>> {
    if tenant.is_none() && session.is_admin {
        return session.admin.get("/v1/x-cyclesd/allowances").all("allowances").await;
    }
    let of_tenant = async |it: &str| request(session, Method::GET, it).all("allowances").await;
    session.across_tenants(tenant, of_tenant).await
}

impl Rule {
    /// The body of a PUT: these flags, over the allowance as it stands.
    fn over(self, current: &Value) -> Result<Value> {
        let unit = self.amount.unit;
        let figure = |sum: SignedAmount| match sum.unit == unit {
            true => Ok(sum.amount),
            false => Err(Exit::Invalid.because(format!("every amount must be in {unit}"))),
        };
        let kept = ["match", "per", "exceptions", "renew", "carry_over_up_to", "max_ledgers"];
        let kept = kept.into_iter().filter(|part| !self.clear.iter().any(|it| it == part));
        let kept: Value = kept.map(|part| (part, current[part].clone())).collect();

        let mut exceptions = kept["exceptions"].as_array().cloned().unwrap_or_default();
        for (at, pair) in self.except.chunks(2).enumerate() {
            let refuse = |cause| Exit::Invalid.because(format!("--except: {cause}"));
            let conditions: Result<Value, _> = pair[0].split(',').map(input::pair).collect();
            let conditions = conditions.map_err(|cause| refuse(cause.to_owned()))?;
            let amount = figure(input::amount(&pair[1]).map_err(refuse)?)?;
            // The first that matches wins, so the new ones go before the old.
            exceptions.retain(|it| it["for"] != conditions);
            exceptions
                .insert(at.min(exceptions.len()), json!({"for": conditions, "amount": amount}));
        }
        let renew =
            json!({"every": self.every, "time_zone": self.time_zone, "anchor": self.anchor});
        let renew: Value = given(&kept["renew"]).into_iter().chain(given(renew)).collect();
        let flags = json!({
            "unit": unit, "amount": self.amount.amount, "per": self.per, "exceptions": exceptions,
            "match": input::object(&self.conditions),
            "renew": Some(renew).filter(|renew| *renew != json!({})),
            "carry_over_up_to": self.carry_over.map(figure).transpose()?,
        });
        Ok(given(kept).into_iter().chain(given(flags)).collect())
    }
}

impl Named {
    fn request<'a>(&self, session: &'a Session, method: Method) -> Request<'a> {
        request(session, method, &self.tenant).at(&self.name)
    }

    async fn ledgers(&self, session: &Session) -> Result<Vec<Value>> {
        let root = format!("tenant:{}{ALLOWANCE_SEGMENT}{}", self.tenant, self.name.to_lowercase());
        let mut found =
            budget::by_scope(session, json!({"scope_prefix": root})).all("ledgers").await?;
        found.retain(|it| (plain(&it["scope"]) + "/").starts_with(&format!("{root}/")));
        Ok(found)
    }

    async fn set(&self, session: &Session, rule: Rule, consent: &Consent) -> Result<()> {
        let name = &self.name;
        check_name(name).map_err(|cause| Exit::Invalid.because(cause))?;
        // Reading one that is not there would leave a failure in the audit log.
        let all = list(session, Some(&self.tenant)).await?;
        let current = all.into_iter().find(|it| it["name"] == **name).unwrap_or_default();
        let body = rule.over(&current)?;
        let is_cut = body["amount"].as_i64() < current["amount"].as_i64();
        if is_cut && body["unit"] == current["unit"] {
            let (old, new) = (described(&current), described(&body));
            let fate = format!("Allowance {name} will fall at once from {old} to {new}.");
            self.ask(session, consent, fate).await?;
        }
        let allowance = self.request(session, Method::PUT).body(body).send().await?;
        session.done(&allowance, format!("Allowance {name} gives {}.", described(&allowance)));
        Ok(())
    }

    async fn ask(&self, session: &Session, consent: &Consent, fate: String) -> Result<()> {
        let ledgers = self.ledgers(session).await?;
        let calls = in_flight::held_at(&ledgers, "They will settle as usual.");
        consent.obtain(&[fate, format!("It has {}. {calls}", counted(ledgers.len(), "ledger"))])
    }
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List { tenant } => {
                session.list("allowances", COLUMNS, list(session, tenant.as_deref()).await?);
            }
            Self::Show(named) => {
                let allowance = named.request(session, Method::GET).send().await?;
                if session.json {
                    session.show(&allowance);
                } else {
                    view::details(&with_amounts(&allowance, |amount| amount));
                    terminal::say("");
                    session.list("ledgers yet", budget::COLUMNS, named.ledgers(session).await?);
                }
            }
            Self::Set { allowance, rule, consent } => {
                allowance.set(session, rule, &consent).await?
            }
            Self::Delete { allowance: named, consent } => {
                let (allowance, name) =
                    (named.request(session, Method::GET).send().await?, &named.name);
                let fate = format!(
                    "Allowance {name} will no longer limit spending to {}, and will forget what was spent.",
                    described(&allowance)
                );
                named.ask(session, &consent, fate).await?;
                named.request(session, Method::DELETE).send().await?;
                session.done(&allowance, format!("Deleted allowance {name}."));
            }
        }
        Ok(())
    }
}
