"""The words of XORWOW, MRG32k3a and Philox4x32-10 in NumPy, and their order in cuRAND's documentation.

`words(seed, subsequences, start, count)` has a row for each subsequence, from its word `start` on.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from redwarp.tools.conformance.libraries.operands import Array

Words = Callable[[int, int, int, int], Array]

M1, M2 = 2**32 - 209, 2**32 - 22853
LOW = 2**32 - 1


def product(a: Array, b: Array, modulus: int) -> Array:
    if modulus == 2:
        return (a.astype(np.float32) @ b.astype(np.float32)).astype(np.uint64) & 1
    return np.asarray((a[:, :, None] * b[None] % modulus).sum(axis=1) % modulus)


def power(matrix: Array, exponent: int, modulus: int) -> Array:
    result = np.eye(len(matrix), dtype=np.uint64)
    for digit in f"{exponent:b}":
        result = product(result, result, modulus)
        result = product(result, matrix, modulus) if digit == "1" else result
    return result


def spread(
    state: Sequence[int] | Array, step: Array, spacing: int, modulus: int, subsequences: int, start: int
) -> Array:
    """A row for each subsequence of a linear generator, whose next state is `state @ step`."""
    rows = product(np.array([state], np.uint64), power(step, start, modulus), modulus)
    jump = power(step, spacing, modulus)
    while len(rows) < subsequences:
        rows, jump = np.vstack([rows, product(rows, jump, modulus)]), product(jump, jump, modulus)
    return rows[:subsequences]


def xorshift(x: Array) -> Array:
    t = x[:, 0] ^ x[:, 0] >> 2
    return np.column_stack([x[:, 1:], x[:, 4] ^ x[:, 4] << 4 ^ t ^ t << 1])


def to_bits(words: ArrayLike) -> Array:
    return np.unpackbits(np.array(words, np.uint32).view(np.uint8), axis=-1, bitorder="little")


def from_bits(bits: Array) -> Array:
    return np.packbits(bits.astype(np.uint8), axis=-1, bitorder="little").view(np.uint32)


def xorwow(seed: int, subsequences: int, start: int, count: int) -> Array:
    a, b = (seed & LOW ^ 0xAAD26B49) * 1099087573, (seed >> 32 ^ 0xF7DCEFDD) * 2591861531
    state = [each & LOW for each in (123456789 + a, 362436069 ^ a, 521288629 + b, 88675123 ^ b, 5783321 + a)]
    step = to_bits(xorshift(from_bits(np.eye(160))))
    x, words = from_bits(spread(to_bits(state), step, 2**67, 2, subsequences, start)), []
    for position in range(start + 1, start + count + 1):
        x = xorshift(x)
        words.append(x[:, 4] + np.uint32(6615241 + a + b + 362437 * position & LOW))
    return np.column_stack(words).astype(np.uint64)


def mrg32k3a(seed: int, subsequences: int, start: int, count: int) -> Array:
    a, b = (seed & LOW ^ 0x55555555, seed >> 32 ^ 0xAAAAAAAA) if seed else (1, 1)
    parts = []
    for modulus, factors, state in (
        (M1, [M1 - 810728, 1403580, 0], [a, b, a]),
        (M2, [M2 - 1370589, 0, 527612], [b, a, b]),
    ):
        step = np.array([[0, 1, 0], [0, 0, 1], factors], np.uint64).T
        x = spread([12345 * each % modulus for each in state], step, 2**76, modulus, subsequences, start)
        parts.append(np.column_stack([(x := product(x, step, modulus))[:, 2] for _ in range(count)]))
    return np.asarray((parts[0] + (M1 - 1) - parts[1]) % M1 + 1)


def philox(seed: int, subsequences: int, start: int, count: int) -> Array:
    counter, subsequence = np.meshgrid(
        np.arange(start // 4, (start + count) // 4 + 1, dtype=np.uint64),
        np.arange(subsequences, dtype=np.uint64),
    )
    x = [counter & LOW, counter >> 32, subsequence, 0 * subsequence]
    for number in range(10):
        low, high = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        keys = seed + number * 0x9E3779B9 & LOW, (seed >> 32) + number * 0xBB67AE85 & LOW
        x = [high >> 32 ^ x[1] ^ keys[0], high & LOW, low >> 32 ^ x[3] ^ keys[1], low & LOW]
    return np.stack(x, axis=-1).reshape(subsequences, -1)[:, start % 4 :][:, :count]


# The curandRngType_t, the words, and the subsequences of the best ordering and of the legacy one.
ENGINES: dict[str, tuple[int, Words, int, int]] = {
    "xorwow": (101, xorwow, 4096, 4096),
    "mrg32k3a": (121, mrg32k3a, 81920, 4096),
    "philox": (161, philox, 65536, 65536),
}


@functools.cache
def in_order(words: Words, seed: int, subsequences: int, offset: int, count: int, width: int = 1) -> Array:
    """`count` rows of `width` words, each from one subsequence. Philox's take turns of four words."""
    turn = 4 if words is philox else width
    start, skipped = divmod(offset, subsequences * turn)
    rounds = -(-(skipped + count * width) // (subsequences * turn))
    used = min(subsequences, -(-(skipped + count * width) // turn))
    table = words(seed, used, start * turn, rounds * turn).reshape(used, rounds, turn)
    return table.transpose(1, 0, 2).ravel()[skipped:][: count * width].reshape(count, width)
