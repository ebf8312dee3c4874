"""Random numbers from a counter, so that no result depends on the order of the work.

A key names a stream, and `branch` derives the key of a sub-stream: (seed, chain), then the sweep,
then the block, and so on. Number i of a stream is output i of SplitMix64 started at its key.
"""

import hashlib
import math

import numpy as np

from bayestopics.kernels.jit import helper

Key = np.uint64
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def key_of(*names: int | str) -> Key:
    """Return the key for a path of names, such as (seed, chain, "sweep", 12)."""
    digest = hashlib.blake2b("/".join(map(str, names)).encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


@helper
def branch(key: Key, index: int) -> Key:
    """Return 64 random bits: number `index` of the stream, or the key of that sub-stream."""
    bits = key + (np.uint64(index) + np.uint64(1)) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def uniform(key: Key, index: int) -> float:
    """Return number `index` of the stream, strictly between 0 and 1."""
    return (float(np.int64(branch(key, index) >> np.uint64(12))) + 0.5) * 2.0**-52


@helper
def two_uniforms(bits: Key) -> tuple[np.float32, np.float32]:
    """Split 64 random bits into two float32s in [0, 1)."""
    high = np.float32(np.int32(bits >> np.uint64(40)))
    low = np.float32(np.int32(bits & np.uint64(0xFFFFFF)))
    return high * np.float32(2.0**-24), low * np.float32(2.0**-24)


@helper
def _mix(bits: np.uint32) -> np.uint32:
    """Scramble 32 bits, with the constants of Wellons's low-bias hash."""
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x7FEB352D))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(15))) * np.uint32(0x846CA68B))
    return np.uint32(bits ^ (bits >> np.uint32(16)))


@helper
def lane_uniforms(key: Key, index: int) -> tuple[np.float32, np.float32]:
    """Return pair `index` of float32s in [0, 1), by 32-bit steps that fill vector lanes well."""
    low, high = np.uint32(key), np.uint32(key >> np.uint64(32))
    first = _mix(np.uint32(_mix(np.uint32(np.uint32(index) + low)) ^ high))
    second = _mix(np.uint32(first + low))
    scale = np.float32(2.0**-24)
    return (
        np.float32(np.int32(first >> np.uint32(8))) * scale,
        np.float32(np.int32(second >> np.uint32(8))) * scale,
    )


@helper
def log_gamma_draw(key: Key, shape: float) -> float:
    """Return the logarithm of a Gamma(shape) draw, which stays finite for tiny shapes.

    This is Marsaglia and Tsang's method, with Gamma(a) = Gamma(a + 1) U^(1/a) below 1.
    """
    boost = 0.0
    if shape < 1:
        boost = math.log(uniform(key, 0)) / shape
        shape += 1
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    index = -2
    while True:
        index += 3
        a, b = 2 * uniform(key, index) - 1, 2 * uniform(key, index + 1) - 1
        radius = a * a + b * b
        if radius >= 1:
            continue
        normal = a * math.sqrt(-2 * math.log(radius) / radius)
        root = 1 + c * normal
        if root <= 0:
            continue
        v, u, square = root * root * root, uniform(key, index + 2), normal * normal
        if u < 1 - 0.0331 * square * square or math.log(u) < square / 2 + d * (1 - v + math.log(v)):
            return math.log(d * v) + boost
