"""A search for the start of a fit: short pilot runs, and then what they agree on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bayestopics.arrays import Array
from bayestopics.inference.algorithm import Problem, State
from bayestopics.inference.start import Start
from bayestopics.priors import Priors

# A `max_iter` below this shortens the search in proportion.
_FULL_EFFORT_FROM = 100


class Consensus(NamedTuple):
    """What a search has found."""

    starts: Sequence[Start]  # One for each chain.
    # The topics that halves of the search found by themselves, and their sizes.
    rivals: Sequence[Array]
    rival_sizes: Sequence[Array]


@dataclass(frozen=True, kw_only=True)
class Search:
    """The steps of one kind of search. It only chooses starts, so no sampler is less exact."""

    # Returns the problem that all pilots share, in memory and of bounded size.
    prepare: Callable[[Problem], Problem]
    n_pilots: Callable[[Problem], int]
    bytes_per_pilot: Callable[[Problem], float]
    # Takes a problem with a stream of its own, and a function to call between sweeps. It returns
    # a small tree of arrays.
    pilot: Callable[[Problem, Callable[[], None]], State]
    # Takes the whole problem, the pilots' results, and the number of chains.
    consensus: Callable[[Problem, Sequence[State], int], Consensus]
    # Returns the search for the topics that a given start leaves free, if there is one.
    from_start: Callable[[Start, Priors], "Search | None"] = lambda start, priors: None


def effort(max_iter: int) -> float:
    """Return the share of a whole search that goes with this many iterations."""
    return min(1.0, max_iter / _FULL_EFFORT_FROM)
