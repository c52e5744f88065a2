"""Whether costs stay flat on SQLite: an empty store beside one with a long history."""

import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median

from benchmarks.common import bench, command_line, positive, report, start_bench
from benchmarks.operations import Load
from tests.harness import Port, Server, Store, require, reservation, running, scratch_store


def database(store: Store) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(store.folder / "cyclesd.db", isolation_level=None))


@contextmanager
def timed_start(binary: Path, store: Store, label: str) -> Iterator[Server]:
    started = time.perf_counter()
    with running(binary, store) as server:
        server.runtime.send("GET", "/actuator/health/readiness")
        report(f"{label}: ready", f"{(time.perf_counter() - started) * 1_000:.0f} ms")
        yield server


def measure(binary: Path, server: Server, label: str, seconds: int, tenant: str | None) -> str:
    """Returns the tenant whose history it listed: the given one, or the one that it made."""
    rate = bench(binary, server, "--duration", seconds)["pairs_per_second"]
    report(f"{label}: reserve+commit", f"{rate:.0f} pairs/s")
    memory = server.runtime.metric("process_resident_memory_bytes")
    report(f"{label}: memory", f"{memory / 1e6:.0f} MB")
    listed: str = tenant or server.admin.call("GET", "/v1/admin/tenants")["tenants"][0]["tenant_id"]
    times = []
    for _ in range(50):
        started = time.perf_counter()
        server.runtime.send("GET", f"/v1/reservations?tenant={listed}")
        times.append(time.perf_counter() - started)
    report(f"{label}: default list", f"{median(times) * 1_000:.2f} ms")
    return listed


def lengthen_history(store: Store, count: int) -> None:
    """Adds copies of a real reservation, spread over the last 20 days, with keys of their own."""
    with database(store) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -2000000")
        indexes = db.execute(
            "SELECT name, sql FROM sqlite_schema"
            " WHERE tbl_name = 'reservations' AND type = 'index' AND sql IS NOT NULL"
        ).fetchall()
        columns = [row[1] for row in db.execute("PRAGMA table_info(reservations)")]
        own = {"reservation_id": "?1", "created_at_ms": "?2", "key_hash": "random()"}
        copy = ", ".join(own.get(name, name) for name in columns)
        span_ms = 20 * 86_400_000
        first_ms = int(time.time() * 1_000) - span_ms - 3_600_000
        times = (first_ms + span_ms * number // count for number in range(count))
        db.execute("CREATE TEMP TABLE model AS SELECT * FROM reservations LIMIT 1")
        db.execute("BEGIN")
        for name, _ in indexes:
            db.execute(f"DROP INDEX {name}")
        db.executemany(
            f"INSERT INTO reservations SELECT {copy} FROM model",
            (((ms << 80 | number).to_bytes(16), ms) for number, ms in enumerate(times)),
        )
        for _, definition in indexes:
            db.execute(definition)
        db.execute("COMMIT")
        db.execute("PRAGMA journal_mode = WAL")


def neighbours(binary: Path, server: Server, tenant: str, seconds: int) -> None:
    def quiet_tenant(while_: str) -> None:
        flags = ("--rate", 100, "--connections", 8, "--warmup", 1, "--duration", seconds)
        p99_ms = bench(binary, server, *flags)["reserve_ms"]["p99"]
        report(f"a quiet tenant's p99 {while_}", f"{p99_ms:.1f} ms", "25 ms", p99_ms < 25)

    with start_bench(binary, server, "--connections", 200, "--duration", seconds + 1):
        quiet_tenant("while another floods")

    def sort_history(until: float) -> None:
        with closing(Port(server.runtime.url, server.admin_key)) as port:
            while time.monotonic() < until:
                # On a long history it meets its deadline, which is the heaviest case.
                with suppress(SystemExit):
                    port.send("GET", f"/v1/reservations?tenant={tenant}&sort_by=reserved")

    with ThreadPoolExecutor() as operator:
        operator.submit(sort_history, time.monotonic() + seconds + 1)
        quiet_tenant("while an operator sorts all history")


def lapse_together(binary: Path, count: int) -> None:
    with scratch_store(None) as store:
        with running(binary, store) as server:
            tenant, key = server.add_tenant()
            body = reservation(tenant=tenant) | {"idempotency_key": "@"}
            load = Load(server.runtime.url, "/v1/reservations", f"X-Cycles-API-Key: {key}", body)
            made = 0
            while made < count:
                made += load.run(1)[0]
        with database(store) as db:
            lapse_ms = int(time.time() * 1_000) + 4_000
            db.execute("UPDATE reservations SET expires_at_ms = ? - grace_period_ms", [lapse_ms])
            made = db.execute("UPDATE holds SET lapses_at_ms = ?", [lapse_ms]).rowcount
        with running(binary, store) as server:
            require(time.time() * 1_000 < lapse_ms, "the holds lapsed before the server was up")
            lookup = f"/v1/admin/budgets/lookup?scope=tenant:{tenant}&unit=TOKENS"
            while server.admin.call("GET", lookup)["reserved"]["amount"]:
                time.sleep(0.05)
            took = time.time() - lapse_ms / 1_000
    report(f"refunding {made} holds that lapse together", f"{took:.1f} s", "5 s", took < 5)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--reservations", type=positive, default=10_000_000)
    parser.add_argument("--holds", type=positive, default=100_000)
    parser.add_argument("--seconds", type=positive, default=10)
    options = parser.parse_args()
    require(options.postgres is None, "this benchmark is for SQLite")
    binary, seconds = options.binary, options.seconds
    lapse_together(binary, options.holds)
    with scratch_store(None) as store:
        with timed_start(binary, store, "empty") as server:
            tenant = measure(binary, server, "empty", seconds, None)
        with database(store) as db:
            (size,) = db.execute(
                "SELECT page_count * page_size / (SELECT count(*) FROM reservations)"
                " FROM pragma_page_count, pragma_page_size"
            ).fetchone()
        report("disk for each finished reservation", f"{size} bytes", "1 KB", size < 1_000)

        lengthen_history(store, options.reservations)
        with timed_start(binary, store, "long history") as server:
            measure(binary, server, "long history", seconds, tenant)
            neighbours(binary, server, tenant, seconds)
            with start_bench(binary, server) as load:
                time.sleep(2)
                server.kill()
                load.kill()
        with timed_start(binary, store, "after a crash under load"):
            pass


if __name__ == "__main__":
    main()
