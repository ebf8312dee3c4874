"""From a codebook to a prior on words, and to a start that puts its topics in their places."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus, Recipe
from bayestopics.corpus.counts import totals
from bayestopics.corpus.target import Target
from bayestopics.errors import InputError, warn
from bayestopics.inference.plan import Plan
from bayestopics.inference.start import smoothed
from bayestopics.reading.codebook import Codebook
from bayestopics.results.keywords import Keyword, marks

# A keyword weighs as much as its tokens in the corpus. Rare ones could not hold a topic, so they
# are scaled up to this part of an even share of the text, by at most this factor.
_LEAST_WEIGHT, _MOST_SCALING = 0.03, 5
_BACKGROUND = 0.1  # The share of a starting topic that is any word of the corpus.
_MOST_LISTED = 30
_NO_PHRASE = "it is no phrase of the corpus"


def found_in(corpus: Corpus, codebook: Codebook | None) -> list[Keyword]:
    """Look each keyword up as the text was read. Warn of missing ones; refuse a topic with none."""
    if codebook is None:
        return []
    if not corpus.has_words:
        raise InputError("keywords need a vocabulary, and these counts came with no words")
    finder, keywords = _Finder(corpus), []
    for topic, (name, texts) in enumerate(codebook.items()):
        own = [Keyword(topic, name, text, *finder.find(text)) for text in texts]
        if not any(keyword.words for keyword in own):
            raise InputError(f"the topic {name!r} is left with no keyword: {_notes(own)}")
        keywords += own
    if noted := [keyword for keyword in keywords if keyword.note]:
        warn(f"not every keyword could be used as it is: {_notes(noted)}")
    return keywords


def _notes(keywords: Sequence[Keyword]) -> str:
    by_note: dict[str, list[str]] = {}
    for keyword in keywords[:_MOST_LISTED]:
        by_note.setdefault(keyword.note, []).append(repr(keyword.text))
    parts = [f"{', '.join(dict.fromkeys(texts))}: {note}" for note, texts in by_note.items()]
    n_more = len(keywords) - _MOST_LISTED
    parts += [f"and {n_more:,} more"] * (n_more > 0)
    has_phrase = any(note.startswith(_NO_PHRASE) for note in by_note)
    return "; ".join(parts) + ". --dictionary keeps a phrase whole" * has_phrase


class _Finder:
    """Finds a keyword among the words that a corpus uses."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._target = corpus, Target.like(corpus)
        self._recipe = corpus.recipe or Recipe(version=1)
        # Counts and token lists from elsewhere may have capitals, and "_" in their phrases.
        self._words: dict[str, list[str]] = {}
        for column in np.flatnonzero(corpus.word_totals).tolist():
            word = corpus.vocabulary[column]
            self._words.setdefault(_loose(word), []).append(word)
        self._phrases: dict[str, list[str]] = {}  # By each of their words.
        for line, words in self._words.items() if self._recipe.phrases else ():
            for part in line.split() if " " in line else ():
                self._phrases.setdefault(part, []).extend(words)
        self._lines = "\n".join(self._words | self._phrases)

    def find(self, text: str) -> tuple[list[str], str]:
        """Return the words that a keyword stands for, and a note if they may not be those meant."""
        loose = _loose(self._recipe.fold(text))
        if "*" in text:
            return self._fitting(loose)
        found, vocabulary = self._target.look_up(text), self._corpus.vocabulary
        columns = [column for _, column in found if isinstance(column, int)]
        words = [vocabulary[column] for column in columns if self._corpus.word_totals[column]]
        if len(found) == 1:  # The word may have gone into phrases altogether.
            terms = words or [str(term) for *_, term in self._recipe.readings(text)]
            if whole := self._with_phrases([_loose(term) for term in terms]):
                return whole, ""
        if loose in self._words:
            return self._words[loose], ""
        if words:
            return words, f"{_NO_PHRASE}, and counts as {' and '.join(words)}"
        reasons = [reason for _, reason in found if isinstance(reason, str)]
        return [], next(iter(reasons), "no document has it")

    def _fitting(self, pattern: str) -> tuple[list[str], str]:
        if not pattern.strip("* "):
            return [], "a pattern needs a letter or two"
        words = self._with_phrases(_matching(pattern, self._lines))
        if common := _matching(pattern, "\n".join(sorted(self._recipe.common_words))):
            return words, f"it misses {common[0]}, which is in too many documents (--max-share)"
        if words:
            return words, ""
        return [], _NO_PHRASE if " " in pattern else "no word of the vocabulary fits the pattern"

    def _with_phrases(self, lines: list[str]) -> list[str]:
        found = (self._words.get(line, []) + self._phrases.get(line, []) for line in lines)
        return list(dict.fromkeys(word for words in found for word in words))


