"""The samplers of LDA against the enumerated posterior, and against slow twins."""

import importlib.util
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from enumeration import TINY, enumerate_posterior, log_joint, worst_z_score
from probes import call
from scipy import stats
from scipy.special import softmax

import bayestopics as bt
from bayestopics.execution.bands import Band
from bayestopics.execution.grid import LocalGrid
from bayestopics.execution.threads import Threads
from bayestopics.inference.algorithm import Problem
from bayestopics.inference.lda import gibbs
from bayestopics.inference.lda.blocked import Blocked
from bayestopics.inference.lda.sampler import nonzeros
from bayestopics.inference.start import Assignments, Parameters, Topics
from bayestopics.kernels import dense_burst, gibbs_dense
from bayestopics.kernels.random import branch, lane_uniforms, two_uniforms, uniform
from bayestopics.posterior.fold_in import folded_in, padded_rows
from bayestopics.priors import DocumentPrior, Priors, RegressionPrior, WordPrior

ALPHA, BETA = np.array([0.4, 1.3]), np.array([0.2, 0.7, 1.5])
# About 90 features are compared, with 49 degrees of freedom: a right sampler fails 1 time in 1,000.
LIMIT = 5.0
SWEEPS = 15_000


def problem(counts, alpha, beta, n_blocks=None):
    open_grid = partial(LocalGrid, Threads(1))
    priors = Priors(DocumentPrior(alpha), WordPrior.of(beta, counts.shape[1]))
    return Problem(bt.Corpus(counts), priors, SWEEPS, open_grid, n_blocks=n_blocks)


def tables(sampler):
    """Return a sampler's D × K and K × V counts."""
    n_topics, words = sampler.problem.n_topics, sampler.grid.words
    by_word = words.gather("counts").astype(int)
    if "listed" in sampler.word_state:
        listed, amounts, by_word = words.gather("listed"), by_word, np.zeros_like(by_word)
        np.add.at(by_word, (np.arange(len(listed))[:, None], listed), amounts)
    by_doc = sampler.grid.docs.gather("counts")[:, :n_topics].astype(int)
    return by_doc, by_word[sampler.layout.word_rows, :n_topics].T


def chain(sampler, n_sweeps=SWEEPS):
    sampler.start(None)
    states = []
    for iteration in range(1, n_sweeps + 101):
        sampler.sweep(iteration)
        states.append(tables(sampler))
    return [np.array(side) for side in zip(*states[100:], strict=True)]


@pytest.fixture(params=["dense", "sparse"])
def kernel(request, monkeypatch):
    monkeypatch.setattr(gibbs, "is_sparse", lambda n_topics: request.param == "sparse")


@pytest.mark.parametrize("n_blocks", [1, 2, 3])
def test_gibbs_samples_the_enumerated_posterior(kernel, n_blocks):
    sampler = gibbs.Gibbs(problem(TINY, ALPHA, BETA, n_blocks))
    assert sampler.layout.n_blocks == n_blocks
    assert worst_z_score(*chain(sampler), TINY, ALPHA, BETA) < LIMIT


def with_covariates(plain, patterns, slopes):
    regression = {"covariates": np.array([[-1.0], [0], [1]]), "patterns": np.int32(patterns)}
    docs = RegressionPrior(plain.priors.docs.alpha, **regression, slopes=np.array([slopes]))
    return replace(plain, priors=replace(plain.priors, docs=docs))


@pytest.mark.slow
@pytest.mark.parametrize("n_blocks", [1, 3])
def test_gibbs_is_exact_with_a_prior_for_each_document(kernel, n_blocks):
    sampler = gibbs.Gibbs(
        with_covariates(problem(TINY, ALPHA, BETA, n_blocks), [2, 0, 1], [1, -0.5])
    )
    alpha, states = ALPHA * np.exp(np.outer([1, -1, 0], [1, -0.5])), chain(sampler)
    assert worst_z_score(*states, TINY, alpha, BETA) < LIMIT
    assert worst_z_score(*states, TINY, ALPHA, BETA) > 2 * LIMIT
    assert sampler.monitored() == pytest.approx(log_joint(*tables(sampler), alpha, BETA))


