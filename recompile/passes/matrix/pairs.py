"""Joins two products of a block that share A, so that a WMMA is not half empty."""

from redwarp.ir.code import Op, definition
from redwarp.ir.uses import feeding
from redwarp.recompile.passes.matrix import ops
from redwarp.recompile.passes.matrix.elementwise import is_elementwise
from redwarp.recompile.passes.matrix.reloads import leaves_memory_alone, reads_shared_memory

# How many products and other instructions may lie between the two.
MOST_PRODUCTS_BETWEEN, PAIRING_DISTANCE = 16, 700


def pair_up(block: list[Op]) -> list[Op]:
    result, paired, index = list(block), set[Op](), 0
    while index < len(result):
        if ops.is_product(op := result[index]) and op not in paired:
            later = result[index + 1 : index + PAIRING_DISTANCE]
            if found := joined(op, later, paired):
                result[index : index + 1 + len(later)] = found
                continue
        index += 1
    return result


def joined(first: Op, later: list[Op], paired: set[Op]) -> list[Op]:
    """All these instructions, with the product and its partner as one. Empty if it has none."""
    products = [(at, op) for at, op in enumerate(later) if ops.is_product(op)][:MOST_PRODUCTS_BETWEEN]
    d, a, b, c = ops.matrices_of(first)
    for at, second in products:
        next_d, next_a, next_b, next_c = ops.matrices_of(second)
        if second.kind is not first.kind or next_a != a or second in paired:
            continue
        can_wait = all(set(first.writes).isdisjoint(op.reads) for op in later[: at + 1])
        ahead = later[:at] if can_wait else feeding_among([second], later[:at])
        if can_wait or (
            first not in feeding([second], {second, *ahead}.__contains__) and set(ahead) <= movable(later)
        ):
            paired.add(pair := ops.product(first, first.kind, d + next_d, a, b + next_b, c + next_c))
            gone = {second, *ahead}
            rest = [op for op in later if op not in gone]
            return [*ahead, pair, *(rest if can_wait else readers_first(pair, rest))]
    return []


def feeding_among(wanted: list[Op], among: list[Op]) -> list[Op]:
    needed = feeding(wanted, {*wanted, *among}.__contains__)
    return [op for op in among if op in needed]


def movable(run: list[Op]) -> set[Op]:
    """The instructions that could come at the start of the run, together with what they depend on."""
    fixed: set[Op | None] = set()
    is_memory_unchanged = True
    for op in run:
        can_move = is_elementwise(op) or (is_memory_unchanged and reads_shared_memory(op))
        if not can_move or not fixed.isdisjoint(map(definition, op.reads)):
            fixed.add(op)
        is_memory_unchanged &= leaves_memory_alone(op)
    return set(run) - fixed


def readers_first(product: Op, run: list[Op]) -> list[Op]:
    """Results that come early would otherwise wait in registers."""
    can_move, known, readers = movable(run), set(product.writes), []
    for op in run:
        if op in can_move and not known.isdisjoint(op.reads):
            known.update(op.writes)
            readers.append(op)
    early = set(feeding_among(readers, run))
    return sorted(run, key=lambda op: op not in early)
