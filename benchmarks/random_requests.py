"""Seeded sequences of runtime and admin requests about one tenant, some of them spoiled."""

import copy
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from tests.harness import budget, tokens

PERMISSIONS = [
    *(f"reservations:{verb}" for verb in ("create", "commit", "release", "extend", "list")),
    *(
        f"{noun}:{verb}"
        for noun in ("budgets", "policies", "webhooks")
        for verb in ("read", "write")
    ),
    "balances:read",
    "events:read",
]
OVERAGE_POLICIES = ["REJECT", "ALLOW_IF_AVAILABLE", "ALLOW_WITH_OVERDRAFT"]
FUNDING = ["CREDIT", "CREDIT", "DEBIT", "RESET", "RESET_SPENT", "REPAY_DEBT"]
LEVELS = [{}, {"workspace": "eng"}, {"workspace": "eng", "agent": "bot"}, {"agent": "bot"}]
# A number is never sent for a text, nor the reverse: the reference would coerce it.
ANY_SPOILERS: dict[str, object] = {"null": None, "list": [], "object": {}}
TEXT_SPOILERS = {"empty": "", "blank": " ", "long": "x" * 1_100, "odd": "É/:*"}
NUMBER_SPOILERS = {"negative": -1, "zero": 0, "large": 2**31, "huge": 2**63}


@dataclass(frozen=True)
class Request:
    method: str
    route: str
    """Its `{name}` is filled from `query`."""
    query: dict[str, Any] = field(default_factory=dict)
    body: dict[str, Any] | None = None
    as_admin: bool = True
    on_runtime: bool = False
    spoiled: str = ""


def slots(fields: dict[str, Any], path: str = "") -> Iterator[tuple[dict[str, Any], str, str]]:
    for name, value in fields.items():
        # A webhook must never point anywhere but at the receiver.
        if name != "url":
            yield fields, name, path + name
        if isinstance(value, dict):
            yield from slots(value, f"{path}{name}.")


