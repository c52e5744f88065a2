use anyhow::{Context, Result, ensure};
use cyclesd_ledger::{Attached, Attachment, Idempotency, Namespace, Reservation, Tokens, Unbooked};
use cyclesd_protocol::admin::TenantId;
use cyclesd_protocol::{
    Action, EvidenceId, OveragePolicy, RawJson, ReservationStatus, ScopePath, Unit,
};

use super::Importer;
use super::fields::{Document, Hash};
use super::keys::TENANT_CLOSED;
use super::redis::Record;
use super::snapshot::Snapshot;

pub(super) const FIELDS: &[&str] = &[
    "tenant",
    "state",
    "subject_json",
    "action_json",
    "estimate_amount",
    "estimate_unit",
    "scope_path",
    "budgeted_scopes",
    "affected_scopes",
    "created_at",
    "expires_at",
    "grace_ms",
    "idempotency_key",
    "overage_policy",
    "metadata_json",
    "max_extensions",
    "extension_count",
    "reserve_response_json",
    "reserve_evidence_id",
    "charged_amount",
    "committed_at",
    "committed_idempotency_key",
    "committed_metrics_json",
    "committed_metadata_json",
    "commit_response_json",
    "commit_evidence_id",
    "released_at",
    "released_idempotency_key",
    "release_response_json",
    "release_evidence_id",
    "expired_at",
];

const ATTACHED: [(Attached, &str); 3] = [
    (Attached::Metadata, "metadata_json"),
    (Attached::Metrics, "committed_metrics_json"),
    (Attached::CommittedMetadata, "committed_metadata_json"),
];

impl Importer {
    pub(super) fn take_reservation(&mut self, record: &Record) -> Result<()> {
        let hash = record.hash()?;
        let mut reservation = read_reserve(record.id(), &hash)?;
        read_ending(&hash, &mut reservation)?;
        let Reservation { reservation_id, tenant_id, .. } = &reservation;
        let mut attachments = Vec::new();
        for (field, name) in ATTACHED {
            let (reservation_id, tenant_id) = (*reservation_id, tenant_id.clone());
            let attachment = |json| Attachment { reservation_id, field, tenant_id, json };
            attachments.extend(hash.raw_json(name)?.map(attachment));
        }
        if self.is_closed(tenant_id)? && reservation.status == ReservationStatus::Active {
            let key = &record.key;
            self.report.repaired(format_args!("{key} was released, since its tenant is closed"));
            reservation.status = ReservationStatus::Released;
            reservation.release_reason = TENANT_CLOSED.parse().ok();
            reservation.finished_at_ms = Some(self.now.0);
        }
        let (hold, changes) = (reservation.hold(), &mut self.pending.changes);
        self.lapsed_holds +=
            u64::from(hold.as_ref().is_some_and(|it| it.lapses_at_ms < self.now.0));
        changes.new_holds.extend(hold);
        self.pending.line_items.extend(reservation.imported_item());
        changes.attachments.extend(attachments);
        changes.new_reservations.push(reservation);
        Ok(())
    }
}

fn read_reserve(id: &str, hash: &Hash<'_>) -> Result<Reservation> {
    let tenant_id: TenantId = hash.required("tenant")?;
    let (unit, estimate): (Unit, _) =
        (hash.required("estimate_unit")?, count(hash, "estimate_amount")?);
    let scope_path = ScopePath::from_stored(&hash.required::<String>("scope_path")?);
    let (created_at_ms, expires_at_ms) =
        (instant(hash, "created_at")?, instant(hash, "expires_at")?);
    let key = hash.required("idempotency_key")?;
    let request = Idempotency::imported(
        &tenant_id,
        Namespace::Reserve,
        key,
        Some(&scope_path),
        Some(unit.of(estimate)),
    );
    let granted = Snapshot::read(hash.text("reserve_response_json"));
    let granted_until_ms =
        granted.expires_at.map_or(expires_at_ms, |it| it.0.clamp(0, expires_at_ms));
    let extensions_used = hash.optional::<u32>("extension_count")?.unwrap_or(0);
    let most_extensions = hash.optional::<u32>("max_extensions")?.unwrap_or(10);
    Ok(Reservation {
        reservation_id: id.parse().context("its id")?,
        tenant_id,
        key_hash: request.key_hash,
        status: hash.required("state")?,
        unit,
        estimate,
        overage_policy: hash.optional("overage_policy")?.unwrap_or(OveragePolicy::AllowIfAvailable),
        created_at_ms,
        expires_at_ms,
        grace_period_ms: hash.optional::<u32>("grace_ms")?.unwrap_or(0).into(),
        extensions_left: most_extensions.saturating_sub(extensions_used).into(),
        extensions_used: extensions_used.into(),
        scope_path,
        held_scopes: budgeted_scopes(hash)?,
        idempotency_key: request.key,
        fingerprint: request.fingerprint,
        granted_ttl_ms: granted_until_ms - created_at_ms,
        granted_figures: granted.figures(),
        finished_at_ms: None,
        actual: None,
        charged: None,
        settlement_key: None,
        settlement_fingerprint: None,
        settled_figures: None,
        release_reason: None,
        reserve_evidence: evidence_id(hash.text("reserve_evidence_id"))?,
        settlement_evidence: None,
        subject: hash.object("subject_json")?,
        action: action(hash)?,
        caps: granted.caps(),
        unbooked: Unbooked::default(),
        tokens: tokens(hash.text("committed_metrics_json")),
    })
}

