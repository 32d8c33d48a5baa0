"""The operations of one layer of Llama 3 8B in Q4_K_M, for a token and for a prompt.

A product takes only some of the layer's rows, since its cost for each row is the same.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from redwarp.tools.benchmarks.kernels.costs import Results
from redwarp.tools.benchmarks.llama.ggml import Graph

WIDTH, HIDDEN, HEADS, KEY_HEADS, HEAD_SIZE, ROPE_BASE = 4096, 14336, 32, 8, 128, 500000.0
KEY_WIDTH = KEY_HEADS * HEAD_SIZE
ROWS, PRECISE_SUMS = 512, 10
# The tokens that each phase takes at once, and how many are then in the cache.
PHASES = {"token": (1, 1024), "prompt": (128, 256)}


class Operation(NamedTuple):
    describe: Callable[[Graph], int]
    repeats: float  # in a layer


def operations_of(tokens: int, cached: int, rows: int) -> Iterator[tuple[str, Operation]]:
    def product(kind: str, depth: int, layer_rows: int) -> Operation:
        return Operation(
            lambda g: g.mul_mat(g.random(kind, depth, rows), g.random("f32", depth, tokens)),
            layer_rows / rows,
        )

    def gated(g: Graph) -> int:
        x = g.random("f32", WIDTH, tokens)
        return g.swiglu_split(*(g.mul_mat(g.random("q4_k", WIDTH, rows), x) for _ in range(2)))

    def norm(g: Graph) -> int:
        return g.mul(g.rms_norm(g.random("f32", WIDTH, tokens), 1e-5), g.random("f32", WIDTH))

    def rope(g: Graph) -> int:
        places = g.given("i32", np.arange(cached - tokens, cached, dtype=np.int32), tokens)
        x = g.random("f32", HEAD_SIZE, HEADS, tokens)
        return g.rope_ext(x, places, None, HEAD_SIZE, 0, 8192, ROPE_BASE, 1.0, 0.0, 1.0, 32.0, 1.0)

    def store(g: Graph) -> int:
        places = g.given("i64", np.arange(cached - tokens, cached, dtype=np.int64), tokens)
        return g.set_rows(g.random("f16", KEY_WIDTH, cached), g.random("f32", KEY_WIDTH, tokens), places)

    def attention(g: Graph) -> int:
        shapes = ("f32", HEADS, tokens), ("f16", KEY_HEADS, cached), ("f16", KEY_HEADS, cached)
        inputs = [g.permute(g.random(kind, HEAD_SIZE, *sizes), 0, 2, 1, 3) for kind, *sizes in shapes]
        mask = np.triu(np.full((tokens, cached), -np.inf, np.float16), cached - tokens + 1)
        result = g.flash_attn_ext(*inputs, g.given("f16", mask, cached, tokens), HEAD_SIZE**-0.5, 0.0, 0.0)
        g.ggml.flash_attn_ext_set_prec(result, PRECISE_SUMS)
        return result

    yield "q4_k", product("q4_k", WIDTH, 2 * WIDTH + KEY_WIDTH)
    yield "q4_k gated", Operation(gated, HIDDEN / rows)
    yield "q6_k", product("q6_k", WIDTH, KEY_WIDTH + HIDDEN)
    yield "q8_0", product("q8_0", WIDTH, 0)
    yield "attention", Operation(attention, 1)
    yield "norm", Operation(norm, 2)
    yield "rope", Operation(rope, 1 + KEY_HEADS / HEADS)
    yield "store", Operation(store, 2)
    yield "add", Operation(lambda g: g.add(*(g.random("f32", WIDTH, tokens) for _ in range(2))), 2)


def operations(scale: int) -> dict[str, Operation]:
    rows = min(ROWS * scale, HIDDEN)
    return {
        f"{phase} {name}": operation
        for phase, sizes in PHASES.items()
        for name, operation in operations_of(*sizes, rows)
    }


def layer_ratios(results: Results, measure: str, scale: int) -> dict[str, float]:
    """redwarp's cost over the port's, for each phase all of whose operations were measured."""
    ratios = {}
    for phase in PHASES:
        repeats = {name: each.repeats for name, each in operations(scale).items() if name.startswith(phase)}
        if results.keys() >= repeats.keys():
            ours, native = (
                sum(results[name][side][measure] * count for name, count in repeats.items())
                for side in ("redwarp", "native")
            )
            ratios[phase] = round(ours / native, 3)
    return ratios
