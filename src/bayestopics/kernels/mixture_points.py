"""The mixture's second likelihood: a document's point scatters around its class's mean.

With the mean integrated out, a class of m points whose sum has the squared length q adds

    pull × q / (m + κ) - volume × ln(1 + m / κ)

to the log joint, beside terms that no assignment changes.
"""

import math
from typing import NamedTuple

from bayestopics.arrays import Array
from bayestopics.kernels.jit import helper
from bayestopics.kernels.machine import at
from bayestopics.kernels.vectors import LANES, load, multiply_add, splat, store

STRIDE = 4 * LANES  # Four sums at once hide the latency of each.


class Clouds(NamedTuple):
    """The sum of each class's points. Points lie on a grid, so these are exact in any order."""

    sums: Array  # K × dimensions, float64.
    columns: Array  # Its transpose in float32, padded to a multiple of STRIDE.
    squares: Array  # Their squared lengths.


class Scatter(NamedTuple):
    """The constants of the formula above: λ / 2σ², λ × dimensions / 2, and κ."""

    pull: float
    volume: float
    kappa: float


@helper
def cloud_term(scatter: Scatter, size: int, square: float) -> float:
    """Return a class's part of the log joint."""
    closeness = scatter.pull * square / (size + scatter.kappa)
    return closeness - scatter.volume * math.log1p(size / scatter.kappa)


@helper
def shift(clouds: Clouds, point: Array, label: int, sign: int) -> None:
    """Add a point to a class's sum, or take it out."""
    square = 0.0
    for axis in range(len(point)):
        value = clouds.sums[label, axis] + sign * point[axis]
        clouds.sums[label, axis] = clouds.columns[axis, label] = value
        square += value * value
    clouds.squares[label] = square


@helper
def products(clouds: Clouds, point: Array, out: Array) -> None:
    """Find a point's dot product with every class's sum."""
    width, result = len(out), at(out, 0)
    for first in range(0, width, STRIDE):
        a = b = c = d = splat(0)
        for axis in range(len(point)):
            row, x = at(clouds.columns, axis * width + first), splat(point[axis])
            a = multiply_add(x, load(row, 0), a)
            b = multiply_add(x, load(row, LANES), b)
            c = multiply_add(x, load(row, 2 * LANES), c)
            d = multiply_add(x, load(row, 3 * LANES), d)
        store(result, first, a)
        store(result, first + LANES, b)
        store(result, first + 2 * LANES, c)
        store(result, first + 3 * LANES, d)
