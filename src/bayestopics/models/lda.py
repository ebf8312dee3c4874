"""Latent Dirichlet allocation."""

from typing import Any

from scipy import sparse

from bayestopics.arrays import Floats
from bayestopics.inference.fold_in import mean_proportions
from bayestopics.inference.gibbs import Gibbs, gibbs_layout
from bayestopics.inference.stopping import SamplerRule
from bayestopics.inference.threads import Threads
from bayestopics.models import settings
from bayestopics.models.base import Method, TopicModel
from bayestopics.posterior.arguments import distributions
from bayestopics.posterior.heldout import lda_log_likelihood
from bayestopics.posterior.theta_chains import theta_chains

_METHODS = {
    "gibbs": Method(
        *(Gibbs, SamplerRule, 5000, 0.002, 10),
        bytes_per_cell=24,
        bytes_per_token=8,
        layout=gibbs_layout,
    ),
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