fn read_ending(hash: &Hash<'_>, reservation: &mut Reservation) -> Result<()> {
    let [at, key, response, evidence] = match reservation.status {
        ReservationStatus::Active => return Ok(()),
        ReservationStatus::Expired => {
            let expired_at = hash.optional("expired_at")?;
            reservation.finished_at_ms = expired_at.or(Some(reservation.expires_at_ms));
            return Ok(());
        }
        ReservationStatus::Committed => {
            reservation.charged = Some(count(hash, "charged_amount")?);
            [
                "committed_at",
                "committed_idempotency_key",
                "commit_response_json",
                "commit_evidence_id",
            ]
        }
        ReservationStatus::Released => [
            "released_at",
            "released_idempotency_key",
            "release_response_json",
            "release_evidence_id",
        ],
    };
    let figures = Snapshot::read(hash.text(response)).figures();
    // Only the charge is kept. It is less than the cost only if capping it left a ledger flagged.
    let unflagged = !figures.is_empty() && figures.iter().all(|it| !it.is_over_limit);
    let actual = reservation.charged.filter(|&it| it < reservation.estimate || unflagged);
    if let Some(key) = hash.optional(key)? {
        let amount = actual.map(|actual| reservation.unit.of(actual));
        let request =
            Idempotency::imported(&reservation.tenant_id, Namespace::Settle, key, None, amount);
        reservation.settlement_fingerprint = Some(request.fingerprint);
        reservation.settlement_key = Some(request.key);
    }
    reservation.actual = reservation.charged;
    reservation.finished_at_ms = Some(instant(hash, at)?);
    reservation.settled_figures = Some(figures);
    reservation.settlement_evidence = evidence_id(hash.text(evidence))?;
    Ok(())
}

/// Older releases of the reference wrote only `affected_scopes`, and used them all.
pub(super) fn budgeted_scopes(hash: &Hash<'_>) -> Result<Vec<ScopePath>> {
    let scopes = match hash.json("budgeted_scopes")? {
        None => hash.json("affected_scopes")?,
        budgeted => budgeted,
    };
    scopes.context("budgeted_scopes is missing")
}

pub(super) fn action(hash: &Hash<'_>) -> Result<RawJson> {
    Ok(RawJson::of(&hash.json::<Action>("action_json")?.context("action_json is missing")?))
}

pub(super) fn tokens(metrics: Option<&str>) -> Tokens {
    let metrics = metrics.and_then(|text| Document::parse(text).ok()).unwrap_or_default();
    let count = |name| metrics.optional::<u32>(name).ok().flatten().map_or(0, i64::from);
    Tokens { tokens_input: count("tokens_input"), tokens_output: count("tokens_output") }
}

pub(super) fn count(hash: &Hash<'_>, name: &str) -> Result<i64> {
    let amount = hash.required(name)?;
    ensure!(amount >= 0, "{name} is negative");
    Ok(amount)
}

/// Leaves room to add any period to it.
pub(super) fn instant(hash: &Hash<'_>, name: &str) -> Result<i64> {
    let ms = count(hash, name)?;
    ensure!(ms <= super::keys::NEVER.0, "{name} is not a time");
    Ok(ms)
}

pub(super) fn evidence_id(text: Option<&str>) -> Result<Option<EvidenceId>> {
    text.map(hex::FromHex::from_hex).transpose().context("an evidence id is not 64 hex digits")
}
