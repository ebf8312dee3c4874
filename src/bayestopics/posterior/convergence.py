"""How far a fit's numbers can be trusted, and the verdict in plain words.

Three questions are kept apart. Does any chain still drift? Have the chains mixed well enough that
the reported sizes pass the tests of Vehtari et al. (2021)? And do other runs find the same topics?
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayestopics.arrays import Array, Floats
from bayestopics.posterior.alignment import STABLE_FROM
from bayestopics.posterior.history import Kind

R_HAT_LIMIT, LEAST_ESS = 1.01, 400
FEWEST_CHECKS = 16
_R_HAT_OF_DRIFT, _R_HAT_BEYOND_CHANCE = 1.1, 1.5
NEGLIGIBLE_DRIFT = 0.01  # Nats per token between a chain's halves: 1% in a token's probability.
NEGLIGIBLE_RISE = 1e-5  # Nats per token in one update of an optimiser.
_RECENT_UPDATES = 10
_MOST_LISTED = 12
_ANOTHER_SEED = "; another seed may differ more"

# From best to worst. The first two count as settled.
_STATES = ("level", "creeping", "too short", "moving")


def judge_sampler(monitored: Sequence[float], has_stopped: bool) -> dict[str, float | str]:
    """Judge one chain by its objective per token at the checks after burn-in."""
    from arviz_stats.base import array_stats

    values, half = np.asarray(monitored, np.float64), len(monitored) // 2
    r_hat = ess = drift = error = np.nan
    if half >= 4:
        halves = np.stack([values[:half], values[-half:]])
        drift = float(np.diff(halves.mean(axis=1))[0])
        if np.ptp(values) < 1e-12:  # A chain that never moves has no ranks.
            r_hat, ess, error = 1.0, 1.0, 0.0
        else:
            with np.errstate(divide="ignore", invalid="ignore"):
                r_hat = float(array_stats.rhat(halves))
                ess = min(float(array_stats.ess(values[None])), len(values))
                own = np.fmin(array_stats.ess(halves[:, None], method="mean"), half)
            error = float(np.sqrt(np.sum(halves.var(axis=1, ddof=1) / own)))
    if len(values) < FEWEST_CHECKS and not has_stopped:
        state = "too short"
    elif not r_hat > _R_HAT_OF_DRIFT:
        state = "level"
    elif abs(drift) < NEGLIGIBLE_DRIFT:
        state = "creeping"
    else:  # On a small corpus the objective swings widely, and R-hat from few checks is noisy.
        state = "moving" if abs(drift) > 3 * error or r_hat > _R_HAT_BEYOND_CHANCE else "level"
    return {"r_hat": r_hat, "ess": ess, "drift": drift, "state": state}


def judge_optimiser(monitored: Sequence[float], has_stopped: bool) -> dict[str, float | str]:
    """Judge one run by its objective per token after each update."""
    recent = monitored[-_RECENT_UPDATES - 1 :]
    rise = (recent[-1] - recent[0]) / (len(recent) - 1) if len(recent) > 1 else np.nan
    if has_stopped or (len(recent) > _RECENT_UPDATES and rise < NEGLIGIBLE_RISE):
        state = "level"
    else:
        state = "moving" if rise >= NEGLIGIBLE_RISE else "too short"
    return {"r_hat": np.nan, "ess": np.nan, "drift": rise, "state": state}


class Mixing(NamedTuple):
    """How well the reported chains have mixed: the worst values among the topics' sizes."""

    r_hat: float = np.nan
    ess: float = np.nan
    errors: Floats = np.zeros(0)  # The Monte Carlo standard error of each size.
    n_chains: int = 1


