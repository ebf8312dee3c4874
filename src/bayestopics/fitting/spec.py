"""What a fit is asked to do, and where it runs."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayestopics import arguments
from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus, StoredCorpus
from bayestopics.execution.cluster.chunks import survey
from bayestopics.execution.cluster.connection import Cluster
from bayestopics.execution.threads import Threads
from bayestopics.families import Family, Settings
from bayestopics.families.settings import Identity
from bayestopics.fitting.checkpoint import Checkpoint, FitState
from bayestopics.inference.lda import anchored
from bayestopics.inference.method import Method
from bayestopics.inference.plan import Plan
from bayestopics.novelty.reference import Deferred
from bayestopics.priors import DocumentPrior, Priors, WordPrior
from bayestopics.reading import as_corpus
from bayestopics.results.fit import Fit
from bayestopics.results.keywords import Keyword
from bayestopics.storage.atomic import StrPath


class Origin:
    """Where a fit sets out from. This one is a fresh start; `steering` has the earlier models."""

    digest = ""  # What tells this start from another.
    baseline: Deferred | None = None  # For novelty, of any documents whose counts carry over.

    def planned(self, plan: Plan, keywords: list[Keyword], seeded: Floats) -> Plan:
        """Return the plan with its start. `seeded` has a row for each keyword topic."""
        return plan.starting_at(seeded, anchored.around(seeded, widens=False)) if keywords else plan

    def state(self, settings: Settings, identity: Identity) -> FitState:
        """Return the state to set out from, if there is no checkpoint."""
        return FitState(arguments.seed(settings.random_state))

    def recorded(self, fit: Fit, plan: Plan) -> Fit:
        """Return what the chains found, with all that carries over from the start."""
        return fit


@dataclass(frozen=True, eq=False)
class Spec:
    """All that decides a fit's result, but for the corpus."""

    family: Family
    settings: Settings
    origin: Origin = field(default_factory=Origin)

    @property
    def method(self) -> Method:
        """The method, with the settings in place of its defaults. Asking checks them."""
        self.settings.check()
        limits = {n: getattr(self.settings, n) for n in ("max_iter", "tol", "evaluate_every")}
        chosen = {name: value for name, value in limits.items() if value is not None}
        return replace(self.family.method(self.settings), **chosen)

    def plan(self, corpus: Corpus, threads: Threads) -> Plan:
        """Check the settings against a corpus."""
        given, method, n_words = self.settings, self.method, corpus.shape[1]
        n_topics = int(given.n_components)
        alpha = arguments.prior(given.doc_topic_prior, "doc_topic_prior", n_topics, "topic")
        beta = self.family.word_prior(given.word_prior(corpus.vocabulary), n_words)
        priors = Priors(DocumentPrior.of(alpha, n_topics), WordPrior.of(beta, n_words))
        chains = given.n_chains, bool(given.search), given.n_blocks
        plan = Plan(corpus, method, priors, None, *chains, corpus.fingerprint)
        return self.family.planned(plan, given, threads)

    def identity(self, fingerprint: str) -> Identity:
        """Return the identity of the fit to some data. Its digest names the checkpoint."""
        data = "+".join(filter(None, [fingerprint, self.origin.digest]))
        return self.settings.identity(self.family.name, data)

    def plain_settings(self, vocabulary: list[str], seed: int) -> Settings:
        """Return the settings with no file, Series or generator among them."""
        given = self.settings
        is_drawn = isinstance(given.random_state, np.random.RandomState | np.random.Generator)
        plain = {"keywords": given.codebook, "topic_word_prior": given.word_prior(vocabulary)}
        return replace(given, **plain, random_state=seed if is_drawn else given.random_state)


@dataclass(frozen=True)
class Runtime:
    """Where a fit runs. Nothing here changes a result."""

    n_jobs: int | None = -1
    verbose: bool = False
    client: Any = None  # Dask's.
    checkpoint: StrPath | Checkpoint | None = None

    @cached_property
    def threads(self) -> Threads:
        """The pool of this process."""
        return Threads(self.n_jobs)

    @cached_property
    def cluster(self) -> Cluster | None:
        """The client's workers, if there is one."""
        return None if self.client is None else Cluster(self.client)

    def corpus_of(self, X: Any) -> Corpus:
        """Return documents of any accepted kind as a corpus to fit."""
        if self.cluster is not None and isinstance(X, StoredCorpus):
            survey(self.cluster, X)
        return as_corpus(X, self.threads.count)