class Story:
    """Invents requests. The caller adds the ids that the servers hand out to `ids`."""

    def __init__(self, seed: int, tenant: str, receiver_url: str) -> None:
        self.random = random.Random(seed)
        self.tenant = tenant
        self.receiver_url = receiver_url
        self.ids: defaultdict[str, list[str]] = defaultdict(list)
        self.sent: list[Request] = []

    def one(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def some(self, **fields: Any) -> dict[str, Any]:
        return {name: value for name, value in fields.items() if self.random.random() < 0.35}

    def known(self, name: str) -> dict[str, Any]:
        return {name: self.one(*self.ids[name][-4:] or ["unknown"])}

    def word(self) -> str:
        return f"{self.tenant}-{self.random.randrange(10**6)}"

    def amount(self) -> dict[str, Any]:
        amount = tokens(self.one(0, 1, 10, 50, 100, 100, 300, 700, 2_000))
        return amount if self.random.random() < 0.95 else {**amount, "unit": "CREDITS"}

    def scope(self) -> str:
        levels = {"tenant": self.tenant, **self.one(*LEVELS)}
        return "/".join(f"{level}:{name}" for level, name in levels.items())

    def listing(self, *sorts: str, **filters: Any) -> dict[str, Any]:
        order = {"sort_by": self.one(*sorts), "sort_dir": self.one("asc", "desc")} if sorts else {}
        return {"limit": 100, **self.some(**filters), **self.one({}, order)}

    def spending(self) -> Request:
        subject = {"tenant": self.tenant, **self.one(*LEVELS, {"workspace": "ENG", "app": "web"})}
        body = {
            "idempotency_key": self.word(),
            "subject": subject | self.some(dimensions={"team": "search"}),
            "action": {"kind": "llm.completion", "name": "model", **self.some(tags=["a", "b"])},
            **self.some(metadata={"run": [1, "two"]}),
        }
        overage = self.some(overage_policy=self.one(*OVERAGE_POLICIES))
        lease = self.some(ttl_ms=self.one(120_000, 86_400_000), grace_period_ms=1_000)
        estimate = {"estimate": self.amount()}
        reserve = ("/v1/reservations", estimate | overage | lease)
        route, more = self.one(
            *[reserve] * 4,
            ("/v1/reservations", estimate | {"dry_run": True}),
            ("/v1/decide", estimate),
            ("/v1/events", {"actual": self.amount()} | overage | self.some(client_time_ms=1)),
        )
        return Request("POST", route, {}, body | more, as_admin=False, on_runtime=True)

    def settling(self) -> Request:
        metrics = {"tokens_input": 3, "model_version": "1", "custom": {"cached": True}}
        commit = {"actual": self.amount(), **self.some(metrics=metrics, metadata={"try": 2})}
        verb, body = self.one(
            *[("commit", commit)] * 3,
            ("release", self.some(reason="unused")),
            ("extend", {"extend_by_ms": 60_000}),
        )
        return Request(
            "POST",
            f"/v1/reservations/{{reservation_id}}/{verb}",
            self.known("reservation_id"),
            {"idempotency_key": self.word(), **body},
            as_admin=verb == "release" and self.one(True, False),
            on_runtime=True,
        )

    def runtime_read(self) -> Request:
        levels = {"tenant": self.tenant, **self.one(*LEVELS)}
        status = self.one("ACTIVE", "COMMITTED", "RELEASED")
        page = self.listing("scope_path", "status", "reserved", status=status, include="metadata")
        route, query = self.one(
            ("/v1/balances", levels | self.listing(include_children="true")),
            ("/v1/reservations", levels | page),
            ("/v1/reservations/{reservation_id}", self.known("reservation_id")),
        )
        return Request("GET", route, query, as_admin=self.random.random() < 0.2, on_runtime=True)

    def budgets(self) -> Request:
        route = "/v1/admin/budgets"
        owner = {"tenant_id": self.tenant}
        ledger = {"scope": self.scope(), "unit": "TOKENS"}
        terms = self.some(overdraft_limit=self.amount(), metadata={"owner": "ops"})
        funding = {"amount": self.amount(), "idempotency_key": self.word(), **self.some(reason="a")}
        if (operation := self.one(*FUNDING)) == "RESET_SPENT":
            funding |= self.some(spent=self.amount())
        fund = Request("POST", f"{route}/fund", owner | ledger, {"operation": operation} | funding)
        filters = {"scope_prefix": self.scope(), "has_debt": False, "utilization_min": 0.25}
        bulk = {"action": operation, "filter": owner | self.some(**filters), **funding}
        page = self.listing("scope", "status", "debt", **filters, status="ACTIVE", search="BOT")
        request: Request = self.one(
            *[fund] * 4,
            Request("POST", route, {}, budget(self.scope(), 500) | terms),
            Request("PATCH", route, ledger, terms),
            Request("POST", f"{route}/{self.one('freeze', 'unfreeze', 'unfreeze')}", ledger, {}),
            Request("POST", f"{route}/bulk-action", {}, bulk | self.some(expected_count=2)),
            Request("GET", f"{route}/lookup", ledger),
            Request("GET", route, owner | page),
            Request("GET", "/v1/balances", self.listing(unit="TOKENS"), as_admin=False),
        )
        return request

    def tenants(self) -> Request:
        route = "/v1/admin/tenants"
        child = {"tenant_id": f"{self.tenant}-{self.one('a', 'b')}"}
        family = {"parent_tenant_id": self.tenant}
        settings = self.some(
            metadata={"tier": "gold"},
            default_commit_overage_policy=self.one(*OVERAGE_POLICIES),
            default_reservation_ttl_ms=300_000,
            max_reservation_ttl_ms=600_000,
            max_reservation_extensions=2,
        )
        status = self.some(status=self.one("ACTIVE", "SUSPENDED", "CLOSED"))
        action = {"action": self.one("SUSPEND", "REACTIVATE", "CLOSE")}
        bulk = {"filter": family, "idempotency_key": self.word(), **action}
        request: Request = self.one(
            *[Request("POST", route, {}, child | family | {"name": self.one("A", "B")} | settings)]
            * 2,
            Request("PATCH", f"{route}/{{tenant_id}}", child, settings | status),
            Request("GET", f"{route}/{{tenant_id}}", child),
            Request("GET", route, family | self.listing("name", "status", **status)),
            Request("POST", f"{route}/bulk-action", {}, bulk | self.some(expected_count=1)),
        )
        return request

    def keys(self) -> Request:
        route = "/v1/admin/api-keys"
        owner = {"tenant_id": self.tenant}
        fields = {"name": self.word()} | self.some(
            description="For a test",
            permissions=self.random.sample(PERMISSIONS, 2),
            scope_filter=["workspace:eng"],
            metadata={"team": "search"},
        )
        expiry = self.some(expires_at="2099-01-01T00:00:00Z")
        request: Request = self.one(
            Request("POST", route, {}, owner | fields | expiry),
            Request("PATCH", f"{route}/{{key_id}}", self.known("key_id"), fields),
            Request("DELETE", f"{route}/{{key_id}}", self.known("key_id") | self.some(reason="a")),
            Request("GET", route, owner | self.listing("name", "status", status="ACTIVE")),
            Request("POST", "/v1/auth/validate", {}, self.known("key_secret")),
            Request("GET", "/v1/auth/introspect", as_admin=self.one(True, False)),
        )
        return request

    def policies(self) -> Request:
        route = "/v1/admin/policies"
        owner = {"tenant_id": self.tenant}
        # No subject has this app, since only cyclesd would enforce the policy.
        pattern = {"scope_pattern": f"tenant:{self.tenant}/app:idle{self.one('', '/*')}"}
        fields = {"name": self.word()} | self.some(
            description="For a test",
            priority=5,
            caps={"max_tokens": 100, "tool_denylist": ["shell"]},
            commit_overage_policy="REJECT",
            reservation_ttl_override={"max_ttl_ms": 90_000},
            rate_limits={"max_reservations_per_minute": 10},
            effective_until="2099-01-01T00:00:00Z",
        )
        status = self.some(status="DISABLED")
        request: Request = self.one(
            Request("POST", route, {}, owner | pattern | fields),
            Request("PATCH", f"{route}/{{policy_id}}", self.known("policy_id"), fields | status),
            Request("GET", route, owner | self.listing(**pattern, **status)),
        )
        return request

    def webhooks(self) -> Request:
        as_admin = self.one(True, False)
        route = "/v1/admin/webhooks" if as_admin else "/v1/webhooks"
        owner = {"tenant_id": self.tenant} if as_admin else {}
        one, chosen = f"{route}/{{subscription_id}}", self.known("subscription_id")
        types = [self.one("budget.funded", "reservation.denied", "tenant.closed", "policy.created")]
        fields = self.some(
            name="Alerts",
            event_categories=["tenant"],
            scope_filter=self.scope(),
            headers={"X-Team": "search"},
            retry_policy={"max_retries": 2},
            disable_after_failures=3,
            metadata={"team": "search"},
        )
        target = {"url": f"{self.receiver_url}/{self.word()}", "event_types": types}
        status = self.some(status=self.one("ACTIVE", "PAUSED"))
        action = {"action": self.one("PAUSE", "RESUME", "DELETE"), "idempotency_key": self.word()}
        bulk = {"filter": {"tenant_id": self.tenant}, **action}
        request: Request = self.one(
            *[Request("POST", route, owner, target | fields)] * 3,
            Request("PATCH", one, chosen, fields | status),
            Request(self.one("GET", "GET", "DELETE"), one, chosen),
            Request("POST", f"{one}/test", chosen),
            Request("GET", route, owner | self.listing(**status)),
            Request("POST", "/v1/admin/webhooks/bulk-action", {}, bulk),
        )
        return replace(request, as_admin=as_admin)

    def repeat(self) -> Request:
        return self.random.choice(self.sent[-8:])

    def spoil(self, request: Request) -> Request:
        request = copy.deepcopy(request)
        # A path needs its parameter, and a list without its owner would show other stories' rows.
        fixed = ("tenant", "tenant_id", "parent_tenant_id", *self.ids)
        parameters = [slot for slot in slots(request.query, "?") if slot[1] not in fixed]
        if not (places := [*slots(request.body or {}), *parameters]):
            return request
        fields, name, path = self.random.choice(places)
        spoilers: dict[str, object] = {} if path.startswith("?") else {**ANY_SPOILERS}
        if isinstance(fields[name], str) or path.startswith("?"):
            spoilers |= TEXT_SPOILERS
        if type(fields[name]) in (int, float):
            spoilers |= NUMBER_SPOILERS
        match how := self.one(*spoilers, "absent", "unknown"):
            case "absent":
                del fields[name]
            case "unknown":
                fields["unknown"] = 1
            case _:
                fields[name] = spoilers[how]
        return replace(request, spoiled=f"{path} {how}")

    def requests(self, count: int) -> Iterator[Request]:
        """The tenant must exist. The last requests close it, and read its history."""
        owner = {"tenant_id": self.tenant}
        for scope in dict.fromkeys([f"tenant:{self.tenant}", self.scope(), self.scope()]):
            overdraft = self.some(overdraft_limit=tokens(500))
            yield Request("POST", "/v1/admin/budgets", {}, budget(scope, 1_000) | overdraft)
        subjects: list[Callable[[], Request]] = [
            *[self.spending, self.spending, self.settling, self.budgets] * 2,
            *[self.runtime_read, self.tenants, self.keys, self.policies, self.webhooks],
        ]
        for _ in range(count):
            invent = self.random.choice([*subjects, self.repeat] if self.sent else subjects)
            self.sent.append(invent())
            yield self.spoil(self.sent[-1]) if self.random.random() < 0.2 else self.sent[-1]
        yield Request("PATCH", "/v1/admin/tenants/{tenant_id}", owner, {"status": "CLOSED"})
        for invent in (self.budgets, self.keys, self.policies, self.webhooks, self.spending):
            yield invent()
        for route in ("/v1/admin/events", "/v1/admin/audit/logs"):
            yield Request("GET", route, owner | {"limit": 100})
