"""The admin benchmark's data, written straight into a store that no server has open."""

import json
import random
import time
import uuid
from collections.abc import Iterator

from benchmarks.rows import DAY_MS, Row, insert_rows
from tests.harness import Store

BUDGETS_PER_TENANT = 10
ENTRIES_PER_TENANT = 100

# Each audit entry's operation, resource type, status and error code, and how common those are.
DEEDS = {
    ("fundBudget", "budget", 200, None): 60,
    ("createBudget", "budget", 201, None): 15,
    ("createApiKey", "api_key", 201, None): 8,
    ("updateTenant", "tenant", 200, None): 7,
    ("POST:/v1/admin/budgets", "", 400, "INVALID_REQUEST"): 5,
    ("GET:/v1/admin/tenants", "", 401, "UNAUTHORIZED"): 5,
}


def tenant_id(number: int) -> str:
    return f"tenant-{number:05}"


def tenants(count: int, now_ms: int) -> Iterator[Row]:
    draw = random.Random(1)
    for number in range(count):
        created_at = now_ms - draw.randrange(365 * DAY_MS)
        yield {
            "tenant_id": tenant_id(number),
            "name": f"Customer {draw.getrandbits(32):08x}",
            "status": "SUSPENDED" if number % 20 == 19 else "ACTIVE",
            "default_commit_overage_policy": "ALLOW_IF_AVAILABLE",
            "default_reservation_ttl_ms": 60_000,
            "max_reservation_ttl_ms": 3_600_000,
            "max_reservation_extensions": 10,
            "reservation_expiry_policy": "AUTO_RELEASE",
            "created_at": created_at,
            "updated_at": created_at,
        }


def budgets(tenant_count: int, now_ms: int) -> Iterator[Row]:
    """One in 50 is in debt, and one in 200 is over its limit."""
    draw = random.Random(2)
    for number in range(tenant_count * BUDGETS_PER_TENANT):
        tenant, agent = divmod(number, BUDGETS_PER_TENANT)
        indebted, over_limit = number % 50 == 0, number % 200 == 0
        allocated = draw.randrange(10**6, 10**9)
        yield {
            "tenant_id": tenant_id(tenant),
            "scope": f"tenant:{tenant_id(tenant)}" + (f"/agent:agent-{agent}" if agent else ""),
            "unit": draw.choice(["TOKENS", "USD_MICROCENTS"]),
            "ledger_id": draw.randbytes(16),
            "status": "FROZEN" if number % 40 == 39 else "ACTIVE",
            "allocated": allocated,
            "spent": allocated if indebted else draw.randrange(allocated),
            "reserved": 0,
            "debt": draw.randrange(1_001, 10**6) if indebted else 0,
            "overdraft_limit": 1_000 if over_limit else 10**6,
            "is_over_limit": int(over_limit),
            "rollover_policy": "NONE",
            "created_at": now_ms,
            "updated_at": now_ms,
        }


def audit_entries(tenant_count: int, now_ms: int) -> Iterator[Row]:
    """A year of them, oldest first."""
    draw, count = random.Random(3), tenant_count * ENTRIES_PER_TENANT
    for number, deed in enumerate(draw.choices(list(DEEDS), list(DEEDS.values()), k=count)):
        operation, resource_type, status, error_code = deed
        tenant = tenant_id(draw.randrange(tenant_count))
        timestamp = now_ms - (count - number) * 365 * DAY_MS // count
        log_id = uuid.UUID(int=timestamp << 80 | draw.getrandbits(80))
        resource_id = None if error_code else f"tenant:{tenant}/agent:agent-{draw.randrange(10)}"
        searchable = [str(log_id), operation, resource_id or "", error_code or ""]
        yield {
            "log_id": log_id.bytes,
            "timestamp": timestamp,
            "tenant_id": "__unauth__" if status == 401 else tenant,
            "key_id": "" if status == 401 else f"key_{tenant}",
            "operation": operation,
            "resource_type": resource_type,
            "resource_id": resource_id,
            "status": status,
            "error_code": error_code,
            "request_id": str(uuid.UUID(bytes=draw.randbytes(16))),
            "trace_id": draw.randbytes(16).hex(),
            "source_ip": "192.0.2.1",
            "keep_until_ms": timestamp + 400 * DAY_MS,
            "search_text": "\n".join(searchable).lower(),
            "user_agent": "python-httpx/0.28.1",
            "metadata": json.dumps({"actor_type": "api_key", "reason": "Monthly top-up"}),
        }


def seed(store: Store, tenant_count: int) -> None:
    now_ms = time.time_ns() // 10**6
    insert_rows(store, "tenants", tenants(tenant_count, now_ms))
    insert_rows(store, "budgets", budgets(tenant_count, now_ms))
    insert_rows(store, "audit_log", audit_entries(tenant_count, now_ms))
