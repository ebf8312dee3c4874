"""A fit that is broken off and run again ends on the same bits."""

import errno
import signal

import numpy as np
import pytest

import bayestopics as bt
from bayestopics.fitting import checkpoint
from bayestopics.fitting import run as fitting
from bayestopics.inference.stopping import FixedRule

COUNTS = np.random.default_rng(0).poisson(0.8, (30, 15))
CALIBRATION = 8  # Sweeps after VB.
PLAIN = {"tol": 0, "random_state": 0, "search": False}  # The search has tests of its own.
MODELS = {
    "gibbs": bt.LDA(3, max_iter=120),
    "sparse": bt.LDA(300, max_iter=60),
    "blocked": bt.LDA(3, method="blocked", max_iter=60),
    "vb": bt.LDA(3, method="vb", max_iter=20),
    "online": bt.LDA(3, method="online", batch_size=8, max_iter=8),
    "mixture": bt.Mixture(3, max_iter=60),
}


def make(name, **settings):
    model = MODELS[name]
    return type(model)(**model.get_params() | PLAIN | settings)


def assert_same(a, b):
    for name in ("topic_word_", "doc_topic_", "doc_topic_prior_", "trace_", "chains_"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))
    np.testing.assert_array_equal(a.doc_topic_interval(0.9), b.doc_topic_interval(0.9))


@pytest.fixture
def iterations(monkeypatch):
    """Counts the iterations that are run, and sends Ctrl-C after each number in `breaks`."""

    class Iterations:
        done, breaks = 0, ()

    offer = checkpoint.Checkpoint.offer
    monkeypatch.setattr(fitting, "CALIBRATION", FixedRule(CALIBRATION, 5))

    def counting(self, content):
        Iterations.done += 1
        if Iterations.done in Iterations.breaks:
            signal.raise_signal(signal.SIGINT)
        offer(self, content)

    monkeypatch.setattr(checkpoint.Checkpoint, "offer", counting)
    return Iterations


def break_off(model, path, iterations, after):
    iterations.breaks = [iterations.done + after]
    with pytest.raises(KeyboardInterrupt):
        model.fit(COUNTS, checkpoint=path)


@pytest.mark.parametrize("name", MODELS)
def test_every_method_resumes_without_repeating_an_iteration(name, tmp_path, iterations):
    path, length = tmp_path / "state", MODELS[name].max_iter
    for after in (length // 3, length // 2, length // 2):  # In burn-in, after it, in chain 2.
        break_off(make(name, n_chains=2), path, iterations, after)
    resumed = make(name, n_chains=2, n_jobs=1).fit(COUNTS, checkpoint=path)
    assert iterations.done == 2 * length + CALIBRATION * (name in ("vb", "online"))
    assert not list(tmp_path.iterdir())
    assert_same(resumed, make(name, n_chains=2).fit(COUNTS))


def test_a_drawn_seed_resumes(tmp_path, iterations):
    break_off(make("gibbs", random_state=None), tmp_path, iterations, 70)
    resumed = make("gibbs", random_state=None).fit(COUNTS, checkpoint=tmp_path)
    assert iterations.done == 120
    assert_same(resumed, make("gibbs", random_state=resumed.seed_).fit(COUNTS))


@pytest.mark.parametrize(("first", "second", "repeated"), [(1400, 1500, 0), (100, 200, 80)])
def test_max_iter_may_be_raised(tmp_path, iterations, first, second, repeated):
    """The work is kept, unless the lower cap had shaped burn-in."""
    break_off(make("gibbs", max_iter=first), tmp_path, iterations, 80)
    resumed = make("gibbs", max_iter=second).fit(COUNTS, checkpoint=tmp_path)
    assert iterations.done == second + repeated
    assert not list(tmp_path.iterdir())
    assert_same(resumed, make("gibbs", max_iter=second).fit(COUNTS))


@pytest.mark.parametrize(
    ("settings", "counts", "named"),
    [
        ({"n_components": 4}, COUNTS, "n_components"),
        ({"random_state": 1}, COUNTS, "random_state"),
        ({"max_iter": 50}, COUNTS, "max_iter"),
        ({}, COUNTS + 1, "corpus"),
    ],
)
def test_another_fit_neither_uses_nor_harms_it(tmp_path, iterations, settings, counts, named):
    break_off(make("gibbs"), tmp_path, iterations, 10)
    (file,) = tmp_path.iterdir()
    saved = file.read_bytes()
    with pytest.raises(bt.InputError, match=named):
        make("gibbs", **settings).fit(counts, checkpoint=file)
    beside = make("gibbs", **settings).fit(counts, checkpoint=tmp_path)
    assert_same(beside, make("gibbs", **settings).fit(counts))
    assert file.read_bytes() == saved


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(bt.InputError, match="not a bayestopics checkpoint"):
        make("gibbs").fit(COUNTS, checkpoint=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_failed_save_does_not_cost_the_fit(tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(checkpoint, "SHORTEST_WAIT", 0)
    monkeypatch.setattr(checkpoint, "write_archive", full)
    with pytest.warns(UserWarning, match="No space"):
        assert_same(make("gibbs").fit(COUNTS, checkpoint=tmp_path), make("gibbs").fit(COUNTS))


@pytest.mark.parametrize("name", ["gibbs", "blocked", "vb", "online"])
def test_a_saved_fit_goes_on_to_the_bits_of_a_longer_one(name, tmp_path, iterations):
    fixed = {"doc_topic_prior": 0.5, "topic_word_prior": 0.5}
    first = 500 if name in ("gibbs", "blocked") else 5
    model = make(name, max_iter=first, **fixed).fit(COUNTS)
    model.name_topics({0: "first"})
    model.save(tmp_path / "model")
    model = bt.load(tmp_path / "model").set_params(max_iter=first + 25, warm_start=True)
    model.fit(COUNTS, checkpoint=tmp_path)
    assert iterations.done == 25 + CALIBRATION * (name in ("vb", "online"))
    assert model.topic_names_[0] == "first"
    assert_same(model, make(name, max_iter=first + 25, **fixed).fit(COUNTS))
    with pytest.raises(bt.InputError, match="another corpus"):
        model.fit(COUNTS + 1)


@pytest.mark.parametrize("kind", [bt.LDA, bt.Mixture])
def test_a_higher_max_iter_takes_a_converged_fit_further(kind):
    model = kind(2, random_state=0).fit(COUNTS)
    assert model.converged_
    further = model.chains_["n_iter"].max() + 30
    assert model.set_params(warm_start=True, max_iter=further).fit(COUNTS).n_iter_ == further
