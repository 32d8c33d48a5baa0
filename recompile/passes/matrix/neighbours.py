"""Proves that lanes 2n and 2n + 1 hold one value, as they do the address of a row's scale."""

from redwarp.ir.code import Op, Value, constant, definition, is_move, leaves
from redwarp.ir.kinds import PARAMETER, PHI
from redwarp.ptx.tree import Operand, Special

MOST_STEPS = 24
SAME_IN_A_ROW = ("%tid.y", "%tid.z", "%ntid", "%ctaid", "%nctaid")


class Neighbours:
    """A proof holds only if the block's rows are whole warps."""

    def __init__(self, has_whole_rows: bool) -> None:
        self.has_whole_rows, self.was_used = has_whole_rows, False
        self.known: dict[Operand, bool] = {}

    def agree_on(self, addresses: list[Value]) -> bool:
        agree = self.has_whole_rows and all(map(self.agree, addresses))
        self.was_used |= agree
        return agree

    def agree(self, operand: Operand, steps: int = 0) -> bool:
        if not isinstance(operand, Value):
            return not isinstance(operand, Special) or operand.name.startswith(SAME_IN_A_ROW)
        if operand not in self.known:
            op = operand.op
            is_pure = (
                steps < MOST_STEPS
                and op.effects <= {"any_denormals"}
                and op.kind not in (PHI, PARAMETER)
                and not op.guard
            )
            self.known[operand] = is_pure and (
                drops_lowest_bit(op) or all(self.agree(leaf, steps + 1) for leaf in leaves(op.sources))
            )
        return self.known[operand]


def drops_lowest_bit(op: Op) -> bool:
    if op.kind.spelling not in ("shr.u32", "shr.s32") or not constant(op.sources[1]):
        return False
    shifted = (
        source.sources[0] if (source := definition(op.sources[0])) and is_move(source) else op.sources[0]
    )
    return shifted in (Special("%tid.x"), Special("%laneid"))
