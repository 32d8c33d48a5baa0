"""cuFFT against NumPy."""

import math
from ctypes import byref, c_int, c_size_t, c_void_p

import numpy as np
from gpu import RELEASE, Buffer, Library, captured, cu, new_stream
from operands import C, D, S, Stored, Z, assert_close, choose

library = Library(f"libcufft.so.{RELEASE - 1}", "cufft")
FORWARD, INVERSE = -1, 1
INVALID_PLAN, INVALID_TYPE, INVALID_VALUE, INVALID_SIZE = 1, 3, 4, 8
# The cufftType, and the types of the input and the output.
KINDS = {
    "C2C": (0x29, C, C),
    "R2C": (0x2A, S, C),
    "C2R": (0x2C, C, S),
    "Z2Z": (0x69, Z, Z),
    "D2Z": (0x6A, D, Z),
    "Z2D": (0x6C, Z, D),
}
# One stage or many; small factors, and primes that need a convolution; one pass, two and three.
LENGTHS = [1, 2, 3, 8, 30, 77, 127, 131, 512, 1000, 1024, 1029, 1031, 4096]
SHAPES = [(4, 6), (1, 5), (7, 1), (131, 3), (2, 1100), (3, 4, 5), (8, 1, 9), (2, 137, 2)]


class Transform:
    """Seeded input for a batch of transforms, and what should come out."""

    def __init__(self, name, shape, batches):
        self.name, self.shape, self.batches = name, shape, batches
        self.code, self.source, self.target = KINDS[name]
        self.input, axes = self.source.draw(batches, *shape), range(1, len(shape) + 1)
        self.direction = [choose(FORWARD, INVERSE)] if self.source is self.target else []
        if not self.source.is_complex:
            self.output = np.fft.rfftn(self.input, axes=axes)
        elif not self.target.is_complex:
            self.output = self.input.real * math.prod(shape)
            self.input = np.fft.rfftn(self.input.real, axes=axes)
        elif self.direction == [FORWARD]:
            self.output = np.fft.fftn(self.input, axes=axes)
        else:
            self.output = np.fft.ifftn(self.input, axes=axes, norm="forward")

    def packed_plan(self):
        if len(self.shape) == 1:
            return library.new("Plan1d", *self.shape, self.code, self.batches, kind=c_int)
        if self.batches == 1:
            return library.new(f"Plan{len(self.shape)}d", *self.shape, self.code, kind=c_int)
        return self.plan([None, 1, 0], [None, 1, 0])

    def plan(self, source, target):
        sizes = len(self.shape), np.int32(self.shape)
        return library.new("PlanMany", *sizes, *source, *target, self.code, self.batches, kind=c_int)

    def buffers(self):
        return Buffer(self.source.encode(self.input)), Buffer(np.zeros(self.output.shape, self.target.dtype))

    def execute(self, plan, source, target):
        library.call(f"Exec{self.name}", plan, source, target, *self.direction)

    def expect(self, found):
        assert_close(found, self.output, self.target.tolerance / 10)


def packed(name):
    for shape in [*((length,) for length in LENGTHS), *SHAPES]:
        transform = Transform(name, shape, choose(1, 3 if math.prod(shape) < 1000 else 2))
        plan, (source, target) = transform.packed_plan(), transform.buffers()
        transform.execute(plan, source, target)
        transform.expect(target.read())
        if transform.target.is_complex:
            np.testing.assert_array_equal(source.read(), source.initial)
        library.Destroy(plan)


def long_lines(name):
    for length in (3 * 5 * 7 * 11 * 64, 131 * 127):
        transform = Transform(name, (length,), 1)
        source, target = transform.buffers()
        transform.execute(transform.packed_plan(), source, target)
        transform.expect(target.read())


