"""What the columns of a table are: the text, the id, or counts of words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from bayestopics.corpus.checks import found_column, listed
from bayestopics.corpus.lexicon.scanning import blank_markup, find_words, is_link, is_number
from bayestopics.errors import InputError
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.raw import Document, as_text, is_missing
from bayestopics.reading.tabular.records import (
    NOTICE,
    NOTICES_LEFT_OUT,
    TEXT_NAMES,
    Record,
    Spanned,
    Table,
    column_key,
    is_numeral,
)

_ID_NAME = re.compile(r"(doc|document)s? ?(id|name)?|id|column1|unnamed: 0|index|file(name)?")
WORD_NAME = re.compile(r"(word|term|token|lemma|feature)s? ?(id)?")
_COUNT_NAME = re.compile(r"counts?|n|freq(uency)?|tf|value")
# As databases of references name them. TI and AB are the tags of Web of Science and Ovid.
_TITLES = ("title", "article title", "document title", "item title", "display name", "ti")
_ABSTRACTS = ("abstract", "abstract note", "abstractnote", "abstract text", "ab")
_WHOLE_TEXT = re.compile(r"((full|paper|article|body|main|document) ?)?(text|body|content)")
# The text is obvious if it has this many times the words of any other column.
_CLEAR_LEAD = 3


@dataclass(frozen=True)
class Sample:
    """A table's first records, by column."""

    name: str
    columns: dict[str, list[Any]]
    text: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, records: list[Record]) -> "Sample":
        """Turn records into columns, with "" for the cells that they lack."""
        names = {key: None for record in records for key in record}
        columns = {key: [record.get(key, "") for record in records] for key in names}
        aliases = {column_key(other): own for other, own in table.aliases.items() if own in names}
        return cls(table.name, columns, table.text or _title_and_abstract(names), aliases)

    @property
    def keys(self) -> set[str]:
        """All that `find` finds."""
        return {*map(column_key, self.columns), *self.aliases}

    def find(self, wanted: str) -> str:
        """Return the column of this name, whatever its case and its spaces."""
        if (exact := found_column(wanted, self.columns)) is not None:
            return str(exact)
        found = [name for name in self.columns if column_key(name) == column_key(wanted)]
        if not found and column_key(wanted) in self.aliases:
            return self.aliases[column_key(wanted)]
        if len(found) != 1:
            problem = "several columns like" if found else "no column"
            raise InputError(f"{self.name} has {problem} {wanted!r}: it has {listed(self.columns)}")
        return found[0]

    def is_numeric(self, name: str) -> bool:
        """Detect a column of numbers and blanks."""
        return all(map(is_numeric_cell, self.columns[name]))

    def is_distinct(self, name: str) -> bool:
        """Detect a column in which no value is repeated."""
        return len(set(map(as_text, self.columns[name]))) == len(self.columns[name])

    def text_share(self, name: str) -> float:
        """Return the share of a column's cells that hold text."""
        return sum(map(_is_text, self.columns[name])) / len(self.columns[name])

    def words_per_text(self, name: str) -> float:
        """Return the mean number of words in the cells of a column that hold text."""
        texts = list(filter(_is_text, self.columns[name]))
        some = texts[:: 1 + len(texts) // 50]
        return sum(len(_words(text_of(text)[:3000])) for text in some) / max(1, len(some))

    def wordings(self, name: str) -> Counter[tuple[str, ...]]:
        """Count the texts of a column by how they start, whatever their case and their numbers."""
        texts = Counter(text_of(cell)[:200] for cell in self.columns[name] if _is_text(cell))
        wordings = Counter[tuple[str, ...]]()
        for text, n in texts.most_common(200):
            wordings[_words(text)] += n
        return wordings


def _title_and_abstract(names: Iterable[str]) -> tuple[str, ...]:
    """Return the text's columns in a table of references, unless it has the whole texts too."""
    keys = {column_key(name): name for name in names}
    found = (next((keys[key] for key in kind if key in keys), "") for kind in (_TITLES, _ABSTRACTS))
    pair = tuple(filter(None, found))
    return pair if len(pair) == 2 and not any(map(_WHOLE_TEXT.fullmatch, keys)) else ()


def _words(text: str) -> tuple[str, ...]:
    found = (word for *_, word in find_words(blank_markup(text)))
    return tuple(word for word in found if not (is_number(word) or is_link(word)))


def is_numeric_cell(cell: Any) -> bool:
    """Detect a number, or a blank where one could be."""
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


def layout_of(sample: Sample, options: FileOptions) -> str:
    """Return "text", "wide" or "transposed" (words as columns, or rows), or "long" (triples)."""
    if options.layout or options.text_columns or sample.text:
        return options.layout or "text"
    of_model = [name for name in options.model.columns if column_key(name) in sample.keys]
    if not all(map(sample.is_numeric, map(sample.find, of_model))):
        return "text"
    if _named_long_columns(sample) or _looks_long(sample):
        return "long"
    filled = [name for name, cells in sample.columns.items() if any(map(as_text, cells))]
    others = [name for name in filled if not sample.is_numeric(name)]
    n_numeric = len(filled) - len(others)
    texts = [name for name in sample.columns if column_key(name) in TEXT_NAMES]
    if n_numeric < max(2, len(others)) or any(n in others or n not in filled for n in texts):
        return "text"
    # Most words are not in most documents, whereas a survey's ratings and ages are seldom zero.
    numbers = [cell for name in filled if name not in others for cell in sample.columns[name]]
    zeros = sum(as_text(cell) in ("0", "0.0", "") for cell in numbers) / len(numbers)
    if not zeros and not set(others) <= set(filled[:1]):
        return "text"
    # Beside the counts there may be labels and, if the words are many, titles.
    longest = max(map(sample.words_per_text, others), default=0)
    return "wide" if longest < (12 if n_numeric > 50 and zeros > 0.3 else 2) else "text"


def _named_long_columns(sample: Sample) -> list[str] | None:
    """Return the document, word and count columns, if their names tell them."""
    keys = {name: column_key(name) for name in sample.columns}
    documents, words, counts = (
        [name for name, key in keys.items() if pattern.fullmatch(key)]
        for pattern in (_ID_NAME, WORD_NAME, _COUNT_NAME)
    )
    if not (words and counts):
        return None
    rest = [name for name in keys if name not in (words[0], counts[0])]
    if len(rest) == 1:
        return [rest[0], words[0], counts[0]]
    # Among many columns these names may be mere words, or notes beside a text.
    is_plain = not sample.is_numeric(words[0]) and not set(TEXT_NAMES) & set(keys.values())
    return [documents[-1], words[0], counts[0]] if documents and is_plain else None


def _looks_long(sample: Sample) -> bool:
    if len(sample.columns) != 3:
        return False
    document, word, count = sample.columns
    if column_key(document) in TEXT_NAMES or sample.words_per_text(document) > 5:
        return False
    documents, words, counts = (list(map(as_text, cells)) for cells in sample.columns.values())
    are_words = all(cell.isascii() and " " not in cell.strip() for cell in words)
    is_bare = word == "column2" and "0" not in {*counts}  # Word ids, with no header.
    is_counted = sample.is_numeric(count) and (is_bare or not sample.is_numeric(word))
    return are_words and is_counted and len(set(documents)) < len(documents)


def long_columns(sample: Sample) -> list[str]:
    """Return the document, word and count columns: by their names, or else in that order."""
    names = _named_long_columns(sample) or list(sample.columns)
    if len(names) != 3:
        raise InputError(
            f"{sample.name}: a long table has the columns document, word and count, and this has "
            f"{listed(names)}"
        )
    return names


def wide_columns(sample: Sample, options: FileOptions) -> tuple[str | None, list[str]]:
    """Return, of a table with words as columns, its id column and the others that are no words."""
    others = [
        name
        for place, name in enumerate(sample.columns)
        if _is_label(sample.columns[name]) or _is_numbering(sample, name, is_first=not place)
    ]
    if options.id is None:
        id = next(filter(sample.is_distinct, others), None)
    else:
        id = sample.find(options.id)
    return id, [name for name in others if name != id]


def _is_label(cells: list[Any]) -> bool:
    """Detect a column of mostly text. A stray word among numbers is an error later."""
    filled = [cell for cell in cells if as_text(cell).strip()]
    return sum(map(is_numeric_cell, filled)) < len(filled) / 2


def _is_numbering(sample: Sample, name: str, is_first: bool) -> bool:
    """Tell ids from counts: "id" and "document" are words too, but theirs would not all differ."""
    key = column_key(name)
    if not (is_first or key.endswith(" id")) or not sample.is_distinct(name):
        return False
    cells = list(map(as_text, sample.columns[name]))
    is_rising = all(map(str.isdecimal, cells)) and all(int(a) < int(b) for a, b in pairwise(cells))
    return key.endswith(" id") or bool(_ID_NAME.fullmatch(key)) or (is_rising and len(cells) > 5)


@dataclass(frozen=True)
class TextColumns:
    """Where a table's text and ids are."""

    text: list[str]
    id: str | None
    table: str | None = None

    @classmethod
    def choose(cls, sample: Sample, options: FileOptions, notes: list[str]) -> "TextColumns":
        """Return the columns that the options name, or else the obvious ones, and say so."""
        keys = {column_key(name): name for name in reversed(sample.columns)}
        models_id = keys.get(column_key(options.model.id_column or ""))
        # Among the tags of Web of Science, ID stands for keywords.
        usual_id = keys.get("ut" if "ab" in keys and keys.keys() & {"ut", "de"} else "id")
        id = (models_id or usual_id) if options.id is None else sample.find(options.id)
        if options.model.id_column and not (models_id or options.id):
            notes.append(
                f"There is no column {options.model.id_column!r}, which held the model's ids."
            )
        text = _named_text(sample, options) or [*sample.text] or [_obvious_text(sample, id)]
        if len(sample.columns) > 1:
            ids = f"; ids from {id!r}" if id else ""
            notes.append(f"Text from the column{'s' * (len(text) > 1)} {listed(text)}{ids}.")
        cells = (cell for name in filter(_is_abstract, text) for cell in sample.columns[name])
        if any(NOTICE.search(text_of(cell)) for cell in cells):
            notes.append(NOTICES_LEFT_OUT)
        return cls(text, id, options.table)

    def within(self, sample: Sample) -> "TextColumns":
        """Return these columns as another table spells them."""
        has_ids = self.id and (not sample.text or column_key(self.id) in sample.keys)
        id = sample.find(self.id) if self.id and has_ids else None
        return TextColumns([sample.find(name) for name in self.text], id)

    def documents(self, records: Iterable[Record]) -> Iterator[Document]:
        """Split each record into its text, its id and the rest."""
        abstracts = list(filter(_is_abstract, self.text))
        for record in records:
            for key in abstracts:
                if type(cell := record.get(key)) is str:
                    record[key] = NOTICE.sub("", cell).rstrip()
            name = as_text(record[self.id]) if self.id in record else None
            # A text that spans rows is one document, and counts once.
            cells = [record.pop(key, "") for key in self.text]
            texts = (text_of(cell) for cell in cells if not isinstance(cell, Spanned))
            record.pop(self.dropped_id or "", None)
            yield Document("\n\n".join(filter(None, texts)), name, record)

    @property
    def dropped_id(self) -> str | None:
        """The id column, if it is called "id". One of another name stays among the columns too."""
        return self.id if self.id and column_key(self.id) == "id" else None


def _is_abstract(name: str) -> bool:
    return column_key(name) in _ABSTRACTS


def _named_text(sample: Sample, options: FileOptions) -> list[str]:
    """Return the columns that the user names, perhaps with commas, or else the model's own."""
    keys = sample.keys
    if not options.text_columns and keys.issuperset(map(column_key, options.model.columns)):
        return list(map(sample.find, options.model.columns))
    names = []
    for name in options.text_columns:
        parts = name.split(",")
        is_list = column_key(name) not in keys and keys.issuperset(map(column_key, parts))
        names += parts if is_list else [name]
    return list(map(sample.find, names))


def _sizes_of_texts(sample: Sample, id: str | None) -> dict[str, float]:
    """Return the words per text of the columns that hold neither labels nor fixed choices."""
    sizes = {name: sample.words_per_text(name) for name in sample.columns if name != id}
    values = {name: sample.wordings(name) for name in sizes}
    # In a closed list of answers, nearly every one recurs.
    closed = {n for n, seen in values.items() if 4 * [*seen.values()].count(1) <= len(seen)}
    paired = {n for n, seen in values.items() if len(seen) <= 2 < seen.total()}
    least = max([1.5, *(sizes[name] for name in sizes.keys() - closed - paired)])

    def is_label(name: str) -> bool:
        if column_key(name) in (TEXT_NAMES if sizes[name] >= 2 else TEXT_NAMES[:2]):
            return False
        return name in paired or (name in closed and sizes[name] < least)

    texts = {name: size for name, size in sizes.items() if not is_label(name)}
    if not any(size or column_key(name) in TEXT_NAMES for name, size in texts.items()):
        raise InputError(
            f"{sample.name}: no column holds text, only numbers, codes or a few labels. To read "
            f"one all the same, name it with --text (in Python, text=): {listed(sample.columns)}"
        )
    return texts


def _obvious_text(sample: Sample, id: str | None) -> str:
    if len(sample.columns) == 1:
        return next(iter(sample.columns))
    sizes = _sizes_of_texts(sample, id)
    lengths = {name: size * sample.text_share(name) for name, size in sizes.items()}
    longest = max(lengths.values())
    # An open question that few answered has fewer words than "Strongly agree" in every row.
    close = [
        name
        for name, length in lengths.items()
        if length * _CLEAR_LEAD > longest or (longest < 4 and sizes[name] > 2 * longest)
    ]
    named = [name for name in lengths if column_key(name) in ("text", "full text")]
    if len(named) == 1 and (named[0] in close or longest < 2):
        return named[0]
    usual = [name for name in close if column_key(name) in TEXT_NAMES]
    if len(usual) == 1 and all(2 * sizes[n] <= sizes[usual[0]] for n in close if n not in usual):
        return usual[0]
    # Beside labels of a word or so, even short texts stand out.
    wordy = [name for name in close if sizes[name] >= 1.5] or usual
    if len(close) == 1 or len(wordy) == 1:
        return (wordy or close)[0]
    raise InputError(
        f"{sample.name}: it is not obvious which column holds the text. "
        f"Name one or more with --text (in Python, text=): {listed(wordy or sample.columns)}"
        + ". For a document on each line, use --format lines"
        * sample.name.endswith(".txt")
    )
