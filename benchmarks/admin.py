"""Times the admin API's lists and its overview, on a large store."""

import time
from collections.abc import Iterator

from benchmarks import admin_rows, common
from benchmarks.common import percentile_ms, report
from tests import harness
from tests.harness import Port, scratch_store

INDEXED_MS, SCAN_MS, OVERVIEW_MS = 10, 250, 100

# No row holds this, so a search for it reads them all.
ABSENT = "no-such-text"


def queries(admin: Port) -> Iterator[tuple[str, int]]:
    """Each path under /v1/admin, and the milliseconds that it should stay below."""
    oldest = admin.call("GET", "/v1/admin/audit/logs?status=200&sort_dir=asc&limit=1")["logs"][0]
    tenant_id = oldest["tenant_id"]
    indexed = [
        "tenants",
        "tenants?sort_by=tenant_id",
        "tenants?status=SUSPENDED",
        f"budgets?tenant_id={tenant_id}",
        f"budgets?scope_prefix=tenant:{tenant_id}",
        "budgets?sort_by=scope",
        "budgets?sort_by=tenant_id",
        "audit/logs",
        f"audit/logs?to={oldest['timestamp']}",
        "audit/logs?status=401",
        "audit/logs?error_code=INVALID_REQUEST",
        "audit/logs?operation=createApiKey",
        "audit/logs?operation=createApiKey,updateTenant",
        "audit/logs?status_min=400",
        "audit/logs?resource_type=tenant",
        f"audit/logs?tenant_id={tenant_id}&operation=fundBudget",
        f"audit/logs?tenant_id={tenant_id}&status=200",
        *(
            f"audit/logs?{field}={oldest[field]}"
            for field in ["tenant_id", "key_id", "resource_id", "request_id", "trace_id"]
        ),
        *(
            f"audit/logs?sort_by={field}"
            for field in ["operation", "resource_type", "tenant_id", "key_id", "status"]
        ),
    ]
    scans = [
        "tenants?sort_by=name",
        "tenants?sort_by=status",
        f"tenants?search={ABSENT}",
        *(
            f"budgets?sort_by={field}"
            for field in ["utilization", "debt", "unit", "status", "commit_overage_policy"]
        ),
        "budgets?over_limit=true",
        "budgets?utilization_min=0.9",
        f"budgets?search={ABSENT}",
        "audit/logs?search=updatetenant",
        f"audit/logs?search={ABSENT}",
        f"audit/logs?search={ABSENT}&sort_by=operation",
        "audit/logs?status_min=500",
        "audit/logs?status=401&sort_by=operation",
    ]
    yield from ((path, INDEXED_MS) for path in indexed)
    yield from ((path, SCAN_MS) for path in scans)
    yield "overview", OVERVIEW_MS


def time_pages(admin: Port, query: str, count: int) -> list[float]:
    """Follows the list's cursors, and starts again at its end. The first page only warms up."""
    first = f"/v1/admin/{query}"
    path, seconds = first, []
    for _ in range(count + 1):
        started = time.perf_counter()
        page = admin.call("GET", path)
        seconds.append(time.perf_counter() - started)
        cursor = page.get("next_cursor")
        path = f"{first}{'&' if '?' in first else '?'}cursor={cursor}" if cursor else first
    return seconds[1:]


def main() -> None:
    parser = common.command_line(__doc__)
    add = parser.add_argument
    add("--tenants", type=common.positive, default=10_000, help="with 10 budgets and 100 entries")
    add("--pages", type=common.positive, default=11, help="timed for each query")
    add("--keep", metavar="NAME", help="keep the store, or use the one kept under this name")
    add("--seed-only", action="store_true", help="measure nothing; for use with --keep")
    options = parser.parse_args()

    with scratch_store(options.postgres, options.keep) as store:
        with harness.running(options.binary, store) as server:
            is_empty = not server.admin.call("GET", "/v1/admin/tenants")["tenants"]
        if is_empty:
            admin_rows.seed(store, options.tenants)
        if options.seed_only:
            return
        with harness.running(options.binary, store) as server:
            overview = server.admin.call("GET", "/v1/admin/overview")
            for kind in ["tenant", "budget"]:
                report(f"{kind}s", f"{overview[f'{kind}_counts']['total']:,}")
            report("GET /v1/admin/", "median, slowest")
            for query, target_ms in queries(server.admin):
                seconds = time_pages(server.admin, query, options.pages)
                median, slowest = percentile_ms(seconds, 50), percentile_ms(seconds, 100)
                figure = f"{median:.1f}, {slowest:.1f} ms"
                report(query, figure, f"{target_ms} ms", median < target_ms)


if __name__ == "__main__":
    main()
