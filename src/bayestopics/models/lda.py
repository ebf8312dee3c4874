"""Latent Dirichlet allocation."""

from typing import Any

from scipy import sparse

from bayestopics.arrays import Floats
from bayestopics.inference.fold_in import mean_proportions
from bayestopics.inference.gibbs import Gibbs
from bayestopics.inference.stopping import SamplerRule
from bayestopics.inference.threads import Threads
from bayestopics.models import settings
from bayestopics.models.base import Method, TopicModel

_METHODS = {
    "gibbs": Method(Gibbs, SamplerRule, 5000, 0.002, 10, bytes_per_cell=24, bytes_per_token=8),
}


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
        and 1,000 updates for VB.
    tol : float, optional
        The trend of the objective at which the fit stops, in nats per token: 0.002 per 100 sweeps
        for the samplers, and 1e-5 per update for VB. With 0, exactly `max_iter` iterations run.
    evaluate_every : int, optional
        The iterations between rows of `trace_`: 10 for the samplers, and 1 for VB.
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
        self.n_blocks = n_blocks
        self.n_chains = n_chains
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _method(self) -> Method:
        return _METHODS[settings.choice(self.method, "method", _METHODS)]

    def _proportions(self, counts: sparse.csr_matrix, threads: Threads) -> Floats:
        return mean_proportions(counts, self.topic_word_, self.doc_topic_prior_, threads)
