"""Count files with a document on each line, as word:count pairs: LDA-C and SVMlight."""

from array import array
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.counts import not_counts, require_room, why_not_a_count
from bayestopics.errors import InputError
from bayestopics.reading.formats.triples import content_lines, malformed, numbered
from bayestopics.reading.source import Source


def read_ldac(source: Source, words: list[str] | None) -> Corpus:
    """Read lines that start with their number of pairs. Word ids start at 0."""
    pairs = _Pairs(source)
    for number, start, fields in _split(source):
        if start != str(len(fields)):
            raise InputError(
                f"{source.name}, line {number} is truncated or malformed: it starts with "
                f"{start[:20]!r}, and has {len(fields)} WORD:COUNT pairs"
            )
        pairs.add(number, fields)
    return pairs.corpus(words, first_word=0)


def read_svmlight(source: Source, words: list[str] | None) -> Corpus:
    """Read lines that start with a label. Word ids start at 1, unless the file has a word 0."""
    pairs, labels = _Pairs(source), []
    for number, start, fields in _split(source):
        is_labelled = ":" not in start
        labels.append(start if is_labelled else "")
        fields = fields if is_labelled else [start, *fields]
        pairs.add(number, [field for field in fields if not field.startswith("qid:")])
    first_word = 0 if 0 in pairs.words else 1
    corpus = pairs.corpus(words, first_word)
    corpus.metadata["label"] = labels
    corpus.notes = [f"Word ids start at {first_word}."]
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
