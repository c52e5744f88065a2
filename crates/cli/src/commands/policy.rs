use anyhow::Result;
use cyclesd_protocol::admin::{PolicyStatus, ScopePattern, TenantId};
use cyclesd_protocol::{OveragePolicy, Timestamp};
use serde_json::{Value, json};

use crate::client::given;
use crate::failure::Exit;
use crate::input::{self, OneOf, duration_ms, future};
use crate::session::Session;
use crate::terminal::Consent;
use crate::view::Column::{self, Derived, Field};
use crate::view::{exact, plain};

pub const PATH: &str = "/v1/admin/policies";

const COLUMNS: &[Column] = &[
    Field("POLICY", "/name"),
    Field("PATTERN", "/scope_pattern"),
    Field("PRIORITY", "/priority"),
    Field("STATUS", "/status"),
    Derived("SETS", rules),
    Field("FROM", "/effective_from"),
    Field("UNTIL", "/effective_until"),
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
    },
    /// Stop enforcing a policy
    Disable {
        #[command(flatten)]
        policy: Named,
        #[command(flatten)]
        consent: Consent,
    },
    /// Enforce a disabled policy again
    Enable(Named),
}

#[derive(clap::Args)]
pub struct Named {
    tenant: TenantId,
    /// Its name or id
    policy: String,
}

#[derive(clap::Args)]
pub struct Rules {
    #[arg(long)]
    description: Option<String>,
    /// Where policies disagree, the highest wins
    #[arg(long, value_name = "N")]
    priority: Option<u32>,
    /// Refuse more reservations than this in a minute
    #[arg(long, value_name = "N")]
    reservations_per_minute: Option<u64>,
    /// Refuse reservations after this many commits in a minute
    #[arg(long, value_name = "N")]
    commits_per_minute: Option<u64>,
    /// Tell agents to generate at most this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Tell agents to stop after this many more steps
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Tell agents to use only these tools
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    allow_tools: Option<Vec<String>>,
    /// Tell agents not to use these tools
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    deny_tools: Option<Vec<String>>,
    /// Tell agents to wait this long between calls
    #[arg(long, value_name = "DURATION", value_parser = duration_ms)]
    cooldown: Option<i64>,
    /// What happens when a call costs more than it reserved
    #[arg(long, value_name = "POLICY", value_parser = OneOf(OveragePolicy::ALL))]
    overage: Option<OveragePolicy>,
    /// How long a hold lasts if the agent does not say
    #[arg(long, value_name = "DURATION", value_parser = duration_ms)]
    default_ttl: Option<i64>,
    /// The longest hold that an agent can ask for
    #[arg(long, value_name = "DURATION", value_parser = duration_ms)]
    max_ttl: Option<i64>,
    /// How often a hold can be extended
    #[arg(long, value_name = "N")]
    max_extensions: Option<u32>,
    /// When it comes into force: a duration from now, a date or a time
    #[arg(long, value_name = "WHEN", value_parser = future)]
    from: Option<Timestamp>,
    /// When it ends
    #[arg(long, value_name = "WHEN", value_parser = future)]
    until: Option<Timestamp>,
}

impl Rules {
    /// A PATCH replaces a group such as `caps` whole, so each starts from what `policy` has.
    fn over(self, policy: &Value) -> Value {
        let mut fields = given(json!({
            "description": self.description,
            "priority": self.priority,
            "commit_overage_policy": self.overage,
            "effective_from": self.from,
            "effective_until": self.until,
            "caps": {
                "max_tokens": self.max_tokens, "max_steps_remaining": self.max_steps,
                "tool_allowlist": self.allow_tools, "tool_denylist": self.deny_tools,
                "cooldown_ms": self.cooldown,
            },
            "rate_limits": {
                "max_reservations_per_minute": self.reservations_per_minute,
                "max_commits_per_minute": self.commits_per_minute,
            },
            "reservation_ttl_override": {
                "default_ttl_ms": self.default_ttl, "max_ttl_ms": self.max_ttl,
                "max_extensions": self.max_extensions,
            },
        }));
        for (name, group) in fields.iter_mut().filter(|(_, value)| value.is_object()) {
            *group = given(&policy[name]).into_iter().chain(given(&*group)).collect();
        }
        fields.into()
    }
}

/// What a policy sets, without the groups that it comes in.
pub fn rules(policy: &Value) -> Value {
    let groups = ["caps", "rate_limits", "reservation_ttl_override"].map(|it| given(&policy[it]));
    let overage = given(json!({"overage": policy["commit_overage_policy"]}));
    groups.into_iter().flatten().chain(overage).collect()
}

pub async fn of_tenant(session: &Session, tenant: &str) -> Result<Vec<Value>> {
    session.admin.get(PATH).query(json!({"tenant_id": tenant})).all("policies").await
}

impl Named {
    async fn get(&self, session: &Session) -> Result<Value> {
        let Self { tenant, policy: wanted } = self;
        let is_wanted = |it: &Value| it["name"] == **wanted || it["policy_id"] == **wanted;
        let found = of_tenant(session, tenant).await?.into_iter().find(is_wanted);
        found.ok_or_else(|| {
            Exit::NotFound.because(format!("tenant {tenant} has no policy {wanted}"))
        })
    }
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        let change = async |policy: &Value, fields: Value, verb: &str| {
            let request = session.admin.patch(PATH).at(&plain(&policy["policy_id"])).body(fields);
            session.done(&request.send().await?, format!("{verb} policy {}.", policy["name"]));
            anyhow::Ok(())
        };
        match self {
            Self::List { tenant } => {
                let list = async |tenant: &str| of_tenant(session, tenant).await;
                session.list(
                    "policies",
                    COLUMNS,
                    session.across_tenants(tenant.as_deref(), list).await?,
                );
            }
            Self::Show(named) => session.show(&named.get(session).await?),
            Self::Create { pattern, name, rules } => {
                let request = (session.admin.post(PATH))
                    .body(session.on_behalf_of(pattern.root.tenant()))
                    .body(json!({"name": name, "scope_pattern": pattern}));
                let policy = request.body(rules.over(&Value::Null)).send().await?;
                session.done(&policy, format!("Created policy {} for {pattern}.", policy["name"]));
            }
            Self::Update { policy, rules } => {
                let policy = policy.get(session).await?;
                change(&policy, rules.over(&policy), "Updated").await?;
            }
            Self::Disable { policy, consent } => {
                let policy = policy.get(session).await?;
                let (pattern, lifted) = (plain(&policy["scope_pattern"]), exact(&rules(&policy)));
                consent.obtain(&[format!("{pattern} will no longer be held to: {lifted}")])?;
                change(&policy, json!({"status": PolicyStatus::Disabled}), "Disabled").await?;
            }
            Self::Enable(named) => {
                let policy = named.get(session).await?;
                change(&policy, json!({"status": PolicyStatus::Active}), "Enabled").await?;
            }
        }
        Ok(())
    }
}
