"""Operations across a warp or a block.

The machine's own have no mask: they act on the lanes that are there. Where lanes may be apart, a WARPSYNC
comes first, and its mask is the one that the source named.
"""

from collections.abc import Sequence

from redwarp.ptx.tree import Integer, Symbol
from redwarp.sass.container.services import reduction
from redwarp.sass.decode.decoder import Unliftable
from redwarp.sass.lift.machine import WARP_FENCE, Machine, lifts
from redwarp.sass.lift.pairs import pack
from redwarp.sass.lift.registers import BARRIER_RESULT, result_words
from redwarp.sass.lift.rules.integer import word_type
from redwarp.sass.lift.rules.memory import order_shared, shared_address
from redwarp.sass.lift.values import Node, Source, Value

# By HMMA's flags K16 and K4.
_DEPTHS = {(False, False): 8, (True, False): 16, (False, True): 4, (True, True): 32}
_LONGER_SHAPES = {"m16n8k16": "m16n8k32", "m16n8k64": "m16n8k128"}


@lifts("WARPSYNC")
def synchronise(machine: Machine) -> None:
    mask = machine.word("b")
    wait = machine.pinned("bar.warp.sync", "", mask)
    if machine.guard is True:
        machine.mask, machine.fresh_wait = mask, wait


def _take_over_wait(machine: Machine) -> bool:
    """An operation that waits for the lanes itself leaves the WARPSYNC before it only its ordering."""
    wait, machine.fresh_wait = machine.fresh_wait, None
    if wait is None or machine.guard is not True:
        return False
    wait.spelling, wait.sources = WARP_FENCE, ()
    return True


def _across_lanes(machine: Machine, opcode: str, rest: str, kind: str, *sources: Source) -> Node:
    if machine.mask is not None and machine.guard is True:
        is_awaited = _take_over_wait(machine)
        node = machine.guarded(f"{opcode}.sync.{rest}", kind, *sources, machine.mask)
        return machine.pin(node) if is_awaited else node
    if opcode in ("shfl", "vote"):
        return machine.guarded(f"{opcode}.{rest}", kind, *sources)
    return machine.guarded(f"{opcode}.sync.{rest}", kind, *sources, machine.guarded("activemask.b32", "b32"))


@lifts("SHFL")
def shuffle(machine: Machine) -> Value:
    lane = machine.word("b") if machine.has("b") else machine.number("lane")
    clamp = machine.word("c") if machine.has("c") else machine.number("clamp")
    node = _across_lanes(
        machine, "shfl", f"{machine['mode'].lower()}.b32", "", machine.word("a"), lane, clamp
    )
    value, in_range = machine.parts(node, "b32", "pred")
    machine.set("p", in_range)
    return value


@lifts("VOTE")
def vote(machine: Machine) -> Value | None:
    choice, ballot = machine.test("a"), None
    if machine.wants("d") and choice is True and machine.mask is None:
        ballot = machine.guarded("activemask.b32", "b32")
    elif machine.wants("d"):
        ballot = _across_lanes(machine, "vote", "ballot.b32", "b32", choice)
    if machine.wants("p"):
        mode = machine["mode"].lower().replace("eq", "uni")
        machine.set("p", _across_lanes(machine, "vote", f"{mode}.pred", "pred", choice))
    return ballot


@lifts("MATCH")
def match_values(machine: Machine) -> Value:
    value, kind = (machine.pair("a"), "b64") if "U64" in machine else (machine.word("a"), "b32")
    if machine["mode"] == "ANY":
        machine.set("p", machine.code.unknown("the predicate of MATCH.ANY is not known", "pred"))
        return _across_lanes(machine, "match", f"any.{kind}", "b32", value)
    peers, all_same = machine.parts(_across_lanes(machine, "match", f"all.{kind}", "", value), "b32", "pred")
    machine.set("p", all_same)
    return peers


@lifts("REDUX")
def reduce(machine: Machine) -> Value:
    update = machine["update"].lower()
    kind = "b32" if update in ("and", "or", "xor") else word_type(machine)
    if machine.mask is None and machine.lifting.has_spins:
        # Other lanes would run on past the next BSYNC while these waited at a `redux`.
        return machine.guarded("call", "b32", Symbol(reduction(f"{update}.{kind}")), machine.word("a"))
    return _across_lanes(machine, "redux", f"{update}.{kind}", "b32", machine.word("a"))


@lifts("R2UR")
def to_uniform(machine: Machine) -> Value:
    """The predicate marks the lanes whose value was not the one taken. Here each lane keeps its own."""
    value = machine.word("a")
    machine.set("p", False)
    return value


@lifts("BAR")
def barrier(machine: Machine) -> None:
    code, mode = machine.code, machine["mode"]
    if machine.has("both"):
        both = machine.word("both")
        number, count = code.bitwise("and", both, 15), code.bitwise("and", code.shift_right(both, 16), 0xFFF)
    else:
        number = machine.word("a") if machine.has("a") else machine.number("number")
        count = machine.word("b") if machine.has("b") else machine.number("count")
    sources = [number] if count == 0 else [number, count]
    opcode = "bar" if "DEFER" in machine else "barrier"
    _take_over_wait(machine)
    if mode != "RED":
        machine.pinned(f"{opcode}.{'sync' if mode == 'SYNC' else 'arrive'}", "", *sources)
    elif machine["update"] == "POPC":
        machine.put(
            BARRIER_RESULT, machine.pinned(f"{opcode}.red.popc.u32", "b32", *sources, machine.test("if"))
        )
    else:
        holds = machine.pinned(
            f"{opcode}.red.{machine['update'].lower()}.pred", "pred", *sources, machine.test("if")
        )
        machine.put(BARRIER_RESULT, code.select(holds, 1, 0))


