"""Which topics occur together in ordinary documents."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats

_LEAST_SHARE = 0.02  # So that the table stays sparse, however many topics there are.


@dataclass(frozen=True, eq=False)
class Cooccurrence:
    """For each two topics, the sum over documents of the product of their shares."""

    products: sparse.csr_matrix

    @classmethod
    def of(cls, theta: Floats, earlier: Self | None = None) -> Self:
        """Count these documents, and any earlier ones, which may have had fewer topics."""
        shares = sparse.csr_matrix(_without_traces(theta))
        products = sparse.csr_matrix(shares.T @ shares)
        if earlier is None:
            return cls(products)
        before = earlier.products.copy()
        before.resize(products.shape)
        return cls(products + before)

    def around(self, theta: Floats, counted_as: Floats | None = None) -> Floats:
        """Spread each share over the topics that go with its own, itself among them.

        For documents that were counted, `counted_as` has their shares then, to leave them out.
        """
        own = np.zeros(theta.shape) if counted_as is None else _without_traces(counted_as)
        table, scale = self._table, self._scale
        shares = theta / (table @ scale - own * np.sum(own * scale, axis=1, keepdims=True))
        spread = shares @ table - own * np.sum(shares * own, axis=1, keepdims=True)
        return np.asarray(np.maximum(spread, 0) * scale)

    @cached_property
    def _table(self) -> sparse.csr_matrix:
        """The products, smoothed for rare topics by one more document on each topic alone."""
        return self.products + sparse.identity(self.products.shape[0], format="csr")

    @cached_property
    def _scale(self) -> Floats:
        """A weight for each topic: less for a large one, which occurs with every other."""
        return np.asarray(np.ravel(self._table.sum(axis=1)) ** -0.5)


def _without_traces(theta: Floats) -> Floats:
    return np.where(theta >= _LEAST_SHARE, theta, 0)
