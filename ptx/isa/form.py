"""The notation of the instruction table, and the matching of an instruction against one row.

A row reads like the manual: `form("shl", "shl type=b16|b32|b64", "d, a, b:u32")`. Its first argument names
the operation, which several rows may share.

After the opcode come groups of modifiers: `ftz` is a word, `type=f32|f64` a named choice, and a final `?`
makes either optional. Modifiers may come in any order, except that the groups whose names end in `type`,
`layout` or `space` keep theirs. With the modifier `L2::cache_hint`, a 64-bit policy follows the operands.

Operands are `name:type`, where the type is a group, a literal type, or `wide` (twice `type`); the default
is the group `type`. A first operand named `d` or `p` is the destination.

    d|p:pred   a destination with an optional second one      [a]   an address (`[a]:space` names its group)
    a*         a scalar, or a vector of any length            #n    an integer constant
    a?         may be left out                                ~a    any operand: a label, a list, a packing

`does` lists the row's effects, from `Effect`. Passes learn them from nowhere else, so every row must say.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, cast, get_args

Effect = Literal[
    "reads",  # memory
    "writes",
    "observes",  # may return what another thread has just written, so a loop around it may be a wait
    "fences",
    "orders",  # only this thread's own accesses
    "sleeps",
    "varies",  # lanes with equal operands may get different results
    "crosses",  # the result depends on other lanes of the warp
    "agrees",  # all lanes that take part get one result
    "syncs_mask",  # waits for the lanes that its last operand names
    "syncs_warp",  # needs the whole warp at this very instruction
    "syncs_block",
    "stops",  # may end the launch with an error
    "jumps",
    "calls",
    "takes_carry",
    "sets_carry",
    "any_denormals",  # gives a right result whether or not the wave flushes f32 denormals
    "switches_mode",  # can set the wave's mode around itself
]
Shape = Literal["scalar", "vector", "address", "constant", "any"]

ORDERED_ENDINGS = ("type", "layout", "space")
OPERAND = re.compile(r"([#~\[]?)(\w+)\]?(?::([\w:]+))?(\*?)(\??)")
SHAPES: dict[str, Shape] = {"": "scalar", "*": "vector", "[": "address", "#": "constant", "~": "any"}


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    choices: tuple[str, ...]
    optional: bool


@dataclass(frozen=True, slots=True)
class Slot:
    """One operand of a form. For an address, `type` is its state space."""

    name: str
    shape: Shape
    type: str
    optional: bool
    second: "Slot | None" = None

    def resolved(self, fields: Mapping[str, str]) -> "Slot":
        """This slot with its type taken from an instruction's modifiers."""
        if self.shape == "address":
            kind = fields.get(self.type, "generic" if self.type.endswith("space") else self.type)
        elif self.type == "wide":
            kind = f"{fields['type'][0]}{2 * int(fields['type'][1:])}"
        else:
            kind = fields.get(self.type, self.type)
        return replace(self, type=kind, second=self.second and self.second.resolved(fields))


@dataclass(frozen=True, slots=True)
class Form:
    operation: str
    opcode: str
    groups: tuple[Group, ...]
    slots: tuple[Slot, ...]
    arch: int  # a target on which ptxas takes the form
    effects: frozenset[Effect]

    @property
    def has_destination(self) -> bool:
        return bool(self.slots) and self.slots[0].name in ("d", "p")

    def effects_with(self, fields: Mapping[str, str]) -> frozenset[Effect]:
        """The row's effects, and those that an instruction's modifiers add."""
        passes_caches = fields.get("cache") in ("cg", "cv") and "nc" not in fields and self.has_destination
        added: dict[Effect, bool] = {
            "observes": passes_caches,
            "stops": fields.get("edge") == "trap",
            "sets_carry": "cc" in fields,
        }
        return self.effects.union(effect for effect, holds in added.items() if holds)

    def takes(self, count: int) -> bool:
        return sum(not slot.optional for slot in self.slots) <= count <= len(self.slots)

    def match(self, modifiers: tuple[str, ...]) -> dict[str, str] | None:
        """Each group's modifier, or None when one is unknown, repeated, out of order or missing."""
        fields: dict[str, str] = {}
        reached = dict.fromkeys(ORDERED_ENDINGS, -1)
        for modifier in modifiers:
            for position, group in enumerate(self.groups):
                ending = next((ending for ending in ORDERED_ENDINGS if group.name.endswith(ending)), "")
                in_order = position > reached.get(ending, -1)
                if modifier in group.choices and group.name not in fields and in_order:
                    fields[group.name] = modifier
                    if ending:
                        reached[ending] = position
                    break
            else:
                return None
        return fields if all(group.optional or group.name in fields for group in self.groups) else None


def parse_group(text: str) -> Group:
    name, _, choices = text.removesuffix("?").partition("=")
    return Group(name, tuple((choices or name).split("|")), text.endswith("?"))


def parse_slot(text: str) -> Slot:
    first, _, second = text.partition("|")
    parts = OPERAND.fullmatch(first)
    if not parts:
        raise ValueError(f"bad operand in the instruction table: {text}")
    prefix, name, kind, star, optional = parts.groups()
    default = "space" if prefix == "[" else "type"
    return Slot(
        name, SHAPES[prefix or star], kind or default, bool(optional), parse_slot(second) if second else None
    )


def form(operation: str, syntax: str, operands: str = "", *, does: str, arch: int = 86) -> Form:
    opcode, *groups = syntax.split()
    slots = tuple(parse_slot(text) for text in operands.replace(",", " ").split())
    effects = cast(frozenset[Effect], frozenset(does.split()))
    if not effects <= set(get_args(Effect)):
        raise ValueError(f"unknown effect in the instruction table: {does}")
    return Form(operation, opcode, tuple(map(parse_group, groups)), slots, arch, effects)


def pure(operation: str, syntax: str, operands: str = "", *, arch: int = 86) -> Form:
    """A row with no effect but its result."""
    return form(operation, syntax, operands, does="", arch=arch)