@lifts("B2R")
def barrier_result(machine: Machine) -> Value:
    result = machine.get(BARRIER_RESULT)
    machine.set("p", machine.code.compare("ne", "u32", result, 0))
    return result


def _matrices(machine: Machine, spelling: str, *sources: Source, kind: str = "b32") -> Sequence[Node]:
    _take_over_wait(machine)
    count = result_words(machine.instruction) // (2 if kind == "b64" else 1)
    return machine.parts(machine.guarded(spelling, "", *sources), *[kind] * count)


def _require_known_shape(machine: Machine, b_words: int) -> None:
    if b_words not in ((2, 4) if "SP" in machine else (1, 2)):
        raise Unliftable("its shape is not known")


def _product(machine: Machine, rest: str, a_words: int, b_words: int) -> Sequence[Node]:
    """`a_words` counts a dense matrix. A sparse one has half of its elements."""
    is_sparse, metadata, selector = "SP" in machine, machine.number("metadata"), machine.number("selector")
    counts = {"a": a_words // (1 + is_sparse), "b": b_words, "c": result_words(machine.instruction)}
    matrices = [machine.words(*item) for item in counts.items()]
    if is_sparse:
        pattern = machine.get(metadata)
        # A plain number would take the type of the accumulators.
        sparsity = Integer(pattern) if isinstance(pattern, int) else pattern, Integer(selector)
        return _matrices(machine, f"mma.sp.sync.aligned.{rest}", *matrices, *sparsity)
    if metadata or selector:
        raise Unliftable("a dense product has no metadata")
    return _matrices(machine, f"mma.sync.aligned.{rest}", *matrices)


@lifts("HMMA")
def multiply_floats(machine: Machine) -> Sequence[Value]:
    depth, inputs = _DEPTHS["K16" in machine, "K4" in machine], machine["type"].lower()
    accumulators, words = "f32" if "F32" in machine else "f16", depth // (4 if inputs == "tf32" else 8)
    _require_known_shape(machine, words)
    return _product(
        machine, f"m16n8k{depth}.row.col.{accumulators}.{inputs}.{inputs}.{accumulators}", 2 * words, words
    )


@lifts("IMMA")
def multiply_integers(machine: Machine) -> Sequence[Value]:
    shape = _LONGER_SHAPES.get(machine["shape"]) if "longer" in machine else machine["shape"]
    if shape is None:
        raise Unliftable("its shape is not known")
    a, b = (
        f"{'s' if f'{name}signed' in machine else 'u'}{4 if f'{name}4' in machine else 8}" for name in "ab"
    )
    words = int(shape.partition("k")[2]) * int(a[1]) // 128
    _require_known_shape(machine, words)
    rest = f"{shape}.row.col{'.satfinite' * ('SAT' in machine)}.s32.{a}.{b}.s32"
    return _product(machine, rest, words * (2 if shape.startswith("m16") else 1), words)


@lifts("BMMA")
def multiply_bits(machine: Machine) -> Sequence[Value]:
    shape = machine["shape"]
    rest, words = f"{shape}.row.col.s32.b1.b1.s32.{machine['bit'].lower()}.popc", int(shape[-3:]) // 128
    return _product(machine, rest, words * (2 if shape.startswith("m16") else 1), words)


@lifts("QMMA")
def multiply_small_floats(machine: Machine) -> Sequence[Value]:
    accumulators, words = "f32" if "F32" in machine else "f16", int(machine["depth"]) // 16
    _require_known_shape(machine, words)
    types = f"{accumulators}.{machine['atype']}.{machine['btype']}.{accumulators}".lower()
    return _product(machine, f"m16n8k{16 * words}.row.col.{types}", 2 * words, words)


@lifts("DMMA")
def multiply_doubles(machine: Machine) -> list[Value]:
    code, c = machine.code, machine.words("c", 4)
    spelling = f"mma.sync.aligned.m8n8k4.row.col.{machine['round'].lower()}.f64.f64.f64.f64"
    accumulators = pack(code, *c[:2]), pack(code, *c[2:])
    results = _matrices(
        machine, spelling, (machine.pair("a"),), (machine.pair("b"),), accumulators, kind="b64"
    )
    return [half for result in results for half in code.halves(result)]


@lifts("LDSM")
def load_matrices(machine: Machine) -> Sequence[Value]:
    order_shared(machine, is_store=False)
    spelling = (
        f"ldmatrix.sync.aligned.m8n8.x{machine['count']}{'.trans' * ('transposed' in machine)}.shared.b16"
    )
    return _matrices(machine, spelling, shared_address(machine))


@lifts("MOVM")
def transpose(machine: Machine) -> Value:
    _take_over_wait(machine)
    return machine.guarded("movmatrix.sync.aligned.m8n8.trans.b16", "b32", machine.word("a"))