@pytest.mark.slow
def test_gibbs_is_exact_with_a_prior_for_each_document_in_wide_rows(kernel):
    counts, alpha, beta = np.array([[1, 0], [0, 1]]), np.full(70, 0.05), np.array([0.3, 0.6])
    slopes = np.linspace(-1, 1, 70)
    rows = alpha * np.exp(np.outer([1, -1], slopes))
    exact, _, weights, _ = enumerate_posterior(counts, rows, beta)
    docs = chain(
        gibbs.Gibbs(with_covariates(problem(counts, alpha, beta, 1), [2, 0], slopes)), 5000
    )
    seen = docs[0] @ slopes
    assert (np.abs(seen.mean(axis=0) - weights @ (exact @ slopes)) < LIMIT * stats.sem(seen)).all()


@pytest.mark.slow
def test_gibbs_is_exact_with_topics_in_several_vectors_and_chunks(kernel):
    """With two tokens, the chance of each topic and that they share one can be listed."""
    counts, alpha = np.array([[1, 1]]), np.linspace(0.002, 0.05, 70)
    beta = np.array([0.3, 0.6])
    exact_docs, _, weights, _ = enumerate_posterior(counts, alpha, beta)

    def summary(docs):
        return np.hstack([docs[:, 0], docs[:, 0].max(axis=1, keepdims=True)])

    means = summary(chain(gibbs.Gibbs(problem(counts, alpha, beta)))[0]).reshape(50, -1, 71).mean(1)
    errors = means.std(axis=0, ddof=1) / np.sqrt(50)
    assert np.abs((means.mean(axis=0) - weights @ summary(exact_docs)) / errors).max() < LIMIT


