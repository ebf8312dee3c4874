import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats

from bayestopics.posterior.convergence import Convergence, judge_optimiser, judge_sampler

NOISE = np.random.default_rng(0).normal(0, 0.0005, (3, 60))
RAMP = np.linspace(0, 1, 60)


def verdict(chains, stability=(np.nan,)):
    rows = [{"n_iter": 900, "burn_in": 300} | judge_sampler(chain, False) for chain in chains]
    return Convergence("sampler", pd.DataFrame(rows), np.array(stability))


def test_r_hat_and_ess_are_arvizs():
    chain = NOISE[0] + 0.002 * RAMP
    result = verdict([chain])
    assert result.r_hat == array_stats.rhat(chain.reshape(2, -1))
    assert result.ess == array_stats.ess(chain[None])
    assert result.burn_in == 300
    assert "not assessed" in str(result)


def test_chains_in_different_modes_need_no_longer_run():
    result = verdict(NOISE + np.array([[-7.0], [-7.1], [-7.2]]), [0.95, 0.3, np.nan])
    assert result.converged
    assert "longer" not in str(result)
    assert "1 of 2 topics in use are stable over the 3 chains. Do not rely on 1." in str(result)


def test_a_negligible_creep_is_owned_up_to_and_counts_as_converged():
    result = verdict([NOISE[0] + 0.006 * RAMP])
    assert result.converged
    assert result.r_hat > 1.5
    assert "only 0.003 nats per token" in str(result)


def test_one_chain_that_still_climbs_is_enough_to_run_longer():
    result = verdict([NOISE[0], NOISE[1] + 0.05 * RAMP])
    assert not result.converged
    assert "in 1 of 2 chains" in str(result)
    assert "Run longer" in str(result)


@pytest.mark.parametrize("n_checks", [0, 1, 7, 19])
def test_a_short_run_cannot_be_judged(n_checks):
    result = verdict([NOISE[0, :n_checks]])
    assert not result.converged
    assert "too short" in str(result)


def test_wide_swings_on_a_small_corpus_seldom_raise_an_alarm():
    chains = np.random.default_rng(1).normal(0, 0.05, (200, 20))
    assert np.mean([judge_sampler(chain, True)["state"] == "moving" for chain in chains]) < 0.05


def test_a_frozen_chain_is_level():
    assert verdict([np.full(30, -7.0)]).converged


@pytest.mark.parametrize(
    ("gauges", "has_stopped", "state"),
    [
        ([], False, "too short"),
        (RAMP, False, "moving"),
        (RAMP, True, "level"),
        (1e-6 * RAMP, False, "level"),
    ],
)
def test_an_optimiser_is_judged_by_its_last_rises(gauges, has_stopped, state):
    assert judge_optimiser(gauges, has_stopped)["state"] == state
