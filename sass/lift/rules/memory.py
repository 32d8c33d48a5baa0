"""Loads, stores, atomics and fences."""

from collections.abc import Sequence

from redwarp.ptx.tree import Symbol
from redwarp.sass.container.services import ARRIVE
from redwarp.sass.decode.decoder import Unliftable
from redwarp.sass.lift import banks
from redwarp.sass.lift.machine import Machine, lifts
from redwarp.sass.lift.pairs import add_wide, pack
from redwarp.sass.lift.values import WORD, At, Node, Source, Value

_SPACES = {
    **dict.fromkeys(("LDG", "STG", "ATOMG", "RED"), ".global"),
    **dict.fromkeys(("LD", "ST", "ATOM"), ""),
    **dict.fromkeys(("LDS", "STS", "ATOMS"), ".shared"),
    **dict.fromkeys(("LDL", "STL"), ".local"),
}
_TYPES = {"32": "b32", "64": "v2.b32", "128": "v4.b32"}
_WORDS = {"64": 2, "128": 4}


def _space(machine: Machine) -> str:
    return _SPACES[machine.instruction.name.partition(".")[0]]


def wide_address(machine: Machine) -> At:
    code = machine.code
    if machine.has("u") and "described" not in machine:
        uniform = machine.pair("u") if "E" in machine else pack(code, machine.word("u"), 0)
        own = machine.pair("a") if "wide" in machine else pack(code, machine.word("a"), 0)
        return At(add_wide(code, uniform, own), machine.number("offset"))
    if ("wide" if machine.has("u") else "E") not in machine:
        raise Unliftable("an address of 32 bits is not supported")
    return At(machine.pair("a"), machine.number("offset"))


def _summed(machine: Machine, address: At) -> Value:
    assert isinstance(address.base, Node | int)
    return add_wide(machine.code, address.base, address.offset % 2**64)


def _short_address(machine: Machine) -> Value:
    stride = machine.number("stride")
    scaled = machine.code.shift_left(machine.word("a"), stride + 1 if stride else 0)
    return machine.code.add(scaled, machine.word("u")) if machine.has("u") else scaled


def shared_address(machine: Machine) -> At:
    base = banks.shared_base(machine.kernel, machine.code)
    return At(machine.code.add(_short_address(machine), base), machine.number("offset"))


def _address(machine: Machine) -> At:
    match _space(machine):
        case ".shared":
            return shared_address(machine)
        case ".local":
            return At(_short_address(machine), machine.number("offset"))
    return wide_address(machine)


def _access(machine: Machine, opcode: str) -> str:
    order, size = machine.instruction.choices.get("order", ""), machine["size"]
    if order == "CONSTANT":
        manner = f"{_space(machine)}.nc" if opcode == "ld" and _space(machine) else _space(machine)
    else:
        manner = f".relaxed.{order.lower()}{_space(machine)}" if order else _space(machine)
    return f"{opcode}{manner}.{_TYPES.get(size, size.lower())}"


def order_shared(machine: Machine, is_store: bool) -> None:
    """Lanes of a warp may pass values through shared memory with nothing but the order of its accesses."""
    if is_store != machine.stored_last:
        machine.keep_order()
    machine.stored_last = is_store


def _load(machine: Machine, spelling: str, address: At) -> Sequence[Node]:
    count = _WORDS.get(machine["size"], 1)
    node = machine.guarded(spelling, "b32" if count == 1 else "", address)
    return [node] if count == 1 else machine.parts(node, *["b32"] * count)


@lifts("LDG", "LD", "LDS", "LDL")
def load(machine: Machine) -> Sequence[Value]:
    if machine.number("unless"):
        raise Unliftable("a load with a second predicate is not known")
    if _space(machine) in ("", ".shared"):
        order_shared(machine, is_store=False)
    spelling, address = _access(machine, "ld"), _address(machine)
    if _space(machine) == ".shared" and machine.loop and machine.loop.may_poll(address):
        spelling = spelling.replace("ld.", "ld.volatile.")
    return _load(machine, spelling, address)


@lifts("STG", "ST", "STS", "STL")
def store(machine: Machine) -> None:
    if _space(machine) in ("", ".shared"):
        order_shared(machine, is_store=True)
    words = machine.words("b", _WORDS.get(machine["size"], 1))
    machine.pinned(_access(machine, "st"), "", _address(machine), words if len(words) > 1 else words[0])


@lifts("LDC")
def load_constant(machine: Machine) -> Sequence[Value]:
    kernel, code, size = machine.kernel, machine.code, machine["size"]
    _, offset, bank, *_ = machine.operand("b")
    place = code.bitwise("and", code.add(machine.word("a") if machine.has("a") else 0, offset), 0xFFFF)
    count, entry = _WORDS.get(size, 1), code.bitwise("and", place, 0xFFFC)
    if isinstance(entry, int):
        words = [banks.read_constant(kernel, code, bank, entry + 4 * part) for part in range(count)]
    elif bank in (banks.DRIVER_BANK, banks.PROGRAM_BANK):
        space, address = banks.locate(kernel, code, bank, place)
        return _load(machine, f"ld.{space}.{_TYPES.get(size, size.lower())}", address)
    else:
        words = banks.look_up(kernel, code, bank, entry, count)
    if size in _TYPES:
        return words
    position = code.shift_left(code.bitwise("and", place, 3), 3)
    return [code.pure(f"bfe.{size[0].lower()}32", words[0], position, int(size[1:]))]


