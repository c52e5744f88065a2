//! What the reference keeps under which Redis key.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Tenant,
    ApiKey,
    Budget,
    Policy,
    Reservation,
    DirectEvent,
    /// A stored answer to a decide, a dry run or an extend, or a pointer that needs no import.
    Answer,
    Funding,
    BulkAnswer,
    Subscription,
    Delivery,
    WebhookSecurity,
    Evidence,
    AuditEntry,
    Event,
}

/// Indexes, queues and caches of what other keys hold, and keys that are read with their owners.
const DERIVED: &[&str] = &[
    "apikey:lookup:",
    "apikeys:",
    "audit:logs:",
    "budgets:",
    "commit:body:",
    "cycles:maintenance:",
    "deliveries:",
    "dispatch:",
    "events:",
    "evidence:pending",
    "policies:",
    "release:body:",
    "replay:lock:",
    "reservation:idx",
    "reservation:ttl",
    "reserve:body:",
    "tenant-close:",
    "tenants",
    "webhook:secret:",
    "webhooks:",
];

/// The first that matches counts.
const RECORDS: &[(&str, Kind)] = &[
    ("reservation:res_", Kind::Reservation),
    ("idem:v2:", Kind::BulkAnswer),
    ("idem:", Kind::Answer),
    ("idempotency:fund:v2:", Kind::Funding),
    ("event:", Kind::Event),
    ("audit:log:", Kind::AuditEntry),
    ("delivery:", Kind::Delivery),
    ("budget:", Kind::Budget),
    ("apikey:", Kind::ApiKey),
    ("policy:", Kind::Policy),
    ("tenant:", Kind::Tenant),
    ("webhook:", Kind::Subscription),
    ("config:webhook-security", Kind::WebhookSecurity),
];

pub(super) enum Meaning {
    /// With the length of the prefix that comes before the record's id.
    Record(Kind, usize),
    Derived,
    Unknown,
}

pub(super) fn meaning(key: &str, evidence_prefix: &str) -> Meaning {
    if key.starts_with(evidence_prefix) {
        return Meaning::Record(Kind::Evidence, evidence_prefix.len());
    }
    if DERIVED.iter().any(|prefix| key.starts_with(prefix)) {
        return Meaning::Derived;
    }
    // Direct events share the events' prefix, and have whole UUIDs for ids.
    if let Some(id) = key.strip_prefix("event:evt_")
        && id.parse::<uuid::fmt::Hyphenated>().is_ok()
    {
        return Meaning::Record(Kind::DirectEvent, key.len() - id.len());
    }
    let found = RECORDS.iter().find(|(prefix, _)| key.starts_with(prefix));
    found.map_or(Meaning::Unknown, |(prefix, kind)| Meaning::Record(*kind, prefix.len()))
}

impl Kind {
    /// The fields to read, if it is a hash. The others are strings.
    pub fn fields(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Budget => Some(super::budgets::FIELDS),
            Self::Reservation => Some(super::reservations::FIELDS),
            Self::DirectEvent => Some(super::direct_events::FIELDS),
            Self::BulkAnswer => Some(&["state", "response"]),
            _ => None,
        }
    }

    /// Whether it stays for as long as Redis would have kept it, and not for one of our settings.
    pub fn keeps_its_expiry(self) -> bool {
        matches!(self, Self::Answer | Self::Funding | Self::BulkAnswer | Self::AuditEntry)
    }

    /// Most keys under these prefixes hold only a request's hash, or the id of another record.
    pub fn is_worth_reading(self, text: &str) -> bool {
        match self {
            Self::Answer => text.starts_with('{'),
            Self::Funding => text.contains('|'),
            _ => true,
        }
    }
}
