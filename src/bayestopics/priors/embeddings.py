"""The mixture's prior on embeddings: which directions count, and how classes spread in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Batch
from bayestopics.errors import InputError

MOST_AXES = 64
# λ, the power of the points' likelihood. Their axes are not independent, and repeat the words.
WEIGHT = 0.5
_MOST_FOR_AXES = 20_000  # Documents.
_ROWS_AT_ONCE = 128  # Few enough to stay in the cache.
_LEAST_SPREAD = 1e-3  # A class's variance over all axes. Duplicates would drive it to zero.
_KAPPAS = (1e-3, 1e3)


def on_grid(values: Array) -> Floats:
    """Round to multiples of 2^-16. Sums of their products are exact, whatever BLAS's order."""
    return np.asarray(np.rint(values * 2.0**16) / 2.0**16, np.float64)


def embeddings_in(batch: Batch) -> Array:
    """Return the embeddings of new documents, for a model that needs them."""
    if "embeddings" not in batch.arrays:
        raise InputError(
            "the model uses embeddings, and these documents have none: give their text, and "
            "embeddings=YOURS too if the model's were your own (in Python, to bt.read)"
        )
    return batch.arrays["embeddings"]


def _directions(rows: Array) -> Floats:
    lengths = np.sqrt(np.square(rows).sum(axis=1, keepdims=True))
    return on_grid(rows / np.where(lengths > 0, lengths, 1))


@dataclass(frozen=True, eq=False)
class EmbeddingPrior:
    """A point x ~ N(μ_k, σ² I), with μ_k ~ N(0, σ²/κ I).

    A document's point is its embedding, centred, cut to the principal axes, and at length 1.
    """

    centre: Floats
    axes: Floats  # A column for each.
    variance: float  # σ²
    kappa: float = 1.0
    # Class probabilities are reported to the power 1 / this. The sampler does not use it.
    temperature: float = 1.0

    @classmethod
    def of(cls, batches: Iterable[Array], n_documents: int) -> Self:
        """Find the principal axes of a corpus's embeddings, from rows spread evenly through it."""
        stride, seen, kept = -(-n_documents // _MOST_FOR_AXES), 0, []
        for batch in batches:
            kept.append(batch[-seen % stride :: stride].copy())
            seen += len(batch)
        rows = np.concatenate(kept, dtype=np.float64)
        rows = rows[rows.any(axis=1)]
        if not len(rows):
            raise InputError("the embeddings are all zero")
        centre = rows.mean(axis=0)
        for part in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
            part[:] = _directions(part - centre)
        with threadpool_limits(1):  # The eigenvectors' last bits depend on the threads.
            axes = np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :MOST_AXES]
        return cls(centre, on_grid(axes), 0.5 / axes.shape[1])

    @staticmethod
    def averaged(chains: Sequence["EmbeddingPrior"]) -> "EmbeddingPrior | None":
        """Return the mean of what several chains have learned, if there are any."""
        if not chains:
            return None
        variance, kappa = np.mean([(own.variance, own.kappa) for own in chains], axis=0).tolist()
        return replace(chains[0], variance=variance, kappa=kappa)

    @property
    def n_axes(self) -> int:
        """The dimensions of a point."""
        return int(self.axes.shape[1])

    def learned(self) -> dict[str, float]:
        """Return the values that a chain learns."""
        return {"variance": self.variance, "kappa": self.kappa, "temperature": self.temperature}

    def points(self, embeddings: Array) -> Floats:
        """Return the documents' points. An embedding of zeros is missing, and stays zero."""
        if embeddings.shape[1:] != self.centre.shape:
            raise InputError(
                f"these embeddings have {embeddings.shape[1]} columns, and those that the model "
                f"was fitted to had {len(self.centre)}"
            )
        points = np.empty((len(embeddings), self.n_axes))
        for first in range(0, len(points), _ROWS_AT_ONCE):
            rows = embeddings[first : first + _ROWS_AT_ONCE]
            centred = np.where(rows.any(axis=1, keepdims=True), rows - self.centre, 0)
            points[first : first + len(rows)] = _directions(_directions(centred) @ self.axes)
        return points

    def log_marginal(self, sizes: Integers, squares: Floats, total: float) -> float:
        """Return λ ln p(X | Z), from each class's size and the squared length of its sum.

        `total` is the sum of the points' own squared lengths.
        """
        scatter = total - np.sum(squares / (sizes + self.kappa))
        logs = np.log1p(sizes / self.kappa).sum() + sizes.sum() * np.log(2 * np.pi * self.variance)
        return float(-WEIGHT / 2 * (scatter / self.variance + self.n_axes * logs))

    def cosines(self, embeddings: Array, clouds: Floats, own: Integers | None = None) -> Floats:
        """Return each point's cosine with each class's mean. An empty class gets -1.

        A training document is first taken out of its `own` class.
        """
        points, sums, sizes = self.points(embeddings), clouds[:, :-1], clouds[:, -1]
        cosines = np.where(sizes >= 0.5, points @ _directions(sums).T, -1)
        if own is not None:
            alone = np.sum(points * _directions(sums[own] - points), axis=1)
            cosines[np.arange(len(own)), own] = np.where(sizes[own] >= 1.5, alone, -1)
        return cosines

    def log_densities(self, embeddings: Array, clouds: Floats) -> Floats:
        """Return λ ln p(x | class), but for a constant. A row of `clouds` is a sum, then a size."""
        points, weights = self.points(embeddings), clouds[:, -1] + self.kappa
        means, variances = on_grid(clouds[:, :-1] / weights[:, None]), 1 + 1 / weights
        own, theirs = (np.square(rows).sum(axis=1) for rows in (points, means))
        distances = (own[:, None] - 2 * points @ means.T + theirs) / self.variance
        logs = -WEIGHT / 2 * (distances / variances + self.n_axes * np.log(variances))
        return np.where(own[:, None] > 0, logs, 0)

    def calibrated(self, probabilities: Floats) -> Floats:
        """Return class probabilities as they are reported."""
        flatter = probabilities ** (1 / self.temperature)
        flatter /= np.maximum(flatter.sum(axis=1, keepdims=True), 1e-300)
        return np.asarray(flatter)

    def fitted_to(self, sizes: Integers, squares: Floats, total: float) -> Self:
        """Return the prior under which those classes are likelier: a step of EM in κ."""
        weights, squares = sizes[sizes > 0] + self.kappa, squares[sizes > 0]
        spread = max((total - np.sum(squares / weights)) / sizes.sum(), _LEAST_SPREAD)
        kappa = spread / np.mean(squares / weights**2 + spread / weights)
        variance = float(spread / self.n_axes)
        return replace(self, variance=variance, kappa=float(np.clip(kappa, *_KAPPAS)))