def judge_mixing(sizes: Sequence[Array], in_use: Array) -> Mixing:
    """Judge each chain's trace of the topics' shares of the tokens, with a row for each state."""
    from arviz_stats.base import array_stats

    n_states = min(map(len, sizes))
    if n_states < 8:
        return Mixing(n_chains=len(sizes))
    # Topic, chain and state. A longer chain is thinned to the length of the shortest.
    values = np.transpose(
        [own[np.linspace(0, len(own) - 1, n_states).astype(int)] for own in sizes], (2, 0, 1)
    ).astype(np.float64)
    errors, moves = np.zeros(len(values)), in_use & (np.ptp(values, axis=(1, 2)) > 1e-6)
    if not moves.any():  # There is no doubt about any size, and every state is as good as a draw.
        return Mixing(1.0, float(values[0].size), errors, len(sizes))
    values, half = values[moves], n_states // 2
    # ArviZ splits chains itself, but asks for two.
    several = values if len(sizes) > 1 else values[:, 0, : 2 * half].reshape(-1, 2, half)
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat = np.nan_to_num(array_stats.rhat(several), nan=1.0, posinf=np.inf)
        ess = np.fmin(array_stats.ess(values), values[0].size)
    errors[moves] = values.std(axis=(1, 2), ddof=1) / np.sqrt(ess)
    return Mixing(float(r_hat.max()), float(ess.min()), errors, len(sizes))


