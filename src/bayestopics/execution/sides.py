"""A band in this process: in memory while it fits in its room, and in scratch files after."""

import math
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from bayestopics.arrays import Array, aligned_zeros
from bayestopics.execution.bands import Band, Rows, Unit, create_entries, even_cuts, read_entries
from bayestopics.execution.layout import Layout
from bayestopics.execution.threads import Threads
from bayestopics.execution.tiles import plan_tile, run_blocks
from bayestopics.kernels.block_queue import BlockQueue
from bayestopics.storage.scratch import Lazy, fill, mapped_zeros, pieces, release

Result = TypeVar("Result")

# Less work than this is not worth waking a thread for.
_BYTES_PER_THREAD = 3_000_000
# More than this is cut up, to bound temporary arrays.
_BYTES_PER_PART = 16_000_000
# Work on a part may take this many times its size, with its temporary arrays.
_WORKING_SPACE = 4
# Spare memory is cut into rooms: for the documents' rows, for their entries or for temporary
# arrays, and for a second grid.
MEMORY_PARTS = 3


class LocalSide:
    """A band, of which at most about `room` bytes are in memory at a time."""

    def __init__(self, band: Band, threads: Threads, room: float = math.inf) -> None:
        self.band, self._threads, self._room = band, threads, room
        self._is_mapped = False
        self._batches = [[band]]

    def create(self, name: str, unit: Unit, dtype: Any, *shape: int, swept: bool = True) -> None:
        band = self.band
        shape = (int(band.starts(unit)[-1]), *shape)
        size = band.nbytes + math.prod(shape) * np.dtype(dtype).itemsize
        if size > self._room and not self._is_mapped:
            self._is_mapped = True
            for old, (its_unit, array) in band.arrays.items():
                moved = fill(mapped_zeros(array.shape, array.dtype), pieces(array))
                band.arrays[old] = its_unit, moved
        zeros = mapped_zeros if self._is_mapped else aligned_zeros
        band.arrays[name] = unit, zeros(shape, dtype)

        size = band.nbytes_of("row")
        n_threads = min(self._threads.count, size // _BYTES_PER_THREAD + 1)
        n_parts = min(band.n_groups, n_threads * (size // (n_threads * _BYTES_PER_PART) + 1))
        n_parts = band.n_groups if self._is_mapped else n_parts
        self._batches = _runs(self._cut(n_parts), self._room / _WORKING_SPACE)

    def _cut(self, n_parts: int) -> list[Band]:
        return [self.band.part(*ends) for ends in pairwise(even_cuts(self.band.n_groups, n_parts))]

    def map(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        return list(self.each(function, *arguments))

    def each(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        return self._through(self._batches, lambda part: function(part, *arguments))

    def _through(
        self, batches: Sequence[Sequence[Band]], function: Callable[[Band], Result]
    ) -> Iterator[Result]:
        for batch in batches:
            yield from self._threads.map(function, batch)
            self.release()

    def release(self, units: Container[Unit] = ("group", "row", "entry")) -> None:
        """Give back the memory of whatever is in scratch files."""
        if self._is_mapped:
            for unit, array in self.band.arrays.values():
                if unit in units:
                    release(array)

    def gather(self, name: str) -> Array:
        return self.band[name]

    def scatter(self, name: str, values: Array | Lazy) -> None:
        fill(self.band[name], pieces(values))


class LocalDocs(LocalSide):
    """A band of documents, with their entries."""

    def __init__(
        self, band: Band, threads: Threads, room: float, rows: Rows, layout: Layout, as_tokens: bool
    ) -> None:
        super().__init__(band, threads, room)
        self._unswept: set[str] = set()
        create_entries(self.create, layout, as_tokens)
        places = layout.word_places()
        batches = _runs(self._cut(band.n_groups), room / _WORKING_SPACE)
        list(self._through(batches, lambda group: read_entries(group, rows, *places)))

    def create(self, name: str, unit: Unit, dtype: Any, *shape: int, swept: bool = True) -> None:
        super().create(name, unit, dtype, *shape)
        if not swept:
            self._unswept.add(name)
        self._plans: dict[tuple[int, range], list[tuple[Band, list[BlockQueue]]]] = {}

    def meet(self, words: Band, laps: range, visit: Callable[..., None], *arguments: Any) -> None:
        """Run the blocks in which these documents meet a band of words on the given laps."""
        key = words.span("group").start, laps
        if key not in self._plans:
            self._plans[key] = self._plan(words, laps)
        for strip, queues in self._plans[key]:
            for queue in queues:
                run_blocks(self._threads, queue, visit, strip, words, *arguments)
                self.release(["entry"])
            self.release()

    def _plan(self, words: Band, laps: range) -> list[tuple[Band, list[BlockQueue]]]:
        """Cut the band into strips whose rows fit in a room, as do the entries of one round."""
        band, room = self.band, self._room
        n_blocks = band["blocks"].shape[1] - 1
        heaviest = max(
            max(group.nbytes_of("row", self._unswept), group.nbytes_of("entry") / n_blocks, 1)
            for group in self._cut(band.n_groups)
        )
        if not self._is_mapped or heaviest * band.n_groups <= room:
            return [(band, plan_tile(band, words, laps, room))]
        # They run a lap at a time, from the last up. Like widths keep the threads busiest.
        strips = self._cut(math.ceil(band.n_groups / max(1, room // heaviest)))[::-1]
        return [(s, plan_tile(s, words, range(n, n + 1), room)) for n in laps for s in strips]


def _runs(parts: list[Band], most_bytes: float) -> list[list[Band]]:
    """Split parts into runs of at most this size, or of one part."""
    length = max(1, int(min(len(parts), most_bytes / max(1, *(part.nbytes for part in parts)))))
    return [parts[start : start + length] for start in range(0, len(parts), length)]
