"""`Batch`: all that an algorithm sees of some documents, and its fingerprint."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from bayestopics.arrays import Array, Integers
from bayestopics.corpus.rows import stack_rows, take_rows
from bayestopics.errors import InputError


@dataclass(frozen=True)
class Batch:
    """Counts, and named arrays with a row for each document, such as covariates or embeddings.

    Examples
    --------
    >>> batch = Batch(sparse.csr_matrix([[2, 0], [1, 3]]), {"age": np.array([31, 47])})
    >>> Batch.stack([batch[1:], batch]).arrays["age"]
    array([47, 31, 47])
    """

    counts: sparse.csr_matrix
    arrays: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return int(self.counts.shape[0])

    def __getitem__(self, rows: slice | Integers) -> Batch:
        return Batch(**take_rows(vars(self), rows))

    @staticmethod
    def stack(batches: Iterable[Batch]) -> Batch:
        """Join consecutive batches, at least one."""
        return Batch(**stack_rows([vars(batch) for batch in batches]))


def checked_array(values: Any, n_documents: int, name: str) -> Array:
    """Return an array of finite numbers with a row for each document."""
    try:
        array = np.ascontiguousarray(values)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None
    if len(array) != n_documents:
        raise InputError(f"{name} has {len(array):,} rows, for {n_documents:,} documents")
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be an array of numbers, not of {array.dtype}")
    if not (is_finite := np.isfinite(array)).all():
        raise InputError(f"row {np.argwhere(~is_finite)[0, 0]} of {name} has NaN or infinity")
    return array


class Digest:
    """Hashes of documents that come in consecutive batches. Where they are cut does not matter."""

    def __init__(self, batches: Iterable[Batch] = ()) -> None:
        self._shape = (0, 0)
        self._counts = [hashlib.sha256() for _ in range(3)]
        self._arrays: dict[str, hashlib._Hash] = {}
        for batch in batches:
            self.add(batch)

    def add(self, batch: Batch) -> None:
        """Take in the next documents."""
        counts = batch.counts
        self._shape = (self._shape[0] + len(batch), counts.shape[1])
        parts = (np.diff(counts.indptr), counts.indices, counts.data)
        for stream, part in zip(self._counts, parts, strict=True):
            stream.update(part.astype("<i8").data)
        for name, array in batch.arrays.items():
            stream = self._arrays.setdefault(name, hashlib.sha256(str(array.shape[1:]).encode()))
            stream.update(array.astype("<f8").tobytes())

    @property
    def of_counts(self) -> str:
        """The hash of the counts and their shape."""
        return _hash(*self._shape, *(stream.hexdigest() for stream in self._counts))

    @property
    def of_arrays(self) -> dict[str, str]:
        """The hash of each array."""
        return {name: stream.hexdigest() for name, stream in self._arrays.items()}


def fingerprint_of(counts: str, arrays: Mapping[str, str]) -> str:
    """Return one hash for those of a `Digest`. With no array, it is that of the counts."""
    return _hash(counts, sorted(arrays.items())) if arrays else counts


def _hash(*parts: object) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()
