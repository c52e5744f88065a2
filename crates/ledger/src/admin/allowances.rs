//! Making, editing and deleting an allowance. Each costs the same however many ledgers it has.

use std::sync::Arc;

use cyclesd_protocol::admin::{Allowance, AllowanceRule, AllowanceUpdate, Edit, MOST_ALLOWANCES};
use cyclesd_protocol::{ApiError, Count, ErrorCode, Timestamp};
use serde_json::json;

use super::{Chore, Patch, conflict};
use crate::{AuditNote, Book, Edition, Reply};

pub fn no_allowance(tenant_id: &str, name: &str) -> ApiError {
    ApiError::new(ErrorCode::NotFound, format!("Tenant {tenant_id} has no allowance named {name}"))
}

impl Book {
    pub(super) fn create_allowance(
        &mut self,
        name: &str,
        rule: &AllowanceRule,
    ) -> Result<Reply, ApiError> {
        if self.allowances.named(name).is_some() {
            let message =
                format!("Tenant {} already has an allowance named {name}", self.tenant.tenant_id);
            return Err(ApiError::new(ErrorCode::DuplicateResource, message));
        }
        self.put_allowance(name, rule, "createAllowance")
    }

    pub(super) fn update_allowance(
        &mut self,
        name: &str,
        edit: &Edit<AllowanceUpdate>,
    ) -> Result<Reply, ApiError> {
        let (mut rule, sent) = (self.allowance_to_change(name)?.rule, edit.set.clone());
        let mut patch = Patch::begin(edit, &rule)?;
        patch
            .optional("match", &mut rule.conditions, sent.conditions)
            .optional("per", &mut rule.per, sent.per)
            .set("unit", &mut rule.unit, sent.unit)
            .set("amount", &mut rule.amount, sent.amount)
            .optional("exceptions", &mut rule.exceptions, sent.exceptions)
            .optional("renew", &mut rule.renew, sent.renew)
            .optional("carry_over_up_to", &mut rule.carry_over_up_to, sent.carry_over_up_to)
            .optional("max_ledgers", &mut rule.max_ledgers, sent.max_ledgers)
            .optional("forget_after", &mut rule.forget_after, sent.forget_after);
        patch.finish(&rule)?;
        rule.check()?;
        self.put_allowance(name, &rule, "updateAllowance")
    }

    pub(super) fn put_allowance(
        &mut self,
        name: &str,
        rule: &AllowanceRule,
        operation: &str,
    ) -> Result<Reply, ApiError> {
        self.tenant.require_open()?;
        let now = Timestamp(self.now_ms);
        let before = self.allowances.named(name).map(|it| &it.allowance);
        if before.is_none() && self.allowances.count() >= MOST_ALLOWANCES {
            let message = format!("A tenant can have at most {MOST_ALLOWANCES} allowances");
            return Err(ApiError::new(ErrorCode::LimitExceeded, message).with_status(400));
        }
        if before.is_some_and(|it| it.rule.per != rule.per || it.rule.unit != rule.unit) {
            return Err(conflict(
                "per and unit cannot change, since that would erase spend. \
                 Make an allowance with another name",
            ));
        }
        if before.is_none_or(|it| it.rule.conditions != rule.conditions) {
            rule.check_tenant(&self.tenant.tenant_id)?;
        }
        let allowance = Allowance {
            tenant_id: self.tenant.tenant_id.clone(),
            name: name.into(),
            rule: rule.clone(),
            ledgers: before.map_or(0, |_| self.ledgers.count_of(name)),
            created_at: before.map_or(now, |it| it.created_at),
            updated_at: now,
        };
        let (status, reply) = match before {
            Some(_) => (200, Reply::Allowance(allowance.clone().into())),
            None => (201, Reply::NewAllowance(allowance.clone().into())),
        };
        self.publish(allowance, operation, status, false);
        Ok(reply)
    }

    /// A ledger with holds stays until they have settled, and renews no more.
    pub(super) fn delete_allowance(&mut self, name: &str) -> Result<Reply, ApiError> {
        let allowance = self.allowance_to_change(name)?;
        let updated_at = Timestamp(self.now_ms);
        self.publish(Allowance { updated_at, ..allowance }, "deleteAllowance", 204, true);
        Ok(Reply::Nothing)
    }

    fn allowance_to_change(&self, name: &str) -> Result<Allowance, ApiError> {
        self.tenant.require_open()?;
        let found = self.allowances.named(name).map(|it| it.allowance.clone());
        found.ok_or_else(|| no_allowance(&self.tenant.tenant_id, name))
    }

    fn publish(&mut self, allowance: Allowance, operation: &str, status: u16, is_deleted: bool) {
        let Allowance { tenant_id, name, rule, .. } = &allowance;
        let note = AuditNote::new(operation, tenant_id, "allowance", name);
        self.notes.push(note.with(json!({"allowance": rule})).answered(status));
        self.chore = Some(Chore::Revise(name.clone()));
        let (before, revision) = (self.allowances.named(name), self.tenant.version);
        let edition = Edition {
            first_revision: before.map_or(revision, |it| it.first_revision),
            former_carry_over: before
                .and_then(|it| it.allowance.rule.carry_over_up_to)
                .map_or(0, Count::get),
            former_renew: before.and_then(|it| it.allowance.rule.renew.clone()),
            allowance,
            revision,
            is_deleted,
        };
        Arc::make_mut(&mut self.allowances).put(edition.clone());
        self.changes.allowances.push(edition);
    }
}
