import math
from itertools import product

import numpy as np
import pytest
from bayestopics.inference.mixture.search import search
from scipy import stats
from scipy.special import gammaln, softmax

import bayestopics as bt
from bayestopics.inference.mixture import partition as mixture_partition
from bayestopics.inference.mixture import record as mixture_record
from bayestopics.inference.mixture.partition import Partition
from bayestopics.kernels.mixture import Workspace, resample
from bayestopics.kernels.mixture_counts import NOT_TABULATED, log_rising_factorial
from bayestopics.kernels.random import key_of

COUNTS = np.array([[3, 0, 1], [2, 1, 0], [0, 2, 2], [0, 0, 1]])
BETA = np.array([0.4, 1.5, 0.8])


def log_joint(counts, labels, alpha, beta):
    """ln p(W, Z), by drawing every class and then every token from its urn."""
    sizes, words = np.array(alpha, float), np.tile(np.array(beta, float), (len(alpha), 1))
    total = 0.0
    for row, label in zip(counts, labels, strict=True):
        total += math.log(sizes[label] / sizes.sum())
        sizes[label] += 1
        for word in np.repeat(np.arange(len(row)), row):
            total += math.log(words[label, word] / words[label].sum())
            words[label, word] += 1
    return total


def conditional(counts, labels, doc, alpha, beta):
    members = np.eye(len(alpha))[labels]
    members[doc] = 0
    words = members.T @ counts + beta
    totals = words.sum(axis=1)
    scores = np.log(members.sum(axis=0) + alpha)
    scores += gammaln(totals) - gammaln(totals + counts[doc].sum())
    return softmax(scores + (gammaln(words + counts[doc]) - gammaln(words)).sum(axis=1))


def prepared(counts, labels, alpha, beta):
    partition = Partition(bt.Corpus(counts), len(alpha))
    partition.assign(np.array(labels))
    priors = partition.priors(np.array(alpha, float), *np.unique(beta, return_inverse=True))
    room = Workspace(*np.full((2, 16), -np.inf), *np.zeros((2, 16), np.float32))
    return partition, priors, room


def as_partition(labels):
    """Number the classes in order of their first document."""
    first = {}
    return tuple(first.setdefault(label, len(first)) for label in labels)


def assert_follows(sample, probabilities):
    """A chi-squared test, with the rare states pooled."""
    expected = len(sample) * np.array(list(probabilities.values()))
    observed = np.array([sample.count(state) for state in probabilities])
    cells = np.where(expected < 10, expected.argmin(), np.arange(len(expected)))
    observed, expected = (np.bincount(cells, x)[np.unique(cells)] for x in (observed, expected))
    assert len(expected) >= 10
    assert stats.chisquare(observed, expected).pvalue > 1e-3


def sample_tiny_corpus(alpha, search):
    priors = {"doc_topic_prior": alpha, "topic_word_prior": BETA}
    model = bt.Mixture(
        3, search=search, max_iter=9000, tol=0, evaluate_every=1000, random_state=0, **priors
    ).fit(COUNTS)
    states = list(product(range(3), repeat=len(COUNTS)))
    posterior = softmax([log_joint(COUNTS, state, alpha, BETA) for state in states])
    # Three sweeps apart, the states of this small chain are as good as independent.
    sample = list(map(tuple, model.assignments_trace_[model.burn_in_ :: 3].tolist()))
    return model, sample, dict(zip(states, posterior, strict=True))


@pytest.mark.parametrize("search", [False, True])
def test_samples_the_enumerated_posterior(search):
    alpha = np.array([0.5, 1.0, 2.0])
    model, sample, posterior = sample_tiny_corpus(alpha, search)
    assert_follows(sample, posterior)

    members, weights = np.eye(3)[np.array(list(posterior))], np.array(list(posterior.values()))
    words = members.transpose(0, 2, 1) @ COUNTS + BETA
    for estimate, by_state in [
        (model.doc_topic_, members),
        (model.topic_word_, words / words.sum(axis=2, keepdims=True)),
        (model.class_weights_, (members.sum(axis=1) + alpha) / (4 + alpha.sum())),
    ]:
        mean = np.tensordot(weights, by_state, 1)
        error = np.sqrt(np.tensordot(weights, (by_state - mean) ** 2, 1) / len(sample))
        assert (np.abs(estimate - mean) < 4 * error).all()


def test_renaming_classes_leaves_the_posterior_of_partitions():
    _, sample, posterior = sample_tiny_corpus(np.full(3, 0.7), search=True)
    partitions = dict.fromkeys(map(as_partition, posterior), 0.0)
    for state, probability in posterior.items():
        partitions[as_partition(state)] += probability
    assert_follows([as_partition(state) for state in sample], partitions)


