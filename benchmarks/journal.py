"""Reports, exports and disk with a month of ten million line items."""

import argparse
import sqlite3
import time
import urllib.request
from contextlib import closing
from pathlib import Path

import psycopg

from benchmarks import common
from benchmarks.common import percentile_ms, report
from benchmarks.limits import instant
from benchmarks.rows import DAY_MS
from tests.harness import Server, Store, require, running, scratch_store

DAYS = 31
COST = 1_234_567
AGENTS, END_USERS = 1_000, 20_000
QUARTER_MS = DAY_MS // 96


def execute(store: Store, *statements: str) -> int:
    """Returns the first value of the last statement, if it has one."""
    if store.database_url is None:
        with closing(sqlite3.connect(store.folder / "cyclesd.db", isolation_level=None)) as file:
            file.execute("PRAGMA cache_size = -1000000")
            rows = [file.execute(statement).fetchone() for statement in statements]
            return int(rows[-1][0]) if rows[-1] else 0
    with psycopg.connect(store.database_url, autocommit=True) as database:
        database.execute("SET work_mem = '500MB'")
        cursor = [database.execute(statement) for statement in statements][-1]
        return int(cursor.fetchall()[0][0]) if cursor.description else 0


def bytes_of(store: Store, table: str) -> int:
    """With its indexes."""
    if store.database_url is None:
        parts = f"SELECT name FROM sqlite_schema WHERE tbl_name = '{table}'"
        return execute(store, f"SELECT sum(pgsize) FROM dbstat WHERE name IN ({parts})")
    return execute(store, f"SELECT pg_total_relation_size('{table}')")


