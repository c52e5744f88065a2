use anyhow::{Context, ensure};
use clap::value_parser;
use cyclesd_server::{EngineSettings, EvidenceSettings, Settings};

#[derive(clap::Args)]
pub struct EvidenceOptions {
    /// Turns evidence on: the runtime API's public base, such as https://cycles.example.com/v1
    #[arg(long, env = "EVIDENCE_SERVER_ID", value_name = "URL")]
    evidence_server_id: Option<String>,

    /// The Ed25519 seed, as 64 hex digits. Required with PostgreSQL [default: generated into the data folder]
    #[arg(
        long,
        env = "EVIDENCE_SIGNING_PRIVATE_KEY_HEX",
        value_name = "SEED",
        hide_env_values = true
    )]
    pub evidence_seed: Option<String>,

    /// Refuse to start unless the seed has this public key
    #[arg(long, env = "EVIDENCE_SIGNING_SIGNER_DID", value_name = "KEY")]
    evidence_signer: Option<String>,

    /// The key's published id [default: the first 16 digits of the public key]
    #[arg(long, env = "EVIDENCE_SIGNING_KID", value_name = "ID")]
    evidence_kid: Option<String>,

    /// When a new key's validity starts, unless the key before it was retired later
    #[arg(long, env = "EVIDENCE_SIGNING_NBF_MS", value_name = "MS", default_value_t = 0)]
    #[arg(value_parser = value_parser!(i64).range(0..))]
    evidence_not_before_ms: i64,

    /// Keys from before this store, as a JSON array of {signer_did, kid, nbf_ms, exp_ms}
    #[arg(long, env = "EVIDENCE_SIGNING_RETIRED_KEYS", value_name = "JSON")]
    evidence_retired_keys: Option<String>,

    /// How long envelopes are kept; 0 is forever
    #[arg(long, env = "CYCLES_EVIDENCE_RETENTION_DAYS", value_name = "DAYS", default_value_t = EngineSettings::EVIDENCE_RETENTION_DAYS)]
    evidence_retention_days: u32,

    /// Whether envelopes and keys are served at a limited rate to each address
    #[arg(long, env = "CYCLES_PUBLIC_RATE_LIMIT_ENABLED", default_value_t = true)]
    public_rate_limit: bool,

    /// That rate
    #[arg(long, env = "CYCLES_PUBLIC_RATE_LIMIT_REQUESTS_PER_MINUTE", value_name = "N")]
    #[arg(default_value_t = Settings::PUBLIC_REQUESTS_PER_MINUTE, value_parser = value_parser!(u32).range(1..))]
    public_requests_per_minute: u32,
}

fn unless_blank(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

impl EvidenceOptions {
    /// `None` means that evidence is off.
    pub fn server_id(&self) -> Option<&str> {
        unless_blank(&self.evidence_server_id)
    }

    pub fn apply(&self, settings: &mut Settings, seed: Option<[u8; 32]>) -> anyhow::Result<()> {
        let signing = self.server_id().zip(seed).map(|(id, seed)| self.signing(id, seed));
        settings.engine.evidence = signing.transpose()?;
        settings.engine.evidence_retention_days = self.evidence_retention_days;
        settings.public_requests_per_minute =
            self.public_rate_limit.then_some(self.public_requests_per_minute);
        Ok(())
    }

    fn signing(&self, server_id: &str, seed: [u8; 32]) -> anyhow::Result<EvidenceSettings> {
        ensure!(
            reqwest::Url::parse(server_id).is_ok_and(|url| url.has_host()),
            "EVIDENCE_SERVER_ID must be a URL such as https://cycles.example.com/v1"
        );
        let retired =
            serde_json::from_str(unless_blank(&self.evidence_retired_keys).unwrap_or("[]"));
        Ok(EvidenceSettings {
            server_id: server_id.into(),
            seed,
            signer_did: unless_blank(&self.evidence_signer).map(Into::into),
            kid: unless_blank(&self.evidence_kid).map(Into::into),
            nbf_ms: self.evidence_not_before_ms,
            retired_keys: retired.context("EVIDENCE_SIGNING_RETIRED_KEYS")?,
        })
    }
}
