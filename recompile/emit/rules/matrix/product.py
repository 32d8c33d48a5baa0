"""`mma` and `wmma.mma`, by lane exchange: each lane fetches the rows and columns of its own results.

A kernel may hold hundreds of them, so each kind becomes one function that LLVM compiles once.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from redwarp.ir.kinds import Malformed
from redwarp.recompile import fragments
from redwarp.recompile.emit.builder import Value, vector_of
from redwarp.recompile.emit.lanes import Lanes
from redwarp.recompile.emit.rules.arithmetic import numbers
from redwarp.recompile.emit.rules.arithmetic.convert import fp8_to_half
from redwarp.recompile.emit.rules.arithmetic.dots import Packed, packed_dot
from redwarp.recompile.emit.rules.outline import Operands, call_outlined
from redwarp.recompile.emit.rules.registry import Step, lowers
from redwarp.recompile.fragments import ELEMENT_BITS, Layout, number_in, per_register, set_bits

Bits = frozenset[str]
Pairs = list[tuple[Value, Value]]

TF32_BITS = 0xFFFFE000
LARGEST_FINITE = {"f16": 65504.0, "f32": float.fromhex("0x1.fffffep127")}


class Layouts(NamedTuple):
    a: Layout
    b: Layout
    c: Layout
    d: Layout


def type_of(step: Step, matrix: str) -> str:
    return step[f"{matrix}type"] or "f16"


def layouts_of(step: Step) -> Layouts:
    shape, kind = fragments.parse_shape(step["shape"]), type_of(step, "a")
    if step["shape"] == "m8n8k4" and kind == "f16":
        keys = (("a", step["alayout"]), ("b", step["blayout"]), ("c", step["ctype"]), ("c", step["dtype"]))
        return Layouts(*(fragments.QUAD_PAIRS[key] for key in keys))
    operand = fragments.wmma_operand if step.opcode == "wmma" else fragments.operand
    stored = shape | {"k": shape["k"] // 2} if "sparse" in step else shape
    accumulators = fragments.accumulator(shape)
    return Layouts(operand(stored, "m", kind), operand(shape, "n", kind), accumulators, accumulators)


class Choice(NamedTuple):
    """Where an element is, if that depends on a coordinate bit of the lane that wants it."""

    bit: str
    if_set: "Choice | tuple[int, int]"
    if_clear: "Choice | tuple[int, int]"


@functools.cache
def choice_of(layout: Layout, own: tuple[str, ...], bits: Bits, decided: int = 0) -> Choice | tuple[int, int]:
    """The lane, counted from `Place.first`, and the number of the element with these bits set."""
    for place, bit in enumerate(layout.element[decided:], decided):
        if bit in own:
            return Choice(bit, *(choice_of(layout, own, both, place + 1) for both in (bits | {bit}, bits)))
    return number_in(layout.lane, bits), number_in(layout.element, bits)


class Place:
    """A lane's own coordinates in `result`, and the first lane that holds them in `layout`."""

    def __init__(self, lanes: Lanes, layout: Layout, result: Layout) -> None:
        index = lanes.index()
        own = {bit: index >> place & 1 for place, bit in enumerate(result.lane)}
        self.bits = result.lane
        self.has = {bit: value.compare("ne", 0) for bit, value in own.items()}
        self.first = index.like(0)
        for place, bit in enumerate(layout.lane):
            if bit in own:
                self.first |= own[bit] << place


