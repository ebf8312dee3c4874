"""A batch of documents as numbered words. This is the costly step, and workers run it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from scipy import sparse

from bayestopics.arrays import Integers
from bayestopics.corpus.counts import canonical
from bayestopics.corpus.lexicon.recipe import Recipe
from bayestopics.corpus.lexicon.words import PUNCTUATION, find_words, is_pause

# Stands for punctuation, where the order of the words is kept for finding phrases.
PAUSE = ""
# With no digit, dot or colon there is no number or link, and a far quicker pattern will do.
_SIMPLE_PIECE = re.compile(r"""[-a-z'"/,;!?()*&_]*""")
_SIMPLE_WORD = re.compile("[a-z]+(?:'[a-z]+)*")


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
    pieces, spellings = encoded.indices.to_numpy(), encoded.dictionary
    if not ordered:
        # Case and outer punctuation account for half of the distinct pieces.
        bare = pc.ascii_trim(pc.ascii_lower(spellings), PUNCTUATION).dictionary_encode()
        pieces, spellings = bare.indices.to_numpy()[pieces], bare.dictionary
    words_of = _words_and_pauses if ordered else _words
    is_word = pc.and_(pc.ascii_is_alpha(spellings), pc.ascii_is_lower(spellings))
    distinct = zip(spellings.to_pylist(), is_word.to_numpy(False).tolist(), strict=True)
    columns, firsts, words = _number([(p,) if plain else words_of(p) for p, plain in distinct])
    sizes = np.diff(firsts)[pieces]
    starts = np.concatenate([[0], np.cumsum(sizes)])
    positions = np.repeat(firsts[pieces] - starts[:-1], sizes) + np.arange(starts[-1])
    return columns[positions], starts[split.offsets.to_numpy()], words


def _words(piece: str) -> list[str]:
    if _SIMPLE_PIECE.fullmatch(piece):
        return _SIMPLE_WORD.findall(piece)
    return [word for _, _, word in find_words(piece)]


def _words_and_pauses(piece: str) -> list[str]:
    words, last_end = [], 0
    for start, end, word in find_words(piece):
        words += [PAUSE, word] if is_pause(piece[last_end:start]) else [word]
        last_end = end
    return [*words, PAUSE] if is_pause(piece[last_end:]) else words
