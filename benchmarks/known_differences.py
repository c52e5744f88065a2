"""The differences that docs/compatibility.md explains, as patterns over one line for each.

A line reads `METHOD route (what was spoiled) place: cyclesd's value | the reference's`.
"""

import re

REFUSED = r"status: 400 INVALID_REQUEST "
KEYS = [
    r"status: 401 UNAUTHORIZED .* \| 403 FORBIDDEN Invalid API key",
    rf"\(scope_filter\b.*{REFUSED}",
]
LEDGER = [
    r"status: 409 (OVERDRAFT_LIMIT_EXCEEDED|BUDGET_FROZEN) .* \| 409 BUDGET_EXCEEDED",
    r"\.reason_code: (OVERDRAFT_LIMIT_EXCEEDED|BUDGET_FROZEN) \| BUDGET_EXCEEDED",
]
REQUESTS = [
    r"status: 400 .* \| 500 ",
    r"status: 404 BUDGET_NOT_FOUND .* \| (400 UNIT_MISMATCH|409 TENANT_CLOSED)",
    r"status: 409 TENANT_CLOSED .* \| 400 .* is admin-only",
    rf"\(\S*(scope|tenant_id) \w+\) {REFUSED}.* \| (404|400 UNIT_MISMATCH) ",
    r"^GET \S+ \(\?\w+ (empty|blank)\) (status: 200 \| 400 |\.\w+\[\]: \{|order by)",
    r"\(scope_filter (empty|blank)\) \S*scope_filter: \(absent\)",
    r"\(\?limit (large|huge|zero|negative)\) status: 200 \| 400 ",
    # A page of one row, chosen among equals by a random id.
    r"\(\?limit (zero|negative)\) \.\w+\[\]: ",
    r"\(\S+ large\) status: (?!400).* \| 400 INVALID_REQUEST Malformed",
    rf"\(\S+ long\) {REFUSED}.*must be at most",
    rf"\(\S+ \w+\) {REFUSED}\S+ (invalid type|must be (an RFC 3339|one of|from 1 to))",
    r"\(\S+ (empty|blank)\) status: .* \| 400 .*must not be blank",
    r"^POST /v1/auth/validate \(key_secret unknown\) status: 200 ",
]
ADMINISTRATION = [r"^\w+ /v1/admin/policies.* status: 409 DUPLICATE_RESOURCE .* \| 20[01]$"]
WEBHOOKS = [r"\.headers\.\S+: \*{8} \|", r"\.headers: \(absent\) \| \{\}$"]
EVENTS = [
    r"\.events\[(budget\.(threshold_crossed|exhausted|over_limit_exited)|policy\.updated)\]: \{",
    r"\.events\[webhook\.(created|updated|paused|resumed|deleted)\]: \{",
    r"\.events\[budget\.(over_limit_entered|funded|debited|reset\w*|debt_repaid)\]: \(absent\)",
    # cyclesd records more of these, so they cannot be paired.
    r"\.events\[(reservation\.denied|api_key\.auth_failed|webhook\.updated)\]",
    r"\.events\[budget\.exhausted\]\.(source|actor\.\w+|data\.(allocated|spent|reserved)):",
    r"\.actor\.type: admin_on_behalf_of \| admin$",
    r"\.events\[policy\.\w+\]\.scope: (\S+) \| \1/\*$",
    r"\.events\[tenant\.\w+\]\.data\.changed_fields: \['status'\] \| \[\]",
    r"\.data\.released_reserved_amount: \(absent\)",
]
AUDIT = [
    # One server alone refused a read, which is reported as a difference in status.
    r"\.logs\[GET:\S+\]: ",
    r"\.logs\[bulkAction\w+\]: \{.*'replayed': True",
    r"\.logs\[(updatePolicy|testWebhookSubscription)\]: \{",
    r"\.logs\[.*\]\.metadata\.(url|cascade|response_status|response_time_ms): \(absent\)",
    r"\.logs\[fundBudget\]\.metadata\.(previous_spent|new_spent|spent_\w+): \(absent\)",
    r"\.logs\[releaseReservation\]\.metadata\.reason: \(absent\) \| $",
    r"\.metadata\.cascade\.(failures_count|in_progress|reservations_released):",
]
KNOWN = [*KEYS, *LEDGER, *REQUESTS, *ADMINISTRATION, *WEBHOOKS, *EVENTS, *AUDIT]


def is_known(line: str) -> bool:
    return any(re.search(pattern, line) for pattern in KNOWN)
