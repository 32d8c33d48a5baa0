"""Works around three miscompilations in the passes with which LLVM 22 structures control flow.

- The structurizer hoists a free instruction, such as a `zext`, out of an else block when that feeds a phi,
  and then gives the phi a wrong value on other paths (llvm-project pull request 183792).
- When one branch leads to two entries of an irreducible loop, the pass that mends such loops redirects one
  edge but moves the phi values of both.
- A loop with several back edges runs as nested loops that share a header, and may then go wrong for lanes
  that leave the inner one early.

An added block avoids each. No option does, and earlier passes would remove such blocks, so the back end is
stopped just before these passes, and then resumed.
"""

import re
from collections import defaultdict

from redwarp.recompile.llvm.listing import NAME, TARGET, Block, rewrite_blocks

# The nearest earlier pass that clang knows by name.
LAST_PASS = "amdgpu-unify-divergent-exit-nodes"
# Linked bitcode has no names, and those that passes then give would collide in the text.
STOP = ["-fno-discard-value-names", "-mllvm", f"-stop-after={LAST_PASS}", "-S", "-o", "-"]
RESUME = ["-Xclang", "-disable-llvm-passes", "-mllvm", f"-start-after={LAST_PASS}"]

SOURCE = re.compile(rf", %({NAME}) \]")
INCOMING = re.compile(rf"\[ %({NAME}), %({NAME}) \]")
PHI = re.compile(rf"^  %{NAME} = (phi .*?) (\[ .* \])", re.MULTILINE)
PHI_ENTRY = re.compile(rf"\[ (.*?), %({NAME}) \]")


def is_reducible(successors: dict[str, list[str]]) -> bool:
    """Whether every loop has one entry. If so, merging blocks into their only predecessors leaves one."""
    targets = {label: set(labels) - {label} for label, labels in successors.items()}
    sources: dict[str, set[str]] = {label: set() for label in targets}
    for label in targets:
        for target in targets[label]:
            sources[target].add(label)
    pending = list(reversed(targets))
    while pending:
        label = pending.pop()
        if len(sources.get(label, ())) != 1:
            continue
        [source] = sources.pop(label)
        targets[source].remove(label)
        for target in targets.pop(label):
            sources[target].remove(label)
            if target != source:
                sources[target].add(source)
                targets[source].add(target)
            pending.append(target)
    return len(targets) == 1


def edges_at_risk(blocks: list[Block]) -> list[tuple[str, str]]:
    successors = {block.label: block.targets for block in blocks}
    passed_on = defaultdict(set)
    for block in blocks:
        for value, source in INCOMING.findall(block.phis):
            passed_on[source].add(value)
    irreducible = not is_reducible(successors)

    def at_risk(block: Block) -> bool:
        if len(block.targets) == 1:
            return any(f"  %{value} = " in block.work for value in passed_on[block.label])
        return irreducible and len(set(block.targets)) == 2

    return [
        (block.label, target)
        for block in blocks
        if block.label and at_risk(block)
        for target in block.targets
    ]


def shield_edges(blocks: list[Block]) -> list[Block]:
    shields = {edge: f"shield.{number}" for number, edge in enumerate(edges_at_risk(blocks))}

    def shielded(block: Block) -> list[Block]:
        label = block.label
        added = [
            jump(shields[label, target], target) for target in block.targets if (label, target) in shields
        ]
        block.terminator = TARGET.sub(
            lambda target: f"label %{shields.get((label, target[1]), target[1])}", block.terminator
        )
        block.phis = SOURCE.sub(
            lambda source: f", %{shields.get((source[1], label), source[1])} ]", block.phis
        )
        return [block, *added]

    return [each for block in blocks for each in shielded(block)]


def jump(label: str, target: str, phis: str = "") -> Block:
    return Block(label, phis, "", f"  br label %{target}")


def back_edges(successors: dict[str, list[str]]) -> dict[str, set[str]]:
    """For each loop's header, the blocks that branch back to it."""
    entry = next(iter(successors))
    latches: dict[str, set[str]] = {}
    path, seen = {entry: iter(successors[entry])}, {entry}
    while path:
        label = next(reversed(path))
        target = next(path[label], None)
        if target is None:
            del path[label]
        elif target in path:
            latches.setdefault(target, set()).add(label)
        elif target not in seen:
            seen.add(target)
            path[target] = iter(successors[target])
    return latches


def merge_latches(blocks: list[Block]) -> list[Block]:
    successors = {block.label: block.targets for block in blocks}
    latches = {header: labels for header, labels in back_edges(successors).items() if len(labels) > 1}
    merged = {header: f"latch.{number}" for number, header in enumerate(latches)}

    def rewrite(block: Block) -> list[Block]:
        label, moved = block.label, list[str]()

        def redirect(target: re.Match[str]) -> str:
            return f"label %{merged[target[1]]}" if label in latches.get(target[1], ()) else target[0]

        def divide(phi: re.Match[str]) -> str:
            entries = list(PHI_ENTRY.finditer(phi[2]))
            name = f"%{merged[label]}.{len(moved)}"
            returning = ", ".join(entry[0] for entry in entries if entry[2] in latches[label])
            entering = ", ".join(entry[0] for entry in entries if entry[2] not in latches[label])
            moved.append(f"  {name} = {phi[1]} {returning}\n")
            return phi[0].replace(phi[2], f"{entering}, [ {name}, %{merged[label]} ]")

        block.terminator = TARGET.sub(redirect, block.terminator)
        if label not in latches:
            return [block]
        block.phis = PHI.sub(divide, block.phis)
        return [block, jump(merged[label], label, "".join(moved))]

    return [each for block in blocks for each in rewrite(block)] if latches else blocks


def shield(stopped: str) -> str:
    """Takes what clang printed under STOP, a YAML stream that opens with the IR, and gives IR for RESUME."""
    ir = stopped[stopped.index("\n") :].partition("\n...\n")[0].replace("\n  ", "\n")
    return rewrite_blocks(ir, lambda blocks: shield_edges(merge_latches(blocks)))
