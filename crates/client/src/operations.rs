//! A line for each operation.

use cyclesd_protocol::admin::*;
use cyclesd_protocol::*;
use http::Method;

use crate::{Call, Client, Port};

/// `name(ids) METHOD "path" [query] {body} -> answer` makes a method that takes the ids, the parts
/// of the query and the body, in that order. Only an operator's path has the part in brackets.
macro_rules! operations {
    ($port:ident: $(
        $name:ident($($id:ident),*) $method:ident $path:literal
        $([$($part:ident: $query:ty),+])? $({$body:ty})? -> $answer:ty;
    )+) => {
        impl Client {$(
            #[doc = concat!("`", stringify!($method), " ", $path, "`")]
            pub fn $name(
                &self, $($id: &str,)* $($($part: &$query,)+)? $(body: &$body)?
            ) -> Call<$answer> {
                Call::new(self, Port::$port, Method::$method, $path)
                    $(.at($id))* $($(.query($part))+)? $(.body(body as &$body))?
            }
        )+}
    };
}

operations! { Admin:
    tenants() GET "/v1/admin/tenants" [filter: TenantFilter, sort: Sort<TenantSort>] -> TenantList;
    tenant(id) GET "/v1/admin/tenants/{}" -> Tenant;
    create_tenant() POST "/v1/admin/tenants" {TenantCreateRequest} -> Tenant;
    edit_tenant(id) PATCH "/v1/admin/tenants/{}" {Edit<TenantUpdateRequest>} -> Tenant;
    bulk_tenants() POST "/v1/admin/tenants/bulk-action" {TenantBulkRequest} -> BulkResponse;

    introspect() GET "/v1/auth/introspect" -> Introspection;
    keys() GET "/v1/admin/api-keys" [filter: KeyFilter, sort: Sort<KeySort>] -> KeyList;
    create_key() POST "/v1/admin/api-keys" {KeyCreateRequest} -> KeyCreateResponse;
    edit_key(id) PATCH "/v1/admin/api-keys/{}" {Edit<KeyUpdateRequest>} -> ApiKey;
    rotate_key(id) POST "/v1/x-cyclesd/api-keys/{}/rotate" {KeyRotateRequest} -> KeyCreateResponse;
    revoke_key(id) DELETE "/v1/admin/api-keys/{}" [why: KeyRevokeQuery] -> ApiKey;

    budgets() GET "/v1/admin/budgets" [filter: BudgetFilter, sort: Sort<BudgetSort>] -> BudgetList;
    balances() GET "/v1/balances" [filter: BudgetFilter] -> BudgetList;
    budget() GET "/v1/admin/budgets/lookup" [which: BudgetQuery] -> BudgetLedger;
    create_budget() POST "/v1/admin/budgets" {BudgetCreateRequest} -> BudgetLedger;
    edit_budget() PATCH "/v1/admin/budgets" [which: BudgetQuery] {Edit<BudgetUpdateRequest>} -> BudgetLedger;
    fund() POST "/v1/admin/budgets/fund" [which: BudgetQuery] {FundRequest} -> FundResponse;
    freeze() POST "/v1/admin/budgets/freeze" [which: BudgetQuery] {StatusChangeRequest} -> BudgetLedger;
    unfreeze() POST "/v1/admin/budgets/unfreeze" [which: BudgetQuery] {StatusChangeRequest} -> BudgetLedger;
    bulk_budgets() POST "/v1/admin/budgets/bulk-action" {BudgetBulkRequest} -> BulkResponse;

    policies() GET "/v1/admin/policies" [filter: PolicyFilter] -> PolicyList;
    create_policy() POST "/v1/admin/policies" {PolicyCreateRequest} -> Policy;
    edit_policy(id) PATCH "/v1/admin/policies/{}" {Edit<PolicyUpdateRequest>} -> Policy;

    all_allowances() GET "/v1/x-cyclesd/allowances" -> AllowanceList;
    allowances(tenant) GET "/v1/x-cyclesd/tenants/{}/allowances" -> AllowanceList;
    allowance(tenant, name) GET "/v1/x-cyclesd/tenants/{}/allowances/{}" -> Allowance;
    create_allowance(tenant, name) POST "/v1/x-cyclesd/tenants/{}/allowances/{}" {AllowanceRule} -> Allowance;
    edit_allowance(tenant, name) PATCH "/v1/x-cyclesd/tenants/{}/allowances/{}" {Edit<AllowanceUpdate>} -> Allowance;
    put_allowance(tenant, name) PUT "/v1/x-cyclesd/tenants/{}/allowances/{}" {AllowanceRule} -> Allowance;
    delete_allowance(tenant, name) DELETE "/v1/x-cyclesd/tenants/{}/allowances/{}" -> ();

    explain() POST "/v1/x-cyclesd/explain" {ExplainRequest} -> Explanation;
    usage() GET "/v1/x-cyclesd/usage" [subject: SubjectQuery, spend: SpendQuery, report: ReportQuery] -> UsageTotals;
    charges() GET "/v1/x-cyclesd/charges" [subject: SubjectQuery, spend: SpendQuery, query: ChargeQuery] -> ChargeList;
    refund() POST "/v1/x-cyclesd/refunds" {RefundRequest} -> Charge;
    add_credit() POST "/v1/x-cyclesd/credits" {CreditRequest} -> PrepaidCredit;
    credit() GET "/v1/x-cyclesd/credits" [which: BudgetQuery] -> PrepaidCredit;
    overview() GET "/v1/admin/overview" [of: OverviewQuery] -> Overview;
    audit_log() GET "/v1/admin/audit/logs" [filter: AuditFilter, sort: Sort<AuditSort>] -> AuditList;
    denials() GET "/v1/x-cyclesd/denials" [query: DenialQuery] -> EventList;
    events() GET "/v1[/admin]/events" [filter: EventFilter, sort: Sort<EventSort>] -> EventList;

    webhooks() GET "/v1[/admin]/webhooks" [filter: WebhookFilter, sort: Sort<WebhookSort>] -> WebhookList;
    webhook(id) GET "/v1[/admin]/webhooks/{}" -> Subscription;
    create_webhook() POST "/v1[/admin]/webhooks" [owner: OwnerQuery] {WebhookRequest} -> WebhookCreateResponse;
    check_webhook() POST "/v1/x-cyclesd/webhooks/check" [owner: OwnerQuery] {WebhookRequest} -> ();
    edit_webhook(id) PATCH "/v1[/admin]/webhooks/{}" {Edit<WebhookRequest>} -> Subscription;
    delete_webhook(id) DELETE "/v1[/admin]/webhooks/{}" -> ();
    test_webhook(id) POST "/v1[/admin]/webhooks/{}/test" -> WebhookTestResponse;
    deliveries(id) GET "/v1[/admin]/webhooks/{}/deliveries" [filter: DeliveryFilter] -> DeliveryList;
    replay_events(id) POST "/v1/admin/webhooks/{}/replay" {ReplayRequest} -> ReplayResponse;
    redeliver(id, delivery) POST "/v1/x-cyclesd/webhooks/{}/deliveries/{}/replay" -> ReplayResponse;
    bulk_webhooks() POST "/v1/admin/webhooks/bulk-action" {WebhookBulkRequest} -> BulkResponse;
    webhook_security() GET "/v1/admin/config/webhook-security" -> WebhookSecurity;
    edit_webhook_security() PATCH "/v1/x-cyclesd/config/webhook-security" {Edit<WebhookSecurityUpdate>} -> WebhookSecurity;
}

operations! { Runtime:
    reservations() GET "/v1/reservations" [subject: SubjectQuery, query: ReservationQuery] -> ReservationList;
    reservation(id) GET "/v1/reservations/{}" -> ReservationDetail;
    release(id) POST "/v1/reservations/{}/release" {ReleaseRequest} -> SettleResponse;
    evidence(id) GET "/v1/evidence/{}" -> RawJson;
    signing_keys() GET "/v1/.well-known/cycles-jwks.json" -> Jwks;
}
