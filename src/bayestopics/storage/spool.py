"""Arrays that are written once and seldom read, kept out of memory."""

import tempfile
import threading
import weakref
from functools import cached_property
from typing import IO, Any

import numpy as np

from bayestopics.arrays import Array

_SMALL_BYTES = 256_000


class Spool:
    """A nameless temporary file, which goes when the last of its arrays does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def keep(self, array: Array) -> "Array | Spooled":
        """Return a small array as it is, and a stand-in for a large one."""
        if array.nbytes <= _SMALL_BYTES:
            return array
        with self._lock:
            offset = self._file.seek(0, 2)
            np.save(self._file, array)
        return Spooled(self, offset)

    def read(self, offset: int) -> Array:
        """Read back the array that starts at an offset."""
        with self._lock:
            self._file.seek(offset)
            array: Array = np.load(self._file)
        return array


class Spooled:
    """An array on a spool. `np.asarray` reads it, and a copy or a pickle is the array itself."""

    def __init__(self, spool: Spool, offset: int) -> None:
        self._spool, self._offset = spool, offset

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self._spool.read(self._offset), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)
