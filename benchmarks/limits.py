"""Measures what allowances and policies cost, a mass renewal, and usage reports."""

import argparse
import asyncio
import random
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from benchmarks import common
from benchmarks.common import percentile_ms, report
from benchmarks.rows import DAY_MS, Row, insert_rows
from tests import harness
from tests.harness import Server, require, scratch_store

MOST_COST_PERCENT, REPORT_MS = 25, 200
REPORT_DAYS = 90
PATIENCE_SECONDS = 300

# Each matches every request of `cyclesd bench`.
ALLOWANCES: dict[str, dict[str, object]] = {
    "daily": {"match": {"workspace": "bench"}, "per": ["agent"], "renew": {"every": "P1D"}},
    "models": {"per": ["action_name"], "renew": {"every": "P1W"}},
    "monthly": {"renew": {"every": "P1M"}},
}


def instant(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def put_allowance(server: Server, tenant_id: str, name: str, **rule: object) -> None:
    path = f"/v1/x-cyclesd/tenants/{tenant_id}/allowances/{name}"
    server.admin.call("PUT", path, {"amount": 10**15, **rule})


def add_limits(server: Server, tenant_id: str, policy_count: int) -> None:
    """Three of the policies match the load, and the rest are for other agents."""
    for name, rule in ALLOWANCES.items():
        put_allowance(server, tenant_id, name, unit="USD_MICROCENTS", **rule)
    patterns = ["workspace:bench", "agent:*", "agent:worker"]
    patterns += [f"agent:other-{number}" for number in range(policy_count)]
    policies = [
        {
            "tenant_id": tenant_id,
            "name": pattern,
            "scope_pattern": f"tenant:{tenant_id}/{pattern}",
            "priority": number % 10,
            "caps": {"max_tokens": 4_096},
            "rate_limits": {"max_reservations_per_minute": 10**9},
        }
        for number, pattern in enumerate(patterns[:policy_count])
    ]
    admin = server.admin
    asyncio.run(common.post_all(f"{admin.url}/v1/admin/policies", admin.headers, policies))


def tenant_of(load: subprocess.Popen[bytes], server: Server) -> str:
    while not (tenants := server.admin.call("GET", "/v1/admin/tenants")["tenants"]):
        require(load.poll() is None, "cyclesd bench made no tenant")
        time.sleep(0.01)
    return str(tenants[0]["tenant_id"])


def pairs_per_second(options: argparse.Namespace, limited: bool) -> float:
    """`cyclesd bench` makes its own tenant, so the limits are added while it warms up."""
    with scratch_store(options.postgres) as store, harness.running(options.binary, store) as server:
        flags = (f"--warmup={options.warmup}", f"--duration={options.duration}")
        warm_at = time.monotonic() + options.warmup
        with common.start_bench(options.binary, server, *flags) as load:
            try:
                if limited:
                    add_limits(server, tenant_of(load, server), options.policies)
                    require(time.monotonic() < warm_at, "adding the limits needs a longer --warmup")
                result = common.bench_report(load)
            finally:
                load.kill()
        require(not result["errors"], f"requests failed: {result['errors']}")
        ledgers = server.admin.pages("/v1/admin/budgets?search=allowance:", "ledgers")
        charged = sum(ledger["spent"]["amount"] > 0 for ledger in ledgers)
        require(charged == len(ALLOWANCES) * limited, f"{charged} allowances were charged")
        return float(result["pairs_per_second"])


def measure_cost(options: argparse.Namespace) -> None:
    free, limited = pairs_per_second(options, False), pairs_per_second(options, True)
    name = f"pairs without and with {len(ALLOWANCES)} allowances and {options.policies:,} policies"
    report(name, f"{free:,.0f}, {limited:,.0f}/s")
    cost = 100 * (1 - limited / free)
    report("their cost", f"{cost:.0f}%", f"{MOST_COST_PERCENT}%", cost < MOST_COST_PERCENT)


def measure_renewal(server: Server, count: int) -> None:
    """One agent after another reserves, while all of their tenant's ledgers come due at once."""
    tenant_id, key = server.add_tenant()

    def renew_daily_at(boundary: float) -> None:
        renew = {"every": "P1D", "anchor": instant(boundary)}
        put_allowance(server, tenant_id, "daily", unit="TOKENS", per=["agent"], renew=renew)

    def renewed() -> float:
        return server.admin.metric("cycles_admin_events_emitted_total", type="budget.reset_spent")

    def time_reserves(until: float) -> Iterator[float]:
        while time.time() < until:
            agent = f"agent-{draw.randrange(count)}"
            yield server.time_reserve(key, tenant=tenant_id, agent=agent)
            time.sleep(0.005)

    draw = random.Random(1)
    renew_daily_at(time.time() + DAY_MS / 2_000)
    spends = [
        {**harness.request(tenant=tenant_id, agent=f"agent-{number}"), "actual": harness.tokens(1)}
        for number in range(count)
    ]
    url = f"{server.runtime.url}/v1/events"
    asyncio.run(common.post_all(url, {"X-Cycles-API-Key": key}, spends, connections=64))

    # The edit rewrites every ledger, and must be over well before the boundary.
    boundary = int(time.time()) + 5 + count // 15_000
    renew_daily_at(boundary)
    require(renewed() == 0 and time.time() < boundary - 1, "the ledgers renewed too early")
    before, during = list(time_reserves(boundary - 0.1)), list[float]()
    while renewed() < count:
        require(time.time() < boundary + PATIENCE_SECONDS, "some ledgers never renewed")
        during += time_reserves(time.time() + 0.5)
    report(f"renewing {count:,} ledgers", f"{time.time() - boundary:.1f} s")
    require(renewed() == count, "a ledger renewed twice")
    for name, seconds in [("before", before), ("during", during)]:
        figures = ", ".join(f"{percentile_ms(seconds, percent):.1f}" for percent in [50, 99, 100])
        report(f"reserve {name} it, p50, p99 and slowest of {len(seconds):,}", f"{figures} ms")


def usage_totals(tenant_id: str, agents: int, first_day_ms: int) -> Iterator[Row]:
    """Each agent is charged 1,000 in the first hour of each day."""
    for span_ms in [DAY_MS // 24, DAY_MS]:
        for start_ms in range(first_day_ms, first_day_ms + REPORT_DAYS * DAY_MS, DAY_MS):
            for agent in range(agents):
                yield {
                    **dict.fromkeys(["app", "workflow", "toolset"], ""),
                    "tenant_id": tenant_id,
                    "span_ms": span_ms,
                    "start_ms": start_ms,
                    "unit": "TOKENS",
                    "workspace": "prod",
                    "agent": f"agent-{agent}",
                    "action_kind": "llm.completion",
                    "action_name": "benchmark",
                    "charged": 1_000,
                    "uncharged": 0,
                    "count": 10,
                    "tokens_input": 700,
                    "tokens_output": 300,
                }


def measure_reports(options: argparse.Namespace) -> None:
    today_ms = time.time_ns() // 10**6 // DAY_MS * DAY_MS
    first_day_ms = today_ms - REPORT_DAYS * DAY_MS
    with scratch_store(options.postgres) as store:
        with harness.running(options.binary, store) as server:
            tenant_id, _ = server.add_tenant()
        insert_rows(store, "usage_totals", usage_totals(tenant_id, options.agents, first_day_ms))
        path = f"/v1/x-cyclesd/usage?tenant={tenant_id}&unit=TOKENS"
        path += f"&from={instant(first_day_ms / 1_000)}&to={instant(today_ms / 1_000)}"
        with harness.running(options.binary, store) as server:
            for query in ["bucket=day", "group_by=agent", "bucket=day&group_by=agent"]:
                rows = server.admin.call("GET", f"{path}&{query}")["rows"]
                charged = sum(row["charged"] for row in rows)
                require(charged == 1_000 * REPORT_DAYS * options.agents, f"{query} is wrong")
                seconds = [server.admin.time("GET", f"{path}&{query}") for _ in range(5)]
                median = percentile_ms(seconds, 50)
                name = f"{REPORT_DAYS} days of usage, {query}, {len(rows):,} rows"
                report(name, f"{median:.0f} ms", f"{REPORT_MS} ms", median < REPORT_MS)


def main() -> None:
    parser = common.command_line(__doc__)
    add = parser.add_argument
    add("--only", choices=["cost", "renewal", "reports"], help="run one of the three")
    add("--policies", type=common.positive, default=1_000, help="of the loaded tenant")
    add("--warmup", type=common.positive, default=20, help="seconds, in which those are added")
    add("--duration", type=common.positive, default=10, help="seconds of measured load")
    add("--ledgers", type=common.positive, default=100_000, help="that renew at once")
    add("--agents", type=common.positive, default=1_000, help="in the reports")
    options = parser.parse_args()
    if options.only in {None, "cost"}:
        measure_cost(options)
    if options.only in {None, "renewal"}:
        with (
            scratch_store(options.postgres) as store,
            harness.running(options.binary, store) as server,
        ):
            measure_renewal(server, options.ledgers)
    if options.only in {None, "reports"}:
        measure_reports(options)


if __name__ == "__main__":
    main()