def fresh_module(file):
    spec = importlib.util.spec_from_file_location("planted", file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.slow
def test_the_check_catches_a_kernel_that_leaves_the_own_count_in(tmp_path, monkeypatch):
    source = Path(dense_burst.__file__).read_text(encoding="utf-8")
    taken = "    streams.word_rows[token][topic] -= 1\n"
    put = "        streams.topics[token] = topic\n"
    assert source.count(taken) == source.count(put) == 1
    late = "        streams.word_rows[token][streams.topics[token]] -= 1\n"
    (tmp_path / "planted.py").write_text(
        source.replace(taken, "").replace(put, late + put), encoding="utf-8"
    )
    monkeypatch.setattr(dense_burst, "burst", fresh_module(tmp_path / "planted.py").burst)
    # A copy, so that the sound kernel's cache is neither read nor written.
    planted = fresh_module(shutil.copy(gibbs_dense.__file__, tmp_path))
    monkeypatch.setattr(gibbs, "sweep_dense", planted.sweep_dense)

    docs, words = chain(gibbs.Gibbs(problem(TINY, ALPHA, BETA, 2)))
    assert (words.sum(axis=1) == TINY.sum(axis=0)).all()  # The books still balance.
    assert worst_z_score(docs, words, TINY, ALPHA, BETA) > 2 * LIMIT


def slow_sweep(sampler, key, given, draw):
    """Resample every token in the plainest way, in float64, with the kernel's random numbers."""
    docs, layout = sampler.grid.docs, sampler.layout
    n_blocks, topics = layout.n_blocks, docs.gather("topics").astype(int)
    by_doc, by_word = tables(sampler)
    by_word, alpha = by_word.T[layout.word_order], given.alpha[: by_doc.shape[1]]
    blocks = docs.gather("blocks")
    blocks = blocks + (np.cumsum(blocks[:, -1]) - blocks[:, -1])[:, None]
    for turn in range(n_blocks):
        for i in range(n_blocks):
            g = (i + turn) % n_blocks
            group = slice(*layout.word_starts[g : g + 2])
            block_key = np.uint64(call(branch, key, i * n_blocks + g))
            for step, token in enumerate(range(blocks[i, g], blocks[i, g + 1])):
                doc = layout.doc_starts[i] + docs.gather("docs")[token]
                word = layout.word_starts[g] + docs.gather("words")[token]
                by_doc[doc, topics[token]] -= 1
                by_word[word, topics[token]] -= 1
                sizes = by_word[group].sum(axis=0) + given.beta[group].sum()
                rest = (by_doc[doc] + alpha) * given.masses[g, : len(alpha)] / sizes
                parts = by_word[word] * rest, given.beta[word] * rest
                topics[token] = draw(block_key, step, word, topics[token], *parts)
                by_doc[doc, topics[token]] += 1
                by_word[word, topics[token]] += 1
    return topics


def pick(weights, u):
    return np.searchsorted(np.cumsum(weights), u * np.sum(weights), side="right")


def in_rows(weights, width):
    return np.pad(weights, (0, -len(weights) % width)).reshape(-1, width)


def pick_by_lane(weights, u, v):
    lane = pick(in_rows(weights, 8).sum(axis=0), u)
    return lane + 8 * pick(weights[lane::8], v)


def dense_draw(sampler):
    def draw(key, step, word, old, counted, smoothing):
        return pick_by_lane(counted + smoothing, *call(lane_uniforms, key, step))

    return draw


def sparse_draw(sampler):
    words = sampler.grid.words
    lists = [
        list(row[:n])
        for row, n in zip(words.gather("listed"), words.gather("lengths"), strict=True)
    ]

    def draw(key, step, word, old, counted, smoothing):
        bits, listed = np.uint64(call(branch, key, step)), lists[word]
        (share, u), (v, w), (x, _) = (
            call(two_uniforms, np.uint64(number))
            for number in (bits, call(branch, bits, 0), call(branch, bits, 1))
        )
        others = counted[listed] * (np.array(listed) != old)
        part = pick([counted[old], others.sum(), smoothing.sum()], share)
        if part == 0:
            return old
        if part == 1:
            new = listed[pick_by_lane(others, u, v)]
        else:
            chunks = in_rows(smoothing, 64).reshape(-1, 8, 8)
            chunk, lane = divmod(pick_by_lane(chunks.sum(axis=1).ravel(), v, w), 8)
            new = 64 * chunk + 8 * pick(chunks[chunk, :, lane], x) + lane
            listed += [new] * (new not in listed)
        if counted[old] == 0 and new != old:
            listed[listed.index(old)] = listed[-1]
            listed.pop()
        return new

    return draw


@pytest.mark.parametrize(
    ("n_topics", "n_blocks", "scale"),
    [(3, 1, 1), (20, 6, 1), (20, 12, 1), (70, 9, 1), (150, 2, 1e-9)],
)
def test_a_kernel_draws_what_its_slow_twin_draws(kernel, n_topics, n_blocks, scale, monkeypatch):
    """Under the tiny α, a one-token document's other topics vanish beside its own in a sum."""
    rng = np.random.default_rng(0)
    counts = np.vstack([rng.poisson(1.0, (24, 30)), np.eye(30, dtype=int)])
    alpha, beta = scale * rng.uniform(0.05, 1, n_topics), rng.uniform(0.01, 0.5, 30)
    sampler = gibbs.Gibbs(problem(counts, alpha, beta, n_blocks))
    sampler.start(None)
    sweep, draw = sampler.grid.sweep, sparse_draw if gibbs.is_sparse(n_topics) else dense_draw

    def compare(visit, key, given):
        expected = slow_sweep(sampler, key, given, draw(sampler))
        sweep(visit, key, given)
        np.testing.assert_array_equal(sampler.grid.docs.gather("topics"), expected)

    monkeypatch.setattr(sampler.grid, "sweep", compare)
    for iteration in (1, 2, 3):
        sampler.sweep(iteration)


def test_a_start_from_topics_draws_what_its_slow_twin_draws(kernel):
    rng = np.random.default_rng(4)
    counts, topics = rng.poisson(1.0, (12, 20)), rng.dirichlet(np.full(20, 0.3), 5)
    sampler = gibbs.Gibbs(problem(counts, np.full(5, 0.2), 0.1, 3))
    sampler.start(Topics(topics))
    theta = folded_in(
        sampler.problem.corpus.counts, padded_rows(topics), sampler.alpha, Threads(1), gibbs.ROUGHLY
    )
    side, layout = sampler.grid.docs, sampler.layout
    groups = np.divmod(np.repeat(np.arange(9), np.diff(side.gather("blocks")).ravel()), 3)
    docs = layout.doc_starts[groups[0]] + side.gather("docs")
    words = layout.word_order[layout.word_starts[groups[1]] + side.gather("words")]
    bits = [np.uint64(call(branch, sampler.problem.key("start"), n)) for n in range(len(docs))]
    expected = [
        pick_by_lane(theta[doc] * topics[:, word], *call(two_uniforms, own))
        for doc, word, own in zip(docs, words, bits, strict=True)
    ]
    np.testing.assert_array_equal(side.gather("topics"), expected)

    again = gibbs.Gibbs(sampler.problem)
    again.start(Assignments(np.array(expected)))
    for by_start, by_count in zip(tables(sampler), tables(again), strict=True):
        np.testing.assert_array_equal(by_start, by_count)
    np.testing.assert_array_equal(again.topic_totals(), np.bincount(expected, minlength=5))


@pytest.mark.slow
def test_counts_beyond_16_bits_are_kept_whole(kernel):
    counts = np.array([[70_000, 3, 0], [2, 1, 4]])
    sampler = gibbs.Gibbs(problem(counts, np.full(60, 1e-3), 1e-3))
    docs, words = (side[-1] for side in chain(sampler, 1))
    np.testing.assert_array_equal(docs.sum(axis=1), counts.sum(axis=1))
    np.testing.assert_array_equal(words.sum(axis=0), counts.sum(axis=0))
    by_topic = np.bincount(sampler.grid.docs.gather("topics"), minlength=60)
    np.testing.assert_array_equal(words.sum(axis=1), by_topic)


@pytest.mark.parametrize("dtype", [np.uint16, np.int32])
@pytest.mark.parametrize("width", [1, 8, 55, 56, 57, 131])
def test_nonzeros_are_those_of_numpy(width, dtype):
    table = np.random.default_rng(3).choice([0, 0, 1, 256, 65535], (9, width)).astype(dtype)
    table[0], table[1] = 0, 1
    sizes, topics, counts = nonzeros(Band({}, {"counts": ("row", table)}))
    np.testing.assert_array_equal(sizes, np.count_nonzero(table, axis=1))
    np.testing.assert_array_equal(topics, table.nonzero()[1])
    np.testing.assert_array_equal(counts, table[table > 0])


def test_tables_and_objective_match_a_recount(kernel):
    rng = np.random.default_rng(1)
    counts, alpha, beta = rng.poisson(2, (30, 40)), rng.uniform(0.1, 1, 11), rng.uniform(0.1, 1, 40)
    sampler = gibbs.Gibbs(problem(counts, alpha, beta, 4))
    docs, words = (side[-1] for side in chain(sampler, 1))
    np.testing.assert_array_equal(docs.sum(axis=1), counts.sum(axis=1))
    np.testing.assert_array_equal(words.sum(axis=0), counts.sum(axis=0))
    by_topic = np.bincount(sampler.grid.docs.gather("topics"), minlength=11)
    for totals in (docs.sum(axis=0), words.sum(axis=1), sampler.topic_totals()):
        np.testing.assert_array_equal(totals, by_topic)
    assert sampler.objective() == pytest.approx(log_joint(docs, words, alpha, beta), rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("n_blocks", [1, 3])
def test_blocked_samples_the_enumerated_posterior(n_blocks):
    sampler = Blocked(problem(TINY, ALPHA, BETA, n_blocks))
    assert worst_z_score(*chain(sampler, 6000), TINY, ALPHA, BETA) < LIMIT


@pytest.mark.parametrize(("n_topics", "spread"), [(1, 1), (4, 1), (21, 1), (7, 500)])
def test_blocked_deals_what_its_slow_twin_deals(n_topics, spread):
    """With the wide spread, many products of the factors underflow."""
    rng = np.random.default_rng(5)
    counts = rng.poisson(0.8, (24, 30))
    sampler = Blocked(problem(counts, np.ones(n_topics), 1.0, 1))
    theta, phi = (rng.uniform(-spread, 0, (size, n_topics)) for size in counts.shape)
    sampler.start(Parameters(np.exp(theta), np.exp(phi).T))
    sampler.sweep(1)

    block_key = np.uint64(call(branch, sampler.problem.key("counts", 1), 0))
    side, expected = sampler.grid.docs, np.zeros((*counts.shape, n_topics))
    words = sampler.layout.word_order[side.gather("words")]
    for entry, (doc, word) in enumerate(zip(side.gather("docs"), words, strict=True)):
        key, shares = np.uint64(call(branch, block_key, entry)), softmax(theta[doc] + phi[word])
        for token in range(counts[doc, word]):
            expected[doc, word, pick(shares, call(uniform, key, token))] += 1
    np.testing.assert_array_equal(tables(sampler)[0], expected.sum(axis=1))
    np.testing.assert_array_equal(tables(sampler)[1], expected.sum(axis=0).T)


def test_the_blocked_log_joint_matches_scipy():
    counts = np.random.default_rng(2).poisson(3, (5, 3))
    sampler = Blocked(problem(counts, ALPHA, BETA, 2))
    sampler.start(None)
    sampler.step(1, averaging=True)
    (docs, words), state = tables(sampler), sampler.finish()[1]
    theta, phi = state["last_theta"], state["last_phi"]
    expected = sum(stats.dirichlet.logpdf(row, ALPHA) for row in theta)
    expected += sum(stats.dirichlet.logpdf(row, BETA) for row in phi)
    expected += (docs * np.log(theta)).sum() + (words * np.log(phi)).sum()
    assert sampler.objective() == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("amount", [40, 10**8])
def test_blocked_splits_a_count_as_a_multinomial(amount):
    shares, n_docs = np.array([0.5, 0.0, 0.2, 0.3]), 20
    start = Parameters(np.tile(shares, (n_docs, 1)))
    sampler = Blocked(problem(np.eye(n_docs, dtype=int) * amount, np.ones(4), 1.0))
    draws = []
    for iteration in range(1, 151):
        sampler.start(start)
        sampler.grid.words.scatter("scaled", np.ones((n_docs, 4)))
        sampler.sweep(iteration)
        draws.append(tables(sampler)[0])
        sampler.grid.words.scatter("logs", np.zeros((n_docs, 4)))
    draws = np.concatenate(draws)
    assert (draws.sum(axis=1) == amount).all()
    assert not draws[:, 1].any()
    for topic in (0, 2, 3):
        law = stats.binom(amount, shares[topic])
        z = (draws[:, topic] - law.mean()) / law.std()
        assert abs(z.mean()) < 4 / np.sqrt(len(z))
        assert abs(z.var() - 1) < 4 * np.sqrt(2 / len(z))


def test_blocked_starts_from_zeros_by_falling_back_on_phi_and_then_on_uniform():
    theta, phi = np.array([[1.0, 0, 0]]), np.array([[1.0, 0, 0], [0, 1, 0], [1, 0, 0]])
    sampler = Blocked(problem(np.array([[50, 50, 300]]), np.ones(3), 1.0))
    sampler.start(Parameters(theta, phi))
    sampler.sweep(1)
    words = tables(sampler)[1]
    np.testing.assert_array_equal(words[:, :2], [[50, 0], [0, 50], [0, 0]])
    assert words[:, 2].min() > 60


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gibbs", "blocked"])
def test_estimates_are_the_posterior_means(method):
    docs, words, weights, _ = enumerate_posterior(TINY, ALPHA, BETA)
    settings = {"doc_topic_prior": ALPHA, "topic_word_prior": BETA, "max_iter": 600, "tol": 0}
    models = [
        bt.LDA(2, method=method, random_state=seed, **settings).fit(TINY) for seed in range(12)
    ]
    for name, smoothed in (("doc_topic_", docs + ALPHA), ("topic_word_", words + BETA)):
        exact = np.tensordot(weights, smoothed / smoothed.sum(axis=2, keepdims=True), 1)
        found = np.array([getattr(model, name) for model in models])
        assert (np.abs(found.mean(axis=0) - exact) < LIMIT * stats.sem(found)).all()
