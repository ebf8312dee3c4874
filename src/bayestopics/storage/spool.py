"""Arrays that are written once and seldom read, kept out of memory."""

import threading
import weakref
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import IO

import numpy as np

from bayestopics.arrays import Array
from bayestopics.storage.scratch import Lazy, pieces, scratch_file

SMALL_BYTES = 256_000  # An array up to this size stays in memory.


class Spool:
    """A nameless temporary file, which goes when the last of its arrays does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = scratch_file()
        weakref.finalize(self, file.close)
        return file

    def keep(self, array: Array) -> "Array | Spooled":
        """Return a copy of a small array, and a stand-in for a large one."""
        if array.nbytes <= SMALL_BYTES:
            return array.copy()  # A view would hold on to all of its base.
        with self._lock:
            offset = self._file.seek(0, 2)
            np.save(self._file, array)
        return Spooled(self, offset, array)

    def join(self, parts: Sequence[Array | Lazy]) -> Array | Lazy:
        """Return one array, or a stand-in for it, for several that `keep` has returned."""
        if any(isinstance(part, Lazy) for part in parts):
            return Joined(parts)
        return self.keep(np.concatenate(parts))

    def read(self, offset: int) -> Array:
        """Read back the array that starts at an offset."""
        with self._lock:
            self._file.seek(offset)
            array: Array = np.load(self._file)
        return array


class Spooled(Lazy):
    """An array on a spool."""

    def __init__(self, spool: Spool, offset: int, array: Array) -> None:
        self._spool, self._offset = spool, offset
        self.dtype, self.shape = array.dtype, array.shape

    def pieces(self) -> Iterator[Array]:
        yield self._spool.read(self._offset)


class Joined(Lazy):
    """Arrays, on a spool or not, that stand one after another."""

    def __init__(self, parts: Sequence[Array | Lazy]) -> None:
        self._parts, self.dtype = parts, parts[0].dtype
        self.shape = (sum(part.shape[0] for part in parts), *parts[0].shape[1:])

    def pieces(self) -> Iterator[Array]:
        for part in self._parts:
            yield from pieces(part)
