//! Every operation in one table, so that a rule about keys is tested on all of them.

use crate::harness::*;

pub const PERMISSIONS: [&str; 8] = [
    "reservations:create",
    "reservations:commit",
    "reservations:release",
    "reservations:extend",
    "reservations:list",
    "balances:read",
    "budgets:read",
    "budgets:write",
];

pub struct Route {
    pub name: &'static str,
    pub permission: &'static str,
    pub request: Request,
    success: u16,
}

impl Route {
    pub async fn succeeds(&self) {
        self.request.send().await.expect(self.success);
    }

    pub fn is_on_admin_port(&self) -> bool {
        self.permission.starts_with("budgets:")
    }

    pub fn is_list(&self) -> bool {
        matches!(self.name, "list" | "balances")
    }
}

/// What a tenant's key can ask for. Sent in order by a caller with the right to, all succeed.
///
/// `scope` is a budget of `acme`, on which `owner` first makes the reservations to act on.
pub async fn tenant_routes(owner: &Client, caller: &Client, scope: &str) -> Vec<Route> {
    let first = owner.reserve(scope, 1).await.id();
    let second = owner.reserve(scope, 1).await.id();
    let child = format!("{scope}/toolset:{first}");
    [
        ("decide", "reservations:create", caller.decide(scope, 1), 200),
        ("dry run", "reservations:create", caller.dry_run(scope, 1), 200),
        ("reserve", "reservations:create", caller.reserve(scope, 1), 200),
        ("event", "reservations:commit", caller.event(scope, 1), 201),
        ("extend", "reservations:extend", caller.extend(&first, 1), 200),
        ("commit", "reservations:commit", caller.commit(&first, 1), 200),
        ("release", "reservations:release", caller.release(&second), 200),
        ("get", "reservations:list", caller.reservation(&first), 200),
        ("list", "reservations:list", caller.reservations("tenant=acme"), 200),
        ("balances", "balances:read", caller.balances("tenant=acme"), 200),
        ("lookup", "budgets:read", caller.lookup_budget(scope), 200),
        ("create budget", "budgets:write", caller.create_budget(&child, 1), 201),
        ("fund", "budgets:write", caller.fund(scope, "CREDIT", 1), 200),
    ]
    .map(|(name, permission, request, success)| Route { name, permission, request, success })
    .into()
}

/// One request of each runtime operation that takes an idempotency key.
pub async fn mutations(acme: &Client) -> Vec<Request> {
    let routes = tenant_routes(acme, acme, ACME).await.into_iter();
    let requests = routes.filter(|route| !route.is_on_admin_port()).map(|route| route.request);
    requests.filter(|request| !request.body().is_null()).collect()
}

/// What only the admin key can ask for.
pub fn admin_routes(caller: &Client, key_id: &str) -> [Request; 6] {
    [
        caller.create_tenant("initech"),
        caller.get("/v1/admin/tenants/acme"),
        caller.create_key("acme"),
        caller.revoke_key(key_id),
        caller.freeze(ACME),
        caller.unfreeze(ACME),
    ]
}
