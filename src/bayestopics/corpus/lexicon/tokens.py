"""Documents as sequences of numbered words, and finding phrases in them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, count
from typing import Annotated, Self

import numpy as np

from bayestopics.arrays import Array, Integers
from bayestopics.corpus.lexicon.scanning import MARKS
from bayestopics.storage.codec import StoredAs

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Tokens:
    """Each token's number in `words`, and where each document and each paragraph starts.

    The first two words are `END` and `PAUSE`, and every paragraph starts with an `END`.
    """

    sequence: Integers
    starts: Integers
    words: list[str]
    paragraphs: Integers

    @classmethod
    def from_lists(cls, paragraphs: Sequence[Sequence[str]]) -> Self:
        """Number the words of each paragraph."""
        return cls.opened(*numbered(paragraphs))

    @classmethod
    def opened(cls, sequence: Integers, starts: Integers, words: list[str]) -> Self:
        """Put an `END` at the start of each paragraph, which is a document so far."""
        starts = starts + np.arange(len(starts))
        is_word = np.ones(starts[-1], bool)
        is_word[starts[:-1]] = False
        opened = np.zeros(starts[-1], np.uint16 if len(words) <= 2**16 else np.int32)
        opened[is_word] = sequence
        return cls(opened, starts, words, starts)

    def in_documents(self, sizes: Iterable[int]) -> Self:
        """Group the paragraphs into documents, with so many in each."""
        return replace(self, starts=self.paragraphs[list(accumulate(sizes, initial=0))])

    def renamed(self, names: Sequence[str]) -> "Tokens":
        """Give each word another name. Words that get the same name become one."""
        moves, numbers = _numbered(names, MARKS)
        narrow = moves.astype(np.min_scalar_type(len(numbers)))
        tokens = Tokens(narrow[self.sequence], self.starts, list(numbers), self.paragraphs)
        vars(tokens)["_numbers"] = numbers  # It need not be made again.
        return tokens

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.words, count()))

    def among(self, words: Collection[str]) -> Array:
        """Mark which of `self.words` are among these."""
        is_among = np.zeros(len(self.words), bool)
        is_among[[self._numbers[word] for word in self._numbers.keys() & words]] = True
        return is_among

    def places(self, phrases: "Phrases", length: int) -> Integers:
        """Return, in order, where the phrases of this length start."""
        choices = phrases.choices.get(length, [])
        if not choices or any(self._numbers.keys().isdisjoint(words) for words in choices):
            return np.zeros(0, np.int64)
        room = max(0, len(self.sequence) - length + 1)
        places = np.flatnonzero(self.among(choices[0])[self.sequence[:room]])
        # Each place gets the number of the words that start there, so Python sees each run once.
        runs = self.sequence[places].astype(np.int64)
        for offset, words in enumerate(choices[1:], 1):
            fits = self.among(words)[self.sequence[places + offset]]
            places = places[fits]
            codes = runs[fits] * len(self.words) + self.sequence[places + offset]
            if not places.size:
                return places
            _, firsts, runs = np.unique(codes, return_index=True, return_inverse=True)
        is_phrase = [self.phrase(place, length) in phrases for place in places[firsts].tolist()]
        return np.compress(np.array(is_phrase, bool)[runs], places)

    def phrase(self, place: int, length: int) -> Phrase:
        """Return the words from a place on."""
        return tuple(self.words[n] for n in self.sequence[place : place + length].tolist())


class Phrases(frozenset[Phrase]):
    """A set of runs of words."""

    @cached_property
    def choices(self) -> dict[int, list[frozenset[str]]]:
        """For each length of phrase, longest first, the words that may stand in each place."""
        by_length = defaultdict(list)
        for phrase in sorted(self, key=len, reverse=True):
            by_length[len(phrase)].append(phrase)
        return {n: list(map(frozenset, zip(*same, strict=True))) for n, same in by_length.items()}


StoredPhrases = Annotated[Phrases, StoredAs(sorted, lambda lists: Phrases(map(tuple, lists)))]


def numbered(
    lists: Sequence[Sequence[str]], first: Sequence[str] = ()
) -> tuple[Integers, Integers, list[str]]:
    """Return all the words as numbers, where each list starts, and the word of each number.

    The marks get the first numbers, and then the distinct words in `first`.
    """
    flat, numbers = _numbered(chain.from_iterable(lists), [*MARKS, *first])
    return flat, np.fromiter(accumulate(map(len, lists), initial=0), np.int64), list(numbers)


def _numbered(words: Iterable[str], first: Sequence[str]) -> tuple[Integers, dict[str, int]]:
    numbers: dict[str, int] = defaultdict(count(len(first)).__next__, zip(first, count()))
    return np.fromiter(map(numbers.__getitem__, words), np.int32), numbers
