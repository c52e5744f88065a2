"""Times each page of the console, on a store with many budgets and reservations."""

import time
from collections.abc import Iterator
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, OpenerDirector, ProxyHandler, build_opener

from benchmarks import admin_rows, common
from benchmarks.common import percentile_ms, report
from tests import harness
from tests.harness import Server, require, scratch_store

TARGET_MS = 150
TENANTS_PER_ROUND = 100


def spend(binary: Path, server: Server, reservations: int) -> None:
    """Has the load generator commit at least this many, on new tenants in each round."""
    seconds, made = min(10, 1 + reservations // 100_000), 0
    tenants = min(TENANTS_PER_ROUND, reservations)
    flags = ("--warmup=0", f"--duration={seconds}", f"--tenants={tenants}")
    while made < reservations:
        made += common.bench(binary, server, *flags)["pairs"]


def signed_in(server: Server, key: str) -> OpenerDirector:
    browser = build_opener(HTTPCookieProcessor(CookieJar()), ProxyHandler({}))
    browser.open(f"{server.admin.url}/sign-in", urlencode({"key": key}).encode()).close()
    return browser


def admin_pages(server: Server, tenant_id: str) -> Iterator[str]:
    yield from ["/", "/usage", "/usage?period=90d", "/usage/charges", "/budgets"]
    yield from ["/budgets?sort_by=utilization", "/budgets?search=no-such-text", "/allowances"]
    yield from ["/tenants", "/keys", "/webhooks", "/events", "/audit", "/evidence", "/reference"]
    yield "/find?id=no-such-text"
    for page in ["", "budgets", "reservations", "policies", "events", "audit"]:
        yield f"/{page}?tenant_id={tenant_id}"
    yield f"/explain?tenant_id={tenant_id}&amount=$1"
    yield f"/tenants/{tenant_id}"
    yield f"/budgets/ledger?scope=tenant:{tenant_id}&unit=USD_MICROCENTS"
    latest = server.runtime.call("GET", f"/v1/reservations?tenant={tenant_id}&limit=1")
    yield f"/reservations/{latest['reservations'][0]['reservation_id']}"
    event = server.admin.call("GET", "/v1/admin/events?limit=1")["events"][0]
    yield f"/traces/{event['trace_id']}"


def time_page(browser: OpenerDirector, address: str, count: int) -> list[float]:
    """The first load only warms up."""
    seconds = []
    for _ in range(count + 1):
        started = time.perf_counter()
        with browser.open(address) as response:
            page = response.read()
        seconds.append(time.perf_counter() - started)
        require(b"Sign out" in page and b'role="alert"' not in page, f"{address} failed")
    return seconds[1:]


def measure(server: Server, loads: int) -> None:
    budgets = server.admin.call("GET", "/v1/admin/overview")["budget_counts"]["total"]
    spenders = server.admin.call("GET", "/v1/x-cyclesd/usage?group_by=tenant")["rows"]
    report("budgets", f"{budgets:,}")
    committed = sum(row["count"] for row in spenders)
    report(f"committed reservations, of {len(spenders):,} tenants", f"{committed:,}")
    tenant_id = max(spenders, key=lambda row: row["count"])["tenant"]
    key = {"tenant_id": tenant_id, "name": "Console", "permissions": ["admin:read"]}
    tenant_key = server.admin.call("POST", "/v1/admin/api-keys", key)["key_secret"]
    for visitor, secret, pages in [
        ("the admin", server.admin_key, list(admin_pages(server, tenant_id))),
        ("a tenant", tenant_key, ["/", "/usage", "/budgets", "/events"]),
    ]:
        report(f"pages of {visitor}", "median, slowest")
        browser = signed_in(server, secret)
        for page in pages:
            seconds = time_page(browser, server.admin.url + page, loads)
            median, slowest = percentile_ms(seconds, 50), percentile_ms(seconds, 100)
            figure = f"{median:.1f}, {slowest:.1f} ms"
            report(page.replace(tenant_id, "T"), figure, f"{TARGET_MS} ms", median < TARGET_MS)


def main() -> None:
    parser = common.command_line(__doc__)
    add = parser.add_argument
    add("--tenants", type=common.positive, default=10_000, help="with 10 budgets each")
    add("--reservations", type=common.positive, default=1_000_000, help="at least")
    add("--loads", type=common.positive, default=11, help="timed for each page")
    add("--keep", metavar="NAME", help="keep the store, or use the one kept under this name")
    options = parser.parse_args()

    with scratch_store(options.postgres, options.keep) as store:
        with harness.running(options.binary, store) as server:
            if is_empty := not server.admin.call("GET", "/v1/admin/tenants")["tenants"]:
                spend(options.binary, server, options.reservations)
        if is_empty:
            admin_rows.seed(store, options.tenants)
        with harness.running(options.binary, store) as server:
            measure(server, options.loads)


if __name__ == "__main__":
    main()
