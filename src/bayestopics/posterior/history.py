"""What a chain has done, as its stopping rule and the diagnostics see it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bayestopics.storage.codec import Tree

Kind = Literal["sampler", "optimiser", "exact"]


@dataclass
class History:
    """What a chain has done so far."""

    iteration: int = 0
    burn_in: int | None = None  # Its length, once it is over.
    cut_short: bool = False  # Whether it was `max_iter` that ended burn-in.
    converged: bool = False
    cooling: int = 0  # The sweeps of cooling that the chain set out with.
    monitored: list[float] = field(default_factory=list)  # Per token, one for every check.
    objectives: list[float] = field(default_factory=list)  # One every `evaluate_every` iterations.

    @property
    def kept(self) -> list[float]:
        """The monitored values, which are evenly spaced, from the end of burn-in on."""
        check_every = max(1, self.iteration // max(1, len(self.monitored)))
        return self.monitored[(self.burn_in or 0) // check_every :]


class Snapshot(NamedTuple):
    """All that it takes to go on with a chain."""

    history: History
    state: Tree  # Only the algorithm that gave it reads it.
