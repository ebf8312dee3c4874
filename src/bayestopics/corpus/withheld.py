"""A corpus without its text, and with no id or value that may point to a person.

What stays gives the same numbers as the whole. `privacy.column` refuses the rest, and says why.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bayestopics.arrays import Array
from bayestopics.corpus.checks import found_column
from bayestopics.corpus.columns import as_labels, as_numbers, cleaned
from bayestopics.corpus.copies import PARENT, PASSAGE
from bayestopics.corpus.dates import as_dates
from bayestopics.corpus.privacy import ADDRESS, FEWEST_SOURCES, LEFT, nameless, row_ids
from bayestopics.corpus.rows import take_rows, unknown_tokens
from bayestopics.corpus.small_groups import counted_sources, in_small_groups, stand_ins
from bayestopics.errors import InputError

_LONGEST_LABEL = 80  # Anything longer is a quotation.
_LONG_NUMBER = re.compile(r"(?<![.\d])(?:\d[ ()-]{0,2}){9}")  # As of a telephone or a person.
_MOST_NUMBERS = 100  # More are measurements, and no groups.
_MOST_LEVELS = 1000  # No analysis takes more groups, so their order is of no account.
_YEARS = range(1500, 2100)
_ISO_WEEK = "%G-W%V"  # As pandas writes a week, it is not read back as one.


def _in_use(cells: pd.Series) -> pd.Series:
    """Drop the levels that no cell has, whose names a file would keep."""
    return cells.cat.remove_unused_categories() if cells.dtype == "category" else cells


def _is_personal(text: str) -> bool:
    return bool(len(text) > _LONGEST_LABEL or ADDRESS.search(text) or _LONG_NUMBER.search(text))


class Withheld:
    """What --no-quotes leaves of a corpus. It is true if anything goes, and prints what.

    A column stays if it is `named`, or if half of its values are in groups of 5 sources or more.
    A smaller group gets a stand-in for its name, as does every value of the `cluster`. Dates that
    are not named give way to their periods. A model needs its `covariates` as they are.

    Attributes
    ----------
    ids : list of str
    metadata : DataFrame
        The columns to compute with.
    shown : DataFrame
        The columns for a table: those, with their small groups left blank.
    renamed : list of str
        The columns that have got stand-ins.
    """

    def __init__(
        self,
        corpus: Any,
        named: Collection[str] = (),
        cluster: str | None = None,
        covariates: Collection[str] = (),
    ) -> None:
        given = corpus.metadata.reset_index(drop=True)
        if corpus.parents is not None and PARENT not in given:
            given[PARENT] = corpus.parents
        self._corpus, self._sources = corpus, counted_sources(corpus)
        self._covariates = [found_column(name, given.columns) for name in covariates]
        self._named = {*(found_column(name, given.columns) for name in named), *self._covariates}
        cluster = cluster and found_column(cluster, given.columns)
        self._cluster = cluster if cluster in given and cluster not in self._named else None
        people = [pd.Series(corpus.ids), *([given[cluster]] if self._cluster else [])]
        self._people = [pd.factorize(cleaned(column))[0] for column in people]
        self._earlier: dict[str, str] = given.attrs.get(LEFT, {})
        self._left: dict[str, str] = {}  # What is left of each column that no longer serves all.
        self.ids, self.renamed = row_ids(corpus.input_rows), list[str]()
        kept, shown = {}, {}
        for name, cells in given.items():
            if found := self._of_passages(name, cells) or self._judged(name, cells):
                kept[name], shown[name] = _in_use(found[0]), _in_use(found[0].mask(found[1]))
            else:
                self._left[name] = "nothing"
        self.metadata, self.shown = (pd.DataFrame(part, given.index) for part in (kept, shown))
        left = dict.fromkeys(kept, "all") | self._earlier | self._left
        self.metadata.attrs = {LEFT: {str(name): part for name, part in left.items()}}

    def _of_passages(self, name: str, cells: pd.Series) -> tuple[pd.Series, Array] | None:
        """Keep the passages of one document together, under its row."""
        if (parents := self._corpus.parents) is None or name not in (PARENT, PASSAGE):
            return None
        nowhere = np.zeros(len(parents), bool)
        rows = pd.Series(self._corpus.input_rows + 1).groupby(parents)
        if name == PARENT:
            return rows.transform("first").astype(str), nowhere
        return cells if cells.dtype.kind in "iu" else rows.cumcount() + 1, nowhere

    def _judged(self, name: str, cells: pd.Series) -> tuple[pd.Series, Array] | None:
        """Return what stays of a column, and a mask of its cells that must not be shown."""
        values, nowhere, dates = cleaned(cells), np.zeros(len(cells), bool), None
        with suppress(InputError):  # Dates that could be read in two ways are only labels.
            dates = as_dates(values)
        numbers = as_numbers(values)
        is_labels = dates is None and numbers is None
        if name == self._cluster:
            self._left |= {} if is_labels else {name: "groups"}
            return self._relabelled(name, values, ~nowhere, numbers), nowhere
        if name in self._named and not is_labels:
            return cells, nowhere
        is_hidden = in_small_groups(values, self._sources)
        is_granted = name in self._named or self._earlier.get(name, "nothing") != "nothing"
        codes, distinct = pd.factorize(values)
        is_people = any(np.array_equal(codes, people) for people in self._people)
        if is_people and not is_granted and len(distinct) < len(codes):
            return None  # The ids or the clusters under another name.
        if dates is None and not is_granted:
            is_hidden |= np.array([*(_is_personal(str(value)) for value in distinct), False])[codes]
        if not is_hidden.any() or name in self._covariates or (is_granted and not is_labels):
            return cells, is_hidden
        if dates is not None:
            unit, periods = dates.periods()
            self._left[name], is_hidden = unit, in_small_groups(periods, self._sources)
            named = periods.dt.start_time.dt.strftime(_ISO_WEEK) if unit == "week" else periods
            cells = named.astype(str).where(periods.notna())
        is_years = numbers is not None and numbers.dropna().isin(_YEARS).all()
        if not is_granted and 2 * is_hidden.sum() > values.count():
            return None
        if dates is not None or is_years:
            return cells, is_hidden
        if numbers is not None:
            if numbers.nunique() > _MOST_NUMBERS:
                return None
            self._left[name], values = "groups", values.where(numbers.notna())
        return self._relabelled(name, values, is_hidden, numbers), is_hidden

    def _relabelled(
        self, name: str, values: pd.Series, is_hidden: Array, numbers: pd.Series | None
    ) -> pd.Series:
        """Put in stand-ins. The groups keep their order, which decides a formula's baseline."""
        hidden, present = stand_ins(values[is_hidden]), set(values.dropna())
        levels = (
            as_labels(values).categories
            if numbers is None
            else values.iloc[np.argsort(numbers.to_numpy(), kind="stable")].dropna().unique()
        )
        names = {level: hidden.get(level, str(level)) for level in levels if level in present}
        self.renamed += [name] * any(old != new for old, new in hidden.items())
        labels, is_ordered = values.astype(object).map(names), getattr(values.dtype, "ordered", 0)
        if len(names) > _MOST_LEVELS:
            return labels
        return labels.astype(pd.CategoricalDtype(list(names.values()), bool(is_ordered)))

    def chunks(self, corpus: Any) -> Iterator[Any]:
        """Yield the corpus in pieces, without what is withheld."""
        account = {"notes": nameless(corpus.notes), "dropped": corpus.dropped}
        for chunk, bounds in zip(corpus.chunks(), corpus.chunk_bounds(), strict=True):
            parts = take_rows({"ids": self.ids, "metadata": self.metadata}, slice(*bounds))
            if chunk.leftover is not None:  # Novelty needs their number.
                parts["unknown"] = unknown_tokens(chunk)
            gone = dict.fromkeys(("index", "excerpts", "leftover"))
            yield chunk.replace(**parts, **gone, **({} if bounds[0] else account))

    def __bool__(self) -> bool:
        return bool(str(self))

    def __str__(self) -> str:
        first, left = next(self._corpus.chunks()), self._left.items()
        notes = list(self._corpus.notes)
        columns = {
            "the column": [name for name, kept in left if kept == "nothing"],
            "all but the period in": [n for n, kept in left if kept not in ("nothing", "groups")],
            f"the names of groups under {FEWEST_SOURCES} in": [
                name for name in self.renamed if name != self._cluster
            ],
            "the names of the clusters in": [n for n in self.renamed if n == self._cluster],
        }
        parts = [
            *["the text"] * (first.excerpts is not None or first.leftover is not None),
            *["the ids (documents go by their rows, from 1)"] * (self.ids != self._corpus.ids),
            *["the notes on the input"] * (nameless(notes) != notes),
            *(f"{what} {', '.join(map(repr, names))}" for what, names in columns.items() if names),
        ]
        return "; ".join(parts)
