"""Warps and blocks."""

from redwarp.ptx.isa.form import form

SHUFFLE = "mode=up|down|bfly|idx type=b32"

FORMS = [
    form("shfl", f"shfl sync {SHUFFLE}", "d|p:pred, a, b, c, mask:b32", does="syncs_mask crosses"),
    form("vote", "vote sync mode=all|any|uni type=pred", "p, a, mask:b32", does="syncs_mask crosses agrees"),
    form("vote", "vote sync mode=ballot type=b32", "d, a:pred, mask:b32", does="syncs_mask crosses agrees"),
    # Before sm_70 there was no mask: the active lanes take part.
    form("shfl", f"shfl {SHUFFLE}", "d|p:pred, a, b, c", does="crosses", arch=60),
    form("vote", "vote mode=all|any|uni type=pred", "p, a", does="crosses agrees", arch=60),
    form("vote", "vote mode=ballot type=b32", "d, a:pred", does="crosses agrees", arch=60),
    form("match", "match mode=any sync type=b32|b64", "d:b32, a, mask:b32", does="syncs_mask crosses varies"),
    form(
        "match",
        "match mode=all sync type=b32|b64",
        "d:b32|p:pred, a, mask:b32",
        does="syncs_mask crosses varies",
    ),
    form(
        "redux",
        "redux sync update=add|min|max type=u32|s32",
        "d, a, mask:b32",
        does="syncs_mask crosses agrees",
    ),
    form(
        "redux", "redux sync update=and|or|xor type=b32", "d, a, mask:b32", does="syncs_mask crosses agrees"
    ),
    form("elect", "elect sync", "d:b32|p:pred, mask:b32", does="syncs_mask crosses varies", arch=90),
    form("activemask", "activemask type=b32", "d", does="crosses"),
    form("bar.warp", "bar warp sync", "mask:b32", does="syncs_mask"),
    *(
        row
        for opcode, aligned in (("bar cta?", ""), ("barrier cta?", "aligned?"))
        for row in (
            form("bar.sync", f"{opcode} sync {aligned}", "number:u32, count:u32?", does="syncs_block"),
            form("bar.arrive", f"{opcode} arrive {aligned}", "number:u32, count:u32", does="syncs_block"),
            *(
                form(
                    "bar.red",
                    f"{opcode} red {update} {aligned} {result}",
                    f"d, number:u32, {rest}",
                    does="syncs_block agrees",
                )
                for update, result in (("update=popc", "type=u32"), ("update=and|or", "type=pred"))
                for rest in ("c:pred", "count:u32, c:pred")
            ),
        )
    ),
]
