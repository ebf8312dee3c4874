"""Whether chains have settled, judged from their objective, and the verdict in plain words.

Chains on real text settle in different modes, whose objectives differ for good. So each chain is
judged by its own halves, and whether the chains found the same topics is a separate matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayestopics.arrays import Floats
from bayestopics.posterior.alignment import STABLE_FROM

FEWEST_CHECKS = 20
R_HAT_LIMIT, _R_HAT_BEYOND_CHANCE = 1.1, 1.5
NEGLIGIBLE_DRIFT = 0.01  # Nats per token between a chain's halves: 1% in a token's probability.
NEGLIGIBLE_RISE = 1e-5  # Nats per token in one update of an optimiser.
_RECENT_UPDATES = 10

# From best to worst. The first two count as converged.
_STATES = ("level", "creeping", "too short", "moving")
Kind = Literal["sampler", "optimiser", "exact"]


def judge_sampler(monitored: Sequence[float], has_stopped: bool) -> dict[str, Any]:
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
    elif not r_hat > R_HAT_LIMIT:
        state = "level"
    elif abs(drift) < NEGLIGIBLE_DRIFT:
        state = "creeping"
    else:  # On a small corpus the objective swings widely, and R-hat from few checks is noisy.
        state = "moving" if abs(drift) > 3 * error or r_hat > _R_HAT_BEYOND_CHANCE else "level"
    return {"r_hat": r_hat, "ess": ess, "drift": drift, "state": state}


def judge_optimiser(monitored: Sequence[float], has_stopped: bool) -> dict[str, Any]:
    """Judge one run by its objective per token after each update."""
    recent = monitored[-_RECENT_UPDATES - 1 :]
    rise = (recent[-1] - recent[0]) / (len(recent) - 1) if len(recent) > 1 else np.nan
    if has_stopped or (len(recent) > _RECENT_UPDATES and rise < NEGLIGIBLE_RISE):
        state = "level"
    else:
        state = "moving" if rise >= NEGLIGIBLE_RISE else "too short"
    return {"r_hat": np.nan, "ess": np.nan, "drift": rise, "state": state}


@dataclass(frozen=True, repr=False, eq=False)
class Convergence:
    """Whether a fit has settled, and whether its chains agree. `str` gives it in plain words.

    Attributes
    ----------
    chains : DataFrame
        For each chain, `n_iter`, `burn_in`, `r_hat`, `ess`, `drift` (in nats per token, between
        the halves of a sampler's averaged sweeps or over an optimiser's update) and `state`:
        "level", "creeping" (a drift too small to matter), "too short" or "moving".
    stability : array of shape (K,)
        Each topic's stability; NaN where it was not assessed.
    swapped : list of int
        The topics that traded numbers within the first chain, and so are blends.
    """

    kind: Kind
    chains: pd.DataFrame
    stability: Floats
    swapped: list[int] = field(default_factory=list)

    @property
    def converged(self) -> bool:
        """Whether every chain's objective has settled."""
        return self._state in _STATES[:2]

    @property
    def burn_in(self) -> int:
        """The iteration at which the first chain's burn-in ended."""
        return int(self.chains["burn_in"].iloc[0])

    @property
    def r_hat(self) -> float:
        """The largest of the chains' own rank-normalised split R-hats; NaN without sampling."""
        return float(self.chains["r_hat"].max())

    @property
    def ess(self) -> float:
        """The bulk effective sample size of the first chain's objective; NaN without sampling."""
        return float(self.chains["ess"].iloc[0])

    @property
    def _state(self) -> str:
        return str(max(self.chains["state"], key=_STATES.index))

    def __str__(self) -> str:
        if self.kind == "exact":
            return "The posterior is exact: there is nothing to converge."
        lines = [self._settling(), self._agreement()]
        if self.swapped:
            lines.append(
                f"Topics {_listed(self.swapped)} traded places during the run, so each is a blend: "
                "the text is too little to hold them apart. Use fewer topics or more text."
            )
        return "\n".join(lines)

    __repr__ = __str__

    def _settling(self) -> str:
        first, state = self.chains.iloc[0], self._state
        culprits = self.chains[self.chains["state"] == state]
        drift = culprits["drift"].abs().max()
        which = "" if len(self.chains) == 1 else f" in {len(culprits)} of {len(self.chains)} chains"
        advice = f"Run longer: try max_iter={max(1000, 4 * self.chains['n_iter'].max())}, tol=0."
        if self.kind == "optimiser":
            return {
                "level": f"Converged: the objective had stopped rising by update {first.n_iter:,}.",
                "too short": "Not converged: the run was too short to tell. Raise max_iter.",
                "moving": f"Not converged: the objective still rose by {drift:.1g} nats per token "
                f"in each update{which}. Raise max_iter.",
            }[state]
        course = f"Burn-in ended at sweep {first.burn_in:,} of {first.n_iter:,}"
        if state == "too short":
            return f"Not converged: the run was too short to tell. {course}. {advice}"
        course += f" (R-hat {self.r_hat:.2f}, effective sample size {self.ess:.0f})."
        if state == "level" and self.r_hat > R_HAT_LIMIT:
            course += " R-hat is noisy in so short a run, and no chain drifts beyond chance."
        return {
            "level": f"Converged. {course}",
            "creeping": f"Converged for practical purposes. {course} R-hat is above {R_HAT_LIMIT}"
            f"{which}, but the objective moved by only {drift:.1g} nats per token: run longer only "
            "to polish.",
            "moving": f"Not converged. {course} The objective still moved{which}, by "
            f"{drift:.2g} nats per token. {advice}",
        }[state]

    def _agreement(self) -> str:
        if len(self.chains) == 1:
            return "Stability: not assessed, as there was one chain."
        assessed = np.flatnonzero(~np.isnan(self.stability))
        unstable = assessed[self.stability[assessed] < STABLE_FROM]
        kind = "topics" if len(assessed) == len(self.stability) else "topics in use"
        if not len(unstable):
            return f"Stability: the {len(self.chains)} chains found the same {kind}."
        return (
            f"Stability: {len(assessed) - len(unstable)} of {len(assessed)} {kind} are stable over "
            f"the {len(self.chains)} chains. Do not rely on {_listed(unstable)}."
        )


def _listed(topics: Any, most: int = 12) -> str:
    more = f" and {len(topics) - most} more" if len(topics) > most else ""
    return ", ".join(map(str, topics[:most])) + more
