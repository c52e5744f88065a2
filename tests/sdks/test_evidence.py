"""Verifies the server's envelopes with libraries that share no code with it."""

import base64
import hashlib
import json
import uuid

import httpx
import pytest
import rfc8785
from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

from tests.harness import tokens
from tests.sdks.conftest import WITH_EVIDENCE
from tests.sdks.spec_proxy import Spec

pytestmark = pytest.mark.parametrize("server", [WITH_EVIDENCE], ids=["evidence"], indirect=True)

# What canonical forms disagree on: the order of names beyond the BMP, escapes, and numbers.
AWKWARD = {
    "\ufb33": [1e21, 1e-7, 0.1, 100.0, -0.0, 2**53 + 1, 5e-324],
    "\U0001f600": 'quote " slash / back \\ control \x1f\n delete \x7f \u2028',
    "b": {"z": None, "a!": True, "a": []},
}


def verify(envelope, keys):
    issued = envelope["issued_at_ms"]
    [key] = [k for k in keys if k["cycles_nbf_ms"] <= issued < k.get("cycles_exp_ms", 2**63)]
    public = base64.urlsafe_b64decode(key["x"] + "=")
    assert public.hex() == envelope["signer_did"]
    unsigned = envelope | {"signature": ""}
    VerifyKey(public).verify(rfc8785.dumps(unsigned), bytes.fromhex(envelope["signature"]))
    content = rfc8785.dumps(unsigned | {"evidence_id": ""})
    assert hashlib.sha256(content).hexdigest() == envelope["evidence_id"]


@pytest.fixture(scope="module")
def evidence_spec(spec_dir):
    return spec_dir and Spec(spec_dir / "cycles-evidence-v0.2.yaml")


@pytest.mark.parametrize("metadata", [{"b": 1, "a": "plain"}, AWKWARD], ids=["plain", "awkward"])
def test_every_kind_of_envelope_verifies(server, base_url, tenant, evidence_spec, metadata):
    client = httpx.Client(base_url=f"{base_url}/v1", headers={"X-Cycles-API-Key": tenant.api_key})
    keys = client.get("/.well-known/cycles-jwks.json").json()["keys"]

    def attested(artifact, path, **body):
        answer = client.post(path, json={"idempotency_key": uuid.uuid4().hex, **body}).json()
        served = client.get(f"/evidence/{answer['cycles_evidence']['evidence_id']}").content
        # RFC 8785 reads every number as a double.
        envelope = json.loads(served, parse_int=float)
        assert envelope["artifact_type"] == artifact
        assert rfc8785.dumps(envelope) == served
        verify(envelope, keys)
        with pytest.raises(BadSignatureError):
            verify(envelope | {"trace_id": "0" * 32}, keys)

        sent = json.loads(json.dumps(body), parse_int=float)
        assert sent.items() <= envelope["payload"][artifact]["request"].items()
        if evidence_spec:
            schema = {"$ref": "#/components/schemas/CyclesEvidence"}
            assert evidence_spec.departures(schema, envelope) == []
        return f"/reservations/{answer.get('reservation_id')}"

    spend = {
        "subject": {"tenant": tenant.id, "agent": "writer", "dimensions": {"run": "1"}},
        "action": {"kind": "llm.completion", "name": "model", "tags": ["a"]},
        "metadata": metadata,
    }
    for amount in [1, 2**63 - 1]:
        attested("decide", "/decide", estimate=tokens(amount), **spend)
        attested("reserve", "/reservations", estimate=tokens(amount), dry_run=True, **spend)
    attested("error", "/reservations", estimate=tokens(251), **spend)
    spent = attested("reserve", "/reservations", estimate=tokens(9), **spend)
    freed = attested("reserve", "/reservations", estimate=tokens(9), **spend)
    attested("commit", f"{spent}/commit", actual=tokens(5), metrics={"custom": metadata})
    attested("release", f"{freed}/release", reason="done")
    attested("error", f"{freed}/commit", actual=tokens(5))
    attested("error", f"{spent}/release")