class Fragment:
    """A matrix that is spread over the warp, as seen by a lane that computes its part of `result`.

    Each of `items` holds one element, or a whole register of them.
    """

    def __init__(self, lanes: Lanes, layout: Layout, items: Sequence[Value], result: Layout) -> None:
        self.lanes, self.layout, self.items = lanes, layout, items
        self.per_item = layout.count // len(items)
        self.place = lanes.ir.remember((layout.lane, result.lane), lambda: Place(lanes, layout, result))
        self.fetched: dict[tuple[int, int], Value] = {}

    def item(self, bits: Bits) -> Value:
        """The item with the element whose coordinates have these bits set, besides the lane's own."""
        return self.choose(choice_of(self.layout, self.place.bits, bits))

    def choose(self, choice: Choice | tuple[int, int]) -> Value:
        if isinstance(choice, Choice):
            if_set, if_clear = self.choose(choice.if_set), self.choose(choice.if_clear)
            return (
                if_set
                if if_set.text == if_clear.text
                else self.place.has[choice.bit].select(if_set, if_clear)
            )
        lane, element = choice
        key = (lane, element // self.per_item)
        if key not in self.fetched:
            value = self.items[key[1]]
            if value.constant is None:
                words = [self.lanes.read(word, self.place.first + lane) for word in value.split(32)]
                value = value.ir.pack(words).bitcast(value.type)
            self.fetched[key] = value
        return self.fetched[key]

    def field(self, bits: Bits) -> Value:
        """One element of a packed register, in the low bits of a word."""
        width = 32 // self.per_item
        return (
            self.item(bits) >> width * (number_in(self.layout.element, bits) % self.per_item)
            & (1 << width) - 1
        )


def floats_in(item: Value, kind: str) -> list[Value]:
    if item.type in ("float", "double"):
        return [item]
    if kind in ("tf32", "f32"):
        return [(item & TF32_BITS if kind == "tf32" else item).bitcast("float")]
    if kind == "f16":
        return [half.cast("fpext", "float") for half in item.bitcast("<2 x half>").elements()]
    if kind == "bf16":
        return numbers.unpack(item, kind)
    return [fp8_to_half(code, f"{kind}x2").cast("fpext", "float") for code in item.split(8)]


def add_float_products(step: Step, total: Value, pairs: Pairs) -> Value:
    rounding = step["round"] or "rn"
    for a, b in pairs:
        for factors in zip(floats_in(a, type_of(step, "a")), floats_in(b, type_of(step, "b")), strict=True):
            if rounding == "rn":
                total = step.ir.intrinsic("fma", *factors, total)
            else:
                total = numbers.in_mode(step, "fma", rounding, [*factors, total], keep_denormals=True)
    if "satfinite" not in step:
        return total
    largest = LARGEST_FINITE[step["dtype"]]
    clamped = step.ir.intrinsic("minimumnum", step.ir.intrinsic("maximumnum", total, -largest), largest)
    return numbers.is_nan(total).select(0, clamped)


def integer_dot(step: Step, a: Value, b: Value, total: Value) -> Value:
    ir, width = step.ir, ELEMENT_BITS[step["atype"]]
    if width == 1:
        return total + ir.intrinsic("ctpop", a.apply(step["bit"], b))
    factors = Packed(a, step["atype"][0] == "s"), Packed(b, step["btype"][0] == "s")
    return packed_dot(step.frame.unit.target, *factors, total, width)


def add_integer_products(step: Step, start: Value, pairs: Pairs) -> Value:
    """The products of one row cannot overflow by themselves, so it is enough to saturate the last sum."""
    total = start.like(0) if "satfinite" in step else start
    for a, b in pairs:
        total = integer_dot(step, a, b, total)
    return step.ir.intrinsic("sadd.sat", start, total) if "satfinite" in step else total


def dense_pairs(step: Step, a: Fragment, b: Fragment, result: Bits) -> Pairs:
    depth = fragments.parse_shape(step["shape"])["k"]
    places = (result | set_bits("k", k) for k in range(0, depth, a.per_item))
    return [(a.item(bits), b.item(bits)) for bits in places]


def sparse_pairs(step: Step, a: Fragment, b: Fragment, indices: Fragment, result: Bits) -> Pairs:
    """Each register of A stands for two of B, from which its indices pick the parts that it meets."""
    depth, width = fragments.parse_shape(step["shape"])["k"], sparse_width(step)
    pairs, parts = [], 32 // width
    for number, k in enumerate(range(0, depth // 2, a.per_item)):
        both = step.ir.pack([b.item(result | set_bits("k", 2 * k + extra)) for extra in (0, b.per_item)])
        picked = []
        for part in range(parts):
            index = indices.field(result | set_bits("k", number * parts + part)) + 4 * (part // 2)
            picked.append((both >> (index * width).resize(64)).resize(width))
        pairs.append((a.item(result | set_bits("k", k)), step.ir.pack(picked)))
    return pairs


def sparse_width(step: Step) -> int:
    """The bits that one index places: half a tf32, an f16, a byte or two nibbles."""
    return 16 if ELEMENT_BITS[step["atype"]] >= 16 else 8


def index_layout(step: Step) -> Layout:
    stored_bits = fragments.parse_shape(step["shape"])["k"] // 2 * ELEMENT_BITS[step["atype"]]
    return fragments.SPARSE_INDICES[sparse_width(step), stored_bits // sparse_width(step)]


def compute(step: Step, lanes: Lanes, selector: int, operands: Operands) -> list[Value]:
    layouts, is_integer = layouts_of(step), step["dtype"] == "s32"
    a_items, b_items, starts, *metadata = operands
    if not all(layout.packs("k", per_register(type_of(step, "a"))) for layout in layouts[:2]):
        a_items, b_items = ([x for item in items for x in floats_in(item, "f16")] for items in operands[:2])
    if not is_integer:
        starts = [start for item in starts for start in floats_in(item, step["ctype"])]
    results = [layouts.d.bits_at(element) for element in range(layouts.d.count)]
    if layouts.c != layouts.d:
        starts = list(map(Fragment(lanes, layouts.c, starts, layouts.d).item, results))
    a, b = Fragment(lanes, layouts.a, a_items, layouts.d), Fragment(lanes, layouts.b, b_items, layouts.d)
    if metadata:
        indices = Fragment(lanes, index_layout(step), metadata[0], layouts.d)
        rows = [sparse_pairs(step, a, b, indices, bits | set_bits("s", selector)) for bits in results]
    else:
        rows = [dense_pairs(step, a, b, bits) for bits in results]
    add_products = add_integer_products if is_integer else add_float_products
    totals = [add_products(step, start, pairs) for start, pairs in zip(starts, rows, strict=True)]
    if step["dtype"] == "f16":
        return step.ir.pack([total.cast("fptrunc", "half") for total in totals]).split(32)
    return [total.bitcast(a_items[0].type if step["dtype"] == "f64" else "i32") for total in totals]


def check_registers(step: Step, registers: list[Value], layout: Layout, kind: str) -> None:
    wanted = layout.count // per_register(kind)
    if len(registers) != wanted:
        raise Malformed(
            f"{step.op.kind.spelling} takes a fragment of {wanted} registers, not {len(registers)}"
        )


@lowers("mma", "mma.sp", "wmma.mma")
def multiply_and_add(
    step: Step,
    a: list[Value],
    b: list[Value],
    c: list[Value],
    indices: Value | None = None,
    selector: int = 0,
) -> list[Value]:
    layouts = layouts_of(step)
    for matrix, registers, layout in zip("abc", (a, b, c), layouts, strict=False):
        check_registers(step, registers, layout, type_of(step, matrix))
    if indices and not 0 <= selector <= fragments.coordinate(index_layout(step).lane, "s"):
        raise Malformed(f"{step.op.kind.spelling} has no sparsity selector {selector}")
    return call_outlined(
        step,
        lambda inner, lanes, operands: compute(inner, lanes, selector, operands),
        [a, b, c, [indices]] if indices else [a, b, c],
        vector_of(layouts.d.count // per_register(step["dtype"]), c[0].type),
        variant=selector,
    )
