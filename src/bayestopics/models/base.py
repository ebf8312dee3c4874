"""What all the models share: fitting, applying to new documents, saving and loading."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus, Recipe, StoredCorpus
from bayestopics.corpus.indexes import packed, unpacked
from bayestopics.errors import InputError
from bayestopics.inference.algorithm import Algorithm, Problem, State
from bayestopics.inference.checkpoint import Checkpoint
from bayestopics.inference.cluster.chunks import survey
from bayestopics.inference.cluster.connection import Cluster
from bayestopics.inference.grid import LocalGrid
from bayestopics.inference.loop import Chain, Job
from bayestopics.inference.stopping import History, Rule
from bayestopics.inference.threads import Threads
from bayestopics.models import settings
from bayestopics.models.applying import rows_here, rows_on_cluster
from bayestopics.models.display import Display
from bayestopics.models.documents import Documents
from bayestopics.models.fitting import identity, run_chains
from bayestopics.models.frames import as_asked
from bayestopics.models.placing import Footprint, place
from bayestopics.models.scoring import Scoring
from bayestopics.reading import as_corpus
from bayestopics.reading.coercion import match, matched
from bayestopics.storage.archive import read_archive, write_archive
from bayestopics.storage.atomic import StrPath
from bayestopics.storage.scratch import Lazy, stacked
from bayestopics.version import __version__

FORMAT_VERSION = 1
_READ_ON_USE = ("doc_topic", "draws", "snapshots", "extras")  # If they are large.


@dataclass(frozen=True)
class Method(Footprint):
    """An algorithm with its stopping rule, and the defaults that suit them."""

    algorithm: Callable[..., Algorithm]  # Takes a `Problem`, and what `_algorithm` adds.
    rule: Callable[[int, float], Rule]
    max_iter: int
    tol: float
    evaluate_every: int


class TopicModel(
    Display,
    Documents,
    Scoring,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    BaseEstimator,
    ABC,
):
    """The base of `LDA`, `Mixture` and `Unigram`.

    Attributes
    ----------
    topic_word_ : array of shape (K, V)
        The posterior mean of each topic's word probabilities.
    doc_topic_ : array of shape (D, K)
        The posterior mean of each training document's topic proportions.
    doc_topic_prior_ : array of shape (K,)
    topic_word_prior_ : float, or array of shape (V,) if it was given as one
        The priors in force at the end.
    trace_ : DataFrame
        `chain`, `iteration` and `objective`, every `evaluate_every` iterations and at the last.
    n_iter_, burn_in_, converged_ : int, int, bool
        The first chain's iterations, how many were burn-in, and whether the rule stopped it.
    chains_ : DataFrame
        The same for every chain, and whether `max_iter` cut its burn-in short.
    seed_ : int
        The seed, also when it was drawn.
    version_ : str
        The version of bayestopics that made the fit.
    vocabulary_, ids_ : list of str
        The words of the columns, and the ids of the training documents.
    index_ : pandas.Index or None
        The index of training documents that came from pandas.
    doc_lengths_, word_totals_ : arrays of shape (D,) and (V,)
        The training tokens by document and by word.
    recipe_ : Recipe or None
        How text becomes counts.
    """

    # What a model file holds besides the settings. A new name needs a default for older files.
    _STORED = (
        *("topic_word_", "doc_topic_", "doc_topic_prior_", "topic_word_prior_", "seed_"),
        *("vocabulary_", "ids_", "doc_lengths_", "word_totals_", "_has_words", "_summary"),
        *("_concentration", "_draws", "_extras", "_other_topics", "_identity", "_snapshots"),
        *("_chains", "_trace", "_names", "version_"),
    )
    # What grows with the training data, and new documents have no need of.
    _OF_TRAINING = (
        *("doc_topic_", "_unread_doc_topic", "ids_", "index_", "doc_lengths_"),
        *("_draws", "_snapshots", "_other_topics"),
    )
    _unread_doc_topic: Lazy

    @abstractmethod
    def _method(self) -> Method:
        """Return the method that the settings name."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        checkpoint: StrPath | Checkpoint | None = None,
        client: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : Corpus, count matrix, or list of strings or of token lists
        y : ignored
        checkpoint : path, optional
            A file, or an existing folder, to save the state to as the fit runs. The same fit goes
            on from there after a crash, and deletes its checkpoint when it is done.
        client : dask.distributed.Client, optional
            A cluster to run on, with the same result. A corpus on disk is read by the workers.
        """
        self.check_settings()
        given, threads = self.get_params(), Threads(self.n_jobs)
        cluster = None if client is None else Cluster(client)
        if cluster is not None and isinstance(X, StoredCorpus):
            survey(cluster, X)
        corpus = as_corpus(X, threads.count)
        seed = settings.seed(given.get("random_state", 0))
        if given.get("random_state") is not None:
            given["random_state"] = seed
        job = self._job(corpus, seed, threads)
        n_chains = given.get("n_chains", 1)
        open_grid, side_by_side = place(self._method(), job.problem, n_chains, threads, cluster)
        course = identity(type(self).__name__, given, corpus.fingerprint)

        saved = earlier = self._earlier_fit(course) if given.get("warm_start") else None
        keeper = Checkpoint(checkpoint) if isinstance(checkpoint, str | PathLike) else checkpoint
        if keeper is not None:
            saved = keeper.open(course, job.rule.max_iter) or saved
        seed, snapshots = (saved["seed"], saved["snapshots"]) if saved else (seed, [])

        jobs = [
            replace(job, problem=replace(job.problem, seed=seed, chain=chain, open_grid=open_grid))
            for chain in range(n_chains)
        ]
        with threads, cluster or nullcontext():
            chains = run_chains(jobs, snapshots, keeper, bool(given.get("verbose")), side_by_side)
        # Topics that were only taken further keep the names that they were given.
        is_same = earlier and job.rule.continues(History(**earlier["snapshots"][0]["history"]))
        names = self._names if is_same else None
        self._adopt(corpus, chains, seed, course)
        self._names = names or self._names
        if keeper is not None and keeper is not checkpoint:  # Whoever made it clears it.
            keeper.clear()
        if job.rule.tol > 0 and not all(chain.history.converged for chain in chains):
            warnings.warn(
                f"the fit reached max_iter={job.rule.max_iter} before its stopping rule was met: "
                "raise max_iter",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def check_settings(self) -> None:
        """Raise `InputError` for a setting that no corpus could make right."""
        settings.check(self.get_params())
        self._method()

    def _job(self, corpus: Corpus, seed: int, threads: Threads) -> Job:
        """Check the settings against the corpus, and return the first chain's job."""
        given, method = self.get_params(), self._method()
        n_topics, n_words = given.get("n_components", 1), corpus.shape[1]
        max_iter, tol, evaluate_every = (
            getattr(method, name) if given.get(name) is None else given[name]
            for name in ("max_iter", "tol", "evaluate_every")
        )
        alpha = settings.prior(given.get("doc_topic_prior"), "doc_topic_prior", n_topics, "topic")
        problem = Problem(
            corpus,
            int(n_topics),
            None if alpha is None else np.full(n_topics, alpha),
            self._word_prior(n_words),
            seed,
            0,
            int(max_iter),
            given.get("n_blocks"),
            partial(LocalGrid, threads),
        )
        rule = method.rule(problem.max_iter, tol)
        return Job(self._algorithm(method, problem), problem, rule, int(evaluate_every))

    def _algorithm(self, method: Method, problem: Problem) -> Callable[[Problem], Algorithm]:
        """Return the method's algorithm, with any settings that only it has."""
        return method.algorithm

    def _word_prior(self, n_words: int) -> float | Floats | None:
        return settings.prior(self.topic_word_prior, "topic_word_prior", n_words, "word")

    def _earlier_fit(self, course: dict[str, Any]) -> State | None:
        """Return the state that `warm_start` goes on from, if the model has been fitted."""
        if not hasattr(self, "_identity"):
            return None
        free = ("tol", "n_chains")
        differs = [
            key for key in course if key not in free and course[key] != self._identity.get(key)
        ]
        if differs:
            raise InputError(
                f"only the same fit can be continued, and this has another {', '.join(differs)}"
            )
        return {"seed": self.seed_, "snapshots": self._snapshots}

    def _adopt(self, corpus: Corpus, chains: list[Chain], seed: int, course: State) -> None:
        """Take the results of the first chain, and what it takes to judge them by the others."""
        first = chains[0].estimate
        self.topic_word_, self.doc_topic_ = first.topic_word, first.doc_topic
        self.doc_topic_prior_, self.topic_word_prior_ = first.alpha, first.beta
        self._concentration, self._draws, self._extras = (
            first.concentration,
            first.draws,
            first.extras,
        )
        self._other_topics = [chain.estimate.topic_word.astype(np.float32) for chain in chains[1:]]
        self._snapshots: list[State] = [chain.snapshot for chain in chains]
        self._identity: State = course
        self._chains = {
            "chain": list(range(len(chains))),
            "n_iter": [chain.history.iteration for chain in chains],
            "burn_in": [chain.history.burn_in for chain in chains],
            "cut_short": [chain.history.cut_short for chain in chains],
            "converged": [chain.history.converged for chain in chains],
        }
        self._trace = {
            "chain": np.repeat(np.arange(len(chains)), [len(chain.trace) for chain in chains]),
            "iteration": np.concatenate([list(chain.trace) for chain in chains]),
            "objective": np.concatenate([list(chain.trace.values()) for chain in chains]),
        }
        self.seed_, self.version_ = seed, __version__
        self._names = [None] * len(first.topic_word)
        self.vocabulary_, self.ids_ = list(corpus.vocabulary), list(corpus.ids)
        self.index_ = corpus.index
        self.doc_lengths_, self.word_totals_ = corpus.lengths.copy(), corpus.word_totals.copy()
        self.recipe_, self._has_words = corpus.recipe, corpus.has_words
        self._summary = str(corpus.summary)
        self._measure_support(corpus)

    @cached_property
    def doc_topic_(self) -> Floats:  # type: ignore[override]
        # `fit` sets the attribute itself. A large one is read from a model file on first use.
        check_is_fitted(self)
        return np.asarray(self._unread_doc_topic)

    @property
    def trace_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(self._trace)

    @property
    def chains_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(self._chains)

    @property
    def n_iter_(self) -> int:
        return int(self.chains_["n_iter"][0])

    @property
    def burn_in_(self) -> int:
        return int(self.chains_["burn_in"][0])

    @property
    def converged_(self) -> bool:
        return bool(self.chains_["converged"][0])

    @property
    def n_features_in_(self) -> int:
        return len(self.vocabulary_)

    @property
    def _n_features_out(self) -> int:
        return len(self.topic_word_)

    def was_fitted_to(self, corpus: Corpus) -> bool:
        """Say whether a corpus has the very counts that the model was fitted to."""
        return bool(corpus.fingerprint == self._identity["corpus"])

    def transform(self, X: Any, *, client: Any = None) -> Floats:
        """Return the topic proportions of new documents, in rows that sum to 1.

        The result is deterministic, and a document's row does not depend on the others.

        Parameters
        ----------
        X : Corpus, count matrix, or list of strings or of token lists
        client : dask.distributed.Client, optional
            A cluster to run on, with the same result. A corpus on disk is read by the workers.
        """
        corpus = self._matched(X)
        rows = stacked(self.transform_in_runs(corpus, client), len(corpus))
        return as_asked(self, rows, corpus)

    def transform_in_runs(self, X: Any, client: Any = None) -> Iterator[Floats]:
        """Yield the rows of `transform` in runs, as they are ready, so that none need be kept."""
        corpus = self._matched(X)
        if client is None:
            return rows_here(self._proportions, corpus, self.topic_word_, self.n_jobs)
        light = copy.copy(self)
        for name in self._OF_TRAINING:
            light.__dict__.pop(name, None)
        light._extras = {name: v for name, v in self._extras.items() if np.ndim(v) < 2}
        return rows_on_cluster(light._proportions, corpus, self.topic_word_, client)

    def _matched(self, X: Any) -> Corpus:
        """Return new data in the model's columns."""
        check_is_fitted(self)
        n_jobs = Threads(self.n_jobs).count
        return matched(X, self.vocabulary_, self.recipe_, self._has_words, n_jobs)

    def _match(self, X: Any) -> tuple[Corpus, Integers]:
        """Return new data in the model's columns, and each document's unknown tokens."""
        return match(self._matched(X), self.vocabulary_, self.recipe_, self._has_words)

    def _by_chunk(
        self, corpus: Corpus, function: Callable[[sparse.csr_matrix, Threads], Array]
    ) -> Array:
        """Stack a function's rows for a matched corpus, which is never in memory all at once."""
        return stacked(rows_here(function, corpus, self.topic_word_, self.n_jobs), len(corpus))

    def save(self, path: StrPath) -> None:
        """Write the fitted model to one file, atomically. `bayestopics.load` opens it."""
        check_is_fitted(self)
        given = self.get_params()
        if isinstance(given.get("random_state"), np.random.RandomState | np.random.Generator):
            given["random_state"] = self.seed_
        content = {
            "model": type(self).__name__,
            "settings": given,
            "recipe": self.recipe_ and self.recipe_.to_json(),
            "index": None if self.index_ is None else packed(self.index_),
            "fitted": {name.strip("_"): getattr(self, name) for name in self._STORED},
        }
        write_archive(path, "model", FORMAT_VERSION, content)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        # This is how scikit-learn's checks learn that we take whole numbers only.
        tags.input_tags.categorical = True
        return tags


def load(path: StrPath) -> TopicModel:
    """Open a model that `save` wrote, in this version or an earlier one."""
    content = read_archive(path, "model", FORMAT_VERSION, lazy=_READ_ON_USE)
    kinds = {kind.__name__: kind for kind in TopicModel.__subclasses__()}
    try:
        model: TopicModel = kinds[content["model"]](**content["settings"])
        for name in model._STORED:
            setattr(model, name, content["fitted"][name.strip("_")])
        if isinstance(model.doc_topic_, Lazy):
            model._unread_doc_topic = vars(model).pop("doc_topic_")
        model.index_ = None if content.get("index") is None else unpacked(content["index"])
        model.recipe_ = content["recipe"] and Recipe.from_json(content["recipe"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is a damaged model file ({error!r})") from None
    return model
