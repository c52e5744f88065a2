"""Floods the admin port with bad keys: memory must stay flat, and the audit counts add up."""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass, field

import aiohttp

from benchmarks import common
from benchmarks.common import percentile_ms, report
from tests import harness
from tests.harness import Server, require, scratch_store

# Five times as many as the limiter tracks.
SOURCES = 50_000
PARTS = 10
MOST_GROWTH_PERCENT = 10


@dataclass
class Part:
    statuses: Counter[int] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    reserve_seconds: list[float] = field(default_factory=list)
    resident_mb: float = 0


def bad_headers(draw: random.Random) -> dict[str, str]:
    """Half claim one address, and the rest any of many. All are of the documentation range."""
    network = draw.choice([0, draw.randrange(SOURCES)])
    header = draw.choice(["X-Admin-API-Key", "X-Cycles-API-Key"])
    key = f"cyc_live_{draw.randbytes(16).hex()}"
    return {header: key, "X-Forwarded-For": f"2001:db8:{network:x}::1"}


async def flood(server: Server, part: Part, draw: random.Random, count: int, rate: int) -> None:
    begun, url = time.perf_counter(), f"{server.admin.url}/v1/admin/budgets"

    async def fail(session: aiohttp.ClientSession, number: int) -> None:
        await asyncio.sleep(begun + number / rate - time.perf_counter())
        started = time.perf_counter()
        async with session.get(url, headers=bad_headers(draw)) as response:
            await response.read()
        part.seconds.append(time.perf_counter() - started)
        part.statuses[response.status] += 1

    await common.in_parallel(fail, count, connections=16)


def time_reserves(server: Server, tenant: tuple[str, str], count: int) -> list[float]:
    """Ten a second: too few for their own rows to show in the server's memory."""
    tenant_id, key = tenant
    seconds = []
    for _ in range(count):
        time.sleep(0.1)
        seconds.append(server.time_reserve(key, tenant=tenant_id))
    return seconds


async def soak(server: Server, tenant: tuple[str, str], seconds: int, rate: int) -> list[Part]:
    parts, draw = [Part() for _ in range(PARTS)], random.Random(1)
    for part in parts:
        part.reserve_seconds, _ = await asyncio.gather(
            asyncio.to_thread(time_reserves, server, tenant, max(1, 9 * seconds // PARTS)),
            flood(server, part, draw, max(1, seconds * rate // PARTS), rate),
        )
        part.resident_mb = server.runtime.metric("process_resident_memory_bytes") / 1e6
    return parts


def check_counts(server: Server, statuses: Counter[int]) -> None:
    counted = {
        outcome: round(server.admin.metric("cycles_admin_audit_writes_total", outcome=outcome))
        for outcome in ["written", "sampled-out", "rate-limited", "error"]
    }
    entries = server.admin.pages("/v1/admin/audit/logs?tenant_id=__unauth__", "logs")
    stored = sum(1 for _ in entries)
    for status, count in sorted(statuses.items()):
        report(f"answered {status}", f"{count:,}")
    for outcome, count in counted.items():
        report(f"counted as {outcome}", f"{count:,}")
    report("entries in the audit log", f"{stored:,}")
    require(statuses.keys() <= {401, 429}, "a bad key got an answer other than 401 or 429")
    require(counted["error"] == 0, "audit entries were lost")
    require(counted["written"] + counted["sampled-out"] == statuses[401], "the 401s do not add up")
    require(counted["rate-limited"] == statuses[429], "the 429s do not add up")
    require(counted["written"] == stored, "the log does not hold what was counted as written")


def main() -> None:
    parser = common.command_line(__doc__)
    parser.add_argument("--seconds", type=common.positive, default=600, help="of the flood")
    parser.add_argument("--rate", type=common.positive, default=500, help="requests a second")
    options = parser.parse_args()
    with (
        scratch_store(options.postgres) as store,
        harness.running(options.binary, store, CYCLES_TRUSTED_PROXIES="127.0.0.1") as server,
    ):
        tenant = server.add_tenant()
        quiet = time_reserves(server, tenant, min(options.seconds, 20))
        started = time.perf_counter()
        parts = asyncio.run(soak(server, tenant, options.seconds, options.rate))
        took = time.perf_counter() - started

        statuses = sum((part.statuses for part in parts), Counter[int]())
        report(f"{statuses.total():,} bad keys", f"{statuses.total() / took:,.0f}/s")
        print("resident MB after each tenth:", *(f"{part.resident_mb:.1f}" for part in parts))
        # By then the limiter's table and the store's caches have filled.
        growth = 100 * (parts[-1].resident_mb / parts[PARTS // 2 - 1].resident_mb - 1)
        target = f"{MOST_GROWTH_PERCENT}%"
        report("growth in the second half", f"{growth:.1f}%", target, growth < MOST_GROWTH_PERCENT)
        first, last = (percentile_ms(part.seconds, 99) for part in [parts[0], parts[-1]])
        report("refusal, p99 in the first and the last tenth", f"{first:.1f}, {last:.1f} ms")
        flooded = [seconds for part in parts for seconds in part.reserve_seconds]
        before, during = percentile_ms(quiet, 50), percentile_ms(flooded, 50)
        report("reserve, median before and during the flood", f"{before:.1f}, {during:.1f} ms")
        check_counts(server, statuses)


if __name__ == "__main__":
    main()
