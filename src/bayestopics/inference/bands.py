"""A run of consecutive groups of documents or of words, with the arrays that belong to them."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bayestopics.arrays import Array, Integers
from bayestopics.corpus import Corpus
from bayestopics.inference.layout import Layout
from bayestopics.kernels.tables import fill_blocks

# What an array has one row for. A "row" is a document or a word, and an "entry" is a token or a
# non-zero count, whichever the algorithm works on.
Unit = Literal["group", "row", "entry"]


@dataclass
class Band:
    """Arrays by name. The bands of one side, joined in order, give that side's whole arrays."""

    bounds: dict[Unit, Integers]  # Where each group starts, and the last ends, in the whole side.
    arrays: dict[str, tuple[Unit, Array]] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name][1]

    @property
    def n_groups(self) -> int:
        """The number of groups in the band."""
        return len(self.bounds["group"]) - 1

    def span(self, unit: Unit) -> slice:
        """Return the band's place in an array of the whole side."""
        return slice(int(self.bounds[unit][0]), int(self.bounds[unit][-1]))

    def starts(self, unit: Unit) -> Integers:
        """Return where each group starts, and the last ends, in the band's own arrays."""
        starts: Integers = self.bounds[unit] - self.bounds[unit][0]
        return starts

    def create(self, name: str, unit: Unit, dtype: Any, *shape: int) -> None:
        """Add an array of zeros."""
        self.arrays[name] = unit, np.zeros((int(self.starts(unit)[-1]), *shape), dtype)

    def part(self, first: int, stop: int) -> "Band":
        """Return a view of some of the band's groups."""
        starts = {unit: self.starts(unit) for unit in self.bounds}
        return Band(
            {unit: bounds[first : stop + 1] for unit, bounds in self.bounds.items()},
            {
                name: (unit, array[starts[unit][first] : starts[unit][stop]])
                for name, (unit, array) in self.arrays.items()
            },
        )


def word_band(layout: Layout) -> Band:
    """Return all the word groups, with no arrays yet."""
    return Band({"group": np.arange(layout.n_blocks + 1), "row": layout.word_starts})


def doc_band(layout: Layout, entries_per_doc: Integers) -> Band:
    """Return all the document groups, with no arrays yet."""
    entry_starts = np.concatenate([[0], np.cumsum(entries_per_doc)])[layout.doc_starts]
    groups = np.arange(layout.n_blocks + 1)
    return Band({"group": groups, "row": layout.doc_starts, "entry": entry_starts})


def create_entries(band: Band, layout: Layout, as_tokens: bool) -> None:
    """Make room for the entries: their "docs", "words" and, unless tokens, their "amounts"."""
    largest = max(np.diff(layout.doc_starts).max(), np.diff(layout.word_starts).max())
    for name in ("docs", "words"):
        band.create(name, "entry", np.uint16 if largest <= 2**16 else np.uint32)
    band.create("blocks", "group", np.int64, layout.n_blocks + 1)
    if not as_tokens:
        band.create("amounts", "entry", np.int64)


def read_entries(band: Band, corpus: Corpus, layout: Layout) -> None:
    """Fill each document group's entries from the corpus, sorted by word group and document."""
    rows = layout.word_rows
    group_of = np.searchsorted(layout.word_starts, rows, side="right") - 1
    place_of = rows - layout.word_starts[group_of]
    for number in range(band.n_groups):
        group = band.part(number, number + 1)
        counts = corpus.rows(group.span("row").start, group.span("row").stop)
        groups, amounts = group_of[counts.indices], counts.data.astype(np.int64)
        repeats = np.ones_like(amounts) if "amounts" in band.arrays else amounts
        blocks = group["blocks"][0]
        blocks[1:] = np.cumsum(np.bincount(groups, repeats, minlength=layout.n_blocks))
        fill_blocks(
            counts.indptr.astype(np.int64),
            groups,
            place_of[counts.indices],
            repeats,
            blocks.copy(),
            group["docs"],
            group["words"],
        )
        if "amounts" in band.arrays:
            group["amounts"][:] = amounts[np.argsort(groups.astype(np.uint16), kind="stable")]
