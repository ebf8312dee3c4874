"""The executor of algorithms that work on blocks, on the threads of this process.

An algorithm keeps its tables in the grid, and reaches them only through module-level functions
of bands. So it does not know where they live, or into how many bands they are cut. In return it
lets no result depend on those cuts: it sums floats per group, and then over groups in order.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

from bayestopics.arrays import Array
from bayestopics.corpus import Corpus
from bayestopics.execution.bands import Unit, doc_band, word_band
from bayestopics.execution.layout import Layout
from bayestopics.execution.sides import LocalDocs, LocalSide
from bayestopics.execution.threads import Threads
from bayestopics.execution.tiles import ThreadShare as ThreadShare
from bayestopics.storage.scratch import Lazy

Result = TypeVar("Result")


class Side(Protocol):
    """The tables of all documents, or of all words."""

    def create(self, name: str, unit: Unit, dtype: Any, *shape: int, swept: bool = True) -> None:
        """Add an array of zeros. One that no sweep uses need not travel, nor be in memory then."""

    def map(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Call `function(band, *arguments)` on bands that cover the side, and list the results."""

    def each(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        """Like `map`, for a function that changes nothing, with few results in memory at once."""

    def gather(self, name: str) -> Array:
        """Return a whole array, to read only, which later work on the grid may change.

        A large one may lie in a scratch file: go through it with `storage.scratch.pieces`.
        """

    def scatter(self, name: str, values: Array | Lazy) -> None:
        """Overwrite a whole array."""


class Grid(Protocol):
    """A corpus in blocks, with room for an algorithm's tables."""

    @property
    def docs(self) -> Side: ...

    @property
    def words(self) -> Side: ...

    def sweep(self, visit: Callable[..., None], *arguments: Any) -> None:
        """Run every block once, by calls of `visit(share, doc_band, word_band, *arguments)`."""


# Opens a grid on a corpus: of its tokens if the flag is set, and else of its non-zero counts.
GridOpener = Callable[[Corpus, Layout, bool], Grid]


class LocalGrid:
    """A grid in this process, which holds at most about `room` bytes of documents in memory."""

    def __init__(
        self,
        threads: Threads,
        corpus: Corpus,
        layout: Layout,
        as_tokens: bool,
        room: float = math.inf,
    ) -> None:
        band = doc_band(layout, corpus, as_tokens)
        self.docs = LocalDocs(band, threads, room, corpus.rows, layout, as_tokens)
        self.words = LocalSide(word_band(layout), threads)

    def sweep(self, visit: Callable[..., None], *arguments: Any) -> None:
        self.docs.meet(self.words.band, range(2), visit, *arguments)
