"""What every algorithm is given, what it must do, and what it hands back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from bayestopics.arrays import Array, Floats
from bayestopics.corpus import Corpus
from bayestopics.inference.grid import GridOpener
from bayestopics.kernels.random import Key, key_of

# A tree of dicts, lists, numbers and arrays, which an archive can hold.
State = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    """One chain's work. A prior of None is to be learned."""

    corpus: Corpus
    n_topics: int
    alpha: Floats | None
    beta: float | Floats | None
    seed: int
    chain: int
    max_iter: int
    n_blocks: int | None
    open_grid: GridOpener

    def key(self, *names: int | str) -> Key:
        """Return the key of one of this chain's streams of random numbers."""
        return key_of(self.seed, self.chain, *names)


@dataclass
class Estimate:
    """What a chain has found out about the posterior."""

    topic_word: Floats
    doc_topic: Floats
    concentration: Floats  # Times each row of `topic_word`, it gives Dirichlet parameters.
    alpha: Floats
    beta: float | Floats
    draws: State | None = None  # See `draws.Draws`.
    extras: dict[str, Array] = field(default_factory=dict)  # What only this algorithm has.


class Algorithm(ABC):
    """One chain of a sampler, or one run of an optimiser.

    All its randomness comes from keys named after the iteration, so `state` and `restore` need no
    generator to end on the same bits.
    """

    @abstractmethod
    def start(self) -> None:
        """Take the state before the first iteration."""

    @abstractmethod
    def step(self, iteration: int, burning_in: bool) -> None:
        """Do one iteration, numbered from 1. A sampler adapts in burn-in, and averages after."""

    @abstractmethod
    def objective(self) -> float:
        """Return the trace's value for the present state."""

    def gauge(self) -> float:
        """Return the value that the stopping rule watches."""
        return self.objective()

    @abstractmethod
    def state(self) -> State:
        """Return all that `restore` needs. The arrays may change with the next step."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Take a saved state, in place of `start`."""

    @abstractmethod
    def estimate(self) -> Estimate:
        """Return the results so far."""

    def finish(self) -> tuple[Estimate, State]:
        """Return the results and the last state. Nothing may be asked of the algorithm after."""
        return self.estimate(), self.state()
