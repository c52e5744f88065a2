//! Which tenant a request is about, when it may come from the admin or from a tenant.

use cyclesd_protocol::admin::Term;
use cyclesd_protocol::{ApiError, BudgetScope, ErrorCode};

use crate::http::Call;

/// The `tenant_id` to filter a list by: a key's own, whatever it asks for.
pub(crate) fn listed_tenant(call: &Call, asked: Option<Term>) -> Option<Term> {
    call.key().map_or(asked, |key| Some(key.tenant_id.parse().expect("an id is short text")))
}

/// For the lists that share a path with tenants' keys: a key reads its own tenant, and the admin the
/// one that it names.
pub(crate) fn tenant_to_read(call: &Call, named: Option<&str>) -> Result<String, ApiError> {
    match (call.key(), named) {
        (Some(key), Some(named)) => key.require_tenant(named).map(|()| named.into()),
        (Some(key), None) => Ok(key.tenant_id.to_string()),
        (None, Some(named)) => Ok(named.into()),
        (None, None) => Err(ApiError::new(
            ErrorCode::InvalidRequest,
            "tenant query parameter is required when using admin key authentication",
        )),
    }
}

/// Checks that the caller may change the scope, which stands in `field`. The admin must name its
/// tenant too.
pub(crate) fn require_owner(
    call: &Call,
    named: Option<&str>,
    field: &str,
    scope: &BudgetScope,
) -> Result<(), ApiError> {
    match (call.key(), named) {
        (Some(_), _) => call.require_access(scope.tenant(), scope.path()),
        (None, None) => Err(ApiError::invalid("tenant_id", "is required with the admin key")),
        (None, Some(named)) if named == scope.tenant() => Ok(()),
        (None, Some(named)) => {
            Err(ApiError::invalid(field, format!("must start with tenant:{named}")))
        }
    }
}

/// As [`require_owner`], for a body that creates something. There a key must not name its tenant.
pub(crate) fn require_creator(
    call: &Call,
    named: Option<&str>,
    field: &str,
    scope: &BudgetScope,
) -> Result<(), ApiError> {
    if call.key().is_some() && named.is_some() {
        return Err(ApiError::invalid("tenant_id", "must be left out with a tenant's key"));
    }
    require_owner(call, named, field, scope)
}