def every_schedule(name):
    """Each radix first, in the middle and last; large primes in every pass; columns of several passes."""
    lines = [*range(4, 35), 2 * 17 * 19, 6 * 11 * 13, 7 * 9 * 12, 3125, 8192, 2 * 67 * 67, 4 * 5000, 2 * 2053]
    for shape in [*((length,) for length in lines), (1280, 6), (1031, 4), (28, 36, 10), (1, 1)]:
        transform = Transform(name, shape, 2000 // math.prod(shape) + 2)
        plan, (source, target) = transform.packed_plan(), transform.buffers()
        transform.execute(plan, source, target)
        transform.expect(target.read())
        library.Destroy(plan)


def three_passes(name):
    transform = Transform(name, (3 << 17,), 1)
    source, target = transform.buffers()
    transform.execute(transform.packed_plan(), source, target)
    transform.expect(target.read())


def unaligned_pairs(name):
    """Real numbers that start between two complex ones."""
    for length in (16, 10000):
        transform = Transform(name, (length,), 2)
        source = Buffer(np.append(0, transform.input).astype(transform.source.dtype))
        target, start = transform.buffers()[1], source.address + source.initial.itemsize
        transform.execute(transform.packed_plan(), c_void_p(start), target)
        transform.expect(target.read())


def beyond_4_gib(name):
    """Two lines so far apart that offsets of 32 bits would wrap."""
    for length in (64, 8192):
        transform = Transform(name, (length,), 2)
        lines, apart = transform.source.encode(transform.input), 2**32
        memory = cu.get("MemAlloc_v2", apart + lines[1].nbytes)
        for member, line in enumerate(lines):
            cu.MemcpyHtoD_v2(memory + member * apart, line, line.nbytes)
        layout = [np.int32([length]), 1, apart // lines.itemsize]
        transform.execute(transform.plan(layout, layout), memory, memory)
        for member, line in enumerate(lines):
            cu.MemcpyDtoH_v2(line, memory + member * apart, line.nbytes)
        cu.MemFree_v2(memory)
        transform.expect(lines)


def planned_in_a_capture(name):
    transform, stream = Transform(name, (131,), 2), new_stream()
    source, target = transform.buffers()
    plan, size = library.new("Create", kind=c_int), c_size_t()
    library.GetSize1d(plan, 131, transform.code, 2, byref(size))
    work = Buffer(np.zeros(size.value, np.uint8))
    library.SetAutoAllocation(plan, 0)
    with captured(stream) as launch:
        library.MakePlan1d(plan, 131, transform.code, 2, byref(size))
        library.SetWorkArea(plan, work)
        library.SetStream(plan, stream)
        transform.execute(plan, source, target)
    launch()
    transform.expect(target.read())


def in_place(name):
    """Real rows are padded to the size of the complex ones."""
    for shape in [(9,), (64,), (139,), (1200,), (10000,), (5, 6), (3, 2, 7)]:
        transform = Transform(name, shape, choose(1, 3))
        spectrum = transform.input if transform.source.is_complex else transform.output
        memory = np.zeros(spectrum.shape, np.result_type(transform.source.dtype, transform.target.dtype))
        memory.view(transform.source.dtype)[..., : transform.input.shape[-1]] = transform.input
        buffer = Buffer(memory)
        transform.execute(transform.packed_plan(), buffer, buffer)
        transform.expect(buffer.read().view(transform.target.dtype)[..., : transform.output.shape[-1]])


def embedded(kind, values, interleaved):
    """The values in a larger array, and the arguments that say so."""
    batches, *shape = values.shape
    embedding = [length + choose(0, 2) for length in shape]
    stride = batches if interleaved else choose(1, 3)
    distance = 1 if interleaved else math.prod(embedding) * stride + choose(0, 4)
    member, *position = np.indices(values.shape)
    places = member * distance + np.ravel_multi_index(position, embedding) * stride
    return Stored(kind, values, places), [np.int32(embedding), stride, distance]


def strided(name):
    for shape in [(12,), (131,), (1100,), (10000,), (5, 6), (3, 4, 5)]:
        transform = Transform(name, shape, 3)
        source, source_layout = embedded(transform.source, transform.input, choose(False, True))
        target, target_layout = embedded(transform.target, 0 * transform.output, choose(False, True))
        transform.execute(transform.plan(source_layout, target_layout), source, target)
        target.expect(transform.output, transform.target.tolerance / 10)


def in_place_with_two_layouts(name):
    """A batch of interleaved real lines, whose results fall on each other's input."""
    transform = Transform(name, (600,), 4)
    memory = np.zeros((301, 4), transform.target.dtype)
    memory.view(transform.source.dtype).flat[: transform.input.size] = transform.input.T.ravel()
    buffer = Buffer(memory)
    transform.execute(transform.plan([np.int32([600]), 4, 1], [np.int32([301]), 4, 1]), buffer, buffer)
    transform.expect(buffer.read().T)


def own_work_area_in_a_graph(name):
    """As PyTorch plans."""
    transform, plan, size, stream = (
        Transform(name, (1031,), 2),
        library.new("Create", kind=c_int),
        c_size_t(),
        new_stream(),
    )
    library.SetAutoAllocation(plan, 0)
    sides = [None, 1, 0, transform.source.code, None, 1, 0, transform.target.code]
    complex_code = max(transform.source.code, transform.target.code)
    library.XtMakePlanMany(plan, 1, np.int64([1031]), *sides, 2, byref(size), complex_code)
    work, (source, target) = Buffer(np.full(size.value + 64, 7, np.uint8)), transform.buffers()
    library.SetWorkArea(plan, work)
    library.SetStream(plan, stream)
    with captured(stream) as launch:
        library.XtExec(plan, source, target, *transform.direction or [FORWARD if name == "R2C" else INVERSE])
    assert not target.read().any()
    launch()
    transform.expect(target.read())
    assert (work.read()[size.value :] == 7).all()


def half_precision(_):
    values, plan = C.draw(2, 64).astype(np.complex64), library.new("Create", kind=c_int)
    buffer, c16 = Buffer(values.view(np.float32).astype(np.float16)), 6
    library.XtMakePlanMany(
        plan, 1, np.int64([64]), None, 1, 0, c16, None, 1, 0, c16, 2, byref(c_size_t()), c16
    )
    library.XtExec(plan, buffer, buffer, FORWARD)
    assert_close(buffer.read().astype(np.float32).view(np.complex64), np.fft.fft(values), 4e-3)
    reals, f16 = values.real.astype(np.float16), 2
    signal, spectrum = Buffer(reals), Buffer(np.zeros((2, 66), np.float16))
    for source, source_type, target, target_type in (
        (signal, f16, spectrum, c16),
        (spectrum, c16, signal, f16),
    ):
        plan, sides = library.new("Create", kind=c_int), [None, 1, 0, source_type, None, 1, 0, target_type]
        library.XtMakePlanMany(plan, 1, np.int64([64]), *sides, 2, byref(c_size_t()), c16)
        library.XtExec(plan, source, target, FORWARD)
    assert_close(spectrum.read().astype(np.float32).view(np.complex64), np.fft.rfft(reals), 4e-3)
    assert_close(signal.read().astype(np.float32), 64 * reals.astype(np.float32), 4e-3)


def mistakes(name):
    plan, buffer, code = c_int(), Buffer(np.zeros(64)), KINDS["C2C"][0]
    calls = {
        "empty": lambda: library.Plan1d(byref(plan), 0, code, 1, expect=INVALID_SIZE),
        "negative": lambda: library.Plan2d(byref(plan), 4, -1, code, expect=INVALID_SIZE),
        "no-batch": lambda: library.Plan1d(byref(plan), 4, code, 0, expect=INVALID_SIZE),
        "type": lambda: library.Plan1d(byref(plan), 4, 99, 1, expect=INVALID_TYPE),
        "null": lambda: library.ExecC2C(good, None, buffer, FORWARD, expect=INVALID_VALUE),
        "unmade": lambda: library.ExecC2C(bare, buffer, buffer, FORWARD, expect=INVALID_PLAN),
        "destroyed": lambda: (library.Destroy(good), library.Destroy(good, expect=INVALID_PLAN)),
    }
    good, bare = library.new("Plan1d", 4, code, 1, kind=c_int), library.new("Create", kind=c_int)
    calls[name]()


CHECKS = {
    **dict.fromkeys([packed, in_place, strided, every_schedule], KINDS),
    three_passes: ["C2C"],
    beyond_4_gib: ["C2C"],
    unaligned_pairs: ["R2C", "D2Z"],
    planned_in_a_capture: ["C2C"],
    long_lines: ["C2C", "Z2D"],
    in_place_with_two_layouts: ["R2C"],
    own_work_area_in_a_graph: ["C2C", "R2C", "Z2D"],
    half_precision: [""],
    mistakes: ["empty", "negative", "no-batch", "type", "null", "unmade", "destroyed"],
}
