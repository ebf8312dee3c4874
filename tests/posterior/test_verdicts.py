import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats

from bayestopics.posterior.convergence import (
    Convergence,
    Mixing,
    judge_mixing,
    judge_optimiser,
    judge_sampler,
)

NOISE = np.random.default_rng(0).normal(0, 0.0005, (3, 60))
RAMP = np.linspace(0, 1, 60)


def verdict(chains, stability=(np.nan,), sizes=None, **more):
    rows = [{"n_iter": 900, "burn_in": 300} | judge_sampler(chain, False) for chain in chains]
    mixing = Mixing() if sizes is None else judge_mixing(sizes, np.ones(len(stability), bool))
    return Convergence("sampler", pd.DataFrame(rows), np.array(stability), mixing, **more)


SIZES = np.random.default_rng(2).normal(0.3, 0.001, (3, 400, 2))


def test_r_hat_and_ess_are_arvizs_for_the_worst_of_the_reported_sizes():
    sizes = SIZES + np.array([[0, 0], [0, 0.001], [0, 0]])[:, None]
    result = verdict(NOISE, [1, 1], sizes)
    assert result.r_hat == array_stats.rhat(sizes[:, :, 1])
    assert result.ess == array_stats.ess(sizes[:, :, 1])
    assert result.burn_in == 300


def test_only_chains_that_meet_the_standard_are_called_converged():
    assert verdict(NOISE, [1, 1], SIZES).converged
    assert str(verdict(NOISE, [1, 1], SIZES)).startswith("Converged")
    for sizes in (SIZES[:, :100], SIZES + np.array([0, 0, 0.0005])[:, None, None]):
        result = verdict(NOISE, [1, 1], sizes)
        assert result.settled
        assert not result.converged
        assert "onverged" not in str(result)
        assert "More sweeps would shrink that: try max_iter" in str(result)


def test_chains_in_different_modes_are_told_how_far_they_differ():
    sizes = SIZES + np.array([[0, 0], [0.01, 0.1], [0.02, 0.2]])[:, None]
    chains, reasons = NOISE + np.array([[-7.0], [-7.1], [-7.2]]), {1: "splits in other runs"}
    result = verdict(chains, [0.95, 0.3], sizes, reasons=reasons)
    assert result.settled
    assert not result.converged
    assert f"stable topics uncertain by up to ±{200 * result.mixing.errors[0]:.2f}" in str(result)
    assert "would buy little" in str(result)
    assert "1 of 2 topics are stable over the runs. Do not rely on 1.\n  Topic 1 splits" in str(
        result
    )


def test_a_negligible_creep_counts_as_settled():
    result = verdict([NOISE[0] + 0.006 * RAMP])
    assert result.settled
    assert not result.converged
    assert "not assessed" in str(result)


def test_one_chain_that_still_climbs_is_enough_to_run_longer():
    result = verdict([NOISE[0], NOISE[1] + 0.05 * RAMP])
    assert not result.converged
    assert "in 1 of 2 chains" in str(result)
    assert "Run longer" in str(result)


@pytest.mark.parametrize("n_checks", [0, 1, 7, 15])
def test_a_short_run_cannot_be_judged(n_checks):
    result = verdict([NOISE[0, :n_checks]])
    assert not result.converged
    assert "too short" in str(result)


def test_wide_swings_on_a_small_corpus_seldom_raise_an_alarm():
    chains = np.random.default_rng(1).normal(0, 0.05, (200, 20))
    assert np.mean([judge_sampler(chain, True)["state"] == "moving" for chain in chains]) < 0.05


def test_a_frozen_chain_is_level():
    assert verdict([np.full(30, -7.0)], sizes=np.ones((1, 400, 1))).converged


@pytest.mark.parametrize(
    ("values", "has_stopped", "state"),
    [
        ([], False, "too short"),
        (RAMP, False, "moving"),
        (RAMP, True, "level"),
        (1e-6 * RAMP, False, "level"),
    ],
)
def test_an_optimiser_is_judged_by_its_last_rises(values, has_stopped, state):
    assert judge_optimiser(values, has_stopped)["state"] == state
