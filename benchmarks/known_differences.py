"""The differences that docs/compatibility.md explains, as patterns over one line for each.

A line reads `METHOD route (what was spoiled) place: cyclesd's value | the reference's`.
"""

import re

REFUSED = r"status: 400 INVALID_REQUEST "
KEYS = [
    r"status: 401 UNAUTHORIZED .* \| 403 FORBIDDEN Invalid API key",
    rf"\(scope_filter\b.*{REFUSED}",
]
LEDGER = [r"status: 409 (OVERDRAFT_LIMIT_EXCEEDED|BUDGET_FROZEN) .* \| 409 BUDGET_EXCEEDED"]
REQUESTS = [
    r"status: 400 .* \| 500 ",
    r"status: 404 BUDGET_NOT_FOUND .* \| (400 UNIT_MISMATCH|409 TENANT_CLOSED)",
    r"status: 409 TENANT_CLOSED .* \| 400 .* is admin-only",
    rf"\(\S*(scope|tenant_id) \w+\) {REFUSED}.* \| 404 ",
    rf"\(\?limit (empty|blank)\) {REFUSED}",
    r"\(\?limit (large|huge|zero|negative)\) status: 200 \| 400 ",
    rf"\(\S+ long\) {REFUSED}.*must be at most",
    rf"\((metadata|subject.dimensions|headers)\.\S+ null\) {REFUSED}",
    r"\(\S+ blank\) status: (?!400).* \| 400 .*must not be blank",
    r"^POST /v1/auth/validate \(key_secret unknown\) status: 200 ",
]
WEBHOOKS = [r"\.headers\.\S+: \*{8} \|"]
EVENTS = [
    r"\.events\[(budget\.(threshold_crossed|exhausted|over_limit_exited)|policy\.updated)\]: \{",
    r"\.events\[webhook\.(created|updated|paused|resumed|deleted)\]: \{",
    r"\.events\[budget\.(over_limit_entered|funded|debited|reset\w*|debt_repaid)\]: \(absent\)",
    # cyclesd records more of these, so they cannot be paired.
    r"\.events\[(reservation\.denied|api_key\.auth_failed|webhook\.updated)\]",
    r"\.actor\.type: admin_on_behalf_of \| admin$",
    r"\.events\[policy\.\w+\]\.scope: (\S+) \| \1/\*$",
    r"\.events\[tenant\.\w+\]\.data\.changed_fields: \['status'\] \| \[\]",
    r"\.data\.released_reserved_amount: \(absent\)",
]
AUDIT = [
    r"\.logs\[(updatePolicy|testWebhookSubscription)\]: \{",
    r"\.logs\[.*\]\.metadata\.(url|cascade|response_status|response_time_ms): \(absent\)",
    r"\.logs\[fundBudget\]\.metadata\.(previous_spent|new_spent|spent_\w+): \(absent\)",
    r"\.logs\[releaseReservation\]\.metadata\.reason: \(absent\) \| $",
    r"\.metadata\.cascade\.(failures_count|in_progress|reservations_released):",
]
KNOWN = [re.compile(it) for it in (*KEYS, *LEDGER, *REQUESTS, *WEBHOOKS, *EVENTS, *AUDIT)]


def is_known(line: str) -> bool:
    return any(pattern.search(line) for pattern in KNOWN)