@dataclass(frozen=True, repr=False, eq=False)
class Convergence:
    """Whether a fit has settled and mixed, and whether other runs agree. `str` says so plainly.

    Attributes
    ----------
    chains : DataFrame
        For each chain, `n_iter` and `burn_in`; its objective's `r_hat`, `ess` and `drift` (in nats
        per token, between the halves of a sampler's averaged sweeps or over an optimiser's update);
        and `state`: "level", "creeping" (a drift too small to matter), "too short" or "moving".
    stability : array of shape (K,)
        Each topic's stability; NaN where it was not assessed.
    reasons : dict of topic to str
        What becomes of each unstable topic in other runs, such as "joins topic 4 in other runs".
    swapped : list of int
        Without a search, the topics that traded numbers within the chain, and so are blends.
    is_update : bool
        Whether the chains ran on an update's new documents alone.
    """

    kind: Kind
    chains: pd.DataFrame
    stability: Floats
    mixing: Mixing = field(default_factory=Mixing)
    reasons: Mapping[int, str] = field(default_factory=dict)
    swapped: list[int] = field(default_factory=list)
    is_update: bool = False

    @property
    def settled(self) -> bool:
        """Whether every chain's objective has stopped drifting."""
        return self._state in _STATES[:2]

    @property
    def converged(self) -> bool:
        """Whether it has settled and, for a sampler, R-hat is at most 1.01 and ESS 400 or more."""
        has_mixed = self.r_hat <= R_HAT_LIMIT and self.ess >= LEAST_ESS
        return self.settled and (has_mixed or self.kind != "sampler")

    @property
    def burn_in(self) -> int:
        """The iteration at which the first chain's burn-in ended."""
        return int(self.chains["burn_in"].iloc[0])

    @property
    def r_hat(self) -> float:
        """The largest rank-normalised split R-hat of a topic's size; NaN without sampling."""
        return self.mixing.r_hat

    @property
    def ess(self) -> float:
        """The smallest bulk effective sample size of a topic's size; NaN without sampling."""
        return self.mixing.ess

    @property
    def _state(self) -> str:
        return str(max(self.chains["state"], key=_STATES.index))

    def __str__(self) -> str:
        if self.kind == "exact":
            return "The posterior is exact: there is nothing to converge."
        lines = [self._precision() if self.kind == "sampler" and self.settled else self._settling()]
        if self.is_update and "max_iter" in lines[0]:
            lines[0] += " An update runs by its model's settings, which a refit can change."
        lines += self._agreement()
        if self.swapped:
            lines.append(
                f"Topics {_listed(self.swapped)} traded places during the run, so each is a blend: "
                "fit with the search, which keeps them apart."
            )
        return "\n".join(lines)

    __repr__ = __str__

    def _settling(self) -> str:
        state, longest = self._state, int(self.chains["n_iter"].max())
        culprits = self.chains[self.chains["state"] == state]
        drift = culprits["drift"].abs().max()
        which = "" if len(self.chains) == 1 else f" in {len(culprits)} of {len(self.chains)} chains"
        if self.kind == "optimiser":
            return {
                "level": f"Converged: the objective had stopped rising by update {longest:,}.",
                "too short": "Not converged: the run was too short to tell. Raise max_iter.",
                "moving": f"Not converged: the objective still rose by {drift:.1g} nats per token "
                f"in each update{which}. Raise max_iter.",
            }[state]
        advice = f"Run longer: try max_iter={max(1000, 4 * longest)}, tol=0."
        if state == "too short":
            return f"Not converged: the run of {longest:,} sweeps was too short to tell. {advice}"
        return (
            f"Not converged: the objective still moved{which}, by {drift:.2g} nats per token, so "
            f"the topics were still changing. {advice}"
        )

    def _precision(self) -> str:
        """Say how well the sizes are known, and what more sweeps would buy."""
        r_hat, ess, errors, n_chains = self.mixing
        who = "The chain" if n_chains == 1 else f"The {n_chains} chains"
        settled = f"{who} no longer drift{'s' * (n_chains == 1)}"
        if np.isnan(r_hat):
            return f"Settled. {settled}, but too little is on record to judge the mixing."
        # Rounded away from the standard, so that the figures never seem to say otherwise.
        # R-hat is infinite if a small class has a constant size in each chain, but not the same.
        most = f"up to {np.ceil(r_hat * 100 - 1e-9) / 100:.2f}" if r_hat <= 10 else "more than 10"
        figures = (
            f"the topics' sizes have an R-hat of {most} "
            f"and a lowest effective sample size of {int(ess):,}"
        )
        if self.converged:
            return f"Converged. {settled}, and {figures}. More sweeps would change little."
        reliable = errors[~(self.stability < STABLE_FROM)] if len(errors) else errors
        words = [
            f"Settled, though not fully mixed. {settled}, but {figures}, where the standard is "
            f"{R_HAT_LIMIT} and {LEAST_ESS}."
        ]
        if reliable.any():
            kind = "stable " * bool((self.stability < STABLE_FROM).any())
            ending = ", which their intervals include" if n_chains > 1 else _ANOTHER_SEED
            words.append(
                f"Sampling leaves the sizes of {kind}topics uncertain by up to "
                f"±{200 * reliable.max():.2f} points{ending}."
            )
        if r_hat > _R_HAT_BEYOND_CHANCE:
            words.append(
                "More sweeps would buy little, since the topics' details change so slowly."
            )
        else:
            times = 1.5 * max(LEAST_ESS / ess, (r_hat - 1) / (R_HAT_LIMIT - 1))
            wanted = 100 * int(np.ceil(self.chains["n_iter"].max() * times / 100))
            words.append(f"More sweeps would shrink that: try max_iter={wanted}, tol=0.")
        return " ".join(words)

    def _agreement(self) -> list[str]:
        assessed = np.flatnonzero(~np.isnan(self.stability))
        if not len(assessed):
            return ["Stability: not assessed, as there was one chain."]
        unstable = assessed[self.stability[assessed] < STABLE_FROM]
        kind = "topics" if len(assessed) == len(self.stability) else "topics in use"
        if not len(unstable):
            return [f"Stability: other runs found the same {kind}."]
        by_reason: dict[str, list[int]] = {}
        for topic, reason in self.reasons.items():
            by_reason.setdefault(reason, []).append(topic)
        return [
            f"Stability: {len(assessed) - len(unstable)} of {len(assessed)} {kind} are stable over "
            f"the runs. Do not rely on {_listed(unstable)}.",
            *(
                f"  {'Topic' if len(topics) == 1 else 'Each of topics'} {_listed(topics)} {reason}."
                for reason, topics in list(by_reason.items())[:_MOST_LISTED]
            ),
        ]


def _listed(topics: Any) -> str:
    more = f" and {len(topics) - _MOST_LISTED} more" if len(topics) > _MOST_LISTED else ""
    return ", ".join(map(str, topics[:_MOST_LISTED])) + more
