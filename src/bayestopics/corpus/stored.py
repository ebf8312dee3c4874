"""A corpus on disk: the same interface, with only one shard in memory at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from bayestopics.arrays import Integers
from bayestopics.corpus.corpus import Corpus, Leftover
from bayestopics.corpus.indexes import joined
from bayestopics.corpus.lexicon.recipe import Recipe
from bayestopics.corpus.shards import Shards, open_shards, read_header, write_shards
from bayestopics.corpus.stacking import stack, stack_counts, stack_frames, with_columns
from bayestopics.corpus.target import Target
from bayestopics.errors import InputError
from bayestopics.storage.atomic import StrPath

if TYPE_CHECKING:
    import pandas as pd


class StoredCorpus(Corpus):
    """A saved corpus, or some of its documents, perhaps seen in a model's columns.

    `rows`, `chunks`, `lengths`, `word_totals`, `fingerprint`, `split` and matching to a model hold
    one shard at a time. `counts`, `ids`, `metadata` and `excerpts` each load when first asked for.
    It pickles as its path, so a worker that sees the same file reads its own shards.
    """

    def __init__(
        self,
        path: StrPath,
        selection: Integers | None = None,
        targets: tuple[Target, ...] = (),
        stamp: int | None = None,
    ) -> None:
        self.path = Path(path).absolute()
        self._selection, self._targets, self._stamp = selection, targets, stamp
        self._header = header = read_header(path)
        with self._open() as shards:
            self._stamp = shards.stamp
        self._recipe = header["recipe"] and Recipe.from_json(header["recipe"])
        self.has_words = header["has_words"]
        self.vocabulary = targets[-1].vocabulary if targets else header["vocabulary"]
        self.recipe = targets[-1].recipe if targets else self._recipe
        # Where each shard starts: in the file, and among the selected documents.
        self._offsets = np.cumsum([0, *header["sizes"]])
        self._starts = self._offsets if selection is None else selection.searchsorted(self._offsets)
        if selection is None and not targets:
            self.fingerprint = header["fingerprint"]
            self.notes, self.dropped = header["notes"], [tuple(d) for d in header["dropped"]]

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredCorpus, (self.path, self._selection, self._targets, self._stamp)

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def counts(self) -> sparse.csr_matrix:
        """All the counts, in memory."""
        return self.rows(0, len(self))

    @cached_property
    def ids(self) -> list[str]:  # type: ignore[override]
        """The name of each document."""
        return self._gather(Shards.ids) or []

    @cached_property
    def excerpts(self) -> list[str] | None:  # type: ignore[override]
        """The start of each document's text, if it came from text."""
        return self._gather(Shards.excerpts)

    @cached_property
    def metadata(self) -> pd.DataFrame:
        """The other columns."""
        with self._open() as shards:
            frames = [self._metadata(shards, n).iloc[self._picked(n)] for n in self._numbers()]
        frame = stack_frames(frames).reset_index(drop=True)
        return frame if self.index is None else frame.set_axis(self.index)

    @cached_property
    def index(self) -> pd.Index | None:  # type: ignore[override]
        """The index of documents that came from pandas."""
        with self._open() as shards:
            parts = {number: shards.index(number) for number in self._numbers()}
        if any(part is None for part in parts.values()):
            return None
        return joined([part[self._picked(number)] for number, part in parts.items()])

    @cached_property
    def unknown(self) -> Integers | None:  # type: ignore[override]
        """Each document's tokens that a model does not know, if it was matched to one."""
        if self._targets:
            return np.concatenate([chunk.unknown for chunk in self.chunks()])
        found = self._gather(Shards.unknown)
        return None if found is None else np.array(found, np.int64)

    @cached_property
    def leftover(self) -> Leftover | None:  # type: ignore[override]
        """The counts of words outside the vocabulary."""
        return stack(self.chunks()).leftover

    def rows(self, start: int, stop: int) -> sparse.csr_matrix:
        start, stop, _ = slice(start, stop).indices(len(self))
        blocks = [sparse.csr_matrix((0, self.shape[1]), dtype=np.int32)]
        with self._open() as shards:
            for number in self._numbers(start, stop):
                first = self._starts[number]
                blocks.append(self._counts(shards, number)[max(start - first, 0) : stop - first])
        return stack_counts(blocks[1:] or blocks)

    def chunks(self) -> Iterator[Corpus]:
        with self._open() as shards:
            yield from (self._chunk(shards, number) for number in self._numbers())

    def chunk_bounds(self) -> list[tuple[int, int]]:
        return [(int(self._starts[n]), int(self._starts[n + 1])) for n in self._numbers()]

    def _blocks(self) -> Iterator[sparse.csr_matrix]:
        return self.shard_counts(0, len(self))

    def shard_counts(self, start: int, stop: int) -> Iterator[sparse.csr_matrix]:
        """Yield the counts of each whole shard that holds any document from `start` to `stop`."""
        with self._open() as shards:
            yield from (self._counts(shards, number) for number in self._numbers(start, stop))

    def _select(self, positions: Integers) -> Corpus:
        if not len(positions):
            return next(self.chunks())._select(positions)
        distinct, order = np.unique(positions, return_inverse=True)
        selection = distinct if self._selection is None else self._selection[distinct]
        view = StoredCorpus(self.path, selection, self._targets, self._stamp)
        # Only documents in the file's order can be streamed from it.
        return view if np.array_equal(distinct, positions) else stack(view.chunks())._select(order)

    def in_columns_of(self, target: Target) -> StoredCorpus:
        """Return a view whose shards are matched to a model's words as they are read."""
        return StoredCorpus(self.path, self._selection, (*self._targets, target), self._stamp)

    @contextmanager
    def _open(self) -> Iterator[Shards]:
        with open_shards(self.path) as shards:
            if self._stamp not in (None, shards.stamp):
                raise InputError(f"{self.path} was replaced by another corpus while in use")
            yield shards

    def _numbers(self, start: int = 0, stop: int | None = None) -> list[int]:
        """Return the shards that hold any of the documents from `start` up to `stop`."""
        bounds = self._starts.clip(start, stop)
        return [int(number) for number in np.flatnonzero(np.diff(bounds))]

    def _picked(self, number: int) -> Integers:
        """Return the selected rows of a shard."""
        start, stop = self._starts[number : number + 2]
        if self._selection is None:
            return np.arange(stop - start)
        return np.asarray(self._selection[start:stop] - self._offsets[number])

    def _gather(self, part: Callable[[Shards, int], Any]) -> list[Any] | None:
        gathered = []
        with self._open() as shards:
            for number in self._numbers():
                values = part(shards, number)
                if values is None:
                    return None
                gathered += [values[row] for row in self._picked(number).tolist()]
        return gathered

    def _metadata(self, shards: Shards, number: int) -> pd.DataFrame:
        frame = shards.metadata(number, self._header["sizes"][number])
        return with_columns(frame, self._header["blank_cells"])

    def _counts(self, shards: Shards, number: int) -> sparse.csr_matrix:
        if self._targets:
            return self._chunk(shards, number).counts
        counts = shards.counts(number, self.shape[1])
        return counts if self._selection is None else counts[self._picked(number)]

    def _chunk(self, shards: Shards, number: int) -> Corpus:
        chunk = Corpus.assemble(
            counts=shards.counts(number, len(self._header["vocabulary"])),
            vocabulary=self._header["vocabulary"],
            has_words=self.has_words,
            recipe=self._recipe,
            ids=shards.ids(number),
            index=shards.index(number),
            metadata=self._metadata(shards, number),
            excerpts=shards.excerpts(number),
            leftover=shards.leftover(number),
            unknown=shards.unknown(number),
        )
        if self._selection is not None:
            chunk = chunk._select(self._picked(number))
        for target in self._targets:
            chunk = target.project(chunk)
        return chunk


def write_corpus(
    path: StrPath, chunks: Iterable[Any], vocabulary: Iterable[str] | None = None
) -> StoredCorpus:
    """Save count matrices, one run of documents after another, as one corpus on disk.

    Only one of them is in memory at a time. Documents are numbered from 0.
    """

    def pieces() -> Iterator[Corpus]:
        start, words = 0, None if vocabulary is None else list(vocabulary)
        for chunk in chunks:
            piece = Corpus(chunk, words)
            yield piece.replace(ids=[str(start + row) for row in range(len(piece))])
            start += len(piece)

    write_shards(path, pieces())
    return StoredCorpus(path)
