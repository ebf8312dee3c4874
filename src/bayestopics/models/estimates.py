"""A fitted model's topics, proportions and sizes, with their credible intervals."""

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from bayestopics.arrays import Floats, Integers
from bayestopics.inference.threads import Threads
from bayestopics.models import settings
from bayestopics.models.fitted import Fitted
from bayestopics.posterior.intervals import (
    Bounds,
    membership_intervals,
    pared,
    row_intervals,
    weighted_mean_intervals,
    with_weights,
)
from bayestopics.posterior.rankings import RANKINGS, ranked_words


class Estimates(Fitted):
    """Intervals come from a sampler's kept draws, or else from the Dirichlet posterior or q."""

    def topics(
        self,
        n_words: int = 10,
        *,
        by: str = "probability",
        weight: float | None = None,
        unit: str = "probability",
        level: float | None = None,
    ) -> pd.DataFrame:
        """Return each topic's best words: `topic`, `rank`, `word` and `probability`.

        Parameters
        ----------
        n_words : int, default 10
        by : {"probability", "relevance", "lift", "frex"}, default "probability"
            The ranking; the last three add a column with their score. Lift is φ_kv over the word's
            share of the corpus; relevance is w ln φ_kv + (1 − w) ln lift; FREX is the harmonic
            mean of the word's quantiles in the topic by probability and by exclusivity.
        weight : float, optional
            The weight w on probability, from 0 to 1: 0.6 for relevance and 0.5 for FREX.
        unit : {"probability", "shannons"}, default "probability"
            With "shannons", a column of −log2 φ_kv takes the place of `probability`.
        level : float, optional
            Add `lower` and `upper`, the bounds of a credible interval in the same unit.

        Examples
        --------
        >>> from bayestopics import Unigram
        >>> Unigram(0).fit([["rain", "rain", "wind", "sun"]]).topics(2, unit="shannons")
           topic  rank  word  shannons
        0      0     1  rain       1.0
        1      0     2   sun       2.0
        """
        check_is_fitted(self)
        n_words = settings.whole_number(n_words, "n_words")
        settings.choice(by, "by", RANKINGS)
        settings.choice(unit, "unit", ("probability", "shannons"))
        top, scores = ranked_words(self.topic_word_, self.word_frequencies_, n_words, by, weight)
        values = {unit: np.take_along_axis(self.topic_word_, top, axis=1)}
        if level is not None:
            lower, upper = self._word_bounds(level, top)
            values["lower"], values["upper"] = (
                (upper, lower) if unit == "shannons" else (lower, upper)
            )
        if unit == "shannons":
            with np.errstate(divide="ignore"):
                values = {name: 0 - np.log2(value) for name, value in values.items()}
        if by != "probability":
            values[by] = scores
        topic, rank = np.indices(top.shape).reshape(2, -1)
        words = [self.vocabulary_[word] for word in top.flat]
        columns = {name: value.ravel() for name, value in values.items()}
        return self.with_names(
            pd.DataFrame({"topic": topic, "rank": rank + 1, "word": words} | columns)
        )

    def topic_word_interval(self, level: float = 0.9) -> Bounds:
        """Return the lower and the upper bounds, each K × V, of the words' credible intervals.

        Those of `method="vb"` and `"online"` are too narrow.
        """
        check_is_fitted(self)
        return self._word_bounds(level, None)

    def doc_topic_interval(self, level: float = 0.9) -> Bounds:
        """Return the lower and the upper bounds, each D × K, of the training documents' θ.

        In the mixture a proportion is 0 or 1, so the interval is [0, 1] while the class is in doubt
        at this level, and otherwise runs from its probability to the value that is credible.
        """
        check_is_fitted(self)
        if not self.mixes_topics:
            return membership_intervals(self.doc_topic_, level)
        with self._threads() as threads:
            if self.draws_:
                tables = [draw.doc_counts for draw in self.draws_]
                return row_intervals(tables, self.doc_topic_prior_, level, threads)
            return row_intervals([self._doc_dirichlet], self._no_doc_prior, level, threads)

    def topic_sizes(self, level: float | None = 0.9) -> pd.DataFrame:
        """Return `topic`, `size` and, unless `level` is None, `lower` and `upper`.

        In LDA a size is the topic's share of the text: the mean of the documents' proportions,
        weighted by their lengths. In the mixture it is the class's weight.
        """
        check_is_fitted(self)
        table = pd.DataFrame({"topic": range(len(self.topic_word_)), "size": self._sizes})
        if level is not None:
            table["lower"], table["upper"] = self._size_bounds(level)
        return self.with_names(table)

    @property
    def _sizes(self) -> Floats:
        if self.mixes_topics:
            runs = with_weights(self.doc_topic_, self._token_shares)
            return np.asarray(sum(np.einsum("d,dk->k", shares, run) for run, shares in runs))
        return np.asarray(self.class_weights_)  # type: ignore[attr-defined]

    def _size_bounds(self, level: float) -> Bounds:
        weights, prior = self._token_shares, self.doc_topic_prior_
        if not self.draws_:
            return weighted_mean_intervals(
                [self._doc_dirichlet], self._no_doc_prior, weights, level
            )
        if self.mixes_topics:
            return weighted_mean_intervals(self.draws_.doc_tables(), prior, weights, level)
        members = [np.asarray(draw.doc_counts.sum(axis=0)) for draw in self.draws_]
        lower, upper = row_intervals(members, prior, level, Threads(1))
        return lower[0], upper[0]

    def _word_bounds(self, level: float, columns: Integers | None) -> Bounds:
        if self.draws_:
            tables, prior = [], np.append(self._word_priors, [0] * (columns is not None))
            for counts in self.draws_.word_tables():
                tables.append(counts.T.tocsr() if columns is None else pared(counts.T, columns))
        else:
            tables, prior = [self.components_], np.zeros(len(self.vocabulary_))
        with self._threads() as threads:
            return row_intervals(tables, prior, level, threads, columns)

    @property
    def _doc_dirichlet(self) -> Floats:
        """The parameters of q(θ). With the unigram's one topic, any will do."""
        return getattr(self, "doc_topic_dirichlet_", self.doc_topic_)

    @property
    def _no_doc_prior(self) -> Floats:
        return np.zeros(len(self.topic_word_))

    @property
    def _token_shares(self) -> Floats:
        return np.asarray(self.doc_lengths_ / self.doc_lengths_.sum())

    def _threads(self) -> Threads:
        return Threads(getattr(self, "n_jobs", 1))
