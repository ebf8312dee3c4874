"""The mixture of multinomials."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.execution.threads import Threads
from bayestopics.inference.method import Method
from bayestopics.inference.mixture.gibbs import METHOD, schedule
from bayestopics.models.base import TopicModel
from bayestopics.models.fitting import Plan
from bayestopics.posterior.cores import one_core
from bayestopics.posterior.predictive import OneTopicByMeaning, OneTopicEach
from bayestopics.priors.embeddings import EmbeddingPrior
from bayestopics.simulate import Simulation, mixture

# Chains from a search are short, and a smaller trend is lost in their noise.
_TOL_AFTER_SEARCH = 0.02
_CELLS_FOR_FEWER_CHAINS = 1_000_000  # Documents times classes.


class Mixture(TopicModel):
    """A mixture of multinomials: every document draws all its words from one topic, its class.

    It suits short texts, and clustering. `doc_topic_` and `transform` give class probabilities.
    If the corpus has `embeddings`, a class is also a cloud of texts that mean much the same.

    Parameters
    ----------
    n_components : int, default 20
        The number of classes, K. Those that the documents do not need stay empty.
    keywords : dict of str to list of str, or the path of a codebook, optional
        The first classes, by name, each with words that it is about. A * is any letters.
    search : bool or "moves", default True
        Whether to start from the classes that short pilot runs agree on. Without that, Gibbs
        sampling freezes in a different local mode for each seed. "moves" is the search of 0.1.0,
        which its saved fits go on with. It merges the classes of short texts too readily.
    doc_topic_prior : float or K floats, optional
        α, the prior on the class weights. By default one value is learned. A given one stays fixed.
    topic_word_prior : float or V floats, optional
        β. By default one value is learned. A given one stays fixed.
    max_iter : int, optional
        The most sweeps, of which burn-in takes at most half: 2,000 by default.
    tol : float, optional
        The trend of ln p(W, Z) at which the fit stops, in nats per token per 100 sweeps: 0.02 after
        a search, and otherwise 0.002. With 0, exactly `max_iter` sweeps run.
    evaluate_every : int, optional
        The sweeps between rows of `trace_`: 1 by default.
    n_chains : int, optional
        After a search, 4 chains are pooled by default, or 2 if D × K is above a million. Without
        one, the results are the first run's, and others only judge them.
    n_jobs : int, default -1
        Threads; -1 is every core that the process may use. It never changes a result.
    random_state : int, optional
        The seed. By default one is drawn, and kept in `seed_`.
    warm_start : bool, default False
        Whether `fit` on the same data goes on from the last fit: to the new `max_iter` or, if
        `tol` is given, until that is met.
    verbose : bool, default False
        Whether to show progress on standard error.

    Examples
    --------
    >>> texts = ["rain wind rain cloud", "goal team goal match", "cloud wind", "match team"] * 5
    >>> model = Mixture(2, random_state=0).fit(texts)
    >>> model.predict(["wind and rain", "a late goal"]).tolist() == model.labels_[:2].tolist()
    True
    """

    mixes_topics = False

    def __init__(
        self,
        n_components: int = 20,
        *,
        keywords: Any = None,
        search: bool | str = True,
        doc_topic_prior: Any = None,
        topic_word_prior: Any = None,
        max_iter: int | None = None,
        tol: float | None = None,
        evaluate_every: int | None = None,
        n_chains: int | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.keywords = keywords
        self.search = search
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.max_iter = max_iter
        self.tol = tol
        self.evaluate_every = evaluate_every
        self.n_chains = n_chains
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def fitting_method(self) -> Method:
        if not isinstance(self.search, bool | np.bool_) and self.search != "moves":
            raise InputError(f'search must be True, False or "moves"; got {self.search!r}')
        if self.search == "moves":
            return replace(METHOD, schedule=partial(schedule, moves=True))
        return replace(METHOD, tol=_TOL_AFTER_SEARCH) if self.search else METHOD

    @property
    def predictive_(self) -> OneTopicEach:
        words, posterior = (self.vocabulary_, self.topic_word_), self.result_.posterior
        if posterior.priors.embeddings is None or posterior.clouds is None:
            return OneTopicEach(*words, self.class_weights_)
        prior, clouds = posterior.priors.embeddings, posterior.clouds
        return OneTopicByMeaning(*words, self.class_weights_, prior, clouds)

    def _plan(self, corpus: Corpus) -> Plan:
        plan = super()._plan(corpus)
        if plan.pools and len(corpus) * self.n_components > _CELLS_FOR_FEWER_CHAINS:
            plan = replace(plan, given_chains=self.n_chains or 2)
        if "embeddings" not in corpus.array_names:
            return plan
        batches = (batch.arrays["embeddings"] for batch in corpus.batches())
        with Threads(self.n_jobs) as threads, one_core():
            prior = EmbeddingPrior.of(batches, len(corpus), self.n_components, threads.map)
            parts = [prior.points(b.arrays["embeddings"], threads.map) for b in corpus.batches()]
        arrays = {"embeddings": None, "points": np.concatenate(parts, dtype=np.float32)}
        return replace(plan, priors=replace(plan.priors, embeddings=prior), arrays=arrays)

    def _process(self) -> Callable[..., Simulation]:
        return partial(mixture, class_weights=self.class_weights_)

    def predict(self, X: Any) -> Integers:
        """Return the most probable class of each new document."""
        proportions = self._proportions
        return self._rows(lambda *run: proportions(*run).argmax(axis=1), self.match(X))

    def fit_predict(self, X: Any, y: Any = None, **options: Any) -> Integers:
        """Fit the model, with the options of `fit`, and return `labels_`."""
        return self.fit(X, y, **options).labels_

    @property
    def labels_(self) -> Integers:
        """The most probable class of each training document."""
        labels: Integers = self.doc_topic_.argmax(axis=1)
        return labels

    @property
    def class_weights_(self) -> Floats:
        """The posterior predictive probability of each class, θ̃."""
        return self.result_.sizes

    @property
    def recorded_sweeps_(self) -> Integers:
        """The sweeps behind the rows of the two traces: all, or as many as fit in 16 MB."""
        return self._recorded("sweeps")

    @property
    def class_weights_trace_(self) -> Floats:
        """θ̃ after each recorded sweep, of shape (sweeps, K)."""
        return self._recorded("weights")

    @property
    def assignments_trace_(self) -> Integers:
        """Each document's class after each recorded sweep, or -1 if it is empty: (sweeps, D)."""
        return self._recorded("assignments")

    def _recorded(self, name: str) -> Array:
        return np.asarray(self.result_.last_state["record"][name])
