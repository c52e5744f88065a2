"""Measures how long another tenant waits while one is given the most work that the limits allow."""

import argparse
import asyncio
import json
import math
import os
import socket
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from multiprocessing import Manager
from pathlib import Path
from threading import Event

import aiohttp

from benchmarks import common
from benchmarks.common import percentile_ms, report
from benchmarks.limits import put_allowance
from tests import harness
from tests.harness import Port, Server, require, scratch_store

WAIT_MS = 100
PATIENCE_SECONDS = 1_800
MOST_ALLOWANCES = MOST_EXCEPTIONS = 1_000


def reserve_until(stop: Event, url: str, tenant_id: str, key: str) -> list[tuple[int, float]]:
    """The status and the seconds of each reserve."""
    answers: list[tuple[int, float]] = []
    with closing(Port(url, "")) as port:
        while not answers or not stop.wait(0.005):
            body, started = harness.reservation(tenant=tenant_id), time.perf_counter()
            status, _ = port.exchange("POST", "/v1/reservations", body, key)
            answers.append((status, time.perf_counter() - started))
    return answers


def sync_until(stop: Event) -> float:
    """The seconds of the slowest sync of one page, which is the least that a reserve needs."""
    slowest = 0.0
    with tempfile.TemporaryFile(buffering=0) as file:
        while not stop.wait(0.02):
            started = time.perf_counter()
            os.pwrite(file.fileno(), bytes(4_096), 0)
            os.fdatasync(file.fileno())
            slowest = max(slowest, time.perf_counter() - started)
    return slowest


@contextmanager
def watched(server: Server, name: str) -> Iterator[None]:
    """Reports how long the block took, how another tenant fared, and the server's peak memory."""
    tenant_id, key = server.add_tenant()
    process = Path(f"/proc/{server.pid}")
    # Linux then forgets the peak that seeding reached.
    (process / "clear_refs").write_text("5")
    print(name, flush=True)
    # In processes of their own, so that they never wait for this interpreter.
    with Manager() as manager, ProcessPoolExecutor(2) as pool:
        stop = manager.Event()
        disk = pool.submit(sync_until, stop)
        bystander = pool.submit(reserve_until, stop, server.runtime.url, tenant_id, key)
        started = time.perf_counter()
        try:
            yield
            report("  until the work had finished", f"{time.perf_counter() - started:.2f} s")
            # Work that no list shows may go on behind the scenes.
            time.sleep(1)
        finally:
            stop.set()
            answers = bystander.result()
            worst_ms = percentile_ms((seconds for _, seconds in answers), 100)
            label = f"  another tenant's slowest reserve of {len(answers):,}"
            report(label, f"{worst_ms:.0f} ms", f"{WAIT_MS} ms", worst_ms <= WAIT_MS)
            report("  the disk's slowest sync of another file", f"{disk.result() * 1_000:.0f} ms")
            refusals = sum(status != 200 for status, _ in answers)
            report("  its refusals", f"{refusals:,}", "0", refusals == 0)
    peak_kib = int((process / "status").read_text().partition("VmHWM:")[2].split()[0])
    report("  the server's peak memory", f"{peak_kib * 1_024 / 1e6:.0f} MB")


def operate(server: Server, method: str, path: str, body: object = None) -> None:
    report("  the operator's call", f"{server.admin.time(method, path, body) * 1_000:.0f} ms")


