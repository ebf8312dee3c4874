import numpy as np
import pytest

import bayestopics as bt
from bayestopics.fitting import run as fitting
from bayestopics.inference.lda import variational
from bayestopics.inference.stopping import FixedRule


@pytest.fixture(scope="session")
def corpus():
    """Documents of unlike lengths, some of them empty."""
    lengths = np.random.default_rng(0).poisson(40, 300) * (np.arange(300) % 37 > 0)
    words = [f"w{number}" for number in range(200)]
    return bt.simulate.lda(300, lengths, n_components=5, vocabulary=words, random_state=0).corpus


@pytest.fixture
def stored(corpus, tmp_path, monkeypatch):
    """The same corpus in a file of several shards."""
    monkeypatch.setattr("bayestopics.corpus.corpus.CHUNK_DOCUMENTS", 70)
    corpus.save(tmp_path / "saved.corpus")
    return bt.read(tmp_path / "saved.corpus")


@pytest.fixture
def lda(monkeypatch):
    """Makes a model whose fit is short, but passes through every phase."""
    monkeypatch.setattr(variational, "WARM_UP_SWEEPS", 2)
    monkeypatch.setattr(fitting, "CALIBRATION", FixedRule(3, 2))
    settings = {
        "search": False,
        "max_iter": 4,
        "tol": 0,
        "n_blocks": 16,
        "n_jobs": 1,
        "random_state": 0,
    }
    return lambda **changes: bt.LDA(**({"n_components": 5} | settings | changes))


@pytest.fixture
def assert_same(tmp_path):
    """Compares models by their files, which hold the estimates, the draws and the last state."""

    def check(*models):
        for number, model in enumerate(models):
            model.set_params(n_jobs=1).save(tmp_path / f"{number}.topics")
        assert (tmp_path / "0.topics").read_bytes() == (tmp_path / "1.topics").read_bytes()

    return check
