"""Runs a captured launch on whichever `libcuda.so.1` is found, in a process of its own.

    python -m redwarp.tools.commands.replay.player CAPTURE RESULT

RESULT gets what each region holds afterwards, back to back, with pointers as the program had them.
"""

import sys
from collections.abc import Iterator, Sequence
from ctypes import byref, c_uint64
from pathlib import Path

from redwarp.errors import RedwarpError
from redwarp.tools.commands.replay.capture_file import Capture, Flags, Launch, Region, read_capture
from redwarp.tools.commands.replay.pointers import Move, Relocation
from redwarp.tools.cuda import Cuda

ALIGNMENT = 256
JIT_INPUT_FATBINARY = 2


def _adjoining(regions: Sequence[Region]) -> Iterator[list[Region]]:
    """A kernel may step from one region into the next, so those that touch stay together."""
    run: list[Region] = []
    for region in sorted(regions, key=lambda region: region.address):
        if run and (run[-1].end, run[-1].on_host) != (region.address, region.on_host):
            yield run
            run = []
        run.append(region)
    if run:
        yield run


class Player:
    def __init__(self) -> None:
        self._cuda = Cuda()

    def play(self, capture: Capture) -> Iterator[bytearray]:
        for limit, size in enumerate(capture.limits):
            self._cuda.CtxSetLimit(limit, size)
        module = self._load(capture.images)
        moves = [self._find_variable(module, region) for region in capture.regions if region.variable]
        moves += map(self._allocate, _adjoining([one for one in capture.regions if not one.variable]))
        there = Relocation(moves)
        for region in capture.regions:
            contents = there.apply(bytearray(region.before), region.address)
            self._cuda.copy(there.moved(region.address), contents, len(contents))
        self._start(module, capture.launch, there)
        self._cuda.synchronize()
        back = there.reversed()
        for region in capture.regions:
            contents = bytearray(len(region.before))
            self._cuda.copy(contents, there.moved(region.address), len(contents))
            yield back.apply(contents, region.address)

    def _load(self, images: Sequence[bytes]) -> int:
        link, linked = c_uint64(), c_uint64()
        self._cuda.LinkCreate_v2(0, None, None, byref(link))
        for image in images:
            self._cuda.LinkAddData_v2(link, JIT_INPUT_FATBINARY, image, len(image), None, 0, None, None)
        self._cuda.LinkComplete(link, byref(linked), None)
        return self._cuda.load(linked.value)

    def _find_variable(self, module: int, region: Region) -> Move:
        address, size = self._cuda.variable(module, region.variable)
        if max(size, 1) != len(region.before):
            raise RedwarpError(f"the capture is damaged: variable {region.variable} has another size")
        return Move(region.address, address, len(region.before))

    def _allocate(self, run: Sequence[Region]) -> Move:
        start, size = run[0].address, run[-1].end - run[0].address
        skew = start % ALIGNMENT
        address = self._cuda.get("MemAllocHost_v2" if run[0].on_host else "MemAlloc_v2", skew + size)
        return Move(start, address + skew, size)

    def _parameter_sizes(self, kernel: int) -> list[int]:
        sizes: list[int] = []
        offset, size = c_uint64(), c_uint64()
        while not self._cuda.status("FuncGetParamInfo", kernel, len(sizes), byref(offset), byref(size)):
            sizes.append(size.value)
        return sizes

    def _start(self, module: int, launch: Launch, there: Relocation) -> None:
        kernel = self._cuda.kernel(module, launch.kernel)
        if self._parameter_sizes(kernel) != list(map(len, launch.parameters)):
            raise RedwarpError("the capture is damaged: its parameters are not the kernel's")
        self._cuda.allow_shared_memory(kernel, launch.shared_bytes)
        values = [bytes(there.apply(bytearray(value))) for value in launch.parameters]
        cooperative = bool(launch.flags & Flags.COOPERATIVE)
        self._cuda.start(kernel, launch.grid, launch.block, values, launch.shared_bytes, 0, cooperative)


def main(capture: str, result: str) -> None:
    try:
        with open(result, "wb") as output:
            output.writelines(Player().play(read_capture(Path(capture))))
    except (RedwarpError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
