"""Covariates in the prior: from a formula to a fit's plan, and to the rows of new documents."""

from dataclasses import replace

from bayestopics.corpus import Corpus
from bayestopics.covariates import Features
from bayestopics.models.fitting import Plan
from bayestopics.models.result import Training
from bayestopics.posterior.cores import one_core
from bayestopics.priors.regression import COVARIATES, RegressionPrior
from bayestopics.storage.memory import require_memory

_BYTES_PER_CELL = 64  # For each pattern and topic: α in two forms, and the room to learn it.


def conditioned(plan: Plan, formula: str) -> Plan:
    """Return the plan with a prior that is a regression on the documents' columns."""
    metadata = plan.corpus.metadata
    with one_core():
        features = Features.learn(formula, metadata)
    rows = features.of(metadata)
    docs = RegressionPrior.around(plan.priors.docs, rows)
    require_memory(
        _BYTES_PER_CELL * len(docs.covariates) * len(docs.alpha),
        f"a prior for each of {len(docs.covariates):,} combinations of covariates",
        "round the numbers and dates, as in floor(date)",
    )
    return replace(
        plan,
        priors=replace(plan.priors, docs=docs),
        features=features.stored(),
        fingerprint=plan.corpus.with_arrays(**{COVARIATES: rows}).fingerprint,
    )


def with_covariates(corpus: Corpus, training: Training) -> Corpus:
    """Return documents with the covariates that a fitted prior needs, if it has any."""
    if training.features is None:
        return corpus
    rows = Features.from_stored(training.features).of(corpus.metadata)
    return corpus.with_arrays(**{COVARIATES: rows})
