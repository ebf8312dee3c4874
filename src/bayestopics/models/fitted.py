"""The state of a model, which is one `Fit`, and the attributes that read it."""

from abc import ABC
from copy import copy
from dataclasses import replace
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus, Recipe
from bayestopics.corpus.encoder import Encoder
from bayestopics.models import keyword_support, refitting, settings
from bayestopics.models.keywords import codebook_of
from bayestopics.models.privacy import anonymous
from bayestopics.models.result import Fit
from bayestopics.posterior.draws import Draws


def _part(path: str) -> Any:
    """Return a fitted attribute: a part of the model's `Fit`."""
    return property(attrgetter(f"result_.{path}"))


class Fitted(BaseEstimator, ABC):
    """A model's settings and its fit. `TopicModel` describes the attributes."""

    # False for the mixture, where a document has one topic and `doc_topic_` holds probabilities.
    mixes_topics: ClassVar[bool] = True

    _result: Fit

    topic_word_: Floats = _part("posterior.topic_word")
    components_: Floats = _part("posterior.components")
    doc_topic_: Floats = _part("posterior.doc_topic")
    doc_topic_prior_: Floats = _part("posterior.priors.docs.alpha")
    topic_word_prior_: float | Floats = _part("posterior.priors.words.beta")
    n_iter_: int = _part("history.iteration")
    burn_in_: int = _part("history.burn_in")
    converged_: bool = _part("history.converged")
    seed_: int = _part("seed")
    version_: str = _part("version")
    vocabulary_: list[str] = _part("training.vocabulary")
    ids_: list[str] = _part("training.ids")
    index_: pd.Index | None = _part("training.index")
    doc_lengths_: Integers = _part("training.doc_lengths")
    word_totals_: Integers = _part("training.word_totals")
    word_frequencies_: Floats = _part("training.word_frequencies")
    recipe_: Recipe | None = _part("training.recipe")
    encoder_: Encoder | None = _part("training.encoder")
    empty_topics_: Array = _part("empty_topics")
    _n_features_out: int = _part("n_topics")

    @property
    def result_(self) -> Fit:
        if not self.__sklearn_is_fitted__():  # Far quicker than the check that words the error.
            check_is_fitted(self)
        return self._result

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_result")

    @property
    def chains_(self) -> pd.DataFrame:
        rows = [
            (chain, history.iteration, history.burn_in, history.cut_short, history.converged)
            for chain, (history, *_) in enumerate(self.result_.posterior.runs)
        ]
        return pd.DataFrame(rows, columns=["chain", "n_iter", "burn_in", "cut_short", "converged"])

    @property
    def trace_(self) -> pd.DataFrame:
        trace = self.result_.trace
        return trace if "n_chains" in self.result_.identity else trace[trace["chain"] == 0]

    @property
    def n_features_in_(self) -> int:
        return len(self.vocabulary_)

    @property
    def topic_names_(self) -> list[str]:
        """The name of each topic, or "" where it has none."""
        return [name or "" for name in self.result_.names]

    @property
    def edits_(self) -> list[str]:
        return [edit.text for edit in self.result_.edits]

    @property
    def keywords_(self) -> pd.DataFrame:
        return keyword_support.by_keyword(self.result_)

    @property
    def fitted_params_(self) -> dict[str, Any]:
        """The settings that the fit ran with, before any merge or drop changed them."""
        given = self._plain_settings()
        for edit in reversed(self.result_.origin[1]):
            given |= edit.settings or {}
        return given | ({"random_state": self.seed_} if "random_state" in given else {})

    @property
    def moves_(self) -> pd.DataFrame:
        return refitting.moves(self.result_)

    @property
    def draws_(self) -> Draws | None:
        """The states that a sampler kept, as pairs of sparse tables of counts."""
        return self.result_.posterior.draws if self.result_.kind == "sampler" else None

    @property
    def unedited_(self) -> Self:
        """The topics before any merge or drop, as a model for new documents only."""
        if (before := self.result_.unedited) is None:
            return self
        names, posterior = [None] * len(before.groups), before.posterior
        fit = replace(self.result_, posterior=posterior, names=names, unedited=None)
        return self._with(fit, n_components=len(names))

    def was_fitted_to(self, corpus: Corpus) -> bool:
        """Say whether a corpus has the very counts that the model was fitted to."""
        known = self.result_.training
        return corpus.fingerprint in (known.fingerprint, known.counts_fingerprint)

    def anonymise(self, corpus: Corpus | None = None) -> Self:
        """Forget the documents' ids and files, and list no word of under 5 sources from now on.

        Documents go by their rows in the input, from 1. No number changes, so the vocabulary stays
        whole. A model of version 0.2.0 or earlier can list more words with its training `corpus`.
        """
        self._result = anonymous(self.result_, corpus)
        return self

    def _with(self, fit: Fit, **changes: Any) -> Self:
        """Return another model, with this fit and these changes to the settings."""
        other = copy(self)
        other._result = fit
        other.set_params(**changes)
        return other

    def _plain_settings(self) -> dict[str, Any]:
        """Return the settings, with what the fit made of a generator or a file in its place."""
        given, fit = dict(self.get_params()), self.result_
        if isinstance(given.get("random_state"), np.random.RandomState | np.random.Generator):
            given["random_state"] = fit.seed
        beta = settings.by_word(given["topic_word_prior"], self.vocabulary_, "topic_word_prior")
        given["topic_word_prior"] = beta  # A file keeps no Series' index.
        if given.get("keywords") is not None:
            given["keywords"] = codebook_of(fit.keywords)
        return given
