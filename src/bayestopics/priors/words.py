"""The Dirichlet prior that all topics share for their words."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayestopics.arrays import Floats, Integers
from bayestopics.priors.dirichlet import Table, learn_prior, likeliest_prior, log_rising

_FIRST_GUESS = 0.1  # Topics form better if words may at first move freely between them.


@dataclass(frozen=True, eq=False)
class WordPrior:
    """φ ~ Dir(β), held as β's distinct values. Its tables are tallied by the words' labels."""

    values: Floats
    labels: Integers  # The place of each word's value.
    is_learned: bool = False  # Then there is one value.
    is_by_word: bool = False

    @classmethod
    def of(cls, beta: float | Floats | None, n_words: int) -> Self:
        """Return the given prior or, for None, one to learn."""
        by_word = np.full(n_words, _FIRST_GUESS if beta is None else beta, np.float64)
        values, labels = np.unique(by_word, return_inverse=True)
        return cls(values, labels, beta is None, np.ndim(beta) > 0)  # type: ignore[arg-type]

    @cached_property
    def rows(self) -> Floats:
        """Each word's β."""
        return self.values[self.labels]

    @cached_property
    def total(self) -> float:
        """The sum of β over the words."""
        return float(self.rows.sum())

    @property
    def beta(self) -> float | Floats:
        """β as a user would give it: one number, or one for each word."""
        return self.rows if self.is_by_word else float(self.values[0])

    def take(self, words: Integers) -> Self:
        """Return the prior of these words, in this order."""
        return replace(self, labels=self.labels[words])

    def moved_to(self, beta: float | Floats) -> Self:
        """Return a learned prior with this value, and a given one as it is."""
        return replace(self, values=np.full(1, beta)) if self.is_learned else self

    def log_terms(self, counts: Table) -> tuple[float, float]:
        """Return the logs of the numerator and the denominator of p(W | Z)."""
        return log_rising(counts.cells, self.values), log_rising(counts.totals, self.total)

    def fitted_to(self, counts: Table) -> Self:
        """Return the prior under which a sampler's counts are likelier."""
        if not self.is_learned:
            return self
        return self.moved_to(learn_prior(counts, self.values, len(self.labels)))

    def fitted_to_logs(self, mean_log: float) -> Self:
        """Return the prior that better fits VB's mean of ln φ, over topics and words."""
        if not self.is_learned:
            return self
        return self.moved_to(likeliest_prior(np.array([mean_log]), self.values, len(self.labels)))
