"""What every model says about documents it has not seen: scores, and simulated ones."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.inference.threads import Threads
from bayestopics.models import settings
from bayestopics.models.fitted import Fitted
from bayestopics.posterior.content import halves
from bayestopics.posterior.heldout import predictive_log_likelihood
from bayestopics.simulate import Simulation, lda
from bayestopics.storage.atomic import StrPath

METHODS = ("whole", "completion")
# New text always has a few unknown words. Past this share, a score says little about the text.
_UNKNOWN_WORTH_A_WARNING = 0.2


class Scoring(Fitted, ABC):
    """The held-out scores of a `TopicModel`, and its generative process."""

    _has_words: bool

    @abstractmethod
    def _log_likelihoods(self, counts: sparse.csr_matrix, threads: Threads) -> Floats:
        """Return ln p(w) of each whole document, for counts in the model's columns."""

    @abstractmethod
    def _proportions(self, counts: sparse.csr_matrix, threads: Threads) -> Floats:
        """Return the rows of `transform` for counts in the model's columns."""

    @abstractmethod
    def _match(self, X: Any) -> tuple[Corpus, Integers]:
        """Return new data in the model's columns, and each document's unknown tokens."""

    @abstractmethod
    def _by_chunk(
        self, corpus: Corpus, function: Callable[[sparse.csr_matrix, Threads], Array]
    ) -> Array:
        """Stack a function's rows for a matched corpus."""

    def score_samples(self, X: Any, method: str = "whole") -> Floats:
        """Return the log probability of each document, in nats.

        Words outside the vocabulary are left out: `unknown_tokens` counts them. An empty document
        scores 0, and an impossible one -inf. No score depends on the other documents.

        Parameters
        ----------
        X : Corpus, count matrix, or list of strings or of token lists
        method : {"whole", "completion"}, default "whole"
            The probability of all of a document's words, with its topics integrated out; or that
            of each token in a random half, given the other half.
        """
        return self._scores(X, method)[0]

    def per_word_log_likelihood(self, X: Any, unit: str = "nats", method: str = "whole") -> Floats:
        """Return each document's ln p(w) per token scored, or with `unit="bits"` its -log2 p(w).

        So more nats are better, and fewer bits. A document with no token to score gets NaN.
        """
        scale = {"nats": 1, "bits": -1 / np.log(2)}[settings.choice(unit, "unit", ("nats", "bits"))]
        scores, tokens = self._scores(X, method)
        per_word: Floats = scale * scores / np.where(tokens > 0, tokens, np.nan)
        return per_word

    def perplexity(self, X: Any, method: str = "whole") -> float:
        """Return exp(-Σ ln p(w) / Σ tokens scored), which is lower for a better model.

        To compare models whose vocabularies differ, use `bayestopics.evaluate`.
        """
        scores, tokens = self._scores(X, method)
        if not tokens.any():
            raise InputError(
                "there is nothing to score: no document has a word that the model knows"
            )
        with np.errstate(over="ignore"):
            return float(np.exp(-scores.sum() / tokens.sum()))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the total log probability of whole documents, which `GridSearchCV` maximises."""
        return float(self._scores(X, "whole")[0].sum())

    def unknown_tokens(self, X: Any) -> Integers:
        """Count each document's tokens that the vocabulary lacks, and that are thus not scored."""
        return self._match(X)[1]

    def _scores(self, X: Any, method: str) -> tuple[Floats, Integers]:
        """Return each document's log probability, and the number of tokens that it is of."""
        settings.choice(method, "method", METHODS)
        corpus, unknown = self._match(X)
        lost, lengths = int(unknown.sum()), corpus.lengths
        if lost > _UNKNOWN_WORTH_A_WARNING * (lost + lengths.sum()):
            warnings.warn(
                f"{lost:,} tokens ({lost / (lost + lengths.sum()):.0%}) are words that the model "
                "does not know, and are not scored",
                stacklevel=3,
            )
        scores = self._by_chunk(corpus, partial(self._score_counts, method=method))
        return scores, tokens_scored(lengths, method)

    def _score_counts(self, counts: sparse.csr_matrix, threads: Threads, method: str) -> Floats:
        if method == "whole":
            return self._log_likelihoods(counts, threads)
        seen, scored = halves(counts, self.vocabulary_)
        return predictive_log_likelihood(scored, self.topic_word_, self._proportions(seen, threads))

    def _restricted(self, columns: Integers) -> Self:
        """Return a copy for scoring, whose topics are conditioned on using only these words."""
        if np.array_equal(columns, np.arange(len(self.vocabulary_))):
            return self
        model, kept = copy.copy(self), self.topic_word_[:, columns]
        masses = kept.sum(axis=1)
        if not masses.all():
            raise InputError("a model gives no probability to the words that all the models know")
        model.topic_word_, model._concentration = (
            kept / masses[:, None],
            self._concentration * masses,
        )
        model.vocabulary_ = [self.vocabulary_[column] for column in columns]
        model.word_totals_ = self.word_totals_[columns]
        return model

    def simulate(
        self,
        n_documents: int | None = None,
        lengths: Any = None,
        *,
        out: StrPath | None = None,
        random_state: Any = None,
    ) -> Simulation:
        """Draw new documents from the fitted topics.

        Parameters
        ----------
        n_documents : int, optional
            By default, as many as `lengths` lists, or as the model was fitted to.
        lengths : int, or one int per document, optional
            By default they are drawn from the lengths of the training documents.
        out : path, optional
            Write the corpus to this file piece by piece, and return it from there.
        random_state : int or numpy.random.Generator, optional
        """
        check_is_fitted(self)
        rng = np.random.default_rng(random_state)
        if n_documents is None:
            n_documents = len(lengths if np.ndim(lengths) else self.doc_lengths_)
        if lengths is None:
            n_documents = settings.whole_number(n_documents, "n_documents")
            lengths = rng.choice(self.doc_lengths_, n_documents)
        return self._process()(
            n_documents,
            lengths,
            topic_word=self.topic_word_.copy(),
            vocabulary=self.vocabulary_ if self._has_words else None,
            out=out,
            random_state=rng,
        )

    def _process(self) -> Callable[..., Simulation]:
        """Return the generative process, with its fitted mixing parameters: LDA's by default."""
        return partial(lda, doc_topic_prior=self.doc_topic_prior_)


def tokens_scored(lengths: Integers, method: str) -> Integers:
    """Return how many of each document's tokens a method scores."""
    return lengths if method == "whole" else lengths - lengths // 2
