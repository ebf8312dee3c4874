"""A corpus without its documents' words: no excerpts, free-text columns or addresses."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bayestopics.corpus.rows import unknown_tokens

if TYPE_CHECKING:
    import pandas as pd

FEWEST_DOCUMENTS = 5  # A word or a value that fewer share may point to a person.
_LONGEST_LABEL, _MOST_LABEL_WORDS, _PROSE_WORDS = 80, 8, 4
_ADDRESS = re.compile(r"\w@[\w-]+\.\w")
# They look like codes, but lead to a person: IP and web addresses, and telephone numbers.
_CONTACT = re.compile(
    r"(?:\d{1,3}\.){3}\d{1,3}|(?=.*::|(?:.*:){7})[\da-f:.]+|(?:www\.|\w+://).*"
    r"|(?:\+\d(?!\.)|0\d{2,4} |\(\d+\))[\d ().-]{7,}|\d{3}[-. ]\d{3}[-. ]\d{4}",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"\.[A-Za-z]\w{0,7}(?:$|[#:])")
_SENTENCE_END = re.compile(r"[.!?]$|[。！？]")
_CALENDAR = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
    r"|(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?|st|nd|rd|th|[ap]m|utc|gmt|[tzqw年月日년월일]"
)
# Numbers, dates, and codes such as R_17b: what joins a table to others, and holds no words.
_FIGURE = re.compile(
    rf"(?=.*\d)(?:(?:[\d\W]|(?:{_CALENDAR})(?![^\W\d]))*+|(?a:[\w.:-]+)"
    r"|\d\d?\.? (?:de )?\w+\.? (?:de )?\d{4})",
    re.IGNORECASE,
)
# What a summary says, as far as it names no file, column or value.
_NAMELESS = re.compile(
    r"Language: .*|Copies of an earlier document.*"
    r"|Joined \S+ phrases\.|Read \S+ files?(?:, each as one document)?\.$"
    r"|Dropped \S+ tokens?: (?:[^'\":]|'s )*"
    r"|\S+ documents \(.* tokens\.|\S+ documents hold only [^:]*"
)


def nameless(lines: Iterable[str]) -> list[str]:
    """Return what the lines of a summary say without naming a file, a column or a value."""
    return [found[0] for line in lines if (found := _NAMELESS.match(line))]


@dataclass(frozen=True)
class Withheld:
    """What has to go from a corpus so that it holds none of its documents' text.

    Attributes
    ----------
    text : bool
        Whether it has excerpts, or the counts of words outside its vocabulary.
    columns : list of str
        The columns of free text, names or addresses, which go whole.
    labels : dict of column to set of str
        For the columns in which only a few cells are such, the labels that stay.
    ids : bool
        Whether the ids are addresses or text, so that row numbers take their place.
    """

    text: bool
    columns: list[str]
    labels: dict[str, set[str]]
    ids: bool

    @classmethod
    def of(cls, corpus: Any, public: Collection[str] = ()) -> Withheld:
        """Judge a `Corpus`, in every column but the `public` ones, in one pass."""
        labels: dict[str, Counter[str]] = defaultdict(Counter)
        filled, worded = Counter[str](), Counter[str]()
        has_text, has_address, n_prose = False, False, 0
        for chunk in corpus.chunks():
            has_text |= chunk.excerpts is not None or chunk.leftover is not None
            has_address |= any(map(_ADDRESS.search, chunk.ids))
            n_prose += sum(map(_is_prose_id, chunk.ids))
            for name, cells in _text_columns(chunk.metadata, public):
                for text, number in cells.value_counts().items():
                    filled[name] += number * bool(text.strip())
                    if _has_words(text):
                        worded[name] += number
                        labels[name][text] += number * _is_label(text)
        columns, kept = [], {}
        for name, counts in labels.items():
            common = {text for text, number in counts.items() if number >= FEWEST_DOCUMENTS}
            n_lost = worded[name] - sum(counts[text] for text in common)
            if 2 * n_lost > filled[name]:
                columns.append(name)
            elif n_lost:
                kept[name] = common
        return cls(has_text, columns, kept, has_address or 2 * n_prose > len(corpus))

    def chunks(self, corpus: Any) -> Iterator[Any]:
        """Yield the corpus in pieces, without what is withheld."""
        start = 0
        for chunk in corpus.chunks():
            metadata = chunk.metadata.drop(columns=self.columns, errors="ignore")
            for name, cells in _text_columns(metadata, ()):
                if name in self.labels:
                    is_lost = cells.map(_has_words).astype(bool) & ~cells.isin(self.labels[name])
                    metadata[name] = cells.mask(is_lost, "")
            parts = {"metadata": metadata, "excerpts": None, "leftover": None}
            if chunk.leftover is not None:  # Novelty needs their number.
                parts["unknown"] = unknown_tokens(chunk)
            if self.ids:
                numbers = [str(start + row + 1) for row in range(len(chunk))]
                parts |= {"ids": numbers, "index": None}
                parts["metadata"] = metadata.reset_index(drop=True)
            account = {"notes": nameless(corpus.notes), "dropped": corpus.dropped}
            yield chunk.replace(**parts, **({} if start else account))
            start += len(chunk)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        parts = [
            *["the text"] * self.text,
            *(f"the column {name!r}" for name in self.columns),
            *(f"the rare or long values of {name!r}" for name in self.labels),
            *["the ids (documents are numbered from 1)"] * self.ids,
        ]
        return ", ".join(parts)


def _text_columns(frame: pd.DataFrame, public: Collection[str]) -> Iterator[tuple[str, pd.Series]]:
    """Yield, as strings, the columns that can hold words."""
    for name, cells in list(frame.items()):
        if name not in public and cells.dtype.kind not in "biufmM":
            yield name, cells.astype(object).map(str, na_action="ignore").fillna("")


def _has_words(text: str) -> bool:
    text = text.strip()
    is_figure = len(text) <= _LONGEST_LABEL and _FIGURE.fullmatch(text)
    return bool(text) and (not is_figure or bool(_CONTACT.fullmatch(text)))


def _is_label(text: str) -> bool:
    n_words = len(text.split())
    is_sentence = _SENTENCE_END.search(text) and (n_words >= _PROSE_WORDS or not text.isascii())
    is_long = len(text) > _LONGEST_LABEL or n_words > _MOST_LABEL_WORDS
    return not (is_long or is_sentence or _ADDRESS.search(text) or _CONTACT.fullmatch(text.strip()))


def _is_prose_id(name: str) -> bool:
    is_long = len(name.split()) >= _PROSE_WORDS or len(name.encode()) > 2 * len(name) > 24
    return is_long and _has_words(name) and not _FILE_NAME.search(name)
