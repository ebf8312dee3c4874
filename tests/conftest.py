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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test of a real corpus or a real encoder is slow, and need not say so."""
    for item in items:
        if {"data", "hub"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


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


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture(scope="session")
def bags():
    """Turn a corpus into a dict of word counts per document."""

    def bags(corpus):
        return [
            {corpus.vocabulary[j]: n for j, n in zip(row.indices, row.data, strict=True)}
            for row in corpus.counts
        ]

    return bags


@pytest.fixture
def small_batches(monkeypatch):
    """Make a few dozen documents take several batches and shards."""
    monkeypatch.setattr("bayestopics.reading.raw.BATCH_CHARACTERS", 200)
    monkeypatch.setattr("bayestopics.corpus.corpus.CHUNK_ENTRIES", 12)
