"""Runs a captured launch on whichever `libcuda.so.1` is found, in a process of its own.

    python -m redwarp.tools.commands.replay.player CAPTURE RESULT

RESULT gets what each region holds afterwards, back to back, with pointers as the program had them.
"""

import ctypes
import sys
from collections.abc import Iterator, Sequence
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p
from pathlib import Path

from redwarp.errors import RedwarpError
from redwarp.tools.capture_file import Capture, Flags, Launch, Region, read_capture
from redwarp.tools.commands.replay.pointers import Move, Relocation
from redwarp.tools.conformance.driver import MAX_DYNAMIC_SHARED_SIZE_BYTES, Driver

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


def _address_of(contents: bytearray) -> c_uint64:
    return c_uint64(ctypes.addressof(ctypes.c_char.from_buffer(contents)))


class Player(Driver):
    def play(self, capture: Capture) -> Iterator[bytearray]:
        for limit, size in enumerate(capture.limits):
            self._call("cuCtxSetLimit", limit, c_size_t(size))
        module = self._load(capture.images)
        moves = [self._find_variable(module, region) for region in capture.regions if region.variable]
        moves += map(self._allocate, _adjoining([one for one in capture.regions if not one.variable]))
        there = Relocation(moves)
        for region in capture.regions:
            contents = there.apply(bytearray(region.before), region.address)
            place = c_uint64(there.moved(region.address))
            self._call("cuMemcpy", place, _address_of(contents), c_size_t(len(contents)))
        self._start(module, capture.launch, there)
        self._call("cuCtxSynchronize")
        back = there.reversed()
        for region in capture.regions:
            contents = bytearray(len(region.before))
            place = c_uint64(there.moved(region.address))
            self._call("cuMemcpy", _address_of(contents), place, c_size_t(len(contents)))
            yield back.apply(contents, region.address)

    def _load(self, images: Sequence[bytes]) -> c_void_p:
        link, linked, module = c_void_p(), c_void_p(), c_void_p()
        self._call("cuLinkCreate_v2", 0, None, None, byref(link))
        for image in images:
            size = c_size_t(len(image))
            self._call("cuLinkAddData_v2", link, JIT_INPUT_FATBINARY, image, size, None, 0, None, None)
        self._call("cuLinkComplete", link, byref(linked), None)
        self._call("cuModuleLoadData", byref(module), linked)
        return module

    def _find_variable(self, module: c_void_p, region: Region) -> Move:
        address, size = c_uint64(), c_size_t()
        self._call("cuModuleGetGlobal_v2", byref(address), byref(size), module, region.variable.encode())
        if max(size.value, 1) != len(region.before):
            raise RedwarpError(f"the capture is damaged: variable {region.variable} has another size")
        return Move(region.address, address.value, len(region.before))

    def _allocate(self, run: Sequence[Region]) -> Move:
        start, size = run[0].address, run[-1].end - run[0].address
        address, skew = c_uint64(), start % ALIGNMENT
        function = "cuMemAllocHost_v2" if run[0].on_host else "cuMemAlloc_v2"
        self._call(function, byref(address), c_size_t(skew + size))
        return Move(start, address.value + skew, size)

    def _parameter_sizes(self, function: c_void_p) -> list[int]:
        sizes: list[int] = []
        offset, size = c_size_t(), c_size_t()
        while not self._library.cuFuncGetParamInfo(
            function, c_size_t(len(sizes)), byref(offset), byref(size)
        ):
            sizes.append(size.value)
        return sizes

    def _start(self, module: c_void_p, launch: Launch, there: Relocation) -> None:
        function = c_void_p()
        self._call("cuModuleGetFunction", byref(function), module, launch.kernel.encode())
        if self._parameter_sizes(function) != list(map(len, launch.parameters)):
            raise RedwarpError("the capture is damaged: its parameters are not the kernel's")
        if launch.shared_bytes:
            self._call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_SIZE_BYTES, launch.shared_bytes)
        values = [bytes(there.apply(bytearray(value))) for value in launch.parameters]
        arguments = (
            *launch.grid,
            *launch.block,
            launch.shared_bytes,
            None,
            (c_char_p * len(values))(*values),
        )
        if launch.flags & Flags.COOPERATIVE:
            self._call("cuLaunchCooperativeKernel", function, *arguments)
        else:
            self._call("cuLaunchKernel", function, *arguments, None)


def main(capture: str, result: str) -> None:
    try:
        with open(result, "wb") as output:
            output.writelines(Player().play(read_capture(Path(capture))))
    except (RedwarpError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
