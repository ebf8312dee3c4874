"""What a fitted model says of new documents: their topics, their scores, and made-up ones."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.models import conditioning, documents, editing, settings
from bayestopics.models.frames import as_asked
from bayestopics.models.new_documents import RowFunction, rows_of
from bayestopics.models.summarised import Summarised
from bayestopics.posterior.predictive import METHODS, Predictive, tokens_scored
from bayestopics.reading.coercion import matched
from bayestopics.simulate import Simulation, lda
from bayestopics.storage.atomic import StrPath
from bayestopics.storage.scratch import stacked

# New text always has a few unknown words. Past this share, a score says little about the text.
_UNKNOWN_WORTH_A_WARNING = 0.2


class Predictor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Summarised):
    """A model that applies its topics to new documents."""

    @property
    @abstractmethod
    def predictive_(self) -> Predictive:
        """The part of the fit that new documents need."""

    def match(self, X: Any, client: Any = None) -> Corpus:
        """Return new documents in the model's columns, with their `unknown` tokens counted."""
        return matched(X, self.result_.training.target, self.n_jobs or 1, client)

    def has_learned(self, X: Any) -> Array:
        """Tell which of these documents the model has learned from, in any order or company.

        A short text that someone else might write too counts only beside others that were learned
        with it.
        """
        return self.result_.training.learned.holds(self.match(X))

    def remember(self, corpus: Corpus) -> Self:
        """Give a model of version 0.2.0 or earlier its training corpus, for `has_learned`.

        Without that it knows its documents only if all of them come again, in the same order.
        """
        if not self.was_fitted_to(corpus):
            raise InputError("the corpus is not the one that the model was fitted to")
        if not (fit := self.result_).training.learned.lots:
            topics = (fit.unedited or fit).posterior.topic_word
            self._result = replace(fit, training=fit.training.remembering(corpus, topics))
        return self

    def with_covariates(self, corpus: Corpus) -> Corpus:
        """Return documents with the array of covariates that the model's prior reads, if any."""
        return conditioning.with_covariates(corpus, self.result_.training)

    def transform(self, X: Any, *, client: Any = None) -> Floats:
        """Return the topic proportions of new documents, in rows that sum to 1.

        The result is deterministic, and a document's row does not depend on the others.

        Parameters
        ----------
        X : Corpus, count matrix, or list of strings or of token lists
        client : dask.distributed.Client, optional
            A cluster to run on, with the same result. A corpus on disk is read by the workers.
        """
        corpus = self.match(X, client)
        rows = stacked(self.transform_in_runs(corpus, client), len(corpus))
        return as_asked(self, rows, corpus)

    def transform_in_runs(self, X: Any, client: Any = None) -> Iterator[Floats]:
        """Yield the rows of `transform` in runs, as they are ready, so that none need be kept."""
        corpus = self.with_covariates(self.match(X))
        return rows_of(self._proportions, corpus, self.topic_word_, self.n_jobs, client)

    @property
    def _proportions(self) -> RowFunction:
        own, before = self.predictive_, self.result_.unedited
        if before is None:
            return own.proportions
        return partial(editing.proportions, self.unedited_.predictive_, before.groups, own)

    def _rows(self, function: RowFunction, corpus: Corpus) -> Array:
        """Stack a function's rows for a matched corpus, which is never in memory all at once."""
        corpus = self.with_covariates(corpus)
        return stacked(rows_of(function, corpus, self.topic_word_, self.n_jobs, None), len(corpus))

    def typical_documents(self, n: int = 5, *, corpus: Corpus | None = None) -> pd.DataFrame:
        """Return each topic's `n` documents with the largest proportions; of equals, the longest.

        The columns are `topic`, `rank`, `id`, `position` (the row, from 0) and `proportion`. An
        empty topic has no rows, and a class of the mixture lists only its own members. With a
        `corpus`, of training documents or new ones, they come from it, and copies are passed over.
        """
        corpus = None if corpus is None else self.match(corpus)
        is_own = corpus is None or self.was_fitted_to(corpus)
        rows = self.doc_topic_ if is_own else np.asarray(self.transform(corpus))
        return documents.typical_documents(self.result_, n, corpus, rows)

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
        corpus = self.match(X)
        return np.zeros(len(corpus), np.int64) if corpus.unknown is None else corpus.unknown

    def _scores(self, X: Any, method: str) -> tuple[Floats, Integers]:
        """Return each document's log probability, and the number of tokens that it is of."""
        settings.choice(method, "method", METHODS)
        corpus = self.match(X)
        lost, lengths = 0 if corpus.unknown is None else int(corpus.unknown.sum()), corpus.lengths
        if lost > _UNKNOWN_WORTH_A_WARNING * (lost + lengths.sum()):
            warnings.warn(
                f"{lost:,} tokens ({lost / (lost + lengths.sum()):.0%}) are words that the model "
                "does not know, and are not scored",
                stacklevel=3,
            )
        scores = self._rows(partial(self.predictive_.scores, method=method), corpus)
        return scores, tokens_scored(lengths, method)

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
            vocabulary=self.vocabulary_ if self.result_.training.has_words else None,
            out=out,
            random_state=rng,
        )

    def _process(self) -> Callable[..., Simulation]:
        """Return the generative process, with its fitted mixing parameters: LDA's by default."""
        return partial(lda, doc_topic_prior=self.doc_topic_prior_)
