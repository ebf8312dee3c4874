"""Four float64 lanes as a Numba type, for the methods whose weights span too much for float32.

As in `vectors.py`, these are LLVM's portable vectors, and rows are padded to whole ones. A sum is
taken in the same order on every processor.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import types

from bayestopics.kernels.jit import Site, instruction
from bayestopics.kernels.machine import VectorType, call, define_operator

DOUBLES = 4
Vector = Any

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VALUES = ir.VectorType(ir.DoubleType(), DOUBLES)


def padded_doubles(length: int) -> int:
    """Round up to whole vectors."""
    return -(-length // DOUBLES) * DOUBLES


_doubles = VectorType(types.float64, DOUBLES)


def _shuffle(site: Site, vector: Any, order: list[int]) -> Any:
    """Rearrange the lanes. Lane 4 is a zero."""
    lanes = ir.VectorType(_I32, DOUBLES)(order)
    return site.builder.shuffle_vector(vector, _VALUES([0.0] * DOUBLES), lanes)


def _address(site: Site, pointer: Any, offset: Any) -> Any:
    assert site.types[0].dtype == types.float64
    address = site.builder.gep(pointer, [offset], inbounds=True)
    return site.builder.bitcast(address, _VALUES.as_pointer())


@instruction(_doubles)
def splat(site: Site, value: Any) -> Any:
    """Put one number in every lane."""
    lane = site.builder.insert_element(_VALUES(None), site.cast(value, 0, types.float64), _I32(0))
    return _shuffle(site, lane, [0] * DOUBLES)


@instruction(_doubles)
def load(site: Site, pointer: Any, offset: Any) -> Any:
    """Read four float64s."""
    return site.builder.load(_address(site, pointer, offset), align=1, typ=_VALUES)


@instruction(types.none)
def store(site: Site, pointer: Any, offset: Any, vector: Any) -> None:
    """Write four float64s."""
    site.builder.store(vector, _address(site, pointer, offset), align=1)


@instruction(_doubles)
def running_total(site: Site, vector: Any) -> Any:
    """Return the sums of the first 1, 2, 3 and 4 lanes. A lane of zero repeats the sum exactly."""
    for order in ([4, 0, 4, 2], [4, 4, 1, 1]):
        vector = site.builder.fadd(vector, _shuffle(site, vector, order))
    return vector


@instruction(types.float64)
def last(site: Site, vector: Any) -> Any:
    """Return the last lane."""
    return site.builder.extract_element(vector, _I32(DOUBLES - 1))


@instruction(types.UniTuple(_doubles, DOUBLES))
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
    return site.context.make_tuple(builder, types.UniTuple(_doubles, DOUBLES), columns)


@instruction(_doubles)
def at_most(site: Site, a: Any, b: Any) -> Any:
    """Return 1 in the lanes in which a <= b, and 0 in the others."""
    ones, zeros = _VALUES([1.0] * DOUBLES), _VALUES([0.0] * DOUBLES)
    return site.builder.select(site.builder.fcmp_ordered("<=", a, b), ones, zeros)


@instruction(types.int64)
def count_at_most(site: Site, a: Any, b: Any) -> Any:
    """Return the number of lanes in which a <= b."""
    bits = site.builder.bitcast(site.builder.fcmp_ordered("<=", a, b), ir.IntType(DOUBLES))
    return call(site, "llvm.ctpop.i64", _I64, site.builder.zext(bits, _I64))


define_operator(_doubles, operator.add, "fadd")
define_operator(_doubles, operator.mul, "fmul")
