"""The Dirichlet prior that all documents share for their topic proportions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats, Integers
from bayestopics.priors.dirichlet import (
    LEARNED_RANGE,
    Table,
    learn_prior,
    likeliest_prior,
    log_rising,
)
from bayestopics.storage.codec import Tree

_FIRST_GUESS = 0.1


@dataclass(frozen=True, eq=False)
class DocumentPrior:
    """θ ~ Dir(α). Its tables are tallied by topic."""

    alpha: Floats
    is_learned: bool = False
    patterns: Integers | None = None  # Each document's row of `by_pattern`, if there are several.

    @classmethod
    def of(cls, alpha: float | Floats | None, n_topics: int) -> Self:
        """Return the given prior or, for None, one to learn."""
        return cls(np.full(n_topics, _FIRST_GUESS if alpha is None else alpha), alpha is None)

    @property
    def shared(self) -> "DocumentPrior":
        """The prior without any covariates."""
        return self

    @property
    def by_pattern(self) -> Floats:
        """A row of α for each kind of document."""
        return self.alpha[None]

    def rows(self, docs: slice) -> Floats:
        """Return α for some training documents: a row for each, or one for them all."""
        return self.alpha

    def learned(self) -> Tree:
        """Return what a chain's state holds of it."""
        return {"alpha": self.alpha.copy()}

    def restored(self, learned: Tree) -> Self:
        """Undo `learned`."""
        return self.moved_to(learned["alpha"])

    def moved_to(self, alpha: float | Floats) -> Self:
        """Return a learned prior with these values, and a given one as it is."""
        return replace(self, alpha=np.full(len(self.alpha), alpha)) if self.is_learned else self

    def regrouped(self, into: sparse.csr_matrix) -> Self:
        """Return the prior of sums of topics. `into` has a 1 for each (old, new) pair."""
        return replace(self, alpha=self.alpha @ into)

    def log_terms(self, counts: Table) -> tuple[float, float]:
        """Return the logs of the numerator and the denominator of p(Z)."""
        total = float(self.alpha.sum())
        return log_rising(counts.cells, self.alpha), log_rising(counts.totals, total)

    def fitted_to(self, counts: Table) -> Self:
        """Return the prior under which a sampler's counts are likelier."""
        return self.moved_to(learn_prior(counts, self.alpha)) if self.is_learned else self

    def fitted_to_logs(self, mean_logs: Floats) -> Self:
        """Return the prior that better fits VB's mean of ln θ."""
        return self.moved_to(likeliest_prior(mean_logs, self.alpha, 1)) if self.is_learned else self


@dataclass(frozen=True, eq=False, kw_only=True)
class CarriedPrior(DocumentPrior):
    """An update's prior: α is a weighted mean of the earlier one and of what suits the new text."""

    earlier: Floats  # 0 for a new topic.
    weight: float  # The new documents' share of them all.

    def fitted_to(self, counts: Table) -> Self:
        return self._blended(super().fitted_to(counts))

    def fitted_to_logs(self, mean_logs: Floats) -> Self:
        return self._blended(super().fitted_to_logs(mean_logs))

    def _blended(self, own: DocumentPrior) -> Self:
        alpha = self.weight * own.alpha + (1 - self.weight) * self.earlier
        return self.moved_to(alpha.clip(*LEARNED_RANGE))
