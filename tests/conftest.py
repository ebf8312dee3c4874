import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and the tests that press it would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora."""
    folder = os.environ.get("BAYESTOPICS_DATA")
    if folder and Path(folder).is_dir():
        return Path(folder).resolve()
    reason = "needs the real corpora: set BAYESTOPICS_DATA to their folder"
    if os.environ.get("BAYESTOPICS_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def hub():
    """Hugging Face, for the real encoder."""
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "config.json")
    except Exception as error:
        stop = pytest.fail if os.environ.get("BAYESTOPICS_REQUIRE_ALL") else pytest.skip
        stop(f"needs Hugging Face: {error}")
