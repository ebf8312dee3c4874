"""Random numbers, the vector draw and the special functions, against plain references."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from bayestopics.kernels.draw import draw
from bayestopics.kernels.gammas import draw_log_gammas
from bayestopics.kernels.machine import at
from bayestopics.kernels.random import branch, key_of, lane_uniforms, log_gamma_draw, uniform
from bayestopics.kernels.variational import digammas
from bayestopics.kernels.vectors import load
from bayestopics.kernels.weighing import factors_from

ALMOST_ONE = np.nextafter(np.float32(1), np.float32(0))


@numba.njit
def drawn(running, u, v):
    return draw(at(running, 0), len(running), load(at(running, 0), len(running) - 8), u, v)


@given(
    st.lists(st.sampled_from([0, 0, 1e-20, 1e-8, 0.1, 0.3, 1, 7e9]), min_size=1, max_size=40),
    st.randoms(),
)
def test_extreme_uniforms_draw_a_possible_topic(weights, random):
    weights = np.array([*weights, 0.7], np.float32)
    random.shuffle(weights)
    weights = np.pad(weights, (0, -len(weights) % 8))
    running = np.cumsum(weights.reshape(-1, 8), axis=0).ravel()
    for u in (0, 0.5, ALMOST_ONE):
        for v in (0, ALMOST_ONE):
            assert weights[drawn(running, np.float32(u), np.float32(v))] > 0


@numba.njit
def uniforms(key, n):
    out = np.empty((n, 3))
    for index in range(n):
        out[index, 0], out[index, 1] = lane_uniforms(key, index)
        out[index, 2] = uniform(key, index)
    return out


def test_uniforms_are_independent_within_and_between_streams():
    first, second = uniforms(key_of(0), 200_001), uniforms(key_of(1), 200_000)
    columns = np.hstack([first[:-1], first[1:], second])
    assert 0 <= columns.min() < columns.max() < 1
    bins = (columns * 32).astype(int)
    for a in range(9):
        for b in range(a):
            assert stats.chisquare(np.bincount(32 * bins[:, a] + bins[:, b])).pvalue > 1e-5


@pytest.mark.parametrize("shape", [0.02, 0.7, 1.0, 4.5, 1e6])
def test_log_gamma_draws_follow_their_law(shape):
    draws = np.full(20_000, shape)
    draw_log_gammas(key_of(3), 0, draws)
    assert stats.kstest(draws, stats.loggamma(shape).cdf).pvalue > 1e-4


@numba.njit
def one_by_one(key, first, shapes):
    return [log_gamma_draw(branch(key, first + n), shapes[n]) for n in range(len(shapes))]


@pytest.mark.parametrize("size", [1, 7, 257, 50_003])
def test_a_table_of_gamma_draws_has_those_of_its_slow_twin(size):
    shapes = np.random.default_rng(size).choice([1e-12, 0.01, 0.99, 1, 1.01, 7, 1e9], size)
    expected = one_by_one(key_of(4), 11, shapes)
    draw_log_gammas(key_of(4), 11, shapes)
    np.testing.assert_allclose(shapes, expected, rtol=1e-11, atol=1e-11)


def test_special_functions_match_scipy():
    x = np.geomspace(1e-12, 1e20, 5001)
    digamma, log_gamma = np.empty_like(x), np.empty_like(x)
    digammas(x, digamma, log_gamma)
    np.testing.assert_allclose(digamma, special.digamma(x), rtol=1e-13, atol=1e-13)
    np.testing.assert_allclose(log_gamma, special.gammaln(x), rtol=1e-13, atol=1e-13)

    logs = np.array([[-np.inf, -1e9, *np.linspace(-290, 5, 999)]])
    padded = np.pad(np.exp(logs - 5), [(0, 0), (0, 3)])
    np.testing.assert_allclose(factors_from(logs).scaled, padded, rtol=1e-13)


@pytest.mark.slow
def test_the_sampler_runs_without_wide_vectors(tmp_path):
    """A generic processor has neither AVX nor fused multiply-add."""
    script = (
        "import bayestopics as bt\n"
        "counts = [[9, 8, 0, 0], [0, 0, 7, 9]] * 9\n"
        "print(*bt.LDA(2, random_state=0).fit(counts).doc_topic_[:2].argmax(axis=1))"
    )
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    found = subprocess.check_output([sys.executable, "-c", script], env=os.environ | generic)
    assert sorted(found.split()) == [b"0", b"1"]
