"""Latent Dirichlet allocation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from bayestopics.arrays import Floats
from bayestopics.errors import InputError
from bayestopics.inference.algorithm import Algorithm, Problem
from bayestopics.inference.blocked import Blocked
from bayestopics.inference.factors import Start
from bayestopics.inference.fold_in import (
    expected_logs,
    mean_proportions,
    used_words,
    variational_dirichlets,
)
from bayestopics.inference.gibbs import Gibbs, gibbs_layout
from bayestopics.inference.loop import run
from bayestopics.inference.online import Online, Schedule
from bayestopics.inference.sampler import COOLING
from bayestopics.inference.stopping import OptimiserRule, SamplerRule
from bayestopics.inference.threads import Threads
from bayestopics.inference.variational import Variational
from bayestopics.models import settings
from bayestopics.models.base import Method, TopicModel
from bayestopics.models.fitting import identity
from bayestopics.posterior.arguments import distributions
from bayestopics.posterior.heldout import lda_log_likelihood
from bayestopics.posterior.theta_chains import theta_chains
from bayestopics.reading import as_corpus

_FIXED = partial(SamplerRule, fewest_averaged=70, burn_in_trend=0.01)
_LEARNING = partial(_FIXED, cooling=COOLING, shortest_burn_in=2 * COOLING, window=20)
_METHODS = {
    "gibbs": Method(
        *(Gibbs, _FIXED, 5000, 0.004, 10),
        bytes_per_cell=24,
        bytes_per_token=8,
        layout=gibbs_layout,
    ),
    "blocked": Method(
        *(Blocked, _FIXED, 5000, 0.004, 10),
        bytes_per_cell=56,
        bytes_per_entry=16,
        layout=gibbs_layout,
    ),
    "vb": Method(
        *(Variational, OptimiserRule, 1000, 2e-6, 1),
        bytes_per_cell=64,
        bytes_per_entry=32,
        layout=gibbs_layout,
    ),
    "online": Method(
        *(Online, partial(OptimiserRule, patience=2), 100, 2e-3, 1),
        bytes_per_cell=40,
        streams=True,
    ),
}
_VARIATIONAL = ("vb", "online")
_SETTLED = 1e-5  # The share of a new document's tokens that a last VB pass may still move.


class LDA(TopicModel):
    """Latent Dirichlet allocation: every document is its own mix of the topics.

    Parameters
    ----------
    n_components : int, default 20
        The number of topics, K.
    method : {"gibbs", "blocked", "vb", "online"}, default "gibbs"
        Exact collapsed Gibbs sampling; Gibbs sampling that draws Θ and Φ too; variational Bayes;
        or stochastic variational Bayes.
    doc_topic_prior : float or K floats, optional
        α. By default it is learned, one value per topic. A given one stays fixed.
    topic_word_prior : float or V floats, optional
        β. By default one value is learned. A given one stays fixed.
    max_iter : int, optional
        The most iterations, of which burn-in takes at most half: 5,000 sweeps for the samplers,
        1,000 updates for VB, and 100 passes for online VB.
    tol : float, optional
        The trend of the objective at which the fit stops, in nats per token: 0.004 per 100 sweeps
        for the samplers, 2e-6 per update for VB, and 0.002 per pass for online VB. With 0, exactly
        `max_iter` iterations run.
    evaluate_every : int, optional
        The iterations between rows of `trace_`: 10 for the samplers, and 1 for VB.
    init : {"auto", "random"}, default "auto"
        With "auto", the blocked sampler starts from uniform Θ and Φ, and VB from a short Gibbs run.
    doc_topic_init, topic_word_init : arrays of shape (D, K) and (K, V), optional
        A start of your own: Θ and Φ for the blocked sampler, in which zeros are allowed; α* and β*
        for VB; β* for online VB. The one that is not given is uniform, or for VB random.
    batch_size, learning_decay, learning_offset : default 128, 0.7 and 10
        For online VB: the documents in an update, and its weight (offset + update) ** -decay.
    total_samples : int, optional
        For `partial_fit`: the documents that the stream stands for. By default, those seen so far.
    n_blocks : int, optional
        The number of groups that documents and words are each cut into. It caps the threads that
        can be used, and is part of what a seed means. By default it follows from the corpus and K.
    n_chains : int, default 1
        Independent runs. The results are the first's, and the others show how stable they are.
    n_jobs : int, default -1
        Threads; -1 is every core that the process may use. It never changes a result.
    random_state : int, optional
        The seed. By default one is drawn, and kept in `seed_`.
    warm_start : bool, default False
        Whether `fit` on the same data goes on from the last fit, up to the new `max_iter`.
    verbose : bool, default False
        Whether to show progress on standard error.

    Examples
    --------
    >>> texts = ["rain wind rain cloud", "goal team goal match", "cloud wind", "match team"] * 5
    >>> model = LDA(2, random_state=0).fit(texts)
    >>> sorted(model.topics(1)["word"])
    ['goal', 'rain']
    """

    def __init__(
        self,
        n_components: int = 20,
        *,
        method: str = "gibbs",
        doc_topic_prior: Any = None,
        topic_word_prior: Any = None,
        max_iter: int | None = None,
        tol: float | None = None,
        evaluate_every: int | None = None,
        init: str = "auto",
        doc_topic_init: Any = None,
        topic_word_init: Any = None,
        batch_size: int = 128,
        learning_decay: float = 0.7,
        learning_offset: float = 10.0,
        total_samples: float | None = None,
        n_blocks: int | None = None,
        n_chains: int = 1,
        n_jobs: int | None = -1,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.max_iter = max_iter
        self.tol = tol
        self.evaluate_every = evaluate_every
        self.init = init
        self.doc_topic_init = doc_topic_init
        self.topic_word_init = topic_word_init
        self.batch_size = batch_size
        self.learning_decay = learning_decay
        self.learning_offset = learning_offset
        self.total_samples = total_samples
        self.n_blocks = n_blocks
        self.n_chains = n_chains
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _method(self) -> Method:
        method = _METHODS[settings.choice(self.method, "method", _METHODS)]
        is_learning = self.doc_topic_prior is None or self.topic_word_prior is None
        return replace(method, rule=_LEARNING) if is_learning and method.rule is _FIXED else method

    def _algorithm(self, method: Method, problem: Problem) -> Callable[[Problem], Algorithm]:
        (n_docs, n_words), n_topics = problem.corpus.shape, problem.n_topics
        start = Start(
            self._start("doc_topic_init", (n_docs, n_topics), ("blocked", "vb")),
            self._start("topic_word_init", (n_topics, n_words), ("blocked", *_VARIATIONAL)),
            settings.choice(self.init, "init", ("auto", "random")) == "random",
        )
        if self.method == "online":
            return partial(Online, start=start, schedule=self._schedule())
        return Gibbs if self.method == "gibbs" else partial(method.algorithm, start=start)

    def _start(self, name: str, shape: tuple[int, int], methods: tuple[str, ...]) -> Floats | None:
        values = getattr(self, name)
        if values is None:
            return None
        if self.method not in methods:
            raise InputError(f"{name} is for method {' or '.join(methods)}, not {self.method}")
        if self.method == "blocked":
            return distributions(values, name, shape)
        return settings.dirichlets(values, name, shape)

    def _schedule(self) -> Schedule:
        return Schedule(
            settings.whole_number(self.batch_size, "batch_size"),
            settings.number(self.learning_decay, "learning_decay", 0, 1),
            settings.number(self.learning_offset, "learning_offset", 0, 1e9),
            self.n_jobs,
        )

    def _is_online(self) -> bool:
        if self.method != "online":
            raise AttributeError('partial_fit needs method="online"')
        return True

    @available_if(_is_online)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Update the topics with the next documents of a stream. It needs `method="online"`.

        The first call fixes the vocabulary, so give it a corpus or a matrix with all the words, or
        plenty of text. `doc_topic_` and `ids_` then describe the latest call's documents.
        """
        self.check_settings()
        is_first = not hasattr(self, "_snapshots")
        if not is_first:
            self._require_method("online", "partial_fit")
        corpus = as_corpus(X, Threads(self.n_jobs).count) if is_first else self._matched(X)
        if not corpus.lengths.any():
            return self
        if not is_first and self.n_components != len(self.topic_word_):
            raise InputError("n_components has changed since the last call: use fit to start again")
        seed = settings.seed(self.random_state) if is_first else self.seed_
        stands_for = settings.number(self.total_samples or 0, "total_samples", 0, 1e15)
        schedule = replace(self._schedule(), stream_size=stands_for)
        with Threads(self.n_jobs) as threads:
            job = self._job(corpus, seed, threads)
            job = replace(
                job,
                algorithm=partial(job.algorithm, schedule=schedule),
                rule=OptimiserRule(1 if is_first else self.n_iter_ + 1, tol=0),
            )
            chain = run(job, None if is_first else self._snapshots[0])
        earlier = None if is_first else (self._names, self._has_words, self.word_totals_)
        self._adopt(corpus, [chain], seed, identity("LDA", self.get_params(), "a stream"))
        if earlier:
            self._names, self._has_words, totals = earlier
            self.word_totals_ = self.word_totals_ + totals
        return self

    @property
    def _is_variational(self) -> bool:
        return self._identity["method"] in _VARIATIONAL

    def _require_method(self, method: str, purpose: str) -> None:
        check_is_fitted(self)
        if not (self._is_variational if method == "vb" else self._identity["method"] == method):
            raise AttributeError(f'{purpose} needs a fit with method="{method}"')

    @property
    def last_draw_(self) -> tuple[Floats, Floats]:
        """The blocked sampler's last draw of Θ (D × K) and of Φ (K × V)."""
        self._require_method("blocked", "last_draw_")
        return np.asarray(self._extras["last_theta"]), np.asarray(self._extras["last_phi"])

    @property
    def doc_topic_dirichlet_(self) -> Floats:
        """VB's α*, the D × K parameters of q(θ). Those of q(φ), β*, are `components_`."""
        self._require_method("vb", "doc_topic_dirichlet_")
        return np.asarray(self._snapshots[0]["state"]["docs"])

    def transform_dirichlet(self, X: Any) -> Floats:
        """Return the parameters of q(θ) for new documents, after a fit by VB or online VB."""
        self._require_method("vb", "transform_dirichlet")
        return self._by_chunk(self._matched(X), self._dirichlets)

    def _dirichlets(self, counts: sparse.csr_matrix, threads: Threads) -> Floats:
        counts, used = used_words(counts)
        words = expected_logs(
            self.topic_word_[:, used].T * self._concentration, self._concentration
        )
        return variational_dirichlets(counts, words, self.doc_topic_prior_, _SETTLED, threads)

    def _proportions(self, counts: sparse.csr_matrix, threads: Threads) -> Floats:
        if not self._is_variational:
            return mean_proportions(counts, self.topic_word_, self.doc_topic_prior_, threads)
        dirichlets = self._dirichlets(counts, threads)
        dirichlets /= dirichlets.sum(axis=1, keepdims=True)
        return dirichlets

    def _log_likelihoods(self, counts: sparse.csr_matrix, threads: Threads) -> Floats:
        topic_word, alpha = self.topic_word_, self.doc_topic_prior_
        return lda_log_likelihood(counts, topic_word, alpha, seed=self.seed_, threads=threads)

    def sample_doc_topic(
        self,
        X: Any,
        n_draws: int = 100,
        *,
        start: Any = None,
        topic_word: Any = None,
        random_state: Any = None,
    ) -> Floats:
        """Draw a Gibbs chain of θ for each new document, with the topics fixed.

        Parameters
        ----------
        X : Corpus, count matrix, or list of strings or of token lists
        n_draws : int, default 100
        start : K proportions, or a row of them per document, optional
            Zeros are allowed. By default it is the prior mean. The first draws depend on it.
        topic_word : array of shape (K, V), optional
            The topics: by default their posterior mean, `topic_word_`.
        random_state : int, optional
            By default the model's seed. A document's chain does not depend on the others.

        Returns
        -------
        array of shape (documents, n_draws + 1, K)
            Each document's start, and then its draws.
        """
        n_draws, corpus = settings.whole_number(n_draws, "n_draws"), self._match(X)[0]
        topic_word = self.topic_word_ if topic_word is None else topic_word
        topic_word = distributions(topic_word, "topic_word", self.topic_word_.shape)
        seed = self.seed_ if random_state is None else settings.seed(random_state)
        with Threads(self.n_jobs) as threads:
            return theta_chains(
                corpus, topic_word, self.doc_topic_prior_, n_draws, start, seed, threads
            )
