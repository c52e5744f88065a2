//! The admin API, which operators call.

mod allowances;
mod audit_log;
pub(crate) mod budgets;
mod charges;
mod commands;
mod corrections;
mod csv;
mod event_log;
pub(crate) mod explain;
mod funding;
mod identity;
pub(crate) mod keys;
mod overview;
mod policies;
mod report_text;
mod spend;
mod subscription_edit;
mod subscriptions;
pub(crate) mod tenants;
mod usage;
mod webhook_delivery;
mod webhook_security;

use axum::http::Method as M;

use crate::auth::{Admin, AdminOrKey, KeyHolder, may};
use crate::http::Routes;

type WebhookReader = AdminOrKey<may::ReadWebhooks>;
type WebhookWriter = AdminOrKey<may::WriteWebhooks>;

#[rustfmt::skip]
pub(crate) fn routes() -> Routes {
    Routes::default()
        .add(M::POST, "/v1/admin/tenants", "createTenant", tenants::create)
        .add(M::GET, "/v1/admin/tenants", "listTenants", tenants::list)
        .add(M::GET, "/v1/admin/tenants/{tenant_id}", "getTenant", tenants::get)
        .add(M::PATCH, "/v1/admin/tenants/{tenant_id}", "updateTenant", tenants::update)
        .add(M::POST, "/v1/admin/tenants/bulk-action", "bulkActionTenants", tenants::bulk)

        .add(M::POST, "/v1/admin/api-keys", "createApiKey", keys::create)
        .add(M::GET, "/v1/admin/api-keys", "listApiKeys", keys::list)
        .add(M::PATCH, "/v1/admin/api-keys/{key_id}", "updateApiKey", keys::update)
        .add(M::DELETE, "/v1/admin/api-keys/{key_id}", "revokeApiKey", keys::revoke)
        .add(M::POST, "/v1/x-cyclesd/api-keys/{key_id}/rotate", "rotateApiKey", keys::rotate)
        .add(M::POST, "/v1/auth/validate", "validateApiKey", identity::validate)
        .add(M::GET, "/v1/auth/introspect", "introspectAuth", identity::introspect)

        .add(M::POST, "/v1/admin/budgets", "createBudget", budgets::create)
        .add(M::GET, "/v1/admin/budgets", "listBudgets", budgets::list)
        .add(M::PATCH, "/v1/admin/budgets", "updateBudget", budgets::update)
        .add(M::GET, "/v1/admin/budgets/lookup", "lookupBudget", budgets::lookup)
        .add(M::POST, "/v1/admin/budgets/freeze", "freezeBudget", budgets::freeze)
        .add(M::POST, "/v1/admin/budgets/unfreeze", "unfreezeBudget", budgets::unfreeze)
        .add(M::POST, "/v1/admin/budgets/fund", "fundBudget", funding::fund)
        .add(M::POST, "/v1/admin/budgets/bulk-action", "bulkActionBudgets", funding::bulk)
        .add(M::GET, "/v1/x-cyclesd/budgets/metadata", "getBudgetMetadata", budgets::metadata)
        .add(M::GET, "/v1/balances", "getBalances", budgets::balances)

        .add(M::POST, "/v1/admin/policies", "createPolicy", policies::create)
        .add(M::GET, "/v1/admin/policies", "listPolicies", policies::list)
        .add(M::PATCH, "/v1/admin/policies/{policy_id}", "updatePolicy", policies::update)

        .add(M::GET, "/v1/x-cyclesd/allowances", "listAllowances", allowances::list)
        .add(M::GET, "/v1/x-cyclesd/tenants/{tenant_id}/allowances", "listTenantAllowances", allowances::list_of_tenant)
        .add(M::GET, "/v1/x-cyclesd/tenants/{tenant_id}/allowances/{name}", "getAllowance", allowances::get)
        .add(M::POST, "/v1/x-cyclesd/tenants/{tenant_id}/allowances/{name}", "createAllowance", allowances::create)
        .add(M::PATCH, "/v1/x-cyclesd/tenants/{tenant_id}/allowances/{name}", "updateAllowance", allowances::update)
        .add(M::PUT, "/v1/x-cyclesd/tenants/{tenant_id}/allowances/{name}", "putAllowance", allowances::put)
        .add(M::DELETE, "/v1/x-cyclesd/tenants/{tenant_id}/allowances/{name}", "deleteAllowance", allowances::delete)
        .add(M::POST, "/v1/x-cyclesd/explain", "explainReserve", explain::explain)
        .add(M::GET, "/v1/x-cyclesd/usage", "getUsage", usage::report)
        .add(M::GET, "/v1/x-cyclesd/charges", "listCharges", charges::list)
        .add(M::POST, "/v1/x-cyclesd/refunds", "refundCharge", corrections::refund)
        .add(M::POST, "/v1/x-cyclesd/credits", "addCredit", corrections::add_credit)
        .add(M::GET, "/v1/x-cyclesd/credits", "getCredit", corrections::credit)

        .add(M::GET, "/v1/admin/overview", "getAdminOverview", overview::get)
        .add(M::GET, "/v1/admin/audit/logs", "listAuditLogs", audit_log::list)
        .add(M::GET, "/v1/admin/events", "listEvents", event_log::list::<Admin>)
        .add(M::GET, "/v1/admin/events/{event_id}", "getEvent", event_log::get)
        .add(M::GET, "/v1/x-cyclesd/denials", "listDenials", event_log::denials)
        .add(M::GET, "/v1/events", "listTenantEvents", event_log::list::<KeyHolder<may::ReadEvents>>)

        .add(M::POST, "/v1/admin/webhooks", "createWebhookSubscription", subscriptions::create::<Admin>)
        .add(M::GET, "/v1/admin/webhooks", "listWebhookSubscriptions", subscriptions::list)
        .add(M::GET, "/v1/admin/webhooks/{subscription_id}", "getWebhookSubscription", subscriptions::get::<Admin>)
        .add(M::PATCH, "/v1/admin/webhooks/{subscription_id}", "updateWebhookSubscription", subscriptions::update::<Admin>)
        .add(M::DELETE, "/v1/admin/webhooks/{subscription_id}", "deleteWebhookSubscription", subscriptions::delete::<Admin>)
        .add(M::POST, "/v1/admin/webhooks/bulk-action", "bulkActionWebhooks", subscriptions::bulk)
        .add(M::POST, "/v1/x-cyclesd/webhooks/check", "checkWebhookSubscription", subscriptions::check)
        .add(M::POST, "/v1/admin/webhooks/{subscription_id}/test", "testWebhookSubscription", webhook_delivery::test::<Admin>)
        .add(M::GET, "/v1/admin/webhooks/{subscription_id}/deliveries", "listWebhookDeliveries", webhook_delivery::list::<Admin>)
        .add(M::POST, "/v1/admin/webhooks/{subscription_id}/replay", "replayEvents", webhook_delivery::replay)
        .add(M::GET, "/v1/admin/config/webhook-security", "getWebhookSecurityConfig", webhook_security::get)
        .add(M::PUT, "/v1/admin/config/webhook-security", "updateWebhookSecurityConfig", webhook_security::put)
        .add(M::PATCH, "/v1/x-cyclesd/config/webhook-security", "patchWebhookSecurityConfig", webhook_security::update)

        .add(M::POST, "/v1/webhooks", "createTenantWebhook", subscriptions::create::<KeyHolder<may::WriteWebhooks>>)
        .add(M::GET, "/v1/webhooks", "listTenantWebhooks", subscriptions::list_of_tenant)
        .add(M::GET, "/v1/webhooks/{subscription_id}", "getTenantWebhook", subscriptions::get::<WebhookReader>)
        .add(M::PATCH, "/v1/webhooks/{subscription_id}", "updateTenantWebhook", subscriptions::update::<WebhookWriter>)
        .add(M::DELETE, "/v1/webhooks/{subscription_id}", "deleteTenantWebhook", subscriptions::delete::<WebhookWriter>)
        .add(M::POST, "/v1/webhooks/{subscription_id}/test", "testTenantWebhook", webhook_delivery::test::<WebhookWriter>)
        .add(M::GET, "/v1/webhooks/{subscription_id}/deliveries", "listTenantWebhookDeliveries", webhook_delivery::list::<WebhookReader>)
        .add(M::POST, "/v1/x-cyclesd/webhooks/{subscription_id}/deliveries/{delivery_id}/replay", "replayDelivery", webhook_delivery::redeliver)
}
