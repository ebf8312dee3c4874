"""Topics as circles on a map: the similar ones close together, and none hiding another."""

import numpy as np

from bayestopics.arrays import Array, Floats
from bayestopics.posterior.cores import one_core

_COVERED = 0.27  # The share of the map that the circles take up.
_SMALLEST = 0.12  # A circle's least area, against the mean, so that it can be seen and clicked.
_GAP = 1.06
_PLACING_STEPS, _PARTING_STEPS = 80, 120


def topic_circles(distances: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the x, y and radius of each topic's circle, within the unit square.

    Topics are all nearly equally far apart, so plain multidimensional scaling heaps them up. We
    stretch each distance by the room that the topics within it need, and fit the near ones best.
    """
    areas = np.maximum(sizes / sizes.sum(), _SMALLEST / len(sizes))
    radii = np.sqrt(_COVERED * areas / areas.sum() / np.pi)
    if len(sizes) == 1:
        return np.full(1, 0.5), np.full(1, 0.5), radii
    order = distances.argsort(axis=1, kind="stable")
    within = np.take_along_axis(np.cumsum(areas[order], axis=1), order.argsort(axis=1), axis=1)
    targets = np.maximum(distances, 0.05) * np.sqrt(within + within.T)
    with one_core():
        places = _least_stress(_classical_scaling(targets), targets)
    places *= (1 - 2 * radii.max()) / max(np.ptp(places.real), np.ptp(places.imag))
    places = _parted(places, radii)
    # Parting may have pushed some circles out of the square.
    x, y = (along - (along - radii).min() for along in (places.real, places.imag))
    width, height = (x + radii).max(), (y + radii).max()
    side = max(width, height)
    return (x + (side - width) / 2) / side, (y + (side - height) / 2) / side, radii / side


def _classical_scaling(distances: Floats) -> Array:
    """Return places as complex numbers, of which no two are the same."""
    squares = distances**2
    np.fill_diagonal(squares, 0)
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    x, y = (vectors[:, n] * np.sqrt(max(values[n], 0)) for n in (-1, -2))
    return np.asarray(x + 1j * y + 1e-3 * np.exp(2.4j * np.arange(len(x))))


def _offsets(places: Array) -> tuple[Array, Floats]:
    """Return the direction and the distance of each place from each other."""
    offsets = places[:, None] - places
    lengths = np.abs(offsets)
    return offsets / np.maximum(lengths, 1e-12), lengths


def _least_stress(places: Array, targets: Floats) -> Array:
    """Move each place towards the weighted mean of where the others would have it."""
    weights = targets**-3.0
    np.fill_diagonal(weights, 0)
    weights /= weights.sum(axis=1, keepdims=True)
    for _ in range(_PLACING_STEPS):
        wanted = (weights * (places + targets * _offsets(places)[0])).sum(axis=1)
        places = 0.2 * places + 0.8 * wanted
    return places


def _parted(places: Array, radii: Floats) -> Array:
    """Push overlapping circles apart, the smaller one further, in a map that slowly grows."""
    touching = radii[:, None] + radii
    for _ in range(_PARTING_STEPS):
        directions, lengths = _offsets(places)
        np.fill_diagonal(lengths, np.inf)
        if (lengths >= touching).all():
            break
        overlaps = np.maximum(_GAP * touching - lengths, 0)
        places = 1.001 * places + (directions * overlaps * radii / touching).sum(axis=1)
    return places
