"""A prior on documents that has already learned from others, which are no longer at hand."""

from dataclasses import dataclass
from typing import Self

from bayestopics.arrays import Floats
from bayestopics.priors.dirichlet import LEARNED_RANGE, Table
from bayestopics.priors.documents import DocumentPrior


@dataclass(frozen=True, eq=False, kw_only=True)
class CarriedPrior(DocumentPrior):
    """α is the mean of the earlier one and of what suits these documents, by their numbers."""

    earlier: Floats  # 0 for a new topic.
    weight: float  # These documents' share of them all.

    def fitted_to(self, counts: Table) -> Self:
        return self._blended(super().fitted_to(counts))

    def fitted_to_logs(self, mean_logs: Floats) -> Self:
        return self._blended(super().fitted_to_logs(mean_logs))

    def _blended(self, own: DocumentPrior) -> Self:
        alpha = self.weight * own.alpha + (1 - self.weight) * self.earlier
        return self.moved_to(alpha.clip(*LEARNED_RANGE))
