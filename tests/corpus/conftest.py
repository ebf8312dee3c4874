import pytest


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
    monkeypatch.setattr("bayestopics.reading.documents.BATCH_CHARACTERS", 200)
    monkeypatch.setattr("bayestopics.corpus.corpus.CHUNK_ENTRIES", 12)
