"""Scripts without spaces, where the user knows better than ICU what the words are."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from bayestopics.corpus.lexicon import scanning
from bayestopics.corpus.lexicon.languages import stop_list

_RUN = regex.compile(scanning.UNSPACED_RUN, regex.VERSION1)
_SPACE_INSIDE = regex.compile(rf"{scanning.UNSPACED}\s++(?={scanning.UNSPACED})", regex.VERSION1)
_SAMPLE_TEXTS, _SAMPLE_LENGTH = 300, 1000
# Users' own words seldom hold a function word, while clauses with spaces for commas mostly do.
_MAX_CLAUSE_SHARE = 0.15
_MAX_PIECES = 3
# A text with no space in it can be one word, if it is no longer than this.
_LONG_WORD = 4


@dataclass(frozen=True)
class Cutter:
    """How runs of Chinese, Japanese, Thai, Lao, Khmer and Burmese become words.

    Attributes
    ----------
    dictionary : frozenset of str
        Words that stay whole.
    is_split : bool
        Whether the text came with spaces between its words. Only a text without them is then cut.
    """

    dictionary: frozenset[str] = frozenset()
    is_split: bool = False

    @classmethod
    def for_texts(cls, texts: Sequence[str], dictionary: frozenset[str]) -> "Cutter":
        """Tell whether the user has split these texts and, if so, learn their words."""
        sample = texts[:: len(texts) // _SAMPLE_TEXTS + 1]
        if not _are_split("\n.\n".join(t[:_SAMPLE_LENGTH] for t in sample if not t.isascii())):
            return cls(dictionary)
        seen = Counter(
            run for text in texts if not _is_raw(text) for run in set(_RUN.findall(text))
        )
        own = (run for run, n in seen.items() if n > 1 and len(list(scanning.cut(run))) > 1)
        return cls(dictionary.union(own), is_split=True)

    def keeps_whole(self, text: str) -> bool:
        """Tell whether the runs of this text are its words."""
        return self.is_split and not _is_raw(text)

    def spaced(self, text: str) -> str:
        """Return a text whose runs are its words."""
        if self.keeps_whole(text):
            return text
        return _RUN.sub(lambda run: " ".join(self.cut(run[0])), text)

    def cut(self, run: str) -> Iterator[str]:
        """Take out the dictionary's words, from the left and longest first. ICU cuts the rest."""
        done = place = 0
        while self.dictionary and place < len(run):
            fitting = (run[place : place + n] for n in self._lengths.get(run[place], ()))
            if word := next((word for word in fitting if word in self.dictionary), None):
                yield from scanning.cut(run[done:place])
                yield word
                done = place = place + len(word)
            else:
                place += 1
        yield from scanning.cut(run[done:])

    @cached_property
    def _lengths(self) -> dict[str, list[int]]:
        """The lengths of the words that start with each character, longest first."""
        lengths: dict[str, set[int]] = {}
        # One character would be cut out of every word that holds it.
        for word in (word for word in self.dictionary if len(word) > 1):
            lengths.setdefault(word[0], set()).add(len(word))
        return {first: sorted(found, reverse=True) for first, found in lengths.items()}


def is_one_run(text: str) -> bool:
    """Tell whether a text is in a script without spaces, and holds nothing else."""
    return _RUN.fullmatch(text) is not None


def _is_raw(text: str) -> bool:
    longest = max(map(len, _RUN.findall(text)), default=0)
    return longest > _LONG_WORD and _SPACE_INSIDE.search(text) is None


def _are_split(text: str) -> bool:
    runs = _RUN.findall(text)
    if len(_SPACE_INSIDE.findall(text)) <= len(runs) / 3:
        return False
    function_words = stop_list("zh") | stop_list("ja") | stop_list("th")
    pieces = [list(scanning.cut(run)) for run in runs]
    clauses = sum(len(found) > 1 and not function_words.isdisjoint(found) for found in pieces)
    is_short = sum(map(len, pieces)) <= _MAX_PIECES * len(runs)
    return is_short and clauses <= _MAX_CLAUSE_SHARE * len(runs)
