"""Eight float32 lanes as a Numba type, and four float64 lanes.

These are LLVM's portable vectors: one AVX register, or two SSE or NEON registers. Rows of tables
are padded to a multiple of `LANES`, so that no loop needs a remainder.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import types

from bayestopics.kernels.jit import Site, instruction
from bayestopics.kernels.machine import VectorType, call, define_operator

LANES, DOUBLES = 8, 4
Vector = Any

_I32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(_I32, LANES)


def padded(length: int) -> int:
    """Round up to whole vectors."""
    return -(-length // LANES) * LANES


_vector, FOUR_DOUBLES = VectorType(types.float32, LANES), VectorType(types.float64, DOUBLES)
# The steps of a running total, by the number of lanes. One past the last lane is a zero.
# The first steps stay inside 128-bit halves, where shuffles are cheap.
_STEPS = {
    LANES: ([8, 0, 1, 2, 8, 4, 5, 6], [8, 8, 0, 1, 8, 8, 4, 5], [8, 8, 8, 8, 3, 3, 3, 3]),
    DOUBLES: ([4, 0, 4, 2], [4, 4, 1, 1]),
}


def _shuffle(site: Site, vector: Any, order: list[int]) -> Any:
    zeros = vector.type(None)
    return site.builder.shuffle_vector(vector, zeros, ir.VectorType(_I32, len(order))(order))


def spread(site: Site, vector: Any, value: Any) -> Any:
    """Emit a vector of the same type, with this value in every lane."""
    lane = site.builder.insert_element(vector, value, _I32(0))
    return _shuffle(site, lane, [0] * vector.type.count)


@instruction(_vector)
def splat(site: Site, value: Any) -> Any:
    """Put one number in every lane."""
    return spread(site, _FLOATS(None), site.cast(value, 0, types.float32))


def _vector_at(pointer: Any, *others: Any) -> VectorType:
    return FOUR_DOUBLES if pointer.dtype == types.float64 else _vector


def _read(site: Site, pointer: Any, offset: Any, argument: int = 0) -> Any:
    memory = site.types[argument]
    kind = ir.VectorType(site.context.get_data_type(memory.dtype), _vector_at(memory).n_lanes)
    address = site.builder.gep(pointer, [offset], inbounds=True)
    return site.builder.load(site.builder.bitcast(address, kind.as_pointer()), align=1, typ=kind)


def _as_floats(site: Site, counts: Any) -> Any:
    return site.builder.sitofp(site.builder.zext(counts, _INTEGERS), _FLOATS)


@instruction(_vector_at)
def load(site: Site, pointer: Any, offset: Any) -> Any:
    """Read a vector of floats, or eight counts below 2^31 as floats."""
    values = _read(site, pointer, offset)
    return values if isinstance(site.types[0].dtype, types.Float) else _as_floats(site, values)


@instruction(types.none)
def store(site: Site, pointer: Any, offset: Any, vector: Any) -> None:
    """Write a vector."""
    assert site.types[0].dtype == site.types[2].lane
    address = site.builder.gep(pointer, [offset], inbounds=True)
    site.builder.store(vector, site.builder.bitcast(address, vector.type.as_pointer()), align=1)


@instruction(_vector)
def gather(site: Site, pointer: Any, indices: Any, offset: Any) -> Any:
    """Read the float32s at the eight indices that start at `offset`."""
    builder, vector = site.builder, _FLOATS(None)
    kind = site.context.get_data_type(site.types[1].dtype)
    for lane in range(LANES):
        place = builder.gep(indices, [builder.add(offset, offset.type(lane))])
        # Plain loads would be merged into one, whose lanes are slow to take apart again.
        index = builder.load_atomic(place, "unordered", kind.width // 8, typ=kind)
        value = builder.load(builder.gep(pointer, [builder.zext(index, offset.type)]))
        vector = builder.insert_element(vector, value, _I32(lane))
    return vector


@instruction(_vector)
def multiply_add(site: Site, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, in one step where the processor can."""
    return call(site, f"llvm.fmuladd.v{LANES}f32", _FLOATS, a, b, c)


@instruction(lambda vector: vector)
def running_total(site: Site, vector: Any) -> Any:
    """Return the sums of the first 1, 2, 3, ... lanes."""
    for order in _STEPS[vector.type.count]:
        vector = site.builder.fadd(vector, _shuffle(site, vector, order))
    return vector


@instruction(lambda vector: vector.lane)
def last(site: Site, vector: Any) -> Any:
    """Return the last lane."""
    return site.builder.extract_element(vector, _I32(vector.type.count - 1))


def _bits(site: Site, mask: Any) -> Any:
    return site.builder.zext(site.builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(64))


@instruction(types.int64)
def above(site: Site, a: Any, b: Any) -> Any:
    """Return a bit for each lane in which a > b."""
    return _bits(site, site.builder.fcmp_ordered(">", a, b))


def _matches(site: Site, pointer: Any, offset: Any, value: Any) -> Any:
    values = _read(site, pointer, offset)
    wanted = spread(site, values, site.cast(value, 2, site.types[0].dtype))
    return site.builder.icmp_unsigned("==", values, wanted)


@instruction(types.int64)
def equal(site: Site, pointer: Any, offset: Any, value: Any) -> Any:
    """Return a bit for each of eight integers in memory that equals `value`."""
    return _bits(site, _matches(site, pointer, offset, value))


@instruction(_vector)
def load_unless(site: Site, labels: Any, offset: Any, label: Any, counts: Any) -> Any:
    """Read eight counts as floats, with zero for those that have the given label."""
    values, matches = _read(site, counts, offset, 3), _matches(site, labels, offset, label)
    return _as_floats(site, site.builder.select(matches, values.type(None), values))


@instruction(_vector)
def tally_at_most(site: Site, tally: Any, a: Any, b: Any) -> Any:
    """Count, per lane, how often a <= b. A tally starts as `splat(0)`; `tallied` reads it."""
    hits = site.builder.sext(site.builder.fcmp_ordered("<=", a, b), _INTEGERS)
    counts = site.builder.sub(site.builder.bitcast(tally, _INTEGERS), hits)
    return site.builder.bitcast(counts, _FLOATS)


@instruction(types.int64)
def tallied(site: Site, tally: Any, lane: Any) -> Any:
    """Return the count in one lane of a tally."""
    count = site.builder.extract_element(site.builder.bitcast(tally, _INTEGERS), lane)
    return site.builder.zext(count, ir.IntType(64))


@instruction(_vector)
def maximum(site: Site, a: Any, b: Any) -> Any:
    """Return the larger of each pair of lanes."""
    return site.builder.select(site.builder.fcmp_ordered(">", a, b), a, b)


define_operator(operator.add, "fadd")
define_operator(operator.mul, "fmul")
define_operator(operator.truediv, "fdiv")
