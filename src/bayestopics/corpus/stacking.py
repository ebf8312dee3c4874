"""Putting the pieces of a corpus together."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from bayestopics.corpus.corpus import Corpus, Leftover
from bayestopics.corpus.counts import regroup
from bayestopics.corpus.indexes import joined

if TYPE_CHECKING:
    import pandas as pd


class Account:
    """The notes and the dropped tokens of many pieces, gathered."""

    def __init__(self) -> None:
        self._notes: dict[str, None] = {}
        self._dropped: Counter[str] = Counter()

    def add(self, piece: Corpus) -> None:
        """Take in one more piece."""
        self._notes |= dict.fromkeys(piece.notes)
        self._dropped.update(dict(piece.dropped))

    def parts(self) -> dict[str, Any]:
        """Return the `notes` and `dropped` of the whole."""
        dropped = sorted((+self._dropped).items(), key=lambda entry: (-entry[1], entry[0]))
        return {"notes": list(self._notes), "dropped": dropped}


def stack(stream: Iterable[Corpus]) -> Corpus:
    """Join consecutive pieces, at least one, that share a vocabulary and a recipe."""
    account, leftovers = Account(), _Leftovers()
    parts: dict[str, list[Any]] = {name: [] for name in _JOINERS}
    for piece in stream:
        account.add(piece)
        leftovers.add(piece.leftover)
        for name, values in parts.items():
            values.append(getattr(piece, name))
    # Each part's pieces are let go as soon as they are joined, which keeps the peak low.
    whole = {name: _joined(parts.pop(name), join) for name, join in _JOINERS.items()}
    return piece.replace(**whole, leftover=leftovers.joined(), **account.parts())


def _joined(values: list[Any], join: Callable[[list[Any]], Any]) -> Any:
    return None if any(value is None for value in values) else join(values)


def stack_counts(blocks: Sequence[sparse.csr_matrix]) -> sparse.csr_matrix:
    """Join rows."""
    return blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, format="csr")


def stack_frames(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join rows of metadata. A column that a piece lacks is blank there."""
    import pandas as pd

    if len(frames) == 1:
        return frames[0]
    blanks = {name: blank for frame in frames for name, blank in blank_cells(frame).items()}
    return pd.concat([with_columns(frame, blanks) for frame in frames], ignore_index=True)


def blank_cells(frame: pd.DataFrame) -> dict[Any, str | None]:
    """Return what stands for a missing value in each column."""
    return {name: "" if dtype.kind == "O" else None for name, dtype in frame.dtypes.items()}


def with_columns(frame: pd.DataFrame, blanks: dict[Any, str | None]) -> pd.DataFrame:
    """Return the frame with all of these columns, in their order."""
    if list(frame.columns) == list(blanks):
        return frame
    missing = {name: blank for name, blank in blanks.items() if name not in frame.columns}
    return frame.assign(**missing)[list(blanks)]


def beside(left: Leftover, right: Leftover) -> Leftover:
    """Join two sets of columns of the same documents."""
    counts = sparse.hstack([left.counts, right.counts], format="csr")
    return Leftover(counts, left.words + right.words)


class _Leftovers:
    """The leftovers of many pieces, each with words of its own, in one set of columns."""

    def __init__(self) -> None:
        self._columns: dict[str, int] = defaultdict(count().__next__)
        self._blocks: list[sparse.csr_matrix | None] = []

    def add(self, leftover: Leftover | None) -> None:
        if leftover is None:
            self._blocks.append(None)
        else:
            targets = np.array([self._columns[word] for word in leftover.words], np.int64)
            self._blocks.append(regroup(leftover.counts, targets, len(self._columns)))

    def joined(self) -> Leftover | None:
        for block in self._blocks:
            if block is None:
                return None
            block.resize(block.shape[0], len(self._columns))
        return Leftover(stack_counts(self._blocks), list(self._columns))


def _concatenate(lists: list[list[str]]) -> list[str]:
    return list(chain.from_iterable(lists))


_JOINERS: dict[str, Callable[[list[Any]], Any]] = {
    "counts": stack_counts,
    "ids": _concatenate,
    "excerpts": _concatenate,
    "metadata": stack_frames,
    "index": joined,
    "unknown": np.concatenate,
}