@pytest.mark.parametrize("most_tabulated", [1 << 20, 40])
@pytest.mark.parametrize("scale", [1, 50])
def test_conditional_matches_its_formula(monkeypatch, most_tabulated, scale):
    monkeypatch.setattr(mixture_partition, "_MOST_TABULATED", most_tabulated)
    random = np.random.default_rng(0)
    counts = random.poisson(scale * np.geomspace(0.1, 2, 12), (30, 12)) + np.eye(30, 12, dtype=int)
    alpha, beta = random.uniform(0.1, 3, 11), random.uniform(0.01, 2, 12)
    partition, priors, room = prepared(counts, random.integers(9, size=30), alpha, beta)
    assert (priors.offsets == NOT_TABULATED).any() == (most_tabulated == 40)
    sums = np.zeros((30, 11))
    for doc in partition.members:
        expected = conditional(counts, partition.classes.of, doc, alpha, beta)
        resample(partition.docs, partition.classes, priors, room, np.array([doc]), key_of(0), sums)
        np.testing.assert_allclose(sums[doc], expected, rtol=1e-5, atol=1e-25)


@pytest.mark.parametrize("x", [1e-12, 0.1, 29.9, 30.0, 691.0, 1e9, 1e18])
def test_log_rising_factorial_is_a_sum_of_logarithms(x):
    for n in (0, 1, 7, 5000):
        exact = math.fsum(math.log(x + i) for i in range(n))
        assert log_rising_factorial(x, n) == pytest.approx(exact, rel=1e-13, abs=1e-13)


def test_trace_is_the_log_joint_of_each_sweep():
    counts = np.random.default_rng(1).poisson(1.5, (12, 3)) + 1
    alpha = [0.5, 1.0, 2.0, 0.5]
    model = bt.Mixture(
        4, doc_topic_prior=alpha, topic_word_prior=BETA, max_iter=20, tol=0, random_state=0
    ).fit(counts)
    expected = [log_joint(counts, labels, alpha, BETA) for labels in model.assignments_trace_]
    np.testing.assert_allclose(model.trace_["objective"], expected, rtol=1e-12)


def test_search_without_slack_only_raises_the_log_joint():
    random = np.random.default_rng(2)
    counts = random.poisson(random.gamma(0.5, 2, (4, 15))[np.arange(24) % 4]) + np.eye(
        1, 15, 0, int
    )
    alpha, beta = random.uniform(0.2, 3, 6), random.uniform(0.1, 1, 15)
    partition, priors, room = prepared(counts, random.integers(6, size=24), alpha, beta)
    values = []
    for iteration in range(100, 115):
        values.append(log_joint(counts, partition.classes.of, alpha, beta))
        search(partition, priors, room, iteration, key_of(iteration))
    assert (np.diff(values) >= 0).all()
    assert values[-1] > values[0] + 50


@pytest.mark.parametrize(
    "stuck", [[0, 0, 0, 0, 0, 0], [0, 1, 0, 2, 2, 2], [0, 0, 1, 1, 1, 0]], ids=str
)
def test_search_splits_merges_and_reallocates(stuck):
    counts = np.kron(np.eye(2, dtype=int), np.full((3, 4), 100))
    partition, priors, room = prepared(counts, stuck, np.ones(3), np.full(8, 0.1))
    for iteration in range(100, 120):
        search(partition, priors, room, iteration, key_of(iteration))
    assert as_partition(partition.classes.of) == (0, 0, 0, 1, 1, 1)


def test_only_classes_with_equal_priors_trade_labels():
    pivot, alpha = np.array([0, 0, 1, 2, 3]), np.array([1.0, 1, 1, 5])
    partition, _, _ = prepared(np.eye(5, dtype=int), [1, 1, 2, 0, 3], alpha, np.ones(5))
    partition.rename_after(pivot, alpha)
    assert partition.classes.of.tolist() == pivot.tolist()
    partition.assign(np.array([3, 3, 2, 1, 0]))
    partition.rename_after(pivot, alpha)
    assert partition.classes.of.tolist() == [3, 3, 1, 2, 0]


@pytest.mark.parametrize("n_rows", [8, 9])
def test_record_thins_itself_evenly(monkeypatch, n_rows):
    monkeypatch.setattr(mixture_record, "MOST_BYTES", n_rows * (2 * 3 + 8 * 2))
    record = mixture_record.Record(3, 2)
    for sweep in range(1, 200):
        record.add(sweep, np.full(3, sweep), np.full(2, sweep))
        rows = record.state()
        assert min(sweep, n_rows // 2) <= len(rows["sweeps"]) <= n_rows
        assert rows["sweeps"][-1] > sweep - rows["sweeps"][0]
        assert (rows["sweeps"] == rows["assignments"].T).all()
        assert (rows["sweeps"] == rows["weights"].T).all()
        record = mixture_record.Record(3, 2)
        record.restore(rows)
