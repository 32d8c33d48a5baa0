"""A client of ggml, which builds a graph and computes it on any back end."""

import ctypes
import functools
from collections.abc import Callable
from ctypes import c_bool, c_float, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from redwarp.errors import RedwarpError
from redwarp.tools.benchmarks.kernels.cases import Array
from redwarp.tools.cuda import as_argument

TYPES = {"f32": 0, "f16": 1, "q8_0": 8, "q4_k": 12, "q6_k": 14, "i32": 26, "i64": 27}
ROOM_FOR_TENSORS = 1 << 20


class Room(ctypes.Structure):
    _fields_ = (("bytes", c_size_t), ("buffer", c_void_p), ("without_data", c_bool))


class Functions:
    """`functions.name(...)` calls ggml_name, and gives its result as an address."""

    def __init__(self, path: Path, mode: int = ctypes.RTLD_LOCAL) -> None:
        try:
            self.library = ctypes.CDLL(str(path), mode)
        except OSError as error:
            raise RedwarpError(str(error)) from None

    def __getattr__(self, name: str) -> Callable[..., int]:
        function = getattr(self.library, f"ggml_{name}")
        function.restype = c_size_t
        return lambda *values: int(
            function(*(c_float(x) if type(x) is float else as_argument(x) for x in values))
        )


@functools.cache
def drawn(ggml: Functions, kind: str, shape: tuple[int, ...], seed: int) -> Array:
    values = np.random.default_rng(seed).uniform(-1, 1, shape[::-1]).astype(np.float32)
    rows = values.size // shape[0]
    stored = np.empty(rows * ggml.row_size(TYPES[kind], shape[0]), np.uint8)
    ggml.quantize_chunk(TYPES[kind], values, stored, 0, rows, shape[0], None)
    return stored


class Graph:
    """`graph.name(...)` adds the operation ggml_name. Sizes are given from the fastest axis."""

    def __init__(self, ggml: Functions, backend: int, describe: Callable[["Graph"], int]) -> None:
        self.ggml, self.backend = ggml, backend
        self.context = ggml.init(Room(ROOM_FOR_TENSORS, None, True))
        self.inputs: dict[int, Array] = {}
        self.result, self.nodes = describe(self), ggml.new_graph(self.context)
        ggml.build_forward_expand(self.nodes, self.result)
        self.buffer = ggml.backend_alloc_ctx_tensors(self.context, backend)
        for tensor, values in self.inputs.items():
            ggml.backend_tensor_set(tensor, values, 0, values.nbytes)

    def __getattr__(self, name: str) -> Callable[..., int]:
        return functools.partial(getattr(self.ggml, name), self.context)

    def given(self, kind: str, values: Array, *shape: int) -> int:
        tensor = self.new_tensor(TYPES[kind], len(shape), np.array(shape, np.int64))
        self.inputs[tensor] = np.ascontiguousarray(values)
        return tensor

    def random(self, kind: str, *shape: int) -> int:
        return self.given(kind, drawn(self.ggml, kind, shape, len(self.inputs)), *shape)

    def compute(self) -> None:
        if self.ggml.backend_graph_compute(self.backend, self.nodes) & 0xFFFFFFFF:
            raise RedwarpError("ggml could not compute a graph")

    def read(self) -> Array:
        size = self.ggml.element_size(self.result)
        kind: Any = {2: np.float16, 4: np.float32}[size]
        values = np.empty(self.ggml.nbytes(self.result) // size, kind)
        self.ggml.backend_tensor_get(self.result, values, 0, values.nbytes)
        return values.astype(np.float64)

    def close(self) -> None:
        self.ggml.backend_buffer_free(self.buffer)
        self.ggml.free(self.context)
