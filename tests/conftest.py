import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.browser", "tests.fake_endpoint", "tests.real_model"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=2_000)  # --hypothesis-profile long
settings.load_profile("seeded")

# The agent frameworks would otherwise send traces, or look for a newer version.
os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false", "LANGSMITH_TRACING_V2": "false"}
os.environ |= {"PYDANTIC_AI_NO_VERSION_CHECK": "1", "PYDANTIC_AI_NO_BANNER": "1"}

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def _throwaway_folder(tmp_path, monkeypatch):
    """No test writes a ledger or a key into the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and vectors beside the checkout, which a user's clone does not have."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def shared_rows(shared):
    def read(name):
        with (shared / name).open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    return read
