"""Count files with a document on each line, as word:count pairs: LDA-C and SVMlight."""

import re
from array import array
from collections.abc import Iterator
from itertools import takewhile

import numpy as np
from scipy import sparse

from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.counts import not_counts, require_room, why_not_a_count
from bayestopics.errors import InputError
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.count_files import (
    content_lines,
    malformed,
    numbered,
    words_for,
)
from bayestopics.reading.source import Source

SUFFIXES = (".svmlight", ".libsvm", ".svm")
_PAIRS = re.compile(r"\s*([-+.,\d]+)((?:\s+(?:qid|\d+):\S+)*+)\s*(?:#.*)?", re.DOTALL)


def has_pairs(source: Source, options: FileOptions) -> bool:
    """Detect lines of a number and some pairs."""
    return any(pairs for _, pairs in _first_pairs(source))


def is_ldac(source: Source, options: FileOptions) -> bool:
    """A label would seldom be the number of pairs, and the last line may have been cut short."""
    counted = [start == str(len(pairs.split())) for start, pairs in _first_pairs(source)]
    return has_pairs(source, options) and counted[0] and sum(counted) >= 0.9 * (len(counted) - 1)


def _first_pairs(source: Source) -> list[tuple[str, ...]]:
    """Only the first lines are asked, so that a broken one further on gets its format's message."""
    lines = [line for line in source.filled_lines if not line.startswith("#")]
    return [match.groups() for match in takewhile(bool, map(_PAIRS.fullmatch, lines)) if match]


def read_ldac(source: Source, options: FileOptions, notes: list[str]) -> Corpus:
    """Read lines that start with their number of pairs. Word ids start at 0."""
    pairs = _Pairs(source)
    for number, start, fields in _split(source):
        if start != str(len(fields)):
            raise InputError(
                f"{source.name}, line {number} is truncated or malformed: it starts with "
                f"{start[:20]!r}, and has {len(fields)} WORD:COUNT pairs"
            )
        pairs.add(number, fields)
    return pairs.corpus(words_for(source, options, notes) or options.model_words, first_word=0)


def read_svmlight(source: Source, options: FileOptions, notes: list[str]) -> Corpus:
    """Read lines that start with a label. Word ids start at 1, unless a comment or a 0 says not."""
    pairs, labels = _Pairs(source), []
    for number, start, fields in _split(source):
        is_labelled = ":" not in start
        labels.append(start if is_labelled else "")
        fields = fields if is_labelled else [start, *fields]
        pairs.add(number, [field for field in fields if not field.startswith("qid:")])
    words = words_for(source, options, notes) or options.model_words
    comments = "".join(line for line in source.filled_lines if line.startswith("#"))
    stated = re.search(r"\b(zero|one)-based", comments)
    first_word = int(stated[1] == "one" if stated else 0 not in pairs.words)
    # Only the use of the first or the last word settles it.
    is_open = not stated and first_word and len(words or ()) not in pairs.words
    doubt = ' If they start at 0, put the line "# zero-based" first.' * bool(is_open)
    notes.append(f"Word ids start at {first_word}.{doubt}")
    corpus = pairs.corpus(words, first_word)
    corpus.metadata["label"] = labels
    return corpus


def _split(source: Source) -> Iterator[tuple[int, str, list[str]]]:
    for number, line in content_lines(source):
        start, *fields = line.partition("#")[0].split()
        yield number, start, fields


class _Pairs:
    """The pairs read so far, and the line of each document."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.words, self.counts = array("q"), array("d")
        self.starts, self.lines = array("q", [0]), array("q")

    def add(self, number: int, fields: list[str]) -> None:
        for field in fields:
            word, _, count = field.partition(":")
            try:
                self.words.append(int(word))
                self.counts.append(float(count))
            except (ValueError, OverflowError):
                raise malformed(self.source, number, field, "WORD:COUNT") from None
        self.starts.append(len(self.words))
        self.lines.append(number)

    def corpus(self, words: list[str] | None, first_word: int) -> Corpus:
        columns, counts = np.array(self.words) - first_word, np.array(self.counts)
        width = int(columns.max(initial=-1)) + 1 if words is None else len(words)
        outside = (columns < 0) | (columns >= width)
        for entry in np.flatnonzero(outside | not_counts(counts))[:1]:
            line = self.lines[np.searchsorted(self.starts, entry, side="right") - 1]
            cause = (
                f"word id {self.words[entry]} is outside the vocabulary of {width:,} words"
                if outside[entry]
                else why_not_a_count(counts[entry], f"the count of word {self.words[entry]}")
            )
            raise InputError(f"{self.source.name}, line {line}: {cause}")
        shape = (len(self.lines), width)
        require_room(shape, self.source.name)
        matrix = sparse.csr_matrix((counts, columns, np.array(self.starts)), shape)
        return numbered(self.source.name, matrix, words)
