"""What only vectors of four float64s do, for the methods whose weights span too much for float32.

The rest is in `vectors.py`. A sum is taken in the same order on every processor.
"""

from typing import Any

from llvmlite import ir
from numba.core import types

from bayestopics.kernels.jit import Site, instruction
from bayestopics.kernels.machine import call
from bayestopics.kernels.vectors import DOUBLES, FOUR_DOUBLES, spread

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VALUES = ir.VectorType(ir.DoubleType(), DOUBLES)


def padded_doubles(length: int) -> int:
    """Round up to whole vectors."""
    return -(-length // DOUBLES) * DOUBLES


@instruction(FOUR_DOUBLES)
def splat(site: Site, value: Any) -> Any:
    """Put one number in every lane."""
    return spread(site, _VALUES(None), site.cast(value, 0, types.float64))


@instruction(types.UniTuple(FOUR_DOUBLES, DOUBLES))
def transposed(site: Site, *rows: Any) -> Any:
    """Return the columns of four vectors."""
    builder, lanes = site.builder, ir.VectorType(_I32, DOUBLES)
    a, b, c, d = rows
    evens, odds = (
        [builder.shuffle_vector(*pair, lanes(order)) for pair in ((a, b), (c, d))]
        for order in ([0, 4, 2, 6], [1, 5, 3, 7])
    )
    halves = [0, 1, 4, 5], [2, 3, 6, 7]
    columns = [builder.shuffle_vector(*p, lanes(half)) for half in halves for p in (evens, odds)]
    return site.context.make_tuple(builder, types.UniTuple(FOUR_DOUBLES, DOUBLES), columns)


@instruction(FOUR_DOUBLES)
def at_most(site: Site, a: Any, b: Any) -> Any:
    """Return 1 in the lanes in which a <= b, and 0 in the others."""
    ones, zeros = _VALUES([1.0] * DOUBLES), _VALUES([0.0] * DOUBLES)
    return site.builder.select(site.builder.fcmp_ordered("<=", a, b), ones, zeros)


@instruction(types.int64)
def count_at_most(site: Site, a: Any, b: Any) -> Any:
    """Return the number of lanes in which a <= b."""
    bits = site.builder.bitcast(site.builder.fcmp_ordered("<=", a, b), ir.IntType(DOUBLES))
    return call(site, "llvm.ctpop.i64", _I64, site.builder.zext(bits, _I64))
