"""What each kernel is launched with, and what NumPy says that it must give. `scale` multiplies the grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import float32, float64, int32, uint32
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

Array = np.ndarray[Any, Any]
THREADS = 256


@dataclass(frozen=True)
class Case:
    """An array is passed by address and a scalar by value. The last argument receives the result."""

    arguments: list[Any]
    expected: Array
    grid: tuple[int, int]
    block: tuple[int, int] = (THREADS, 1)
    tolerance: float = 1e-5  # of the largest expected value; integers must be equal

    def accepts(self, result: Array) -> bool:
        result, expected = result.ravel(), self.expected.ravel()
        if result.dtype.kind in "iu":
            return bool(np.array_equal(result, expected))
        return bool(np.abs(result - expected).max() <= self.tolerance * np.abs(expected).max())


Maker = Callable[[Generator, int], Case]
CASES: dict[str, Maker] = {}


def kernel(maker: Maker) -> Maker:
    CASES[maker.__name__] = maker
    return maker


def make_case(name: str, scale: int) -> Case:
    return CASES[name](np.random.default_rng(1), scale)


def normal(random: Generator, *shape: int) -> Array:
    return random.standard_normal(shape, float32)


def room(expected: Array, kind: Any = float32) -> Array:
    return np.zeros(expected.shape, kind)


def sizes(*numbers: int) -> list[int32]:
    return [int32(number) for number in numbers]


@kernel
def saxpy(random: Generator, scale: int) -> Case:
    count = 32 * scale * THREADS - 7
    x, y = normal(random, 2, count)
    return Case([int32(count), float32(3), x, y], 3 * x + y, (32 * scale, 1))


@kernel
def triad(random: Generator, scale: int) -> Case:
    count = 32 * scale * THREADS
    b, c = normal(random, 2, count, 4)
    return Case([np.uint64(count), float32(3), b, c, room(b)], b + 3 * c, (4 * scale, 1))


@kernel
def transpose(random: Generator, scale: int) -> Case:
    image = normal(random, 64 * scale, 128)
    return Case([*sizes(128, 64 * scale), image, room(image)], image.T, (4, 2 * scale), (32, 8))


@kernel
def stencil(random: Generator, scale: int) -> Case:
    a = normal(random, 64 * scale, 128)
    expected = room(a)
    expected[1:-1, 1:-1] = a[1:-1, 1:-1] / 2 + (a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]) / 8
    return Case([*sizes(128, 64 * scale), a, room(a)], expected, (4, 8 * scale), (32, 8))


@kernel
def stencil_f64(random: Generator, scale: int) -> Case:
    a = random.standard_normal((34, 8 * scale, 64))
    around = sum(np.roll(a, step, axis) for step in (-1, 1) for axis in range(3))
    expected = np.pad((0.4 * a + 0.1 * around)[1:-1, 1:-1, 1:-1], 1)
    return Case([*sizes(64, 8 * scale, 34), a, room(a, float64)], expected, (2, scale), (32, 8), 1e-13)


@kernel
def convolution(random: Generator, scale: int) -> Case:
    image, weights = random.integers(0, 256, (32 * scale, 64), np.uint8), normal(random, 5, 5)
    expected = np.einsum("yxvu,vu->yx", sliding_window_view(np.pad(image, 2, "edge"), (5, 5)), weights)
    return Case([*sizes(64, 32 * scale), weights, image, room(image)], expected, (4, 2 * scale), (16, 16))


def sparse_rows(random: Generator, rows: int, longest: int) -> tuple[Array, Array]:
    """Where each row starts, and the column of each entry."""
    starts = np.append(0, random.integers(1, longest, rows).cumsum()).astype(int32)
    return starts, random.integers(0, rows, starts[-1], int32)


@kernel
def sparse_product(random: Generator, scale: int) -> Case:
    rows = 128 * scale
    starts, columns = sparse_rows(random, rows, 300)
    values, x = normal(random, len(columns)), normal(random, rows)
    expected = np.add.reduceat(values * x[columns], starts[:-1])
    return Case([int32(rows), starts, columns, values, x, room(x)], expected, (4 * scale, 1))


@kernel
def graph_search(random: Generator, scale: int) -> Case:
    nodes = 8 * scale * THREADS
    starts, neighbours = sparse_rows(random, nodes, 16)
    levels = random.choice(np.array([-1, -1, 2, 3], int32), nodes)
    reached = np.isin(np.arange(nodes), neighbours[np.repeat(levels == 3, np.diff(starts))])
    expected = np.where(reached & (levels < 0), 4, levels)
    return Case([*sizes(nodes, 3), starts, neighbours, levels], expected, (8 * scale, 1))


@kernel
def reduction(random: Generator, scale: int) -> Case:
    values = random.random(64 * scale * THREADS, float32)
    total = values.sum(dtype=float64, keepdims=True)
    return Case([int32(len(values)), values, room(total)], total, (4 * scale, 1), tolerance=1e-4)


@kernel
def scan(random: Generator, scale: int) -> Case:
    values = random.integers(-999, 999, (16 * scale, THREADS), int32)
    return Case([values, room(values, int32)], values.cumsum(1), (16 * scale, 1))


@kernel
def bitonic_sort(random: Generator, scale: int) -> Case:
    keys = random.integers(0, 1 << 32, (2 * scale, 2 * THREADS), uint32)
    return Case([keys], np.sort(keys), (2 * scale, 1))


@kernel
def histogram(random: Generator, scale: int) -> Case:
    values = random.integers(0, 256, 256 * scale * THREADS, np.uint8)
    bins = np.bincount(values, minlength=256)
    return Case([int32(len(values) // 4), values, room(bins, uint32)], bins, (4 * scale, 1))


@kernel
def compaction(random: Generator, scale: int) -> Case:
    values = random.integers(-999, 999, (16 * scale, THREADS), int32)
    expected = np.take_along_axis(values.clip(0), np.argsort(values <= 0, kind="stable"), 1)
    return Case([values, room(values, int32)], expected, (16 * scale, 1))


@kernel
def fourier(random: Generator, scale: int) -> Case:
    points = normal(random, 2 * scale, 4 * THREADS).view(np.complex64)
    return Case([points], np.fft.fft(points), (2 * scale, 1))


@kernel
def n_body(random: Generator, scale: int) -> Case:
    bodies, sources = random.random(((scale + 1) * THREADS, 4), float32), 2 * THREADS
    pulls = room(bodies, float64)
    for source in bodies[:sources]:
        apart = source[:3] - bodies[:, :3]
        pulls[:, :3] += apart * source[3] / ((apart**2).sum(1, keepdims=True) + 0.01) ** 1.5
    return Case([int32(sources), bodies, room(bodies)], pulls, (scale + 1, 1))


@kernel
def monte_carlo(random: Generator, scale: int) -> Case:
    seeds, steps = random.integers(1, 1 << 32, 2 * scale * THREADS, uint32), 32
    state = seeds.copy()

    def uniform() -> Any:
        state[:] ^= state << 13
        state[:] ^= state >> 17
        state[:] ^= state << 5
        return ((state >> 8) + 1) / 2**24

    moves = [np.sqrt(-2 * np.log(uniform())) * np.cos(math.tau * uniform()) for _ in range(steps)]
    payoffs = (100 * np.exp((0.001 + 0.03 * np.array(moves)).cumsum(0)).mean(0) - 90).clip(0)
    arguments = [int32(steps), float32(0.001), float32(0.03), seeds, room(payoffs)]
    return Case(arguments, payoffs, (2 * scale, 1))


@kernel
def black_scholes(random: Generator, scale: int) -> Case:
    count, rate, spread = 8 * scale * THREADS, 0.02, 0.3
    prices, strikes = random.uniform(20, 80, (2, count)).astype(float32)
    years = random.uniform(0.25, 5, count).astype(float32)
    width = spread * np.sqrt(years)
    high = (np.log(prices / strikes) + (rate + spread**2 / 2) * years) / width
    below = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)
    calls = prices * below(high) - strikes * np.exp(-rate * years) * below(high - width)
    arguments = [int32(count), float32(rate), float32(spread), prices, strikes, years, room(calls)]
    return Case(arguments, calls, (8 * scale, 1))


@kernel
def collatz(random: Generator, scale: int) -> Case:
    first = 1 << 33
    numbers = first + np.arange(scale * THREADS)
    steps = room(numbers, int32)
    while (going := numbers != 1).any():
        steps += going
        numbers = np.where(going, np.where(numbers % 2, 3 * numbers + 1, numbers // 2), 1)
    return Case([np.uint64(first), room(steps, int32)], steps, (scale, 1))


@kernel
def cipher(random: Generator, scale: int) -> Case:
    start = random.integers(0, 1 << 32, 16, uint32)
    first = np.repeat(start[:, None], 2 * scale * THREADS, 1)
    first[12] = np.arange(first.shape[1])
    x = first.copy()
    for turn in [0, 1] * 10:
        a, b, c, d = (4 * row + (np.arange(4) + turn * row) % 4 for row in range(4))
        for total, added, mixed, bits in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
            x[total] += x[added]
            x[mixed] ^= x[total]
            x[mixed] = x[mixed] << bits | x[mixed] >> 32 - bits
    return Case([start, room(x, uint32)], x + first, (2 * scale, 1))


@kernel
def gemm_f32(random: Generator, scale: int) -> Case:
    a, b = normal(random, 64 * scale, 256), normal(random, 256, 128)
    return Case([*sizes(128, 256), a, b, room(a @ b)], a @ b, (2, scale))


@kernel
def gemm_f16(random: Generator, scale: int) -> Case:
    # Small whole numbers, whose sums are exact in halves.
    a, b = (random.integers(-3, 4, (rows, 256)).astype(np.float16) for rows in (64 * scale, 128))
    product = a.astype(float32) @ b.astype(float32).T
    return Case([*sizes(128, 128), a, b, room(product)], product, (2, scale), tolerance=0)


@kernel
def quantised_dot(random: Generator, scale: int) -> Case:
    rows, groups = 64 * scale, 128
    weights = np.zeros((rows, groups), [("scale", float32), ("nibbles", np.uint8, 16)])
    inputs = np.zeros(groups, [("scale", float32), ("bytes", np.int8, 32)])
    weights["scale"], inputs["scale"] = normal(random, rows, groups), normal(random, groups)
    weights["nibbles"] = random.integers(0, 256, (rows, groups, 16), np.uint8)
    inputs["bytes"] = random.integers(-128, 128, (groups, 32))
    unpacked = np.concatenate([weights["nibbles"] & 15, weights["nibbles"] >> 4], 2)
    dots = np.einsum("rgi,gi->rg", unpacked, inputs["bytes"], dtype=int32)
    expected = (dots * weights["scale"] * inputs["scale"]).sum(1)
    return Case([*sizes(rows, groups), weights, inputs, room(expected)], expected, (2 * scale, 1))


def shares(scores: Array) -> Array:
    powers: Array = np.exp(scores - scores.max(1, keepdims=True))
    powers /= powers.sum(1, keepdims=True)
    return powers


@kernel
def softmax(random: Generator, scale: int) -> Case:
    scores = 3 * normal(random, 4 * scale, 4096)
    return Case([int32(4096), scores, room(scores)], shares(scores), (4 * scale, 1))


@kernel
def rms_norm(random: Generator, scale: int) -> Case:
    rows, gains = normal(random, 4 * scale, 4096), normal(random, 4096)
    expected = rows / np.sqrt((rows**2).mean(1, keepdims=True) + 1e-5) * gains
    return Case([int32(4096), gains, rows, room(rows)], expected, (4 * scale, 1))


@kernel
def gelu(random: Generator, scale: int) -> Case:
    x = 2 * normal(random, 16 * scale * THREADS)
    expected = x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return Case([int32(len(x)), x, room(x)], expected, (16 * scale, 1))


@kernel
def attention(random: Generator, scale: int) -> Case:
    queries, (keys, values) = normal(random, scale * THREADS, 32), normal(random, 2, 128, 32)
    expected = shares(queries @ keys.T / math.sqrt(32)) @ values
    return Case([int32(128), queries, keys, values, room(queries)], expected, (scale, 1))


@kernel
def gemm_mma(random: Generator, scale: int) -> Case:
    a, b = (random.integers(-3, 4, (rows, 512)).astype(np.float16) for rows in (64 * scale, 256))
    product = a.astype(float32) @ b.astype(float32).T
    return Case([*sizes(256, 512), a, b, room(product)], product, (2, scale), tolerance=0)


@kernel
def gemm_async(random: Generator, scale: int) -> Case:
    return gemm_mma(random, scale)


@kernel
def density_f64(random: Generator, scale: int) -> Case:
    points, (centres, variances) = random.random(scale * THREADS), random.uniform(0.1, 1, (2, 32))
    expected = (np.exp(-((points[:, None] - centres) ** 2) / variances) / np.sqrt(variances)).sum(1)
    arguments = [int32(32), centres, variances, points, room(points, float64)]
    return Case(arguments, expected, (scale, 1), tolerance=1e-13)


@kernel
def big_product(random: Generator, scale: int) -> Case:
    rounds, (factors, numbers) = 8, random.integers(0, 1 << 32, (2, scale * THREADS, 8), uint32)
    x, y = (np.array([int.from_bytes(row, "little") for row in each], object) for each in (numbers, factors))
    for _ in range(rounds):
        x = x * y % 2**256 ^ x * y >> 256
    expected = np.frombuffer(b"".join(number.to_bytes(32, "little") for number in x), uint32)
    return Case([int32(rounds), factors, numbers], expected, (scale, 1))


@kernel
def deposit(random: Generator, scale: int) -> Case:
    width, particles = 64, random.uniform(1, 62, (16 * scale * THREADS, 4)).astype(float32)
    parts, corners = np.modf(particles[:, :2].T.astype(float64))
    (x, y), expected = corners.astype(int), np.zeros((width, width))
    for right, down in np.ndindex(2, 2):
        weights = abs(1 - right - parts[0]) * abs(1 - down - parts[1])
        np.add.at(expected, (y + down, x + right), particles[:, 3] * weights)
    return Case([*sizes(len(particles), width), particles, room(expected)], expected, (2 * scale, 1))


@kernel
def block_scan(random: Generator, scale: int) -> Case:
    rows = random.integers(-999, 999, (2 * scale, 8 * 4 * THREADS), int32)
    return Case([int32(8), rows], rows.cumsum(1), (2 * scale, 1))


@kernel
def block_reduce(random: Generator, scale: int) -> Case:
    tiles = random.integers(-999, 999, (16 * scale, 4 * THREADS), int32)
    return Case([int32(len(tiles)), tiles, room(tiles[:, 0], int32)], tiles.sum(1), (2 * scale, 1))


@kernel
def path_trace(random: Generator, scale: int) -> Case:
    """Every scale has the same rays, since among many a few would graze a sphere, where rounding decides."""
    spheres = np.array(
        [[x, y, 6 + (x + y) % 3, 0.9] for x in (-3, -1, 1, 3) for y in (-3, -1, 1, 3)], float32
    )
    rays = np.column_stack([random.uniform(-0.5, 0.5, (2 * THREADS, 2)), np.ones(2 * THREADS)])
    rays = (rays / np.linalg.norm(rays, axis=1, keepdims=True)).astype(float32)
    bounces, centres, radii = 3, spheres[:, :3], spheres[:, 3]
    way, start, share, light = (
        rays.astype(float64),
        room(rays, float64),
        np.ones(len(rays)),
        np.zeros(len(rays)),
    )
    for _ in range(bounces):
        towards = centres - start[:, None]
        along = np.einsum("rsi,ri->rs", towards, way)
        inside = along**2 - (towards**2).sum(2) + radii**2
        distances = along - np.sqrt(inside.clip(0))
        distances[(inside <= 0) | (distances <= 0.01)] = np.inf
        hit, escapes = distances.argmin(1), np.isinf(distances.min(1))
        start += np.where(escapes, 0, distances.min(1))[:, None] * way
        normals = (start - centres[hit]) / radii[hit, None]
        facing = np.where(escapes, 0, -(normals * way).sum(1))
        light += share * np.where(escapes, 1 + way[:, 1], 0.2 * facing)
        way += 2 * facing[:, None] * normals
        share *= 0.7 * facing
    padded, expected = np.tile(np.pad(rays, ((0, 0), (0, 1))), (scale, 1)), np.tile(light, scale)
    arguments = [*sizes(len(spheres), bounces), spheres, padded, room(expected)]
    return Case(arguments, expected, (2 * scale, 1), tolerance=5e-3)


@kernel
def nearest_neighbours(random: Generator, scale: int) -> Case:
    others, points = normal(random, 64), normal(random, scale * THREADS)
    expected = np.sort(abs(points[:, None] - others))[:, :8]
    return Case([int32(len(others)), others, points, room(expected)], expected, (scale, 1))
