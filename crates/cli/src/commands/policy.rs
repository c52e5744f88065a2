use anyhow::Result;
use cyclesd_client::Error;
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{OveragePolicy, Timestamp};
use serde::Serialize;
use serde_json::json;

use crate::failure::Exit;
use crate::fields::{Clearable, Fields, cleared, edit, given, merged};
use crate::input::{self, OneOf, duration_ms, term};
use crate::session::{Owned, Session};
use crate::view::{Column, exact, time};
use crate::{period, terminal};

const COLUMNS: &[Column<Owned<Policy>>] = &[
    ("POLICY", |it| json!(it.item.name)),
    ("PATTERN", |it| json!(it.item.scope_pattern)),
    ("PRIORITY", |it| json!(it.item.priority)),
    ("STATUS", |it| json!(it.item.status)),
    ("SETS", |it| json!(rules(&it.item))),
    ("FROM", |it| json!(it.item.effective_from.map(time))),
    ("UNTIL", |it| json!(it.item.effective_until.map(time))),
];

const CLEARABLE: Clearable<8> = [
    ("description", "description"),
    ("priority", "priority"),
    ("rate-limits", "rate_limits"),
    ("caps", "caps"),
    ("overage", "commit_overage_policy"),
    ("holds", "reservation_ttl_override"),
    ("from", "effective_from"),
    ("until", "effective_until"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List policies
    List {
        #[arg(long, short)]
        tenant: Option<TenantId>,
    },
    /// Show a policy
    Show(Named),
    /// Create a policy
    #[command(mut_arg("effective_until", |it| it.value_parser(period::end)))]
    Create {
        /// A scope, which may end in a wildcard: 'acme/*', 'acme/workspace:prod/agent:*'
        #[arg(value_parser = input::pattern)]
        pattern: ScopePattern,
        name: String,
        #[command(flatten)]
        rules: Rules,
    },
    /// Change the rules that are given, and keep the others
    Update {
        #[command(flatten)]
        policy: Named,
        #[command(flatten)]
        rules: Rules,
        /// Take these settings away, before any that are given are set
        #[arg(long, value_name = "SETTING", value_delimiter = ',', value_parser = CLEARABLE.map(|it| it.0))]
        clear: Vec<String>,
    },
    /// Stop enforcing a policy
    Disable(Named),
    /// Enforce a disabled policy again
    Enable(Named),
}

#[derive(clap::Args)]
pub struct Named {
    tenant: TenantId,
    /// Its name or id
    policy: String,
}

#[derive(clap::Args, Serialize)]
pub struct Rules {
    #[arg(long)]
    description: Option<String>,
    /// Where policies disagree, the highest wins
    #[arg(long, value_name = "N")]
    priority: Option<u32>,
    #[command(flatten)]
    rate_limits: RateFlags,
    #[command(flatten)]
    caps: CapFlags,
    /// What happens when a call costs more than it reserved
    #[arg(long = "overage", value_name = "POLICY", value_parser = OneOf(OveragePolicy::ALL))]
    commit_overage_policy: Option<OveragePolicy>,
    #[command(flatten)]
    reservation_ttl_override: TtlFlags,
    /// When it comes into force: a duration from now, a date or a time
    #[arg(long = "from", value_name = "WHEN", value_parser = period::future)]
    effective_from: Option<Timestamp>,
    /// When it ends
    #[arg(long = "until", value_name = "WHEN", value_parser = period::future)]
    effective_until: Option<Timestamp>,
}

#[derive(clap::Args, Serialize)]
struct RateFlags {
    /// Refuse more reservations than this in a minute
    #[arg(long = "reservations-per-minute", value_name = "N")]
    max_reservations_per_minute: Option<u64>,
    /// Refuse reservations after this many commits in a minute
    #[arg(long = "commits-per-minute", value_name = "N")]
    max_commits_per_minute: Option<u64>,
}

#[derive(clap::Args, Serialize)]
struct CapFlags {
    /// Tell agents to generate at most this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Tell agents to stop after this many more steps
    #[arg(long = "max-steps", value_name = "N")]
    max_steps_remaining: Option<u64>,
    /// Tell agents to use only these tools
    #[arg(long = "allow-tools", value_name = "TOOLS", value_delimiter = ',')]
    tool_allowlist: Option<Vec<String>>,
    /// Tell agents not to use these tools
    #[arg(long = "deny-tools", value_name = "TOOLS", value_delimiter = ',')]
    tool_denylist: Option<Vec<String>>,
    /// Tell agents to wait this long between calls
    #[arg(long = "cooldown", value_name = "DURATION", value_parser = duration_ms)]
    cooldown_ms: Option<i64>,
}

#[derive(clap::Args, Serialize)]
struct TtlFlags {
    /// How long a hold lasts if the agent does not say
    #[arg(long = "default-ttl", value_name = "DURATION", value_parser = duration_ms)]
    default_ttl_ms: Option<i64>,
    /// The longest hold that an agent can ask for
    #[arg(long = "max-ttl", value_name = "DURATION", value_parser = duration_ms)]
    max_ttl_ms: Option<i64>,
    /// How often a hold can be extended
    #[arg(long, value_name = "N")]
    max_extensions: Option<u32>,
}

impl Rules {
    /// A PATCH replaces a group such as `caps` whole, so each starts from what `policy` has.
    fn over(self, policy: &Policy, clear: &[String]) -> Result<Edit<PolicyUpdateRequest>> {
        let (mut flags, mut kept, clear) = (given(self), given(policy), cleared(&CLEARABLE, clear));
        kept.retain(|name, _| !clear.contains(&name.as_str()));
        for (name, group) in flags.iter_mut().filter(|(_, value)| value.is_object()) {
            *group = merged(kept.get(name), &*group)?;
        }
        edit(policy, &clear, flags)
    }
}

/// What a policy sets, without the groups that it comes in.
fn rules(policy: &Policy) -> Fields {
    let Policy { caps, rate_limits, reservation_ttl_override: ttl, .. } = policy;
    let overage = given(json!({"overage": policy.commit_overage_policy}));
    [given(caps), given(rate_limits), given(ttl), overage].into_iter().flatten().collect()
}

pub fn status(status: PolicyStatus) -> Edit<PolicyUpdateRequest> {
    PolicyUpdateRequest { status: Some(status), ..Default::default() }.into()
}

pub async fn of_tenant(session: &Session, tenant: &str) -> Result<Vec<Policy>, Error> {
    let filter = PolicyFilter { tenant_id: term(tenant), ..Default::default() };
    session.api.policies(&filter).all().await
}

impl Named {
    async fn get(&self, session: &Session) -> Result<Policy> {
        let Self { tenant, policy: wanted } = self;
        let is_wanted = |it: &Policy| *it.name == **wanted || it.policy_id == *wanted;
        let found = of_tenant(session, tenant).await?.into_iter().find(is_wanted);
        found.ok_or_else(|| {
            Exit::NotFound.because(format!("tenant {tenant} has no policy {wanted}"))
        })
    }

    async fn turn(&self, session: &Session, to: PolicyStatus) -> Result<()> {
        let policy = self.get(session).await?;
        let verb = match to {
            _ if policy.status == to => {
                session.already(&policy, format!("Policy {}", json!(policy.name)), to);
                return Ok(());
            }
            PolicyStatus::Active => "Enabled",
            PolicyStatus::Disabled => {
                let (pattern, lifted) = (&policy.scope_pattern, exact(rules(&policy)));
                session.confirm(&[format!("{pattern} will no longer be held to: {lifted}")])?;
                "Disabled"
            }
        };
        let policy = session.api.edit_policy(&policy.policy_id, &status(to)).await?;
        session.done(&policy, format!("{verb} policy {}.", json!(policy.name)));
        note_if_ended(&policy);
        Ok(())
    }
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List { tenant } => {
                let list = async |tenant: &str| of_tenant(session, tenant).await;
                session.list("policies", COLUMNS, session.across_tenants(tenant, list).await?);
            }
            Self::Show(named) => session.show(&named.get(session).await?),
            Self::Create { pattern, name, rules } => {
                let tenant_id = session.on_behalf_of(pattern.root.tenant());
                let named = json!({"tenant_id": tenant_id, "name": name, "scope_pattern": pattern});
                let policy = session.api.create_policy(&merged(named, rules)?).await?;
                session.done(&policy, format!("Created policy {} for {pattern}.", json!(name)));
            }
            Self::Update { policy, rules, clear } => {
                let policy = policy.get(session).await?;
                let edit = rules.over(&policy, &clear)?;
                let call = session.api.edit_policy(&policy.policy_id, &edit);
                let name = format!("policy {}", json!(policy.name));
                note_if_ended(&session.update(name, policy, &edit, call).await?);
            }
            Self::Disable(named) => named.turn(session, PolicyStatus::Disabled).await?,
            Self::Enable(named) => named.turn(session, PolicyStatus::Active).await?,
        }
        Ok(())
    }
}

fn note_if_ended(policy: &Policy) {
    if let Some(end) = policy.effective_until.filter(|&end| end < period::now()) {
        terminal::note(format!("It ended {}, and so is not enforced.", time(end)));
    }
}
