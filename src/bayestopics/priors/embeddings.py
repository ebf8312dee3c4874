"""The mixture's prior on embeddings: which directions count, and how classes spread in them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Batch
from bayestopics.errors import InputError

MOST_AXES = 64
_AXES_FOR_NEIGHBOURS = 128
_MOST_SAMPLED = 6000  # Documents.
# In a smaller sample, a document's neighbours would often be of other classes.
_LEAST_PER_CLASS = 20
# Each landmark averages several documents, and they are fewer, so no one embedding is revealed.
_LANDMARK_EVERY, _PER_LANDMARK = 2, 5
_NEAREST = 3  # Landmarks.
# The power of the points' likelihood. Their axes are not independent, and repeat the words.
_WEIGHT = 0.5
_NATS_PER_COSINE = 32
_ROWS_AT_ONCE = 128  # Few enough to stay in the cache.
_LEAST_SPREAD = 1e-3  # A class's variance over all axes. Duplicates would drive it to zero.
_KAPPAS = (1e-3, 1e3)

Mapper = Callable[[Callable[[Array], Array], Sequence[Array]], Iterable[Array]]


def on_grid(values: Array, bits: int = 16) -> Floats:
    """Round to multiples of 2^-bits. Sums of their products are exact, whatever BLAS's order."""
    return np.asarray(np.rint(values * 2.0**bits) / 2.0**bits, np.float64)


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


def _on_coarse_grid(directions: Floats) -> Array:
    """Return directions whose products are exact in float32 too."""
    return on_grid(directions, 11).astype(np.float32)


def _nearest(directions: Floats, others: Array, n_nearest: int) -> Iterator[tuple[Array, Array]]:
    """Yield the nearest of some coarse directions to each row, with its cosine; then the next."""
    cosines, rows = _on_coarse_grid(directions) @ others.T, np.arange(len(directions))
    for _ in range(n_nearest):
        best = cosines.argmax(axis=1)
        yield others[best], cosines[rows, best]
        cosines[rows, best] = -np.inf


def _in_runs(function: Callable[[Array], Array], rows: Array, each: Mapper) -> Array:
    parts = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    return np.concatenate(list(each(function, parts)))


