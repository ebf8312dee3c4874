"""A batch of documents as numbered words. This is the costly step, and workers run it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from scipy import sparse

from bayestopics.arrays import Integers
from bayestopics.corpus.counts import canonical
from bayestopics.corpus.text.recipe import Recipe
from bayestopics.corpus.text.words import find_words, is_pause

# Stands for punctuation, where the order of the words is kept for finding phrases.
PAUSE = ""
_PUNCTUATION = "!\"'()*,.:;?[]"


@dataclass(frozen=True)
class Tokens:
    """Documents by words: plain counts or, for phrases, an entry per token in the text's order."""

    matrix: sparse.csr_matrix
    words: list[str]


def tokenize(texts: Sequence[str] | Sequence[list[str]], recipe: Recipe, ordered: bool) -> Tokens:
    """Break texts into folded words, or take token lists as they are."""
    if recipe.tokenized:
        columns, starts, words = _number(texts)
    else:
        columns, starts, words = _break([recipe.prepare(str(text)) for text in texts], ordered)
    cells = (np.ones(len(columns), np.int32), columns, starts)
    matrix = sparse.csr_matrix(cells, shape=(len(texts), len(words)))
    # The copy lets go of the room that the repeated entries took.
    return Tokens(matrix if ordered else canonical(matrix).copy(), words)


def _number(lists: Sequence[Sequence[str]]) -> tuple[Integers, Integers, list[str]]:
    """Return all the words as numbers, where each list starts, and the word of each number."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    flat = np.fromiter(map(numbers.__getitem__, chain.from_iterable(lists)), np.int32)
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    return flat, np.concatenate([[0], np.cumsum(sizes)]), list(numbers)


def _break(texts: list[str], ordered: bool) -> tuple[Integers, Integers, list[str]]:
    """Split at spaces in compiled code, so that Python sees each distinct piece only once."""
    import pyarrow as pa
    import pyarrow.compute as pc

    split = pc.ascii_split_whitespace(pa.array(texts, pa.large_string()))
    encoded = split.flatten().dictionary_encode()
    pieces = encoded.indices.to_numpy()
    words_of = _words_and_pauses if ordered else _words
    columns, firsts, words = _number([words_of(piece) for piece in encoded.dictionary.to_pylist()])
    sizes = np.diff(firsts)[pieces]
    starts = np.concatenate([[0], np.cumsum(sizes)])
    positions = np.repeat(firsts[pieces] - starts[:-1], sizes) + np.arange(starts[-1])
    return columns[positions], starts[split.offsets.to_numpy()], words


def _words(piece: str) -> list[str]:
    core = piece.strip(_PUNCTUATION)
    if core.isascii() and core.isalpha():
        return [core.lower()]
    return [word for _, _, word in find_words(piece)]


def _words_and_pauses(piece: str) -> list[str]:
    words, last_end = [], 0
    for start, end, word in find_words(piece):
        words += [PAUSE, word] if is_pause(piece[last_end:start]) else [word]
        last_end = end
    return [*words, PAUSE] if is_pause(piece[last_end:]) else words
