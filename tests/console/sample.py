"""Setting a server up through its API, and a day in the life of a busy one."""

import json
import random
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from tests.harness import Server

SETTINGS = {
    "EVIDENCE_SERVER_ID": "https://cycles.example.com/v1",
    "EVIDENCE_SIGNING_PRIVATE_KEY_HEX": "11" * 32,
    "WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS": "true",
}

ALLOWANCES = "/v1/x-cyclesd/tenants/acme/allowances"

MARKUP = '"><img src=x onerror=alert(1)>'

# Each caller's path, its model, and what a call costs in dollars.
CALLERS = [
    ("tenant:acme/workspace:prod/agent:research", "large-reasoning", 1.10),
    ("tenant:acme/workspace:prod/agent:support", "small-chat", 0.22),
    ("tenant:acme/workspace:prod/agent:support/toolset:search", "web-search", 0.06),
    ("tenant:acme/workspace:staging/agent:test-writer", "code-model", 0.35),
    ("tenant:globex/app:billing/agent:invoice-reader", "vision-model", 0.48),
    ("tenant:initech/agent:summarizer", "small-chat", 0.12),
]


def usd(dollars):
    return {"unit": "USD_MICROCENTS", "amount": round(dollars * 10**8)}


def add_tenant(server, tenant_id, name="Tenant"):
    server.admin.call("POST", "/v1/admin/tenants", {"tenant_id": tenant_id, "name": name})


def add_key(server, tenant_id, name="agents", **fields):
    key = {"tenant_id": tenant_id, "name": name, **fields}
    return server.admin.call("POST", "/v1/admin/api-keys", key)


def subject_of(scope):
    return dict(segment.split(":") for segment in scope.split("/"))


def add_budget(server, scope, dollars, **fields):
    budget = {"tenant_id": subject_of(scope)["tenant"], "scope": scope, "unit": "USD_MICROCENTS"}
    server.admin.call("POST", "/v1/admin/budgets", {**budget, "allocated": usd(dollars), **fields})


def ledger(server, scope):
    return server.admin.call("GET", f"/v1/admin/budgets/lookup?scope={scope}&unit=USD_MICROCENTS")


def put_allowance(server, name, dollars, **fields):
    rule = {"per": ["agent"], **usd(dollars), **fields}
    return server.admin.call("PUT", f"{ALLOWANCES}/{name}", rule)


def add_webhook(server, url, **fields):
    webhook = {"url": url, "event_types": ["budget.created"], **fields}
    return server.admin.call("POST", "/v1/admin/webhooks", webhook)["subscription"]


def acme(server, dollars=10, **key_fields):
    """Makes the tenant acme with one budget, and returns its agents."""
    add_tenant(server, "acme", "Acme")
    add_budget(server, "tenant:acme", dollars)
    return Agents(server, add_key(server, "acme", **key_fields)["key_secret"])


@dataclass
class Agents:
    server: Server
    key: str

    def post(self, path, **body):
        """Returns the answer, a refusal's too."""
        content = json.dumps({"idempotency_key": secrets.token_hex(8), **body}).encode()
        request = Request(self.server.runtime.url + path, content, {"X-Cycles-API-Key": self.key})
        try:
            with urlopen(request) as response:
                return json.load(response)
        except HTTPError as refusal:
            return json.load(refusal)

    def reserve(self, scope, dollars, model="small-chat", **fields):
        action = {"kind": "llm.completion", "name": model}
        call = {"subject": subject_of(scope), "action": action, "ttl_ms": 3_600_000, **fields}
        return self.post("/v1/reservations", estimate=usd(dollars), **call)

    def record(self, scope, actual, model="small-chat", **dimensions):
        """Books a cost as a direct event."""
        subject = {**subject_of(scope), "dimensions": dimensions}
        action = {"kind": "llm.completion", "name": model}
        return self.post("/v1/events", subject=subject, action=action, actual=actual)

    def spend(self, scope, dollars, model="small-chat", estimate=None, **fields):
        held = self.reserve(scope, estimate or dollars, model, **fields)
        metrics = {"tokens_input": round(dollars * 61_000), "tokens_output": round(dollars * 9_000)}
        path = f"/v1/reservations/{held['reservation_id']}/commit"
        return self.post(path, actual=usd(dollars), metrics=metrics)


@dataclass
class Sample:
    server: Server
    agents: dict[str, Agents]

    def work(self, calls, chance):
        for scope, model, cost in chance.choices(CALLERS, k=calls):
            self.agents[subject_of(scope)["tenant"]].spend(
                scope, cost * chance.uniform(0.5, 1.5), model
            )


