"""Answers that are nothing but a stock non-answer, such as "n/a" or "Sorry, don't know"."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from bayestopics.corpus.lexicon.languages import spelled_out, table
from bayestopics.corpus.lexicon.scanning import MARKS
from bayestopics.corpus.lexicon.tokens import Phrase, Phrases, StoredPhrases, Tokens

_MAX_TOKENS = 24


@dataclass(frozen=True)
class NonAnswers:
    """The stock phrases, and the fillers that may stand anywhere among them."""

    answers: StoredPhrases = field(default=Phrases())
    fillers: frozenset[str] = frozenset()

    @classmethod
    def of(cls, languages: Sequence[str], words_of: Callable[[str], Phrase]) -> Self:
        """Return those of these languages and of English, whose "n/a" is written everywhere."""
        codes = ("en", *languages) if languages else ()
        entries = [table("non_answers").get(code, {}) for code in codes]
        answers = spelled_out(pattern for entry in entries for pattern in entry.get("answers", ()))
        fillers = frozenset(words_of(" ".join(entry.get("fillers", "") for entry in entries)))
        phrases = (words_of(" ".join(answer)) for answer in answers)
        bare = (tuple(word for word in phrase if word not in fillers) for phrase in phrases)
        return cls(Phrases(filter(None, bare)), fillers)

    @cached_property
    def _words(self) -> frozenset[str]:
        return self.fillers.union(MARKS, *self.answers)

    def runs(self, folded: Tokens) -> Iterator[slice]:
        """Yield the paragraphs that are non-answers. Each cell of a row's text is a paragraph."""
        starts = folded.paragraphs
        is_short = starts[1:] - starts[:-1] <= _MAX_TOKENS
        if not (self.answers and is_short.any()):
            return
        is_stock = folded.among(self._words)[folded.sequence]
        is_candidate = is_short & np.logical_and.reduceat(is_stock, starts[:-1])
        for paragraph in is_candidate.nonzero()[0].tolist():
            run = slice(*starts[paragraph : paragraph + 2])
            words = (folded.words[n] for n in folded.sequence[run].tolist() if n >= len(MARKS))
            if self._is_made_of_answers(tuple(w for w in words if w not in self.fillers)):
                yield run

    def _is_made_of_answers(self, words: Phrase) -> bool:
        ends = [0]
        for end in range(1, len(words) + 1):
            if any(words[start:end] in self.answers for start in ends):
                ends.append(end)
        return ends[-1] == len(words) > 0