def _matching(pattern: str, lines: str) -> list[str]:
    """A * stands for any letters within a word."""
    first, *middle, last = map(re.escape, re.split(r"\*+", pattern))
    inner = "".join(rf"(?>\S*?{part})" for part in middle)
    return re.findall(rf"(?m)^{first}{inner}\S*{last}$", lines)


def _loose(word: str) -> str:
    return " ".join(word.casefold().replace("_", " ").split())


def seeded(plan: Plan, keywords: Sequence[Keyword], weight: float) -> tuple[Plan, Floats]:
    """Return the plan with the keywords in its prior, and a first row for each keyword topic."""
    corpus = plan.corpus
    if not keywords:
        return plan, np.zeros((0, corpus.shape[1]))
    is_keyword = marks(keywords, corpus.vocabulary, len(plan.priors.docs.alpha))
    priors = plan.priors.with_pseudo(pseudo_counts(corpus, is_keyword, weight))
    return replace(plan, priors=priors), starting_topics(corpus, is_keyword)


def pseudo_counts(
    corpus: Corpus, is_keyword: sparse.csr_matrix, weight: float
) -> sparse.csr_matrix:
    """Return the prior's counts by word and topic."""
    counts = is_keyword.multiply(corpus.word_totals[:, None]).tocsr()
    least = _LEAST_WEIGHT * corpus.lengths.sum() / counts.shape[1]
    scales = np.clip(least / np.maximum(totals(counts, 0), 1), 1, _MOST_SCALING)
    counts.data = np.rint(counts.data * scales[counts.indices]).astype(np.int64)
    counts.data = np.ceil(counts.data * weight).astype(np.int64)
    return counts


def starting_topics(corpus: Corpus, is_keyword: sparse.csr_matrix) -> Floats:
    """Start each keyword topic as what sets the documents with its keywords apart.

    From a random start, topics form with no regard to a few keywords, and keep their places.
    """
    n_words, n_pinned = is_keyword.shape[0], int(is_keyword.indices.max()) + 1
    sums, usual = np.zeros((n_words, n_pinned)), np.zeros(n_words)
    for batch in corpus.batches():
        # No long document, and no word that one repeats, may stand for a whole topic.
        counts = batch.counts.astype(np.float64).log1p()
        lengths = np.maximum(np.ravel(counts.sum(axis=1)), 1)
        hits = sparse.diags(lengths**-1.5) @ counts @ is_keyword[:, :n_pinned]
        sums += (counts.T @ hits).toarray()
        usual += counts.T @ (1 / lengths)
    own, usual = (sums / np.maximum(sums.sum(axis=0), 1e-300)).T, usual / usual.sum()
    # Rounded, so that it does not depend on how the corpus was cut into batches.
    excess = np.maximum(own - usual, 0).round(9) + 1e-12 * is_keyword[:, :n_pinned].T.toarray()
    excess /= excess.sum(axis=1, keepdims=True)
    return np.asarray(_BACKGROUND * smoothed(corpus.word_totals) + (1 - _BACKGROUND) * excess)
