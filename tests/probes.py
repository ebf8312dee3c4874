"""Calling from Python what only kernels call."""

from functools import cache

import numba


@cache
def _caller(helper):
    return numba.njit(lambda arguments: helper(*arguments))


def call(helper, *arguments):
    return _caller(helper)(arguments)
