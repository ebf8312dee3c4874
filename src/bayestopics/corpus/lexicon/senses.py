"""What each token counts as, once its neighbours have had their say."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from bayestopics.arrays import Integers
from bayestopics.corpus.lexicon.scanning import END, PAUSE, join
from bayestopics.corpus.lexicon.spelling import MAX_WORD_LENGTH
from bayestopics.corpus.lexicon.tokens import Phrase, Phrases, Tokens


class Drop(Enum):
    """Why a token does not count, in the words of the summary."""

    STOP_WORD = "stop words"
    STOP_PHRASE = "stop phrases"
    NON_ANSWER = "stock non-answers"
    NUMBER = "numbers"
    LINK = "URLs and e-mail addresses"
    FRAGMENT = "single letters"
    OVERLONG = f"longer than {MAX_WORD_LENGTH} characters"


@dataclass
class Senses:
    """Each token as the number of a sense, which has a spelling, a folded word and a term.

    The term of punctuation is None. So is that of a token which was joined to the one before it.
    """

    sequence: Integers
    starts: Integers
    spellings: list[str]
    words: list[str]
    terms: list[str | Drop | None]

    def add(self, spelling: str, word: str, term: str | Drop | None) -> int:
        """Return the number of a new sense."""
        self.spellings.append(spelling)
        self.words.append(word)
        self.terms.append(term)
        return len(self.terms) - 1

    def as_terms(self) -> Tokens:
        """Return the tokens as their terms, with a pause for each that does not count."""
        names = [term if isinstance(term, str) else PAUSE for term in self.terms]
        tokens = Tokens(self.sequence, self.starts, self.words, self.starts)
        return tokens.renamed([END, *names[1:]])

    def join_pairs(self, pairs: Phrases) -> None:
        """Make one token of each of these pairs of terms. Where they overlap, the earlier wins."""
        places = self.as_terms().places(pairs, 2)
        run_starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
        places = places[(places - run_starts) % 2 == 0]
        n_senses = len(self.terms)
        codes = self.sequence[places].astype(np.int64) * n_senses + self.sequence[places + 1]
        distinct, which = np.unique(codes, return_inverse=True)
        joined = []
        for first, second in (divmod(code, n_senses) for code in distinct.tolist()):
            term = join(str(self.terms[first]), str(self.terms[second]))
            joined.append(self.add(join(self.spellings[first], self.spellings[second]), term, term))
        self.sequence[places] = np.array(joined, np.int32)[which]
        self.sequence[places + 1] = self.add("", "", None)

    def join_compounds(self, found: Iterable[tuple[int, Phrase, str, str]]) -> None:
        """Make one token of each (place, words, spelling, term) that is still free and counts."""
        is_taken = np.zeros(len(self.sequence), bool)
        rest, numbers = self.add("", "", None), dict[str, int]()
        for place, phrase, spelling, term in found:
            run = slice(place, place + len(phrase))
            was = {self.terms[number] for number in self.sequence[run].tolist()}
            if not is_taken[run].any() and was.isdisjoint((Drop.STOP_PHRASE, Drop.NON_ANSWER)):
                numbers[term] = numbers.get(term) or self.add(spelling, term, term)
                is_taken[run], self.sequence[run] = True, rest
                self.sequence[place] = numbers[term]
