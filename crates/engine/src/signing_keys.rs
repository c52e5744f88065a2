//! Which evidence key signed when.

use cyclesd_protocol::SigningKey;
use cyclesd_protocol::admin::is_lowercase_hex;
use cyclesd_store::{Tx, evidence, system, tenants};

use crate::{Context, EvidenceSettings, StartError};

/// Makes this server's key the active one, and retires the one before it.
pub(crate) async fn publish(context: &Context) -> Result<(), StartError> {
    let Some((settings, notary)) = context.settings.evidence.clone().zip(context.notary.as_ref())
    else {
        return Ok(());
    };
    let signer_did = notary.signer_did().to_owned();
    if settings.signer_did.as_ref().is_some_and(|given| !given.eq_ignore_ascii_case(&signer_did)) {
        return Err(StartError::Setting(format!(
            "EVIDENCE_SIGNING_SIGNER_DID is not the public key of the signing seed, which is {signer_did}"
        )));
    }
    let published = context.store.write(move |tx: Tx| async move {
        system::lock(&tx)?;
        let stored = evidence::signing_keys(&tx).await?;
        if stored.last().is_some_and(|active| active.signer_did != signer_did) {
            // No replica can then be signing with the old key after the time that retires it.
            tenants::lock_all(&tx)?;
        }
        let keys = succession(stored.clone(), signer_did, settings, tx.now_ms().await?);
        let keys = match keys {
            Ok(keys) if keys != stored => keys,
            unchanged_or_refused => return Ok(unchanged_or_refused.map(drop)),
        };
        if let Some((before, after)) = stored.last().zip(keys.last())
            && before.signer_did == after.signer_did
            && before.nbf_ms < after.nbf_ms
            && evidence::signed_before(&tx, &after.signer_did, after.nbf_ms).await?
        {
            return Ok(Err(format!(
                "EVIDENCE_SIGNING_NBF_MS or EVIDENCE_SIGNING_RETIRED_KEYS would start the active key at {}, \
                 after envelopes that it has signed",
                after.nbf_ms
            )));
        }
        evidence::set_signing_keys(&tx, &keys).map(Ok)
    });
    published.await?.map_err(StartError::Setting)
}

/// The keys in order, with windows that do not overlap and cover all that each has signed.
fn succession(
    mut keys: Vec<SigningKey>,
    signer_did: String,
    settings: EvidenceSettings,
    now_ms: i64,
) -> Result<Vec<SigningKey>, String> {
    if settings.nbf_ms > now_ms {
        return Err(
            "EVIDENCE_SIGNING_NBF_MS is in the future, and the key signs from now on".into()
        );
    }
    let active = keys.pop_if(|last| last.signer_did == signer_did);
    if let Some(previous) = keys.last_mut().filter(|last| last.exp_ms.is_none()) {
        previous.exp_ms = Some(now_ms.max(previous.nbf_ms) + 1);
    }
    let seen = keys.len();
    for mut retired in settings.retired_keys {
        retired.signer_did.make_ascii_lowercase();
        if !is_lowercase_hex(&retired.signer_did, 64) || retired.exp_ms <= Some(retired.nbf_ms) {
            return Err("each of EVIDENCE_SIGNING_RETIRED_KEYS needs a signer_did of 64 hex digits, and an exp_ms after its nbf_ms".into());
        }
        // What the store saw of a key outranks what it is told.
        if keys[..seen].iter().any(|known| known.signer_did == retired.signer_did) {
            continue;
        }
        if retired.exp_ms > Some(now_ms) {
            return Err("an exp_ms of EVIDENCE_SIGNING_RETIRED_KEYS is in the future, and the active key signs from now on".into());
        }
        keys.push(retired);
    }
    keys.sort_by_key(|key| key.nbf_ms);
    let nbf_ms = keys.iter().filter_map(|key| key.exp_ms).fold(settings.nbf_ms, i64::max);
    let new_key = || SigningKey { signer_did, kid: String::new(), nbf_ms, exp_ms: None };
    let mut active = active.unwrap_or_else(new_key);
    active.kid = settings.kid.unwrap_or(active.kid);
    // A key that has been active from the beginning of time gives way to history added later.
    active.nbf_ms = if active.nbf_ms == 0 { nbf_ms } else { active.nbf_ms };
    keys.push(active);

    for index in 0..keys.len() {
        let (earlier, [key, ..]) = keys.split_at_mut(index) else { continue };
        if earlier.last().is_some_and(|before| before.exp_ms > Some(key.nbf_ms)) {
            return Err(format!(
                "EVIDENCE_SIGNING_RETIRED_KEYS overlaps the time in which {} signed",
                key.signer_did
            ));
        }
        if key.kid.is_empty() {
            key.kid = key.signer_did[..16].into();
        }
        if earlier.iter().any(|other| other.kid == key.kid) {
            key.kid = format!("{}-{}", key.kid, key.nbf_ms);
        }
    }
    Ok(keys)
}
