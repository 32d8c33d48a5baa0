"""Recovers 64-bit values from the register pairs and carry chains that the machine computes them with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from redwarp.ptx.tree import Symbol
from redwarp.sass.lift.values import HIGH, MERGE, PHI, WIDE, At, Builder, Node, Value, match, polarity

# Choices nest as deep as a register is written under guards, and the search follows both sides.
_DEEPEST_CHOICE = 4


class Term(NamedTuple):
    """Something to add. In a low word `negated` subtracts it, and in a high word inverts it."""

    value: Value
    negated: bool = False


@dataclass(eq=False)
class Sum:
    """The origin of a carry."""

    terms: Sequence[Term]
    total: Value
    is_whole: bool  # whether its first carry is the only one that it can have
    second: Value = False


@dataclass(eq=False)
class Join:
    """A place where paths meet. Each that arrives gives its builder, and the values of its registers."""

    phis: list[Node] = field(default_factory=list)
    arrivals: list[tuple[Builder, Sequence[Value]]] = field(default_factory=list)


@dataclass(eq=False)
class Joined:
    """The origin of a phi: one register, or a pair."""

    join: Join
    registers: tuple[int, ...]
    halves: tuple[Node, ...] = ()
    pairs: dict[Node, Node] = field(default_factory=dict)  # in a low half, by the high one


def pack(code: Builder, low: Value, high: Value, *, depth: int = 0) -> Value:
    recipe = _recipe(code, low, high, depth)
    return recipe() if recipe else code.wide("mov.b64", (low, high))


def _recipe(code: Builder, low: Value, high: Value, depth: int = 0) -> Callable[[], Value] | None:
    """How to compute the pair as one value, if its halves are known to belong together."""
    if isinstance(high, int):
        if isinstance(low, int):
            return lambda: high << 32 | low
        return (lambda: code.wide("cvt.u64.u32", low)) if high == 0 else None
    if (whole := match(high, HIGH)) and isinstance(whole[0], Node):
        is_its_low = whole[0].origin is low or match(low, "cvt.u32.u64") == whole
        return (lambda: whole[0]) if is_its_low else None
    funnel = match(high, "shf.l.clamp.b32")
    sign = funnel[1] if funnel[::2] == (low, 1) else high  # the same bit, shifted in
    if match(sign, "shr.s32") == (low, 31):
        return lambda: code.wide("cvt.s64.s32", low)
    if not isinstance(low, Node):
        return None
    if low.spelling == high.spelling == PHI:
        return _joined(low, high)
    return _shifted(code, low, high) or _loaded(code, low, high) or _chosen(code, low, high, depth)


def _joined(low: Node, high: Node) -> Callable[[], Value] | None:
    first, second = low.origin, high.origin
    assert isinstance(first, Joined) and isinstance(second, Joined)

    def wide_phi() -> Node:
        if high not in first.pairs:
            phi = first.pairs[high] = Node(PHI, "b64", (), low.place)
            phi.origin = Joined(first.join, first.registers + second.registers, (low, high))
            first.join.phis.append(phi)
        return first.pairs[high]

    return wide_phi if first.join is second.join and low is not high else None


def _shifted(code: Builder, low: Node, high: Node) -> Callable[[], Value] | None:
    left, right = match(high, "shf.l.clamp.b32"), match(low, "shf.r.clamp.b32")
    a, b, count = left or right or (0, 0, 32)
    if not isinstance(count, int) or count >= 32:
        return None
    if left and match(low, "shl.b32") == (a, count):
        return lambda: code.wide("shl.b64", pack(code, a, b), count)
    if right and match(high, "shr.u32", "shr.s32") == (b, count):
        return lambda: code.wide(high.spelling.replace("32", "64"), pack(code, a, b), count)
    return None


def _loaded(code: Builder, low: Node, high: Node) -> Callable[[], Value] | None:
    """Two words of the parameters or the constants."""
    if low.spelling != high.spelling or low.spelling not in ("ld.param.b32", "ld.const.b32"):
        return None
    first, second = low.sources[0], high.sources[0]
    assert isinstance(first, At)
    if not isinstance(first.base, Symbol) or first.offset % 8 or second != At(first.base, first.offset + 4):
        return None
    return lambda: code.wide(low.spelling.replace("32", "64"), first)


def _chosen(code: Builder, low: Node, high: Node, depth: int) -> Callable[[], Value] | None:
    first, second = match(low, "selp.b32"), match(high, "selp.b32")
    if not first or not second or polarity(first[2]) != polarity(second[2]) or depth == _DEEPEST_CHOICE:
        return None
    sides = list(zip(first[:2], second[:2], strict=True))
    if any(match(half, MERGE) for side in sides for half in side):
        return None
    return lambda: code.select(first[2], *(pack(code, *side, depth=depth + 1) for side in sides), kind="b64")


def add_wide(code: Builder, a: Value, b: Value, subtract: bool = False) -> Value:
    if isinstance(b, int):
        b, subtract = -b & WIDE if subtract else b, False
    if isinstance(a, int) and isinstance(b, int):
        return a + b & WIDE
    if b == 0 or (a == 0 and not subtract):
        return a if b == 0 else b
    return code.wide("sub.s64" if subtract else "add.s64", a, b)


def carried_sum(first: Value, second: Value) -> Sum | None:
    """The addition of low words whose whole carry these two predicates are."""
    sums = [carry.origin for carry in (first, second) if isinstance(carry, Node)]
    if not sums or True in (first, second) or not isinstance(sums[0], Sum):
        return None
    if len(sums) == 1 or sums[0].second is second:
        return sums[0] if sums[0].is_whole or len(sums) == 2 else None
    # Two additions in a row, each with a carry of its own.
    for inner, outer in permutations(sums):
        if isinstance(inner, Sum) and isinstance(outer, Sum) and inner.is_whole and outer.is_whole:
            rest = [term for term in outer.terms if term != Term(inner.total)]
            if len(rest) == len(outer.terms) - 1:
                return Sum([*inner.terms, *rest], outer.total, is_whole=False)
    return None


def extend_sum(code: Builder, lows: Sum, highs: Sequence[Term]) -> Value:
    """The high word of a sum, as half of a 64-bit value whose other half is the low word."""
    count = max(len(lows.terms), len(highs))
    low_terms, high_terms = ([*terms, *[Term(0)] * (count - len(terms))] for terms in (lows.terms, highs))

    def fit(low: Term, high: Term) -> int:
        if isinstance(high.value, int):
            return 2 if isinstance(low.value, int) else 1
        return (low.negated == high.negated) * (4 if _recipe(code, low.value, high.value) else 1)

    best = max(permutations(high_terms), key=lambda order: sum(map(fit, low_terms, order)))
    terms = []
    for low, high in zip(low_terms, best, strict=True):
        upper = high.value if high.negated == low.negated else code.invert(high.value)
        terms.append(Term(pack(code, low.value, upper), low.negated))
    # The driver's own shared memory lies before the kernel's here, so an offset may be negative.
    is_shared = any(isinstance(value, Node) and value.spelling == "cvta.shared.u64" for value, _ in terms)
    total: Value = 0
    for value, negated in sorted(terms, key=lambda term: term.negated):
        offset = match(value, "cvt.u64.u32") if is_shared else ()
        total = add_wide(code, total, code.wide("cvt.s64.s32", *offset) if offset else value, negated)
    if isinstance(total, Node) and total.spelling in ("add.s64", "sub.s64") and total.origin is None:
        total.origin = lows.total
    return code.high(total)