def _atomic(machine: Machine, opcode: str, update: str, address: At, *sources: Source) -> Node:
    kind, scope = machine["type"].lower(), machine.instruction.choices.get("order", "CTA").lower()
    if scope not in ("cta", "gpu", "sys"):
        raise Unliftable("an atomic without a scope is not known")
    if update in ("and", "or", "xor", "exch", "cas"):
        kind = "b64" if kind.endswith("64") else "b32"
    elif kind == "s64" and update == "add":
        kind = "u64"
    spelling = f"{opcode}.relaxed.{scope}{_space(machine)}.{update}{'.noftz' * (kind == 'f16x2')}.{kind}"
    result = "" if opcode == "red" else "b64" if kind.endswith("64") else "b32"
    return machine.pinned(spelling, result, address, *sources)


def _data(machine: Machine, name: str) -> Value:
    return machine.pair(name) if machine["type"].endswith("64") else machine.word(name)


def _old_value(machine: Machine, node: Node) -> Sequence[Value] | None:
    if machine.has("p"):
        machine.set("p", True)  # else the compiler's own code would try again, by space
    if not node.type:
        return None
    return machine.code.halves(node) if node.type == "b64" else [node]


@lifts("ATOM", "ATOMG", "ATOMS", "RED")
def atomic(machine: Machine) -> Sequence[Value] | None:
    update = machine["update"].lower()
    if _space(machine) != ".global":
        order_shared(machine, is_store=True)
    if update == "arrive":
        if machine["type"] != "U64":
            raise Unliftable("a barrier object of this type is not known")
        return _old_value(machine, _arrive(machine))
    opcode = "atom" if machine.wants("d") or update == "exch" else "red"
    update, data = ("add", 1) if update == "count" else (update, _data(machine, "b"))
    return _old_value(machine, _atomic(machine, opcode, update, _address(machine), data))


@lifts("ATOM.CAS", "ATOMG.CAS", "ATOMS.CAS")
def compare_and_swap(machine: Machine) -> Sequence[Value] | None:
    code, expected, new = machine.code, _data(machine, "b"), _data(machine, "c")
    node = _atomic(machine, "atom", "cas", _address(machine), expected, new)
    if machine.instruction.choices.get("mode") != "SPIN":
        return _old_value(machine, node)
    swapped = code.select(code.compare("eq", node.type, node, expected), 1, 0)
    return [swapped] if node.type == "b32" else [swapped, 0]


@lifts("ARRIVES")
def arrive_after_copies(machine: Machine) -> None:
    _arrive(machine)


def _arrive(machine: Machine) -> Node:
    if machine.instruction.name == "ATOM":
        inside = machine.code.wide("cvta.to.shared.u64", _summed(machine, wide_address(machine)))
        return machine.pinned("call", "b64", Symbol(ARRIVE), machine.code.low(inside))
    base, offset, _ = shared_address(machine)
    assert isinstance(base, Node | int)
    return machine.pinned("call", "b64", Symbol(ARRIVE), machine.code.add(base, offset & WORD))


@lifts("LDGSTS")
def copy_to_shared(machine: Machine) -> None:
    code, size = machine.code, machine["size"]
    if size not in _TYPES or "described" not in machine:
        raise Unliftable("this kind of copy is not known")
    order_shared(machine, is_store=True)
    count = int(size) // 8
    target = At(
        code.add(machine.word("to"), banks.shared_base(machine.kernel, code)), machine.number("tooffset")
    )
    source = wide_address(machine)
    wanted: Value = count
    if "ZFILL" in machine:
        # The low bits of the address say how many bytes at the end are to be zeros.
        address = _summed(machine, source)
        zeros = code.bitwise("and", code.low(address), count - 1)
        source, wanted = At(add_wide(code, address, pack(code, zeros, 0), True)), code.subtract(count, zeros)
    wanted = code.select(machine.test("if"), wanted, 0)
    spelling = f"cp.async.{'ca' if 'cached' in machine else 'cg'}.shared.global"
    machine.pinned(spelling, "", target, source, count, *([] if wanted == count else [wanted]))


@lifts("QSPC")
def query_space(machine: Machine) -> Value:
    code, address = machine.code, _summed(machine, wide_address(machine))
    shared, local = (code.pure(f"isspacep.{space}", address, kind="pred") for space in ("shared", "local"))
    # Constants count as global here.
    machine.set(
        "p", {"S": shared, "L": local, "G": code.negate(code.logic("or", shared, local))}[machine["space"]]
    )
    return code.unknown("the register that QSPC writes is not known")


@lifts("MEMBAR")
def fence(machine: Machine) -> None:
    machine.pinned(f"fence.{'sc' if machine['order'] == 'SC' else 'acq_rel'}.{machine['scope'].lower()}", "")


@lifts("CCTL")
def control_cache(machine: Machine) -> None:
    """Emptying the near cache is the second half of an acquire. The rest are hints."""
    if machine["action"] == "IVALL":
        machine.pinned("fence.acquire.sys", "")


@lifts("LDGDEPBAR", "DEPBAR", "ERRBAR")
def wait_for_memory(machine: Machine) -> None:
    """Copies are complete when they are issued."""
