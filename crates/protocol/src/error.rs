use std::fmt::Display;

use serde::Serialize;

use crate::{RawJson, string_enum};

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
    }
);

impl ErrorCode {
    const fn usual_status(self) -> u16 {
        use ErrorCode::*;
        match self {
            InvalidRequest | UnitMismatch => 400,
            Unauthorized => 401,
            Forbidden | InsufficientPermissions => 403,
            NotFound | TenantNotFound | BudgetNotFound => 404,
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
}

impl ApiError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { status: code.usual_status(), code, message: message.into(), details: None }
    }

    /// Both arguments may quote the request, so they are cut short.
    pub fn invalid(field: &str, problem: impl Display) -> Self {
        Self::new(ErrorCode::InvalidRequest, format!("{field:.200}: {:.600}", problem.to_string()))
    }

    /// The request may or may not have taken effect; a retry with the same key finds out.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InternalError, message).with_status(503)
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

#[derive(Serialize)]
pub struct ErrorResponse<'a> {
    pub error: ErrorCode,
    pub message: &'a str,
    pub request_id: &'a str,
    pub trace_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<&'a RawJson>,
}