def provision(server, receiver):
    server.admit_only(receiver)
    agents = {}
    for tenant_id, name in [("acme", "Acme"), ("globex", "Globex"), ("initech", "Initech")]:
        add_tenant(server, tenant_id, name)
        agents[tenant_id] = Agents(server, add_key(server, tenant_id)["key_secret"])
    soon = (datetime.now(UTC) + timedelta(days=5)).isoformat()
    add_key(server, "globex", "nightly batch", expires_at=soon)
    for path, tenant_id in [("/alerts", "__system__"), ("/down", "globex")]:
        webhook = {
            "url": receiver + path,
            "name": "On-call alerts",
            "event_types": ["budget.created", "budget.exhausted", "reservation.denied"],
            "retry_policy": {"max_retries": 0},
        }
        server.admin.call("POST", f"/v1/admin/webhooks?tenant_id={tenant_id}", webhook)
    for scope, dollars in [
        ("tenant:acme", 500),
        ("tenant:acme/workspace:prod", 300),
        ("tenant:acme/workspace:prod/agent:research", 130),
        ("tenant:acme/workspace:prod/agent:support", 60),
        ("tenant:acme/workspace:staging/agent:test-writer", 45),
        ("tenant:acme/workspace:staging/agent:crawler", 2),
        ("tenant:globex", 200),
        ("tenant:globex/app:archive", 25),
        ("tenant:initech", 40),
    ]:
        add_budget(server, scope, dollars)
    add_budget(server, "tenant:globex/app:import", 1, overdraft_limit=usd(5))
    daily = {
        "match": {"workspace": "prod"},
        "per": ["agent"],
        **usd(40),
        "exceptions": [{"for": {"agent": "research"}, "amount": usd(150)["amount"]}],
        "renew": {"every": "P1D", "time_zone": "Asia/Tokyo"},
    }
    server.admin.call("PUT", "/v1/x-cyclesd/tenants/acme/allowances/daily", daily)
    policy = {
        "tenant_id": "acme",
        "name": "Pace each agent",
        "scope_pattern": "tenant:acme/agent:*",
        "rate_limits": {"max_reservations_per_minute": 600},
        "caps": {"max_tokens": 8_000},
    }
    server.admin.call("POST", "/v1/admin/policies", policy)
    return Sample(server, agents)


def cause_trouble(sample):
    ours, theirs = sample.agents["acme"], sample.agents["globex"]
    crawler = "tenant:acme/workspace:staging/agent:crawler"
    ours.spend(crawler, 2.40, "web-search", estimate=1.50)
    ours.reserve(crawler, 0.25, "web-search")
    ours.reserve(CALLERS[0][0], 4, "large-reasoning")
    theirs.spend("tenant:globex/app:import", 3, estimate=1, overage_policy="ALLOW_WITH_OVERDRAFT")
    archive = "scope=tenant:globex/app:archive&unit=USD_MICROCENTS"
    sample.server.admin.call("POST", f"/v1/admin/budgets/freeze?{archive}")
    theirs.reserve("tenant:globex/app:archive/agent:indexer", 0.10)


def write_markup_everywhere(sample, receiver):
    call = sample.server.admin.call
    call("PATCH", "/v1/admin/tenants/acme", {"name": MARKUP, "metadata": {MARKUP: MARKUP}})
    add_key(sample.server, "acme", MARKUP, description=MARKUP)
    named = {"name": MARKUP, "description": MARKUP}
    policy = {"tenant_id": "acme", "scope_pattern": "tenant:acme/*", **named}
    call("POST", "/v1/admin/policies", {**policy, "caps": {"tool_denylist": [MARKUP]}})
    webhook = {"url": f"{receiver}/markup", "event_types": ["budget.frozen"], **named}
    call("POST", "/v1/admin/webhooks?tenant_id=acme", webhook)
    per_model = {"match": {"action_name": MARKUP}, "per": ["action_name"], **usd(30)}
    call("PUT", "/v1/x-cyclesd/tenants/acme/allowances/per-model", per_model)
    sample.agents["acme"].spend("tenant:acme", 20, MARKUP, metadata={MARKUP: MARKUP})
    sample.agents["acme"].reserve("tenant:acme", 20, MARKUP)


def populate(server, receiver):
    sample = provision(server, receiver)
    sample.work(60, random.Random(1))
    cause_trouble(sample)
    write_markup_everywhere(sample, receiver)
    return sample
