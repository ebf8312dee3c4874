"""Calling from Python what only kernels call."""

import mmap
from functools import cache

import numba
import numpy as np


@cache
def _caller(helper):
    return numba.njit(lambda arguments: helper(*arguments))


def call(helper, *arguments):
    return _caller(helper)(arguments)


def is_mapped(array):
    """Tell whether an array's memory is a file's."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)
