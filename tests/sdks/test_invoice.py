"""The books against a provider's bill, when calls overrun, are cut off or lose their agent."""

import json
import subprocess
import sys
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from http.client import IncompleteRead
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from runcycles import BudgetExceededError, CyclesClient, CyclesConfig

from tests.sdks import billed_agent
from tests.sdks.billed_agent import ESTIMATE, call
from tests.sdks.test_python_sdk import wait_until

CENT = 1_000_000
USD = "USD_MICROCENTS"
BRIEF_HOLD = {"ttl_ms": 1000, "grace_period_ms": 0}


class Provider(ThreadingHTTPServer):
    """Bills each call as it begins, however it ends."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Stream)
        self.bill: list[tuple[str, str, int]] = []
        self.may_finish = threading.Event()


class _Stream(BaseHTTPRequestHandler):
    def do_GET(self):
        _, user, ending, cost = self.path.split("/")
        self.server.bill.append((user, ending, int(cost)))
        text, usage = b"an answer\n", cost.encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(text + usage)))
        self.end_headers()
        self.wfile.write(text)
        if ending in ("late", "orphaned"):
            self.server.may_finish.wait(60)
        if ending in ("whole", "late"):
            self.wfile.write(usage)

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.01,), daemon=True).start()
        yield provider
        provider.may_finish.set()
        provider.shutdown()


@pytest.fixture
def config(server, base_url, tenant, tmp_path):
    """Of an agent whose tenant has $100, and $1 for each run."""
    for name, cents, per in [("plan", 10_000, []), ("run", 100, ["dimensions.run"])]:
        rule = {"unit": USD, "amount": cents * CENT, "per": per}
        server.admin.call("PUT", f"/v1/x-cyclesd/tenants/{tenant.id}/allowances/{name}", rule)
    return CyclesConfig(base_url, tenant.api_key, journal_dir=str(tmp_path))


@pytest.fixture
def client(config):
    with CyclesClient(config) as client:
        yield client


@pytest.fixture
def order(tenant, provider):
    """The address and the subject of a call, which is a run of its own."""

    def order(user, ending, cents):
        dimensions = {"user": user, "run": uuid.uuid4().hex}
        url = f"http://127.0.0.1:{provider.server_port}/{user}/{ending}/{cents * CENT}"
        return url, {"tenant": tenant.id, "agent": "billed", "dimensions": dimensions}

    return order


def books(server, tenant):
    """What each end user cost, and what is unsettled."""
    query = f"tenant={tenant.id}&unit={USD}&group_by=dimensions.user"
    rows = server.admin.call("GET", f"/v1/x-cyclesd/usage?{query}")["rows"]
    return [
        +Counter({row["dimensions.user"]: sum(row[name] for name in names) for row in rows})
        for names in (["charged", "uncharged"], ["unsettled"])
    ]


def ledger(server, scope):
    return server.admin.call("GET", f"/v1/admin/budgets/lookup?scope={scope}&unit={USD}")


def test_a_cap_for_each_run_hides_no_spend_from_the_plan(server, tenant, client, provider, order):
    with pytest.raises(BudgetExceededError, match="allowance:plan"):
        for _ in range(30):
            call(client, *order("ann", "whole", 500))

    assert sum(cost for *_, cost in provider.bill) == 10_000 * CENT
    assert books(server, tenant) == [{"ann": 10_000 * CENT}, {}]
    assert ledger(server, f"tenant:{tenant.id}/allowance:plan")["spent"]["amount"] == 10_000 * CENT


def test_every_billed_call_is_in_the_books_once(server, tenant, config, client, provider, order):
    scope = f"tenant:{tenant.id}/agent:billed"
    allocated = {"unit": USD, "amount": 300 * CENT}
    budget = {"tenant_id": tenant.id, "scope": scope, "unit": USD, "allocated": allocated}
    server.admin.call("POST", "/v1/admin/budgets", budget)

    call(client, *order("ann", "whole", 30))
    call(client, *order("bob", "whole", 70), overage_policy="REJECT", **BRIEF_HOLD)
    with pytest.raises(IncompleteRead):
        call(client, *order("ann", "cut", 20))

    arguments = json.dumps([asdict(config), *order("bob", "orphaned", 60), BRIEF_HOLD])
    with subprocess.Popen([sys.executable, billed_agent.__file__, arguments]) as agent:
        try:
            wait_until(lambda: len(provider.bill) == 4)
        finally:
            agent.kill()

    # This one outlives its hold, so the SDK follows its commit with an event.
    with ThreadPoolExecutor() as pool:
        late = pool.submit(call, client, *order("ann", "late", 40), **BRIEF_HOLD)
        wait_until(lambda: len(provider.bill) == 5)
        wait_until(lambda: ledger(server, scope)["reserved"]["amount"] == 0)
        provider.may_finish.set()
        late.result()
    wait_until(lambda: not any(Path(config.journal_dir).rglob("*.json")))

    # It costs more than the budget has left.
    call(client, *order("bob", "whole", 330))
    assert ledger(server, scope)["spent"]["amount"] == 300 * CENT

    reported, unreported = Counter(), Counter()
    for user, ending, cost in provider.bill:
        if ending in ("whole", "late"):
            reported[user] += cost
        else:
            unreported[user] += ESTIMATE
    assert books(server, tenant) == [reported, unreported]
