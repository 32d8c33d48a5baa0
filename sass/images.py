"""From what a program hands the driver to a module: its PTX if it has any, or else its machine code."""

from collections.abc import Sequence

from redwarp.errors import NoTranslatableCode
from redwarp.ptx import cubin, images
from redwarp.ptx.cubin import Cubin, read_cubin
from redwarp.ptx.fatbin import Fatbin
from redwarp.ptx.module import Module
from redwarp.sass.container.cubin import LIFTABLE, not_liftable, require_liftable
from redwarp.sass.module import LiftedModule

__all__ = ["LIFTABLE", "load_module"]


def load_module(data: Sequence[bytes], prefer_sass: bool = False) -> Module:
    """Each image is PTX text, a cubin, or fatbinaries back to back.

    Several are linked, which only their PTX allows. A program that was linked when it was built sends the
    result first, and then its parts.
    """
    members = [member for image in data for member in images.members_of(image)]
    is_prelinked = len(members) > 1 and _is_linked_code(members[0])
    parts = [member.data if isinstance(member, Fatbin) else member for member in members[is_prelinked:]]
    whole = members[0] if is_prelinked or len(members) == 1 else None
    lacks_ptx = is_prelinked and not all(map(_has_ptx, members[1:]))
    if (prefer_sass or lacks_ptx) and whole is not None and _is_liftable(whole):
        return LiftedModule(_best_cubin(whole))
    try:
        return images.load_module(parts)
    except NoTranslatableCode as reason:
        if whole is not None:
            return LiftedModule(_best_cubin(whole))
        if any(map(_is_liftable, members)):
            raise NoTranslatableCode(
                f"{reason}, and only code that is already linked can be lifted"
            ) from None
        raise


def _has_ptx(member: Fatbin | bytes) -> bool:
    return not isinstance(member, Fatbin) or any(entry.kind == "ptx" for entry in member.entries)


def _is_linked_code(member: Fatbin | bytes) -> bool:
    if not isinstance(member, Fatbin) or any(entry.kind != "cubin" for entry in member.entries):
        return False
    return read_cubin(member.entries[0].payload()).is_linked


def _is_liftable(member: Fatbin | bytes) -> bool:
    if isinstance(member, Fatbin):
        return any(entry.kind == "cubin" and entry.arch in LIFTABLE for entry in member.entries)
    return member.startswith(cubin.MAGIC) and read_cubin(member).arch in LIFTABLE


def _best_cubin(member: Fatbin | bytes) -> Cubin:
    if isinstance(member, Fatbin):
        entries = [entry for entry in member.entries if entry.kind == "cubin" and entry.arch in LIFTABLE]
        if not entries:
            raise not_liftable(images.contents_of(member.entries))
        member = min(entries, key=images.rank).payload()
    found = read_cubin(member)
    require_liftable(found.arch)
    return found
