//! A subscription's `scope_filter`: one scope, or the start of some and a `*`.

use super::{EventCategory, EventType, Subscription, TenantId};
use crate::{ALLOWANCE_SEGMENT, ApiError, BudgetScope, Level, ScopePath, Text, stored_spelling};

/// Spells it as scopes are, or it would never match. A blank one is none.
pub fn event_scope_filter(sent: &str) -> Result<Option<Text<1024>>, ApiError> {
    let sent = sent.trim();
    let filter = match sent.strip_suffix('*') {
        Some(start) if !start.contains('*') => stored_spelling(start) + "*",
        None if !sent.contains('*') => match BudgetScope::of_any_ledger(sent) {
            Ok(scope) => scope.path().to_string(),
            Err(_) => stored_spelling(sent),
        },
        _ => return Err(ApiError::invalid("scope_filter", "may have * only at its end")),
    };
    let filter = Some(filter).filter(|it| !it.is_empty()).map(|it| it.parse());
    filter.transpose().map_err(|problem| ApiError::invalid("scope_filter", problem))
}

impl Subscription {
    /// Refuses a filter that no event can pass.
    pub fn check_scope_filter(&self) -> Result<(), ApiError> {
        use EventCategory::{Budget, Policy, Reservation};
        let Some(filter) = self.scope_filter.as_deref() else { return Ok(()) };
        let mut selected = EventType::ALL.iter().filter(|it| self.selects(**it));
        let verdict = match filter.strip_suffix('*') {
            _ if !selected.any(|it| matches!(it.category(), Budget | Reservation | Policy)) => {
                Err("only the events of budgets, reservations and policies have a scope".into())
            }
            Some(start) if self.has_scope_from(start) => Ok(()),
            start => self.check_scope(start.unwrap_or(filter)),
        };
        verdict.map_err(|why| ApiError::invalid("scope_filter", format!("can never match: {why}")))
    }

    /// Whether the rest of some segment would make it a scope.
    fn has_scope_from(&self, start: &str) -> bool {
        let kinds = Level::ALL.iter().map(|level| level.as_str()).chain(["allowance"]);
        let segments = kinds.map(|kind| format!("{kind}:x"));
        segments.chain([format!("tenant:{}", self.tenant_id)]).any(|segment| {
            (0..segment.len()).any(|at| self.check_scope(&[start, &segment[at..]].concat()).is_ok())
        })
    }

    fn check_scope(&self, text: &str) -> Result<(), String> {
        let scope = match text.contains(ALLOWANCE_SEGMENT) {
            true => BudgetScope::of_any_ledger(text)?.0,
            false => ScopePath::rooted(text)?,
        };
        let owner = &self.tenant_id;
        if *owner != TenantId::SYSTEM && scope.name_at(Level::Tenant) != Some(owner) {
            return Err(format!("must start with tenant:{owner}"));
        }
        Ok(())
    }
}
