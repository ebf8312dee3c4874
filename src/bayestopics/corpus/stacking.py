"""Putting the pieces of a corpus together."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from bayestopics.corpus.corpus import Corpus, Leftover
from bayestopics.corpus.counts import regroup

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
    pieces, account = list(stream), Account()
    for piece in pieces:
        account.add(piece)

    def every(part: str) -> list[Any] | None:
        values = [getattr(piece, part) for piece in pieces]
        return None if any(value is None for value in values) else values

    excerpts, leftovers, unknown = every("excerpts"), every("leftover"), every("unknown")
    return pieces[0].replace(
        counts=stack_counts([piece.counts for piece in pieces]),
        ids=[name for piece in pieces for name in piece.ids],
        metadata=stack_frames([piece.metadata for piece in pieces]),
        excerpts=excerpts and [excerpt for part in excerpts for excerpt in part],
        leftover=leftovers and _stack_leftovers(leftovers),
        unknown=unknown and np.concatenate(unknown),
        **account.parts(),
    )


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


def _stack_leftovers(leftovers: list[Leftover]) -> Leftover:
    columns: dict[str, int] = defaultdict(count().__next__)
    targets = [np.array([columns[word] for word in part.words], np.int64) for part in leftovers]
    blocks = [regroup(p.counts, t, len(columns)) for p, t in zip(leftovers, targets, strict=True)]
    return Leftover(stack_counts(blocks), list(columns))
