//! `cyclesd evidence`.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, ensure};
use cyclesd_protocol::Timestamp;

/// Several times what a request at the body limit makes.
const MOST_BYTES: usize = 16 << 20;

/// Work with signed evidence
#[derive(clap::Subcommand)]
pub enum Command {
    /// Check an envelope's id and signature. Exits with 1 if either is wrong
    Verify {
        /// A file, an http(s) URL, or - for standard input
        #[arg(value_name = "FILE|URL")]
        source: String,

        /// Also require this signer, as the 64 hex digits of its public key
        #[arg(long, value_name = "KEY")]
        signer: Option<String>,
    },
}

pub async fn run(Command::Verify { source, signer }: Command) -> anyhow::Result<()> {
    let is_url = source.starts_with("http://") || source.starts_with("https://");
    let json = if is_url { fetch(&source).await } else { read(&source) };
    let json = json.with_context(|| format!("cannot read {source}"))?;
    ensure!(json.len() <= MOST_BYTES, "{source} is too large to be an envelope");
    let envelope =
        cyclesd_evidence::verify(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json))?;

    let asked_for = source.rsplit_once("/evidence/").filter(|_| is_url).map(|(_, id)| id);
    ensure!(
        asked_for.is_none_or(|id| id.starts_with(&envelope.evidence_id)),
        "the server sent another envelope than the URL names"
    );
    ensure!(
        signer.is_none_or(|signer| signer.eq_ignore_ascii_case(&envelope.signer_did)),
        "the envelope is signed by another key: {}",
        envelope.signer_did
    );
    // Anyone can sign an envelope, so its text is escaped before it reaches a terminal.
    println!(
        "Valid {} evidence\n  id      {}\n  issued  {}\n  server  {}\n  signer  {}",
        envelope.artifact_type.escape_debug(),
        envelope.evidence_id,
        Timestamp(envelope.issued_at_ms),
        envelope.server_id.escape_debug(),
        envelope.signer_did,
    );
    Ok(())
}

fn read(path: &str) -> anyhow::Result<Vec<u8>> {
    let file: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let mut json = Vec::new();
    file.take(MOST_BYTES as u64 + 1).read_to_end(&mut json)?;
    Ok(json)
}

async fn fetch(url: &str) -> anyhow::Result<Vec<u8>> {
    let request = reqwest::Client::builder().timeout(Duration::from_secs(30)).build()?.get(url);
    let (mut response, mut json) = (request.send().await?.error_for_status()?, Vec::new());
    while json.len() <= MOST_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        json.extend(chunk);
    }
    Ok(json)
}
