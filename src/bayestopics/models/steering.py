"""What keywords and an earlier model do to the plan of a fit, and add to its result."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, Self

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.inference.lda import anchored
from bayestopics.inference.lda.consensus import SEARCH
from bayestopics.inference.mixture import gibbs as mixture
from bayestopics.inference.search import Search
from bayestopics.inference.start import Topics
from bayestopics.models import keyword_support, keywords
from bayestopics.models.diagnostics import with_support
from bayestopics.models.fitting import Plan
from bayestopics.models.refitting import Earlier
from bayestopics.models.result import Fit, Keyword
from bayestopics.posterior.alignment import aligned
from bayestopics.reading.codebook import as_codebook

_MOST_RIVALS = 4


def with_pseudo(plan: Plan, pseudo: sparse.csr_matrix | None) -> Plan:
    """Return the plan with these counts in its prior on words."""
    words = replace(plan.priors.words, pseudo=pseudo)
    return replace(plan, priors=replace(plan.priors, words=words))


def starting_at(plan: Plan, topics: Floats, search: Search) -> Plan:
    """Return the plan whose first topics start as these: by this search, if it has LDA's."""
    if plan.search is SEARCH:
        return replace(plan, method=replace(plan.method, search=search))
    if _is_mixture(plan):  # The splits and merges of 0.1.0's search would renumber the classes.
        plan = replace(plan, method=replace(plan.method, schedule=mixture.schedule))
    totals, n_free = plan.corpus.word_totals + 0.01, len(plan.priors.docs.alpha) - len(topics)
    rows = np.vstack([topics, np.tile(totals / totals.sum(), (n_free, 1))])
    return replace(plan, start=plan.start or Topics(rows))


def _is_mixture(plan: Plan) -> bool:
    return plan.method.algorithm is mixture.MixtureGibbs


@dataclass(frozen=True)
class Steering:
    """A fit's keywords and the model that it starts from, as they were matched to its corpus."""

    keywords: Sequence[Keyword] = ()
    earlier: Earlier | None = None
    goes_on: bool = False  # Whether that model is a refit that is only being taken further.

    @classmethod
    def of(
        cls,
        given: dict[str, Any],
        corpus: Corpus,
        start: Fit | None = None,
        continued: Fit | None = None,
    ) -> Self:
        """Check the settings against the corpus."""
        codebook, goes_on = given.get("keywords"), continued is not None and bool(continued.edits)
        start = continued if goes_on else start
        if start is not None and "n_components" not in given:
            raise InputError("the unigram is computed exactly, and takes no start")
        return cls(
            () if codebook is None else keywords.found_in(corpus, as_codebook(codebook)),
            None if start is None else Earlier.of(start, corpus, given["n_components"]),
            goes_on,
        )

    def identified(self, plan: Plan) -> Plan:
        """Return the plan with a fingerprint that covers the start too."""
        if self.earlier is None:
            return plan
        return replace(plan, fingerprint=f"{plan.fingerprint}+{self.earlier.digest}")

    def planned(self, plan: Plan) -> Plan:
        """Return the plan with the keywords in its prior, and with its start."""
        corpus, n_topics, earlier = plan.corpus, len(plan.priors.docs.alpha), self.earlier
        seeded = np.zeros((0, corpus.shape[1]))
        if self.keywords:
            is_keyword = keywords.marks(self.keywords, corpus.vocabulary, n_topics)
            plan = with_pseudo(plan, keywords.pseudo_counts(corpus, is_keyword, _is_mixture(plan)))
            seeded = keywords.starting_topics(corpus, is_keyword)
        if earlier is None:
            return (
                starting_at(plan, seeded, anchored.around(seeded, widens=False))
                if self.keywords
                else plan
            )
        if plan.start is not None:
            raise InputError("give either a start, or init and the arrays that go with it")
        if self.keywords:
            earlier.require_in_place(self.keywords, seeded)
        before, added = earlier.fit.posterior, seeded[earlier.fit.n_topics :]
        topics, *rivals = (
            np.vstack([earlier.carried(rows), added])
            for rows in (before.topic_word, *before.rivals[:_MOST_RIVALS])
        )
        tokens = np.append(before.tokens, np.full(len(added), before.tokens.mean())).clip(0)
        search = anchored.onward_from(topics, tokens / tokens.sum(), rivals, n_topics)
        return starting_at(plan, topics, search)

    def recorded(self, fit: Fit, corpus: Corpus) -> Fit:
        """Return the fit with its topics named, and with what became of keywords and start."""
        fit = fit.renamed({keyword.topic: keyword.name for keyword in self.keywords})
        if self.earlier is not None:
            fit = self.earlier.handed_on(_judged_as_before(fit, self.earlier, corpus))
            fit = replace(fit, edits=self.earlier.fit.edits) if self.goes_on else fit
        if not self.keywords:
            return fit
        fit = replace(fit, keywords=keyword_support.with_support(self.keywords, fit, corpus))
        table = keyword_support.by_topic(fit, 1)
        if weak := table["name"][~table["is_supported"]].tolist():
            warnings.warn(
                f"the text does not bear out {', '.join(map(repr, weak))}: only the prior ties "
                "such a topic to its keywords, and it may be about something else",
                stacklevel=3,
            )
        return fit


def _judged_as_before(fit: Fit, earlier: Earlier, corpus: Corpus) -> Fit:
    """Runs that shared the start agree on any topic, so the earlier rivals stand in for theirs."""
    before, own, n_old = earlier.fit.posterior, fit.posterior.rivals, earlier.fit.n_topics
    if fit.effort and fit.posterior.mixes_topics:  # LDA's search has taken those rivals on.
        return fit
    theirs = aligned(before.topic_word, before.rivals, earlier.fit.training.word_frequencies)
    rivals = [
        np.vstack([earlier.carried(old), new[n_old:]]).astype(np.float32)
        for old, new in zip(cycle(theirs), own or [fit.posterior.topic_word] * len(theirs))
    ]
    posterior = with_support(replace(fit.posterior, rivals=rivals or own), corpus)
    if posterior.support is not None:
        is_assessed = np.where(np.arange(fit.n_topics) < n_old, bool(theirs), bool(own))
        posterior = replace(posterior, support=np.where(is_assessed, posterior.support, np.nan))
    return replace(fit, posterior=posterior)
