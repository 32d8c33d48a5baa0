"""Works around three miscompilations in the passes with which LLVM 22 structures control flow.

- The structurizer hoists a free instruction, such as a `zext`, out of an else block when that feeds a phi,
  and then gives the phi a wrong value on other paths (llvm-project pull request 183792).
- When one branch leads to two entries of an irreducible loop, the pass that mends such loops redirects one
  edge but moves the phi values of both.
- A loop with several back edges runs as nested loops that share a header, and may then go wrong for lanes
  that leave the inner one early.

An added block avoids each. No option does, and earlier passes would remove such blocks.
"""

import re
from collections import defaultdict

from redwarp.ir.graph import Graph
from redwarp.recompile.llvm.listing import NAME, TARGET, Block, expect, rewrite_blocks

SOURCE = re.compile(rf", %({NAME}) \]")
INCOMING = re.compile(rf"\[ %({NAME}), %({NAME}) \]")
PHI = re.compile(rf"^  %{NAME} = (phi .*?) (\[ .* \])", re.MULTILINE)
PHI_ENTRY = re.compile(rf"\[ (.*?), %({NAME}) \]")


def graph_of(blocks: list[Block]) -> Graph[str]:
    return Graph(blocks[0].label, {block.label: block.targets for block in blocks}.__getitem__)


def check_phis(blocks: list[Block]) -> list[Block]:
    """Each phi, as it is read here, must have one entry for each edge that enters its block."""
    sources = defaultdict(list)
    for block in blocks:
        for target in block.targets:
            sources[target].append(block.label)
    for block in blocks:
        read = [source for _, entries in PHI.findall(block.phis) for _, source in PHI_ENTRY.findall(entries)]
        expect(sorted(read) == sorted(sources[block.label] * block.phis.count("\n")), "a phi")
    return blocks


def split_edges(blocks: list[Block], sources: list[Block], name: str) -> list[Block]:
    """Puts an empty block on each edge that leaves one of `sources`."""
    edges = [(block.label, target) for block in sources for target in block.targets]
    added = {edge: f"{name}.{number}" for number, edge in enumerate(edges)}

    def split(block: Block) -> list[Block]:
        label = block.label
        jumps = [jump(added[label, target], target) for target in block.targets if (label, target) in added]
        block.terminator = TARGET.sub(
            lambda target: f"label %{added.get((label, target[1]), target[1])}", block.terminator
        )
        block.phis = SOURCE.sub(lambda source: f", %{added.get((source[1], label), source[1])} ]", block.phis)
        return [block, *jumps]

    return [each for block in blocks for each in split(block)] if added else blocks


def prevent_hoisting(blocks: list[Block]) -> list[Block]:
    passed_on = defaultdict(set)
    for block in blocks:
        for value, source in INCOMING.findall(block.phis):
            passed_on[source].add(value)
    else_blocks = [
        block
        for block in blocks[1:]
        if len(block.targets) == 1 and any(f"  %{value} = " in block.work for value in passed_on[block.label])
    ]
    return split_edges(blocks, else_blocks, "unhoisted")


def separate_entries(blocks: list[Block]) -> list[Block]:
    if not graph_of(blocks).irreducible:
        return blocks
    return split_edges(blocks, [block for block in blocks if len(set(block.targets)) == 2], "entrance")


def jump(label: str, target: str, phis: str = "") -> Block:
    return Block(label, phis, "", f"  br label %{target}")


def merge_latches(blocks: list[Block]) -> list[Block]:
    graph = graph_of(blocks)
    latches = {header: labels for header in graph.loops if len(labels := set(graph.latches(header))) > 1}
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


def add_blocks(ir: str) -> str:
    def in_function(blocks: list[Block]) -> list[Block]:
        for step in (check_phis, merge_latches, separate_entries, prevent_hoisting):
            blocks = step(blocks)
        return blocks

    return rewrite_blocks(ir, in_function)
