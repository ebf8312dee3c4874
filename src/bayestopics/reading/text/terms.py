"""From a batch's words to the terms that count: stop words, lemmas and phrases."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy import sparse

from bayestopics.arrays import Integers
from bayestopics.corpus.counts import regroup, totals
from bayestopics.corpus.lexicon.recipe import Drop, Recipe
from bayestopics.corpus.lexicon.words import join
from bayestopics.corpus.rows import Leftover
from bayestopics.reading.text.tally import tally
from bayestopics.reading.text.tokens import PAUSE, Tokens

# A phrase is a pair seen this often, with this normalised pointwise mutual information.
_MIN_PHRASE_COUNT = 5
_MIN_PHRASE_NPMI = 0.5


@dataclass(frozen=True)
class Terms:
    """A batch's counts in a vocabulary of its own, and what its recipe dropped."""

    counts: sparse.csr_matrix
    terms: list[str]
    leftover: Leftover
    dropped: Counter[str]


def to_terms(tokens: Tokens, recipe: Recipe) -> Terms:
    """Apply a recipe."""
    targets, terms, drops = _targets(tokens.words, recipe)
    dropped: Counter[str] = Counter()
    word_totals = totals(tokens.matrix, 0).tolist()
    for column, reason in drops.items():
        dropped[reason.value] += word_totals[column]
    leftover = columns_of(tokens.matrix, tokens.words, list(drops))
    if not recipe.phrases:
        return Terms(regroup(tokens.matrix, targets, len(terms)), terms, leftover, dropped)
    sequence = targets[tokens.matrix.indices]
    terms = _join_phrases(sequence, tokens.matrix.indptr, terms, recipe.phrases)
    # Moved up by one, so that the dropped tokens have a column to be dropped from.
    cells = (tokens.matrix.data, sequence + 1, tokens.matrix.indptr)
    joined = sparse.csr_matrix(cells, shape=(tokens.matrix.shape[0], len(terms) + 1))
    return Terms(regroup(joined, np.arange(-1, len(terms)), len(terms)), terms, leftover, dropped)


def columns_of(counts: sparse.csr_matrix, words: list[str], columns: list[int]) -> Leftover:
    """Set some columns aside."""
    targets = np.full(len(words), -1)
    targets[columns] = np.arange(len(columns))
    return Leftover(regroup(counts, targets, len(columns)), [words[column] for column in columns])


def _targets(words: list[str], recipe: Recipe) -> tuple[Integers, list[str], dict[int, Drop]]:
    """Return each word's term as a number, or -1; the terms; and why words were dropped."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    targets, drops = [-1] * len(words), {}
    for column, word in enumerate(words):
        if word == PAUSE:
            continue
        term = recipe.term(word)
        if isinstance(term, str):
            targets[column] = numbers[term]
        else:
            drops[column] = term
    return np.array(targets, dtype=np.int64), list(numbers), drops


def _pairs(
    sequence: Integers, starts: Integers, terms: list[str]
) -> tuple[Integers, Integers, list[tuple[str, str]]]:
    """Return where two terms are neighbours, each such pair as a number, and the distinct pairs."""
    continues = np.ones(len(sequence) + 1, bool)
    continues[starts] = False
    places = np.flatnonzero((sequence[:-1] >= 0) & (sequence[1:] >= 0) & continues[1:-1])
    codes = sequence[places] * len(terms) + sequence[places + 1]
    distinct, numbers = np.unique(codes, return_inverse=True)
    pairs = [(terms[code // len(terms)], terms[code % len(terms)]) for code in distinct.tolist()]
    return places, numbers, pairs


def _join_phrases(
    sequence: Integers, starts: Integers, terms: list[str], phrases: frozenset[tuple[str, str]]
) -> list[str]:
    """Put each phrase in its first word's place in `sequence`, and return the longer term list."""
    places, numbers, pairs = _pairs(sequence, starts, terms)
    columns: dict[str, int] = defaultdict(count(len(terms)).__next__, zip(terms, count()))
    joined = np.array([columns[join(*pair)] if pair in phrases else -1 for pair in pairs], int)
    is_phrase = joined[numbers] >= 0
    places, phrase_columns = places[is_phrase], joined[numbers][is_phrase]
    # Where phrases overlap, the earlier wins: that is every other one of a run.
    run_starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
    wins = (places - run_starts) % 2 == 0
    sequence[places[wins]] = phrase_columns[wins]
    sequence[places[wins] + 1] = -1
    return list(columns)


def find_phrases(
    batches: Callable[[], Iterable[Tokens]], recipe: Recipe, min_count: int
) -> frozenset[tuple[str, str]]:
    """Return the pairs of words that come together far more often than by chance."""

    def counted() -> Iterator[dict[tuple[str, ...], int]]:
        for tokens in batches():
            targets, terms, _ = _targets(tokens.words, recipe)
            sequence = targets[tokens.matrix.indices]
            _, numbers, pairs = _pairs(sequence, tokens.matrix.indptr, terms)
            singles = np.bincount(sequence[sequence >= 0]).tolist()
            yield {(): len(sequence)}
            yield dict(zip(zip(terms), singles, strict=True))
            yield dict(zip(pairs, np.bincount(numbers).tolist(), strict=True))

    counts, _ = tally(counted, max(min_count, _MIN_PHRASE_COUNT))

    def is_phrase(first: str, second: str) -> bool:
        both, total = counts[first, second], counts[()]
        information = math.log(both * total / (counts[(first,)] * counts[(second,)]))
        return first != second and information >= _MIN_PHRASE_NPMI * math.log(total / both)

    return frozenset((key[0], key[1]) for key in counts if len(key) == 2 and is_phrase(*key))
