"""Text in several languages, where one's function word is another's content word: "war"."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from bayestopics.arrays import Array, Integers
from bayestopics.corpus.lexicon.languages import exceptions, is_word_of
from bayestopics.corpus.lexicon.tokens import Tokens

_UNDECIDED = -1
# A function word that is also a word of another language says little about its sentence.
_HOMOGRAPH_VOTE = 0.25


@dataclass(frozen=True)
class Homographs:
    """Each language's function words, and those of the others that are content words in it."""

    function_words: dict[str, frozenset[str]] = field(default_factory=dict, hash=False)
    content_words: dict[str, frozenset[str]] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, lists: dict[str, frozenset[str]]) -> Self:
        """Look each language's function words up in the dictionaries of the others."""
        if len(lists) < 2:
            return cls()
        listed = frozenset().union(*lists.values())
        sure = set().union(*(exceptions(language, "sure") for language in lists))
        content = {
            language: frozenset(
                word
                for word in listed - own - sure.difference(exceptions(language, "but"))
                if is_word_of(word, language) or is_word_of(word.capitalize(), language)
            )
            for language, own in lists.items()
        }
        return cls(lists, content)

    @cached_property
    def words(self) -> frozenset[str]:
        """The stop words that are content words in one of the languages."""
        return frozenset().union(*self.content_words.values())

    def judge(self, spelled: Tokens, folded: Tokens) -> tuple[Integers, Array]:
        """Return the number of each token's language, and which tokens are content words in it.

        A sentence's function words tell its language. Failing those, its document's do, and then
        the dictionaries. If it is still in doubt, its homographs count.
        """
        if not self.function_words:
            return np.zeros(1, np.int16), np.zeros(len(folded.sequence), bool)
        sentence = np.cumsum(folded.sequence == 0) - 1
        is_homograph = folded.among(self.words)
        is_listed = np.array([folded.among(words) for words in self.function_words.values()])
        weights = is_listed * (is_listed.sum(0) == 1) * np.where(is_homograph, _HOMOGRAPH_VOTE, 1)
        votes = np.array([np.bincount(sentence, row[folded.sequence]) for row in weights])
        firsts = sentence[folded.starts[:-1]]
        of_document = _winners(np.add.reduceat(votes, firsts, axis=1), margin=2, ratio=4)
        chosen = _winners(votes, margin=1)
        inherited = np.repeat(of_document, np.diff(firsts, append=len(chosen)))
        chosen = np.where(chosen == _UNDECIDED, inherited, chosen)

        has_homograph = np.bincount(sentence, is_homograph[folded.sequence]) > 0
        is_open = (chosen == _UNDECIDED) & has_homograph
        if (places := np.flatnonzero(is_open[sentence])).size:
            known = self._known(spelled, places)
            votes = np.array([np.bincount(sentence[places], row, len(chosen)) for row in known])
            chosen = np.where(is_open, _winners(votes, margin=1), chosen)
        languages = chosen[sentence]
        is_content = [*map(folded.among, self.content_words.values()), is_homograph]
        return languages.clip(0), np.array(is_content)[languages, folded.sequence]

    def _known(self, spelled: Tokens, places: Integers) -> Array:
        """Mark, for each language, which of these tokens are words of it."""
        numbers, which = np.unique(spelled.sequence[places], return_inverse=True)
        spellings = [{spelled.words[n], spelled.words[n].lower()} for n in numbers.tolist()]
        known = [
            [any(word in own or is_word_of(word, language) for word in both) for both in spellings]
            for language, own in self.function_words.items()
        ]
        return np.asarray(np.array(known)[:, which])


def _winners(votes: Array, margin: float, ratio: float = 1) -> Integers:
    """Return the language that is clearly ahead in each column of votes, or `_UNDECIDED`."""
    second, first = np.sort(votes, axis=0)[-2:]
    return np.where(first >= ratio * second + margin, votes.argmax(0), _UNDECIDED)
