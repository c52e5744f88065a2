"""Runs each test of the Cargo project in `rust/` with a tenant of its own."""

import os
import re
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent / "rust"
TESTS = re.findall(r"#\[tokio::test\]\s+async fn (\w+)", (PROJECT / "tests/sdk.rs").read_text())
assert TESTS


@pytest.mark.parametrize("name", TESTS)
def test_rust_sdk(name, base_url, tenant, tmp_path):
    settings = {
        "CYCLES_API_KEY": tenant.api_key,
        "CYCLES_BASE_URL": base_url,
        "CYCLES_JOURNAL_DIR": str(tmp_path),
        "CYCLES_TENANT": tenant.id,
    }
    run = subprocess.run(
        ["cargo", "test", "--locked", "--test", "sdk", "--", "--exact", name],
        cwd=PROJECT,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "test result: ok. 1 passed" in run.stdout, run.stdout + run.stderr