@dataclass(frozen=True, eq=False)
class EmbeddingPrior:
    """A point x ~ N(μ_k, σ² I), with μ_k ~ N(0, σ²/κ I).

    A document's point is its embedding, centred, cut to the principal axes, and at length 1. If
    there are landmarks, it is first averaged with the nearest, which draws a class together.
    """

    centre: Floats
    axes: Floats  # A column for each.
    variance: float  # σ²
    kappa: float = 1.0
    # Class probabilities are reported to the power 1 / this. The sampler does not use it.
    temperature: float = 1.0
    landmarks: Array | None = None  # Each is the mean direction of a few neighbouring documents.

    @classmethod
    def of(
        cls, batches: Iterable[Array], n_documents: int, n_classes: int, each: Mapper = map
    ) -> Self:
        """Find the axes and the landmarks, from a sample of a corpus's embeddings."""
        places, kept = np.random.default_rng(0).permutation(n_documents), []
        for batch in batches:
            own, places = np.split(places, [len(batch)])
            kept.append((batch[own < _MOST_SAMPLED], own[own < _MOST_SAMPLED]))
        rows, order = map(np.concatenate, zip(*kept, strict=True))
        rows = rows[np.argsort(order)]
        rows = rows[rows.any(axis=1)]
        if not len(rows):
            raise InputError("the embeddings are all zero")
        centre = rows.mean(axis=0, dtype=np.float64)
        rows = _in_runs(lambda part: _directions(part - centre), rows, each)
        with threadpool_limits(1):  # The eigenvectors' last bits depend on the threads.
            axes = on_grid(np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :_AXES_FOR_NEIGHBOURS])
        prior = cls(centre, axes, 0.5 / min(axes.shape[1], MOST_AXES))
        if len(rows) < _LEAST_PER_CLASS * n_classes:
            return prior
        sample = _in_runs(lambda part: _on_coarse_grid(_directions(part @ axes)), rows, each)

        def landmarks(part: Array) -> Array:
            total = np.sum([near for near, _ in _nearest(part, sample, _PER_LANDMARK)], axis=0)
            return _on_coarse_grid(_directions(total))

        return replace(prior, landmarks=_in_runs(landmarks, sample[::_LANDMARK_EVERY], each))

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
        return min(int(self.axes.shape[1]), MOST_AXES)

    @property
    def weight(self) -> float:
        """λ. Landmarks make a class tighter without adding evidence, so then it falls with σ²."""
        if self.landmarks is None:
            return _WEIGHT
        return min(_WEIGHT, _NATS_PER_COSINE * self.variance)

    def learned(self) -> dict[str, float]:
        """Return the values that a chain learns."""
        return {"variance": self.variance, "kappa": self.kappa, "temperature": self.temperature}

    def points(self, embeddings: Array, each: Mapper = map) -> Floats:
        """Return the documents' points. An embedding of zeros is missing, and stays zero."""
        if embeddings.shape[1:] != self.centre.shape:
            raise InputError(
                f"these embeddings have {embeddings.shape[1]} columns, and those that the model "
                f"was fitted to had {len(self.centre)}"
            )
        return _in_runs(self._points, embeddings, each)

    def _points(self, embeddings: Array) -> Floats:
        is_given = embeddings.any(axis=1, keepdims=True)
        points = _directions(np.where(is_given, embeddings - self.centre, 0)) @ self.axes
        if self.landmarks is not None:
            points = _directions(points)
            for near, cosines in _nearest(points, self.landmarks, _NEAREST):
                points += near * np.maximum(cosines, 0)[:, None]  # So an outlier stays one.
        return _directions(points[:, :MOST_AXES])

    def log_marginal(self, sizes: Integers, squares: Floats, total: float) -> float:
        """Return λ ln p(X | Z), from each class's size and the squared length of its sum.

        `total` is the sum of the points' own squared lengths.
        """
        scatter = total - np.sum(squares / (sizes + self.kappa))
        logs = np.log1p(sizes / self.kappa).sum() + sizes.sum() * np.log(2 * np.pi * self.variance)
        return float(-self.weight / 2 * (scatter / self.variance + self.n_axes * logs))

    def cosines(
        self, embeddings: Array, embedding_sums: Floats, own: Integers | None = None
    ) -> Floats:
        """Return each point's cosine with each class's mean. An empty class gets -1.

        A training document is first taken out of its `own` class. Landmarks are left aside, since
        they would make any document look familiar.
        """
        points = replace(self, landmarks=None).points(embeddings)
        sums, sizes = embedding_sums[:, :-1], embedding_sums[:, -1]
        cosines = np.where(sizes >= 0.5, points @ _directions(sums).T, -1)
        if own is not None:
            alone = np.sum(points * _directions(sums[own] - points), axis=1)
            cosines[np.arange(len(own)), own] = np.where(sizes[own] >= 1.5, alone, -1)
        return cosines

    def log_densities(self, embeddings: Array, embedding_sums: Floats) -> Floats:
        """Return λ ln p(x | class), but for a constant. A row has a class's sum, then its size."""
        points, weights = self.points(embeddings), embedding_sums[:, -1] + self.kappa
        means, variances = on_grid(embedding_sums[:, :-1] / weights[:, None]), 1 + 1 / weights
        own, theirs = (np.square(rows).sum(axis=1) for rows in (points, means))
        distances = (own[:, None] - 2 * points @ means.T + theirs) / self.variance
        logs = -self.weight / 2 * (distances / variances + self.n_axes * np.log(variances))
        return np.where(own[:, None] > 0, logs, 0)

    def calibrated(self, probabilities: Floats) -> Floats:
        """Return class probabilities as they are reported."""
        flatter = np.zeros_like(probabilities)  # Most are zero, and slow to raise to a power.
        np.power(probabilities, 1 / self.temperature, out=flatter, where=probabilities > 0)
        flatter /= np.maximum(flatter.sum(axis=1, keepdims=True), 1e-300)
        return np.asarray(flatter)

    def fitted_to(self, sizes: Integers, squares: Floats, total: float) -> Self:
        """Return the prior under which those classes are likelier: a step of EM in κ."""
        weights, squares = sizes[sizes > 0] + self.kappa, squares[sizes > 0]
        spread = max((total - np.sum(squares / weights)) / sizes.sum(), _LEAST_SPREAD)
        kappa = spread / np.mean(squares / weights**2 + spread / weights)
        variance = float(spread / self.n_axes)
        return replace(self, variance=variance, kappa=float(np.clip(kappa, *_KAPPAS)))
