"""Times webhooks to a loopback receiver: one at a time, then many while some subscriptions hang."""

import asyncio
import hashlib
import hmac
import time
from collections import defaultdict

from aiohttp import web

from benchmarks import common
from benchmarks.common import percentile_ms, report
from tests import harness
from tests.harness import Server, require, scratch_store

SECRET = "benchmark-signing-secret-0123456789abcdef"
HEALTHY, HANGING = 50, 5
IDLE_P99_MS, DELIVERIES_PER_SECOND = 50, 2_000
PATIENCE_SECONDS = 120


class Receiver:
    def __init__(self) -> None:
        self.url = ""
        self.event_ids: defaultdict[str, list[str]] = defaultdict(list)
        self.arrivals: asyncio.Queue[float] = asyncio.Queue()
        self.badly_signed = 0
        self.hanging: set[str] = set()
        self.finished = asyncio.Event()

    async def answer(self, request: web.BaseRequest) -> web.Response:
        body = await request.read()
        if request.path.startswith("/hanging"):
            self.hanging.add(request.path)
            await self.finished.wait()
        else:
            self.arrivals.put_nowait(time.perf_counter())
            signature = hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
            self.badly_signed += request.headers["X-Cycles-Signature"] != f"sha256={signature}"
            self.event_ids[request.path].append(request.headers["X-Cycles-Event-Id"])
        return web.Response(status=204)

    async def last_of(self, count: int) -> float:
        """Waits for this many more deliveries, and returns when the last one came."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                return max([await self.arrivals.get() for _ in range(count)])
        except TimeoutError:
            raise SystemExit(f"error: deliveries are missing after {PATIENCE_SECONDS} s") from None


def subscribe(server: Server, urls: list[str]) -> str:
    """Returns the path at which a credit causes one delivery to each URL."""
    tenant_id, _ = server.add_tenant()
    for url in urls:
        subscription = {"url": url, "event_types": ["budget.funded"], "signing_secret": SECRET}
        server.admin.call("POST", f"/v1/admin/webhooks?tenant_id={tenant_id}", subscription)
    return f"/v1/admin/budgets/fund?tenant_id={tenant_id}&scope=tenant:{tenant_id}&unit=TOKENS"


def credit(number: int) -> dict[str, object]:
    return {"operation": "CREDIT", "amount": harness.tokens(1), "idempotency_key": str(number)}


async def measure_idle(server: Server, receiver: Receiver, events: int) -> None:
    """The clock starts before the request that causes the event, so its commit is included."""
    path = subscribe(server, [f"{receiver.url}/idle"])
    seconds = []
    for number in range(events):
        await asyncio.sleep(0.02)
        started = time.perf_counter()
        server.admin.call("POST", path, credit(number))
        seconds.append(await receiver.last_of(1) - started)
    p50, p99 = percentile_ms(seconds, 50), percentile_ms(seconds, 99)
    name = f"request to receiver when idle, p50 and p99 of {events:,}"
    report(name, f"{p50:.1f}, {p99:.1f} ms", f"{IDLE_P99_MS} ms", p99 < IDLE_P99_MS)


async def measure_rate(server: Server, receiver: Receiver, events: int, connections: int) -> None:
    healthy = [f"/healthy/{number}" for number in range(HEALTHY)]
    hanging = [f"/hanging/{number}" for number in range(HANGING)]
    path = subscribe(server, [receiver.url + name for name in hanging + healthy])
    credits = [credit(number) for number in range(events)]

    started = time.perf_counter()
    await common.post_all(server.admin.url + path, server.admin.headers, credits, connections)
    rate = events * HEALTHY / (await receiver.last_of(events * HEALTHY) - started)

    expected = receiver.event_ids[healthy[0]]
    require(len(set(expected)) == events, "an event was lost or repeated")
    require(all(receiver.event_ids[name] == expected for name in healthy), "the orders differ")
    require(receiver.hanging == set(hanging), "a hanging subscription was never called")
    name = f"{events * HEALTHY:,} deliveries to {HEALTHY} subscriptions while {HANGING} hang"
    report(name, f"{rate:,.0f}/s", f"{DELIVERIES_PER_SECOND:,}/s", rate >= DELIVERIES_PER_SECOND)


async def measure(server: Server, idle_events: int, events: int, connections: int) -> None:
    receiver = Receiver()
    runner = web.ServerRunner(web.Server(receiver.answer, access_log=None))
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        receiver.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        server.admit_only(receiver.url)
        await measure_idle(server, receiver, idle_events)
        await measure_rate(server, receiver, events, connections)
        require(receiver.badly_signed == 0, f"{receiver.badly_signed} signatures are wrong")
    finally:
        receiver.finished.set()
        await runner.cleanup()


def main() -> None:
    parser = common.command_line(__doc__)
    add = parser.add_argument
    add("--idle-events", type=common.positive, default=300, help="sent one at a time")
    add("--events", type=common.positive, default=1_000, help="sent to every subscription")
    add("--connections", type=common.positive, default=16, help="on which those are caused")
    options = parser.parse_args()
    with (
        scratch_store(options.postgres) as store,
        harness.running(
            options.binary, store, WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS="true"
        ) as server,
    ):
        asyncio.run(measure(server, options.idle_events, options.events, options.connections))


if __name__ == "__main__":
    main()
