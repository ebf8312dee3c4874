"""What prevalence and effects are estimated from: the documents' unbiased topic proportions."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from bayestopics.analysis.runs import other_runs
from bayestopics.arrays import Array, Floats
from bayestopics.corpus import Corpus
from bayestopics.models import TopicModel, settings
from bayestopics.posterior.unmixing import Calibration, inverse, word_scores
from bayestopics.storage.memory import require_memory

WEIGHTINGS = ("documents", "tokens")
_MOST_WORK, _FEWEST_DRAWS = 2e10, 4  # Draws times documents times topics squared.
_TRACE, _LEAST_KEPT = 1e-9, 0.01


class Proportions:
    """An estimate of each document's θ, over the topics in use, as in `posterior.unmixing`.

    Attributes
    ----------
    values : array of shape (D, topics in use)
    weights : array of shape (D,)
        1 for each document, or its tokens; 0 if it is empty.
    """

    def __init__(self, model: TopicModel, corpus: Corpus, weighting: str = "documents") -> None:
        self.model, self.corpus = model, corpus
        self.weighting = settings.choice(weighting, "weighting", WEIGHTINGS)
        self.topics = np.flatnonzero(~model.empty_topics_)
        self.weights = self._weights(corpus.lengths)
        require_memory(
            32 * len(corpus) * len(self.topics),
            f"unmixing {len(corpus):,} documents",
            "use a sample of them",
        )
        self._calibration: Calibration | None = None
        self._dropped = self._dropped_tokens()
        values = self._unmixed()
        self._kept = None
        if len(self._dropped):
            # A share of what remains is a ratio, and so a document weighs by its denominator.
            self._kept = np.maximum(1 - values[:, -1:], _LEAST_KEPT)
            self._mean = self.weights @ values[:, :-1] / (self.weights @ values[:, :-1]).sum()
            self.weights *= self._kept[:, 0]
        self.values = self._without_dropped(values)

    def _weights(self, lengths: Any) -> Floats:
        return np.asarray(lengths if self.weighting == "tokens" else lengths > 0, np.float64)

    def _counts(self) -> Floats:
        """Return the training tokens by topic and word."""
        return self.model.result_.posterior.word_counts(self.topics) + _TRACE

    def _dropped_tokens(self) -> Floats:
        """Return one more topic, of the tokens that dropped topics held, or else no row."""
        model, before = self.model, self.model.result_.unedited
        if not model.mixes_topics or before is None or (before.groups >= 0).all():
            return np.zeros((0, len(model.vocabulary_)))
        rest = before.posterior.word_counts(np.flatnonzero(before.groups < 0)).sum(axis=0) + _TRACE
        return np.asarray(rest[None] / rest.sum())

    def _without_dropped(self, values: Floats) -> Floats:
        if self._kept is None:
            return values
        values = values[:, :-1]
        return np.asarray(self._mean + (values - np.outer(values.sum(1), self._mean)) / self._kept)

    def _unmixed(self) -> Floats:
        model, corpus = self.model, self.corpus
        is_own = model.was_fitted_to(corpus)
        if model.draws_ and not model.mixes_topics:
            own = model.doc_topic_[:, self.topics]
            signals = own if is_own else np.asarray(model.transform(corpus))[:, self.topics]
            return np.asarray(signals @ self._calibrate(own))
        if model.draws_ and is_own:
            topics = np.vstack([model.topic_word_[self.topics], self._dropped])
            signals = self._signals(word_scores(topics, self._frequencies))
            return np.asarray(signals @ self._calibrate(signals))
        # Where much of a topic is prior, only its counts tell how its tokens score.
        return self._by_words(self._counts())

    def _calibrate(self, signals: Floats) -> Floats:
        draws, lengths = self.model.draws_, self.model.doc_lengths_
        assert draws is not None

        def counts(runs: Iterator[sparse.csr_matrix]) -> Iterator[Array]:
            start = 0
            for run in runs:
                table = run.toarray()[:, self.topics]
                if len(self._dropped):
                    rest = lengths[start : start + len(table)] - table.sum(axis=1)
                    table = np.column_stack([table, rest])
                start += len(table)
                yield table

        work = max(signals.shape) * len(self.topics) ** 2
        step = max(1, int(len(draws) // max(_FEWEST_DRAWS, _MOST_WORK / work)))
        some = map(counts, islice(draws.doc_tables(), 0, None, step))
        self._calibration = Calibration.of(some, signals, self._weights(lengths))
        return self._calibration.unmixer

    def _shares(self) -> Iterator[sparse.csr_matrix]:
        for batch in self.corpus.batches():
            shares = batch.counts.astype(np.float64)
            shares.data /= np.repeat(np.ravel(shares.sum(axis=1)), np.diff(shares.indptr))
            yield shares

    @cached_property
    def _frequencies(self) -> Floats:
        totals: Any = self.corpus.word_totals
        if self.weighting == "documents":
            totals = sum(np.ravel(shares.sum(axis=0)) for shares in self._shares())
        return np.asarray(totals / max(1, totals.sum()))

    def _signals(self, scores: Floats) -> Floats:
        return np.concatenate([shares @ scores for shares in self._shares()])

    def _by_words(self, topics: Floats) -> Floats:
        """Unmix with the topics taken as known."""
        topics = np.vstack([topics / topics.sum(axis=1, keepdims=True), self._dropped])
        scores = word_scores(topics, self._frequencies)
        return self._signals(scores) @ inverse(topics @ scores)

    def topic_variances(self, estimates: Floats) -> Floats:
        """Return what the topics' own uncertainty adds to the variances of rows of estimates."""
        if self._calibration is None:
            return np.zeros_like(estimates)
        padded = np.pad(estimates, ((0, 0), (0, len(self._dropped))))
        return self._calibration.variances(padded)[:, : len(self.topics)]

    def in_other_runs(self, estimate: Callable[[Floats], Floats]) -> Iterator[Floats]:
        """Yield a linear estimate as each other run gives it: NaN for a topic that the run lacks.

        Only a run's topics are at hand, so ours moves by the difference that they make.
        """

        def given(topics: Floats) -> Floats:
            return estimate(self._without_dropped(self._by_words(topics)))

        rest = None
        for topics, is_found in other_runs(self.model):
            if rest is None:
                rest = estimate(self.values) - given(self.model.topic_word_[self.topics])
            yield np.where(is_found, rest + given(topics), np.nan)
