"""Where a chain begins. None is each algorithm's own default."""

from dataclasses import dataclass

from bayestopics.arrays import Array, Floats


@dataclass(frozen=True)
class Random:
    """A random state, with no short Gibbs run before it."""


@dataclass(frozen=True, eq=False)
class Parameters:
    """A user's own Θ and Φ for the blocked sampler, or α* and β* for VB."""

    doc_topic: Floats | None = None  # D × K
    topic_word: Floats | None = None  # K × V


@dataclass(frozen=True, eq=False)
class Topics:
    """Topics found before, in the corpus's columns. Each document's share of them is worked out."""

    topic_word: Floats  # K × V, with rows that sum to 1 and no column of zeros.


@dataclass(frozen=True, eq=False)
class Assignments:
    """A topic for each token in the order of Gibbs's grid, or for each document of the mixture."""

    topics: Array


Start = Random | Parameters | Topics | Assignments | None
