"""Tables of counts: with words as columns, or with a row per document, word and count."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from scipy import sparse

from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.counts import why_not_a_count
from bayestopics.errors import InputError
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.raw import as_frame, as_text
from bayestopics.reading.tabular.records import TOTAL, Table, column_key
from bayestopics.reading.tabular.roles import WORD_NAME, Sample, long_columns, wide_columns

_WIDE = "Counts with words as columns"
_ZEROS = ("0", 0, "", "0.0")
_IF_TEXT = ". If this table holds text and not counts, name its column with --text"
_THOUSANDS = re.compile(r"\s*[1-9]\d{0,2}[.,]\d{3}\s*")


class _Cells:
    """Counts as they are read, with words numbered as they first come."""

    def __init__(self) -> None:
        self.columns: dict[str, int] = {}
        self._rows, self._columns, self._counts = array("q"), array("q"), array("d")

    def add(self, row: int, word: str, cell: Any, table: Table, number: int) -> None:
        try:
            value = float((cell.replace(",", ".").strip() or 0) if isinstance(cell, str) else cell)
        except (TypeError, ValueError):
            cause = f"the count of {word!r} is {cell!r:.40}, not a number"
            raise InputError(f"{table.place(number)}: {cause}") from None
        if isinstance(cell, str) and _THOUSANDS.fullmatch(cell):
            cause = f"the count of {word!r} is {cell!r}, which may be a fraction or thousands"
            raise InputError(f"{table.place(number)}: {cause}: write plain whole numbers")
        if not (value >= 0 and value.is_integer()):
            cause = why_not_a_count(value, f"the count of {word!r}")
            raise InputError(f"{table.place(number)}: {cause}{_IF_TEXT}")
        self._rows.append(row)
        self._columns.append(self.columns.setdefault(word, len(self.columns)))
        self._counts.append(value)

    def corpus(self, ids: list[str]) -> Corpus:
        cells = (np.array(self._counts), (np.array(self._rows), np.array(self._columns)))
        counts = sparse.coo_matrix(cells, shape=(len(ids), len(self.columns)))
        return Corpus(counts, list(self.columns), ids)


def read_wide(
    tables: Iterable[tuple[Table, Sample]], options: FileOptions, notes: list[str]
) -> Corpus:
    """Read a row per document. Columns of numbers are words, and the others metadata."""
    cells, ids, rows = _Cells(), list[str](), list[Any]()
    for table, sample in tables:
        id, others = wide_columns(sample, options)
        # Words keep the header's order, and their place even if no document has them.
        for word in sample.columns:
            if word != id and word not in others:
                cells.columns.setdefault(word, len(cells.columns))
        for number, record in table.records:
            ids.append(as_text(record.pop(id, "")) if id else str(len(ids) + 1))
            rows.append({name: record.pop(name, "") for name in others})
            for word, cell in record.items():
                if cell not in _ZEROS:
                    cells.add(len(ids) - 1, word, cell, table, number)
        kept = ", ".join(repr(name) for name in [id, *others] if name)
        but = f", all but {kept} (if one holds the text, name it with --text)" if kept else ""
        notes.append(f"{_WIDE}{but}.")
    corpus = cells.corpus(ids).replace(metadata=as_frame(rows))
    for kind, names, sums in (
        ("row", corpus.ids, corpus.lengths),
        ("column", corpus.vocabulary, corpus.word_totals),
    ):
        is_total = len(names) > 2 and TOTAL.fullmatch(names[-1])
        if is_total and 2 * sums[-1] == sums.sum():
            raise InputError(f"the last {kind}, {names[-1]!r}, is the sum of the others: delete it")
    return upright(corpus, id, options, notes)


def upright(corpus: Corpus, corner: Any, options: FileOptions, notes: list[str]) -> Corpus:
    """Turn a table round if its rows are the words. `corner` is the name of its first column."""
    rows, columns = corpus.ids, corpus.vocabulary
    is_named = WORD_NAME.fullmatch(column_key(str(corner))) and not _are_numbered(rows)
    is_evident = _are_words(rows) and corpus.has_words and _are_numbered(columns)
    if options.layout == "transposed" or (options.layout is None and (is_named or is_evident)):
        notes[:] = [note for note in notes if not note.startswith(_WIDE)]
        notes.append(
            "Counts with words as rows and documents as columns (--layout wide overrides)."
        )
        return Corpus(corpus.counts.T, map(str.strip, rows), columns if corpus.has_words else None)
    is_lower = [sum(map(str.islower, names)) / max(1, len(names)) for names in (rows, columns)]
    if options.layout is None and _are_words(rows) and is_lower[0] > 0.9 > 2 * is_lower[1]:
        notes.append("The table looks transposed. If its rows are words, use --layout transposed.")
    return corpus


def _are_words(names: list[str]) -> bool:
    return sum(not re.search(r"\d", name) for name in names) > 0.7 * len(names)


def _are_numbered(names: list[str]) -> bool:
    """Detect names that are a document's and no word's: with a number, or those of files."""
    is_word = re.compile(r"(w|word|term|token|feature)[\W_]?\d+", re.IGNORECASE).fullmatch
    return all(re.search(r"\d|\.(txt|pdf|docx?)$", name) and not is_word(name) for name in names)


def read_long(
    tables: Iterable[tuple[Table, Sample]], options: FileOptions, notes: list[str]
) -> Corpus:
    """Read a row per document and word. Documents are in the order of their first rows."""
    cells = _Cells()
    rows: dict[str, int] = defaultdict(count().__next__)
    for table, sample in tables:
        names = long_columns(sample)
        notes.append("Counts from the columns {!r}, {!r} and {!r} alone.".format(*names))
        for number, record in table.records:
            document, word, cell = (as_text(record.get(name)).strip() for name in names)
            if not (document and word and cell):
                raise InputError(f"{table.place(number)}: the document, word or count is blank")
            cells.add(rows[document], word, cell, table, number)
    return cells.corpus(list(rows))
