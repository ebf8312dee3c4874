"""The mixture of multinomials."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.errors import InputError
from bayestopics.inference.method import Method
from bayestopics.inference.mixture.gibbs import METHOD, schedule
from bayestopics.models.base import TopicModel
from bayestopics.posterior.predictive import OneTopicEach
from bayestopics.simulate import Simulation, mixture


class Mixture(TopicModel):
    """A mixture of multinomials: every document draws all its words from one topic, its class.

    It suits short texts, and clustering. `doc_topic_` and `transform` give class probabilities.

    Parameters
    ----------
    n_components : int, default 20
        The number of classes, K. Those that the documents do not need stay empty.
    search : bool, default True
        Whether burn-in also splits, merges and re-allocates classes. Without that, Gibbs sampling
        from a random start freezes in a different local mode for each seed.
    doc_topic_prior : float or K floats, optional
        α, the prior on the class weights. By default one value is learned. A given one stays fixed.
    topic_word_prior : float or V floats, optional
        β. By default one value is learned. A given one stays fixed.
    max_iter : int, optional
        The most sweeps, of which burn-in takes at most half: 2,000 by default.
    tol : float, optional
        The trend of ln p(W, Z) at which the fit stops, in nats per token per 100 sweeps: 0.002 by
        default. With 0, exactly `max_iter` sweeps run.
    evaluate_every : int, optional
        The sweeps between rows of `trace_`: 1 by default.
    n_chains : int, default 1
        Independent runs. The results are the first's, and the others show how stable they are.
    n_jobs : int, default -1
        The cores for counting the words of text. A chain runs on one. It never changes a result.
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
        search: bool = True,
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
        if not isinstance(self.search, bool | np.bool_):
            raise InputError(f"search must be True or False; got {self.search!r}")
        return replace(METHOD, schedule=partial(schedule, search=bool(self.search)))

    @property
    def predictive_(self) -> OneTopicEach:
        return OneTopicEach(self.vocabulary_, self.topic_word_, self.class_weights_)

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
        return np.asarray(self.result_.posterior.class_weights)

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
