"""Real objects for generated requests to name. Without them nearly every answer is a refusal."""

import secrets
from collections import Counter

from tests.harness import budget, reservation, tokens

PERMISSIONS = [
    *(f"reservations:{verb}" for verb in ["create", "commit", "release", "extend", "list"]),
    *(
        f"{kind}:{verb}"
        for kind in ["budgets", "policies", "webhooks"]
        for verb in ["read", "write"]
    ),
    "balances:read",
    "events:read",
]


def replace_fields(value, replacements):
    """A copy in which each named field, at any depth, has gone through its function."""
    if isinstance(value, list):
        return [replace_fields(item, replacements) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: replacements[name](item)
        if name in replacements
        else replace_fields(item, replacements)
        for name, item in value.items()
    }


def unique():
    return f"x{secrets.token_hex(6)}"


class World:
    """One tenant. Most of its objects are made anew for each request, which may use them up."""

    def __init__(self, server, receiver_url):
        self.server, self.receiver_url = server, receiver_url
        self.hook_url = f"{receiver_url}/hook"
        self.statuses = Counter()
        server.admit_only(receiver_url)
        self.tenant_id, self.key = server.add_tenant(PERMISSIONS)
        # So that no list is empty.
        for make in [self.subscription_id, self.policy_id, self.reservation_id, self.scope]:
            make()

    def create(self, collection, body):
        return self.server.admin.call("POST", f"/v1/admin/{collection}", body)

    def scope(self, frozen=False):
        scope = f"tenant:{self.tenant_id}/agent:{unique()}"
        self.create("budgets", budget(scope))
        if frozen:
            self.create(f"budgets/freeze?scope={scope}&unit=TOKENS", {})
        return scope

    def policy_id(self):
        policy = {"name": unique(), "scope_pattern": f"tenant:{self.tenant_id}/agent:other"}
        return self.create("policies", {"tenant_id": self.tenant_id, **policy})["policy_id"]

    def key_id(self):
        return self.create("api-keys", {"tenant_id": self.tenant_id, "name": unique()})["key_id"]

    def subscription_id(self):
        """It has a delivery."""
        request = {"url": self.hook_url, "event_types": ["budget.frozen"]}
        scope = request["scope_filter"] = self.scope()
        created = self.create(f"webhooks?tenant_id={self.tenant_id}", request)
        self.create(f"budgets/freeze?scope={scope}&unit=TOKENS", {})
        return created["subscription"]["subscription_id"]

    def event_id(self):
        return self.server.admin.call("GET", "/v1/admin/events?limit=1")["events"][0]["event_id"]

    def reserve(self):
        """A generated commit may have spent the whole budget, so it is refilled first."""
        ledger = f"tenant_id={self.tenant_id}&scope=tenant:{self.tenant_id}&unit=TOKENS"
        self.create(
            f"budgets/fund?{ledger}", {"operation": "RESET_SPENT", "amount": tokens(10**12)}
        )
        body = reservation(tenant=self.tenant_id)
        return self.server.runtime.call("POST", "/v1/reservations", body, key=self.key)

    def reservation_id(self):
        return self.reserve()["reservation_id"]

    def evidence_id(self):
        return self.reserve()["cycles_evidence"]["evidence_id"]

    def pin_urls(self, case):
        """No generated URL may reach the server, which would look its host up and call it."""
        if isinstance(case.body, bytes) and b"url" in case.body:
            case.body = b"{"
        pinned = {
            "url": lambda url: self.hook_url if isinstance(url, str) else url,
            "allowed_url_patterns": lambda _: [f"{self.receiver_url}/*"],
        }
        case.body = replace_fields(case.body, pinned)

    def ground(self, case, as_admin):
        """Points the case's ids at this world, and leaves its other values as generated."""
        operation = case.operation.definition.raw["operationId"]
        own = f"tenant:{self.tenant_id}"
        for name in case.path_parameters:
            make = (
                getattr(self, name) if name != "tenant_id" else lambda: self.server.add_tenant()[0]
            )
            case.path_parameters[name] = make()

        declared = {parameter.name for parameter in case.operation.query}
        case.query.pop("cursor", None)
        case.query.update(dict.fromkeys(declared & {"tenant", "tenant_id"}, self.tenant_id))
        if {"scope", "unit"} <= declared:
            case.query.update(scope=self.scope(frozen=operation == "unfreezeBudget"), unit="TOKENS")
        case.headers.pop("X-Idempotency-Key", None)

        body = case.body = replace_fields(
            case.body,
            {
                "idempotency_key": lambda _: unique(),
                "key_secret": lambda _: self.key,
                "parent_tenant_id": lambda _: self.tenant_id,
                "scope": lambda _: f"{own}/agent:{unique()}",
                "scope_pattern": lambda _: f"{own}/*",
                "subject": lambda _: {"tenant": self.tenant_id},
                "unit": lambda _: "TOKENS",
            },
        )
        if not isinstance(body, dict):
            return
        if operation in {"createBudget", "createPolicy", "createApiKey"}:
            body.pop("tenant_id", None)
            body.update({"tenant_id": self.tenant_id} if as_admin else {})
        elif operation == "createTenant":
            body["tenant_id"] = unique()
        elif operation == "bulkActionTenants":
            body["filter"] = {"search": self.server.add_tenant()[0]}
        elif operation.startswith("bulkAction"):
            body["filter"] = {"tenant_id": self.tenant_id}
