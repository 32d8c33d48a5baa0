"""What a case of this benchmark is made of."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from redwarp.tools.benchmarks.kernels.cases import Array
from redwarp.tools.cuda import Cuda

cuda = functools.cache(Cuda)


class Call(NamedTuple):
    """A library's call, which leaves `expected` at the device's address `result`."""

    run: Callable[[], None]
    result: int
    expected: Array
    tolerance: float  # relative to the largest element


class Comparison(NamedTuple):
    ours: Call
    baseline: Call


def upload(array: Array) -> int:
    place = cuda().allocate(array.nbytes)
    cuda().copy(place, np.ascontiguousarray(array), array.nbytes)
    return place


def drawn(kind: type, *shape: int) -> Array:
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(kind)
