"""Requests generated from both OpenAPI files get no 5xx, and only answers that they allow."""

import os
from pathlib import Path

import requests
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

CHECKS = [
    not_a_server_error,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
    checks.status_code_conformance,
]

SESSION = requests.Session()
SESSION.trust_env = False


def load(file):
    config = {
        "seed": int(os.environ.get("CYCLESD_SCHEMA_SEED", "1")),
        "suppress-health-check": ["all"],
        "generation": {
            "database": "none",
            "max-examples": int(os.environ.get("CYCLESD_SCHEMA_EXAMPLES", "10")),
            "no-shrink": True,
            "with-security-parameters": False,
        },
        "phases": {"coverage": {"unexpected-methods": []}},
    }
    path = Path(os.environ["CYCLESD_SPEC_DIR"]) / file
    return schemathesis.openapi.from_path(path, config=schemathesis.Config.from_dict(config))


def send(case, world, port, as_admin):
    world.pin_urls(case)
    headers = port.headers if as_admin else {"X-Cycles-API-Key": world.key}
    response = case.call(port.url, SESSION, headers)
    if case.path == "/v1/admin/config/webhook-security":
        world.server.admit_only(world.receiver_url)
    world.statuses[response.status_code] += 1
    case.validate_response(response, checks=CHECKS, headers=headers)


def check(case, world, port):
    """Sends the case as generated and, if it is valid, about real objects as each caller."""
    operation = case.operation
    schemes = operation.definition.raw.get("security", operation.schema.raw_schema.get("security"))
    callers = ["AdminKeyAuth" in scheme for scheme in schemes] or [False]
    is_valid = case.meta.generation.mode.is_positive
    send(case, world, port, callers[0])
    for as_admin in callers if is_valid else []:
        world.ground(case, as_admin)
        send(case, world, port, as_admin)


@load("cycles-protocol-v0.yaml").parametrize()
def test_runtime(case, world):
    check(case, world, world.server.runtime)


@load("cycles-governance-admin-v0.1.25.yaml").parametrize()
def test_admin(case, world):
    check(case, world, world.server.admin)
