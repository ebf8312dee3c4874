"""What the columns of a table are: the text, the id, or counts of words."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bayestopics.corpus.documents import Document, as_text, is_missing
from bayestopics.corpus.formats.grids import TEXT_NAMES, Record, column_key, is_numeral
from bayestopics.corpus.formats.options import FileOptions
from bayestopics.corpus.text.words import find_words, is_link, is_number
from bayestopics.errors import InputError

_ID_NAME = re.compile(r"(doc|document)s? ?(id|name)?|id|column1|unnamed: 0|index|file(name)?")
_WORD_NAME = re.compile(r"(word|term|token|lemma|feature)s? ?(id)?")
_COUNT_NAME = re.compile(r"counts?|n|freq(uency)?|tf|value")
# The text is obvious if it has this many times the words of any other column.
_CLEAR_LEAD = 3


@dataclass(frozen=True)
class Sample:
    """A table's first records, by column."""

    name: str
    columns: dict[str, list[Any]]

    @classmethod
    def of(cls, name: str, records: list[Record]) -> "Sample":
        """Turn records into columns, with "" for the cells that they lack."""
        names = {key: None for record in records for key in record}
        return cls(name, {key: [record.get(key, "") for record in records] for key in names})

    def find(self, wanted: str) -> str:
        """Return the column of this name, whatever its case and its spaces."""
        if wanted in self.columns:
            return wanted
        found = [name for name in self.columns if column_key(name) == column_key(wanted)]
        if len(found) != 1:
            problem = "several columns like" if found else "no column"
            raise InputError(
                f"{self.name} has {problem} {wanted!r}: it has {_listed(self.columns)}"
            )
        return found[0]

    def is_numeric(self, name: str) -> bool:
        """Tell a column of numbers and blanks."""
        return all(map(is_numeric_cell, self.columns[name]))

    def words_per_cell(self, name: str) -> float:
        """Return the mean number of words in a column."""
        cells = self.columns[name]
        texts = [text_of(cell)[:3000] for cell in cells if _is_text(cell)]
        some = texts[:: 1 + len(texts) // 50]
        found = (word for text in some for *_, word in find_words(text))
        n_words = sum(not (is_number(word) or is_link(word)) for word in found)
        return n_words / len(some) * len(texts) / len(cells) if some else 0


def is_numeric_cell(cell: Any) -> bool:
    """Tell a number, or a blank where one could be."""
    if isinstance(cell, str):
        return cell.strip() in ("0", "", "NA", "NaN", "nan") or is_numeral(cell)
    return isinstance(cell, Real) or is_missing(cell)


def _is_text(cell: Any) -> bool:
    if isinstance(cell, str):
        # An id or a path breaks into words too, but has no space.
        return " " in cell or not cell.isascii() or cell.isalpha()
    return isinstance(cell, list | tuple | np.ndarray) and all(isinstance(t, str) for t in cell)


def text_of(cell: Any) -> str:
    """Return a cell as text. A list of tokens or of paragraphs is joined."""
    if isinstance(cell, list | tuple | np.ndarray):
        return " ".join(map(as_text, cell))
    return as_text(cell)


def _listed(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(repr(name[:60]) for name in listed[:30]) + ", ..." * (len(listed) > 30)


def layout_of(sample: Sample, options: FileOptions) -> str:
    """Return "text", "wide" (words as columns) or "long" (document, word, count)."""
    if options.layout or options.text_columns:
        return options.layout or "text"
    names = list(sample.columns)
    others = [name for name in names if not sample.is_numeric(name)]
    if len(names) == 3 and _is_long(sample):
        return "long"
    n_numeric = len(names) - len(others)
    if n_numeric < 2 or any(column_key(name) in TEXT_NAMES for name in others):
        return "text"
    # Beside the counts there may be labels and, if the words are many, titles.
    longest = max(map(sample.words_per_cell, others), default=0)
    return "wide" if longest < (12 if n_numeric > 50 else 2) and n_numeric > len(others) else "text"


def _is_long(sample: Sample) -> bool:
    document, word, count = long_columns(sample)
    if not sample.is_numeric(count):
        return False
    if _WORD_NAME.fullmatch(column_key(word)):
        return bool(_COUNT_NAME.fullmatch(column_key(count))) or not sample.is_numeric(word)
    documents, words = (list(map(as_text, sample.columns[name])) for name in (document, word))
    is_one_word = not sample.is_numeric(word) and all(" " not in cell.strip() for cell in words)
    return is_one_word and all(map(str.isascii, words)) and len(set(documents)) < len(documents)


def long_columns(sample: Sample) -> tuple[str, str, str]:
    """Return the document, word and count columns: by their names, or else in that order."""
    names = list(sample.columns)
    if len(names) != 3:
        raise InputError(
            f"{sample.name}: a long table has the columns document, word and count, and this has "
            f"{_listed(names)}"
        )
    count = next((name for name in names if _COUNT_NAME.fullmatch(column_key(name))), names[-1])
    names.remove(count)
    word = next((name for name in names if _WORD_NAME.fullmatch(column_key(name))), names[-1])
    names.remove(word)
    return names[0], word, count


def wide_id_column(sample: Sample, options: FileOptions) -> str | None:
    """Return the column that names the documents of a table with words as columns."""
    if options.id is not None:
        return sample.find(options.id)
    first = next(iter(sample.columns))
    cells = list(map(as_text, sample.columns[first]))
    # "id" and "document" are words too, but their counts would not all differ.
    is_named = _ID_NAME.fullmatch(column_key(first)) or not sample.is_numeric(first)
    return first if is_named and len(set(cells)) == len(cells) else None


@dataclass(frozen=True)
class TextColumns:
    """Where a table's text and ids are."""

    text: list[str]
    id: str | None

    @classmethod
    def choose(cls, sample: Sample, options: FileOptions, notes: list[str]) -> "TextColumns":
        """Return the columns that the options name, or else the obvious ones, and say so."""
        named_id = next((name for name in sample.columns if column_key(name) == "id"), None)
        id = named_id if options.id is None else sample.find(options.id)
        text = [sample.find(name) for name in options.text_columns] or [_obvious_text(sample, id)]
        if len(sample.columns) > 1:
            ids = f"; ids from {id!r}" if id else ""
            notes.append(f"Text from the column{'s' * (len(text) > 1)} {_listed(text)}{ids}.")
        return cls(text, id)

    def within(self, sample: Sample) -> "TextColumns":
        """Return these columns as another table spells them."""
        return TextColumns(
            [sample.find(name) for name in self.text], self.id and sample.find(self.id)
        )

    def documents(self, records: Iterable[Record]) -> Iterator[Document]:
        """Split each record into its text, its id and the rest."""
        for record in records:
            name = None if self.id is None else as_text(record.get(self.id))
            text = "\n\n".join(filter(None, (text_of(record.pop(key, "")) for key in self.text)))
            record.pop(self.id or "", None)
            yield Document(text, name, record)


def _obvious_text(sample: Sample, id: str | None) -> str:
    if len(sample.columns) == 1:
        return next(iter(sample.columns))
    lengths = {name: sample.words_per_cell(name) for name in sample.columns if name != id}
    longest = max(lengths.values())
    close = [name for name, length in lengths.items() if length * _CLEAR_LEAD > longest]
    named = [name for name in lengths if column_key(name) == "text"]
    if len(named) == 1 and (named[0] in close or longest < 2):
        return named[0]
    usual = [name for name in close if column_key(name) in TEXT_NAMES]
    # Beside labels of a word or so, even short texts stand out.
    wordy = [name for name in close if lengths[name] >= 1.5] or usual
    if len(close) == 1 or len(wordy) == 1:
        return (wordy or close)[0]
    raise InputError(
        f"{sample.name}: it is not obvious which column holds the text. "
        f"Name one or more with --text (in Python, text=): {_listed(wordy or sample.columns)}"
    )