def fill(store: Store, tenants: list[str], count: int, first_ms: int) -> None:
    """Every tenth item is the second tenant's. They come evenly, and the tenants' are mixed."""
    at_ms = f"{first_ms} + n * {DAYS * DAY_MS} / {count}"
    if store.database_url is None:
        numbers = f"WITH RECURSIVE t(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM t LIMIT {count})"
        uuid = "CAST(printf('%06x%010x', n >> 4, n) AS BLOB)"
    else:
        numbers = f"WITH t(n) AS (SELECT generate_series(0::bigint, {count} - 1))"
        uuid = f"int8send(({at_ms}) << 16) || int8send(n)"
    items = f"""
        INSERT INTO line_items (seq, at_ms, charged, tokens_input, tokens_output, tenant_id, id,
            kind, unit, workspace, agent, action_kind, action_name, dimensions, ledgers)
        {numbers}
        SELECT CASE WHEN n % 10 = 9 THEN n / 10 + 1 ELSE n - n / 10 + 1 END, {at_ms}, {COST}, 1200,
            350, CASE WHEN n % 10 = 9 THEN '{tenants[1]}' ELSE '{tenants[0]}' END, {uuid}, 'c', 'U',
            'prod', 'agent-' || (n / 10 % {AGENTS}), 'llm.completion', 'model-' || (n % 3),
            '{{"user":"user-' || (n / 10 * 7919 % {END_USERS}) || '"}}', '01/daily'
        FROM t"""

    def totals(span_ms: int) -> str:
        names = ["workspace", "''", "''", "agent", "''", "action_kind", "action_name"]
        names = ["''"] * len(names) if span_ms == QUARTER_MS else names
        groups = ["tenant_id", f"at_ms / {span_ms}", *(it for it in names if it != "''")]
        return f"""
            INSERT INTO usage_totals
            SELECT tenant_id, {span_ms}, at_ms / {span_ms} * {span_ms}, 'USD_MICROCENTS',
                {", ".join(names)}, sum(charged), 0, count(*), sum(tokens_input),
                sum(tokens_output), 0, min(seq), max(seq)
            FROM line_items GROUP BY {", ".join(groups)}"""

    last = "SELECT max(last_seq) FROM usage_totals WHERE tenant_id = tenants.tenant_id"
    lengths = f"UPDATE tenants SET journal_length = coalesce(({last}), 0)"
    execute(store, items, *map(totals, [QUARTER_MS, DAY_MS // 24, DAY_MS]), lengths)
    if store.database_url:
        # Autovacuum would have done this to rows that arrived over a month.
        execute(store, "VACUUM ANALYZE")


def time_report(server: Server, name: str, query: str, items: int, target_ms: int | None) -> None:
    path = f"/v1/x-cyclesd/usage?{query}"
    rows = server.admin.call("GET", path)["rows"]
    require(sum(row["charged"] for row in rows) == items * COST, f"{query} is wrong")
    median = percentile_ms([server.admin.time("GET", path) for _ in range(3)], 50)
    target = f"{target_ms} ms" if target_ms else None
    report(f"{name}, {len(rows):,} rows", f"{median:.0f} ms", target, median < (target_ms or 0))


def time_export(server: Server, query: str, items: int) -> None:
    process = Path(f"/proc/{server.pid}")
    (process / "clear_refs").write_text("5")
    url = f"{server.admin.url}/v1/x-cyclesd/charges?format=csv&{query}"
    started, lines = time.perf_counter(), 0
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=server.admin.headers)) as response:
        while chunk := response.read(1 << 20):
            lines += chunk.count(b"\n")
    seconds = time.perf_counter() - started
    require(lines == 1 + items, f"the export has {lines} lines")
    peak_kib = int((process / "status").read_text().partition("VmHWM:")[2].split()[0])
    report(f"exporting {items:,}", f"{seconds:.1f} s, {peak_kib * 1_024 / 1e6:.0f} MB")


def measure_reads(options: argparse.Namespace) -> None:
    count = options.items // 10 * 10
    # Midnight in Kolkata.
    first_ms = (time.time_ns() // 10**6 // DAY_MS - DAYS - 1) * DAY_MS + 74 * QUARTER_MS
    month = f"from={instant(first_ms / 1_000)}&to={instant(first_ms / 1_000 + DAYS * 86_400)}"
    with scratch_store(options.postgres) as store:
        with running(options.binary, store) as server:
            tenants = [server.add_tenant()[0] for _ in range(2)]
        fill(store, tenants, count, first_ms)
        size = bytes_of(store, "line_items") // count
        report("disk for a line item with an end user", f"{size} bytes", "250 bytes", size < 250)
        large, small = (f"{month}&tenant={tenant_id}" for tenant_id in tenants)
        by_day, by_user = "bucket=day&time_zone=Asia/Kolkata", "group_by=dimensions.user"
        with running(options.binary, store) as server:
            time_export(server, small, count // 10)
            time_export(server, large, count - count // 10)
            for name, query, items, target_ms in [
                ("a month by Kolkata day", f"{month}&{by_day}", count, 300),
                ("the same by agent", f"{month}&{by_day}&group_by=agent", count, None),
                (f"{count // 10:,} items by end user", f"{small}&{by_user}", count // 10, 2_000),
                ("nine times as many", f"{large}&{by_user}", count - count // 10, None),
            ]:
                time_report(server, name, query, items, target_ms)


def measure_disk(options: argparse.Namespace) -> None:
    """What the later rounds add, once PostgreSQL is reusing the space of updated rows."""
    sizes = []
    with scratch_store(options.postgres) as store, running(options.binary, store) as server:
        for _ in range(options.rounds):
            common.bench(options.binary, server, "--tenants", 4, "--duration", 1, "--warmup", 0)
            if store.database_url:
                execute(store, "VACUUM (INDEX_CLEANUP ON)")
            size = sum(bytes_of(store, table) for table in ["reservations", "line_items"])
            sizes.append((size, execute(store, "SELECT count(*) FROM line_items")))
    (size_before, count_before), (size, count) = [(0, 0), *sizes][len(sizes) // 2], sizes[-1]
    each = (size - size_before) // (count - count_before)
    report("disk for a finished reservation and its item", f"{each} bytes", "1 KB", each < 1_000)


def main() -> None:
    parser = common.command_line(__doc__)
    parser.add_argument("--items", type=common.positive, default=10_000_000)
    parser.add_argument("--rounds", type=common.positive, default=20, help="of load")
    options = parser.parse_args()
    measure_disk(options)
    measure_reads(options)


if __name__ == "__main__":
    main()
