use std::fmt::Display;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::{Bounds, Denial, EvidenceRef, RawJson, Reason, string_enum};

string_enum!(
    /// The codes of both planes. `KEY_REVOKED` and those after it belong to the admin plane only.
    ErrorCode {
        InvalidRequest = "INVALID_REQUEST",
        Unauthorized = "UNAUTHORIZED",
        Forbidden = "FORBIDDEN",
        NotFound = "NOT_FOUND",
        BudgetExceeded = "BUDGET_EXCEEDED",
        BudgetFrozen = "BUDGET_FROZEN",
        BudgetClosed = "BUDGET_CLOSED",
        ReservationExpired = "RESERVATION_EXPIRED",
        ReservationFinalized = "RESERVATION_FINALIZED",
        IdempotencyMismatch = "IDEMPOTENCY_MISMATCH",
        UnitMismatch = "UNIT_MISMATCH",
        OverdraftLimitExceeded = "OVERDRAFT_LIMIT_EXCEEDED",
        DebtOutstanding = "DEBT_OUTSTANDING",
        MaxExtensionsExceeded = "MAX_EXTENSIONS_EXCEEDED",
        LimitExceeded = "LIMIT_EXCEEDED",
        TenantClosed = "TENANT_CLOSED",
        InternalError = "INTERNAL_ERROR",
        KeyRevoked = "KEY_REVOKED",
        KeyExpired = "KEY_EXPIRED",
        TenantNotFound = "TENANT_NOT_FOUND",
        TenantSuspended = "TENANT_SUSPENDED",
        BudgetNotFound = "BUDGET_NOT_FOUND",
        DuplicateResource = "DUPLICATE_RESOURCE",
        InsufficientPermissions = "INSUFFICIENT_PERMISSIONS",
        CountMismatch = "COUNT_MISMATCH",
        EventNotFound = "EVENT_NOT_FOUND",
        WebhookNotFound = "WEBHOOK_NOT_FOUND",
        WebhookUrlInvalid = "WEBHOOK_URL_INVALID",
    }
);

impl ErrorCode {
    const fn usual_status(self) -> u16 {
        use ErrorCode::*;
        match self {
            InvalidRequest | UnitMismatch | WebhookUrlInvalid => 400,
            Unauthorized => 401,
            Forbidden | InsufficientPermissions => 403,
            NotFound | TenantNotFound | BudgetNotFound | EventNotFound | WebhookNotFound => 404,
            ReservationExpired => 410,
            LimitExceeded => 429,
            InternalError => 500,
            _ => 409,
        }
    }
}

/// A refusal. SDKs often show the message alone, so it has to stand without the details.
#[derive(Clone, Debug)]
pub struct ApiError {
    pub status: u16,
    pub code: ErrorCode,
    pub message: String,
    pub details: Option<RawJson>,
    pub reason: Option<Box<Reason>>,
    pub evidence: Option<Box<EvidenceRef>>,
    pub retry_after_seconds: Option<u32>,
    /// For the log, and never for the caller.
    pub cause: Option<Box<str>>,
}

impl ApiError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            status: code.usual_status(),
            code,
            message: message.into(),
            details: None,
            reason: None,
            evidence: None,
            retry_after_seconds: None,
            cause: None,
        }
    }

    /// Both arguments may quote the request, so they are cut short.
    pub fn invalid(field: &str, problem: impl Display) -> Self {
        let (field, problem) = (format!("{field:.200}"), format!("{:.600}", problem.to_string()));
        let error = Self::new(ErrorCode::InvalidRequest, format!("{field}: {problem}"));
        Self { reason: Some(Box::new(Reason::Invalid { field, problem, bounds: None })), ..error }
    }

    /// Adds the figures that an [`invalid`](Self::invalid) number has to keep within.
    pub fn within(mut self, figures: Option<Bounds>) -> Self {
        if let Some(Reason::Invalid { bounds, .. }) = self.reason.as_deref_mut() {
            *bounds = figures;
        }
        self
    }

    /// An edit would undo a change that its sender has not seen.
    pub fn conflict(field: &str, present: Value) -> Self {
        let details = json!({"field": field, "present": present});
        let reason = Reason::Conflict { field: field.into(), present };
        let error = Self::new(ErrorCode::InvalidRequest, reason.for_people()).with_status(409);
        Self { reason: Some(Box::new(reason)), ..error.with_details(&details) }
    }

    pub fn bad_key(defect: &str, problem: String) -> Self {
        let error = Self::new(ErrorCode::Unauthorized, format!("{defect}: {problem}"));
        Self { reason: Some(Box::new(Reason::BadKey { defect: defect.into(), problem })), ..error }
    }

    /// The request may or may not have taken effect; a retry with the same key finds out.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InternalError, message).with_status(503).retry_after(1_000)
    }

    /// The SDKs read only whole seconds.
    pub fn retry_after(self, ms: i64) -> Self {
        Self { retry_after_seconds: Some((ms.max(1) as u64).div_ceil(1_000) as u32), ..self }
    }

    pub fn denial(&self) -> Option<&Denial> {
        if let Reason::Denied(denial) = self.reason.as_deref()? { Some(denial) } else { None }
    }

    /// The `reason_code` of a refusal to admit new spend. `None` for a fault in the request.
    pub fn denial_reason(&self) -> Option<ErrorCode> {
        match (self.status, self.code) {
            (_, ErrorCode::IdempotencyMismatch) => None,
            (404, _) => Some(ErrorCode::BudgetNotFound),
            (409 | 429, code) => Some(code),
            _ => None,
        }
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn with_details(self, details: &impl Serialize) -> Self {
        Self { details: Some(RawJson::of(details)), ..self }
    }
}

impl Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for ApiError {}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct ErrorResponse<'a> {
    error: ErrorCode,
    message: &'a str,
    request_id: &'a str,
    trace_id: &'a str,
    details: Option<&'a RawJson>,
    cycles_evidence: Option<&'a EvidenceRef>,
    /// Only for a request that asks for it.
    pub reason: Option<&'a Reason>,
}

impl<'a> ErrorResponse<'a> {
    pub fn new(error: &'a ApiError, request_id: &'a str, trace_id: &'a str) -> Self {
        Self {
            error: error.code,
            message: &error.message,
            request_id,
            trace_id,
            details: error.details.as_ref(),
            cycles_evidence: error.evidence.as_deref(),
            reason: None,
        }
    }
}
