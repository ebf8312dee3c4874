"""What keywords do to the plan of a fit, and add to its result."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from scipy import sparse

from bayestopics.corpus import Corpus
from bayestopics.inference.start import Topics
from bayestopics.models import keyword_support, keywords
from bayestopics.models.fitting import Plan
from bayestopics.models.result import Fit, Keyword
from bayestopics.reading.codebook import as_codebook


def with_pseudo(plan: Plan, pseudo: sparse.csr_matrix | None) -> Plan:
    """Return the plan with these counts in its prior on words."""
    words = replace(plan.priors.words, pseudo=pseudo)
    return replace(plan, priors=replace(plan.priors, words=words))


@dataclass(frozen=True)
class Steering:
    """A fit's keywords, as they were found in its corpus."""

    keywords: Sequence[Keyword] = ()

    @classmethod
    def of(cls, given: dict[str, Any], corpus: Corpus) -> Self:
        """Check the settings against the corpus."""
        if given.get("keywords") is None:
            return cls()
        return cls(keywords.found_in(corpus, as_codebook(given["keywords"])))

    def planned(self, plan: Plan) -> Plan:
        """Return the plan with the keywords in its prior and, unless it has one, in its start."""
        if not self.keywords:
            return plan
        corpus, priors = plan.corpus, plan.priors
        is_keyword = keywords.marks(self.keywords, corpus.vocabulary, len(priors.docs.alpha))
        start = plan.start or Topics(keywords.starting_topics(corpus, is_keyword))
        return with_pseudo(replace(plan, start=start), keywords.pseudo_counts(corpus, is_keyword))

    def recorded(self, fit: Fit, corpus: Corpus) -> Fit:
        """Return the fit with its keyword topics named, and with the text's support for them."""
        if not self.keywords:
            return fit
        fit = fit.renamed({keyword.topic: keyword.name for keyword in self.keywords})
        fit = replace(fit, keywords=keyword_support.with_support(self.keywords, fit, corpus))
        table = keyword_support.by_topic(fit, 1)
        if weak := table["name"][~table["is_supported"]].tolist():
            warnings.warn(
                f"the text does not bear out {', '.join(map(repr, weak))}: only the prior ties "
                "each to its keywords, and it may be about something else",
                stacklevel=3,
            )
        return fit