def wait_until_empty(port: Port, path: str, items: str = "ledgers") -> None:
    """A list that is too slow to answer counts as not yet empty."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        status, answer = port.exchange("GET", f"{path}&limit=1", None, None)
        require(status in {200, 503}, f"GET {path} answered {status}: {answer!r}")
        if status == 200 and not json.loads(answer)[items]:
            return
        require(time.monotonic() < deadline, f"{path} never became empty")
        time.sleep(0.25)


def spend(server: Server, key: str, path: str, bodies: Sequence[object], connections: int) -> None:
    url = f"{server.runtime.url}/v1/{path}"
    asyncio.run(common.post_all(url, {"X-Cycles-API-Key": key}, bodies, connections))


def add_allowances(server: Server, tenant_id: str, count: int) -> None:
    """A request in the workspace `wide` meets them all."""
    for number in range(count):
        rule = {"match": {"workspace": "wide"}, "per": ["agent"], "unit": "TOKENS"}
        put_allowance(server, tenant_id, f"limit-{number}", **rule)


def wide_reserves(tenant_id: str, count: int) -> list[object]:
    agents = (f"agent-{number}" for number in range(count))
    return [harness.reservation(tenant=tenant_id, workspace="wide", agent=it) for it in agents]


def measure_edit(server: Server, options: argparse.Namespace) -> None:
    """Each ledger has spent 1, so its utilization shows which rule it follows."""
    tenant_id, key = server.add_tenant()
    agents = [f"agent-{number}" for number in range(options.ledgers)]
    excepted = agents[: min(MOST_EXCEPTIONS, len(agents) // 2)]
    path = f"/v1/x-cyclesd/tenants/{tenant_id}/allowances/each"
    prefix = f"tenant:{tenant_id}/allowance:each"
    ledgers = f"/v1/admin/budgets?tenant_id={tenant_id}&sort_by=tenant_id&scope_prefix={prefix}"

    def rule(amount: int) -> object:
        exceptions = [{"for": {"agent": agent}, "amount": amount + 1} for agent in excepted]
        terms = {"amount": amount, "exceptions": exceptions, "max_ledgers": len(agents)}
        return {"per": ["agent"], "unit": "TOKENS", **terms}

    server.admin.call("PUT", path, rule(1_000))
    cost = {"actual": harness.tokens(1)}
    events = [harness.request(tenant=tenant_id, agent=agent) | cost for agent in agents]
    spend(server, key, "events", events, connections=64)

    size = f"{len(excepted):,} exceptions and {len(agents):,} ledgers"
    with watched(server, f"editing an allowance with {size}"):
        operate(server, "PUT", path, rule(2))
        wait_until_empty(server.admin, f"{ledgers}&utilization_max=0.25")
    amounts = Counter(it["allocated"]["amount"] for it in server.admin.pages(ledgers, "ledgers"))
    expected = Counter({2: len(agents) - len(excepted), 3: len(excepted)})
    require(amounts == expected, f"the edit left these allocations: {amounts}")

    with watched(server, "deleting it"):
        operate(server, "DELETE", path)
        wait_until_empty(server.admin, ledgers)


def measure_close(server: Server, options: argparse.Namespace) -> None:
    """Every ledger has a hold on it."""
    tenant_id, key = server.add_tenant()
    allowances = min(MOST_ALLOWANCES, math.isqrt(options.ledgers))
    wide = wide_reserves(tenant_id, options.ledgers // allowances)
    narrow = [harness.reservation(tenant=tenant_id) for _ in range(options.holds)]
    add_allowances(server, tenant_id, allowances)
    spend(server, key, "reservations", wide, connections=2)
    spend(server, key, "reservations", narrow, connections=64)

    count, holds = 1 + allowances * len(wide), len(wide) + len(narrow)
    ledgers = f"/v1/admin/budgets?tenant_id={tenant_id}&sort_by=tenant_id"
    reservations = f"/v1/reservations?tenant={tenant_id}"
    with watched(server, f"closing a tenant with {count:,} ledgers and {holds:,} holds"):
        operate(server, "PATCH", f"/v1/admin/tenants/{tenant_id}", {"status": "CLOSED"})
        wait_until_empty(server.runtime, f"{reservations}&status=ACTIVE", "reservations")
        wait_until_empty(server.admin, f"{ledgers}&status=ACTIVE")
    closed = server.admin.pages(ledgers, "ledgers")
    states = Counter((it["status"], it["reserved"]["amount"]) for it in closed)
    require(states == {("CLOSED", 0): count}, f"closing left these ledgers: {states}")
    released = server.runtime.pages(f"{reservations}&status=RELEASED", "reservations")
    require(sum(1 for _ in released) == holds, "closing did not release every hold")


def measure_reserves(server: Server, options: argparse.Namespace) -> None:
    """A reserve that gets 503 is sent again, as the SDKs do."""
    tenant_id, key = server.add_tenant()
    add_allowances(server, tenant_id, options.allowances)
    bodies, retries = wide_reserves(tenant_id, options.reserves), 0
    url, headers = f"{server.runtime.url}/v1/reservations", {"X-Cycles-API-Key": key}

    async def reserve(number: int) -> None:
        nonlocal retries
        while True:
            async with aiohttp.request("POST", url, headers=headers, json=bodies[number]) as answer:
                text = await answer.read()
            if answer.status != 503:
                return require(answer.ok, f"a reserve answered {answer.status}: {text!r}")
            retries += 1
            await asyncio.sleep(int(answer.headers["Retry-After"]))

    async def all_at_once() -> None:
        await asyncio.wait_for(asyncio.gather(*map(reserve, range(len(bodies)))), PATIENCE_SECONDS)

    with watched(
        server, f"{len(bodies)} reserves that each meet {options.allowances:,} allowances"
    ):
        asyncio.run(all_at_once())
        report("  their retries", f"{retries:,}")
    ledgers = server.admin.pages(
        f"/v1/admin/budgets?tenant_id={tenant_id}&sort_by=tenant_id", "ledgers"
    )
    held = sum(ledger["reserved"]["amount"] for ledger in ledgers)
    require(held == 10 * len(bodies) * (1 + options.allowances), f"the ledgers hold {held}")


def measure_deliveries(server: Server, options: argparse.Namespace) -> None:
    """The receiver never answers."""
    tenant_id, key = server.add_tenant()
    add_allowances(server, tenant_id, options.allowances)
    count = options.allowances * options.subscriptions
    with socket.create_server(("127.0.0.1", 0), backlog=4_096) as receiver:
        url = f"http://127.0.0.1:{receiver.getsockname()[1]}"
        server.admit_only(url)
        hook = {"url": f"{url}/hook", "event_types": ["budget.created"]}
        for _ in range(options.subscriptions):
            server.admin.call("POST", f"/v1/admin/webhooks?tenant_id={tenant_id}", hook)
        with watched(server, f"one reserve that gives {count:,} deliveries"):
            spend(server, key, "reservations", wide_reserves(tenant_id, 1), connections=1)
            deadline = time.monotonic() + PATIENCE_SECONDS
            while server.admin.metric("cycles_admin_webhook_dispatched_total") < count:
                require(time.monotonic() < deadline, "some deliveries were never queued")
                time.sleep(0.25)


def main() -> None:
    cases = {
        "edit": measure_edit,
        "close": measure_close,
        "reserves": measure_reserves,
        "deliveries": measure_deliveries,
    }
    parser = common.command_line(__doc__)
    add = parser.add_argument
    add("--only", choices=list(cases), help="run one of them")
    add("--ledgers", type=common.positive, default=200_000, help="that are edited, or closed")
    add("--holds", type=common.positive, default=20_000, help="more, of the closed tenant")
    add("--reserves", type=common.positive, default=256, help="that are sent at once")
    add("--allowances", type=common.positive, default=MOST_ALLOWANCES, help="that those meet")
    add("--subscriptions", type=common.positive, default=1_000, help="to each new ledger")
    options = parser.parse_args()
    settings = {
        "CYCLES_MAX_CONNECTIONS": str(options.reserves + 100),
        "WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS": "true",
    }
    for name, measure in cases.items():
        if options.only in {None, name}:
            with (
                scratch_store(options.postgres) as store,
                harness.running(options.binary, store, **settings) as server,
            ):
                measure(server, options)


if __name__ == "__main__":
    main()
