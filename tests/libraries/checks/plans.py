"""Uses of a plan that cuFFT's documentation leaves open, and that programs make all the same."""

from ctypes import byref, c_int, c_size_t, c_void_p

import numpy as np
from fft import Transform, library
from gpu import Buffer, captured, cu, new_stream, start

# Tables alone; a work area too; Bluestein's tables.
LENGTHS = ["64", "8192", "131"]


def run(transform, plan):
    source, target = transform.buffers()
    transform.execute(plan, source, target)
    transform.expect(target.read())


def free_bytes():
    cu.CtxSynchronize()
    cu.MemGetInfo_v2(byref(free := c_size_t()), None)
    return free.value


def outlived_by_a_graph(length):
    transform, stream = Transform("C2C", (int(length),), 2), new_stream()
    source, target = transform.buffers()
    with captured(stream) as launch:
        plan = transform.packed_plan()
        library.SetStream(plan, stream)
        transform.execute(plan, source, target)
        library.Destroy(plan)
    # These would take the place of what the plan had.
    others = [Buffer(np.full(1 << bits, 255, np.uint8)) for bits in range(6, 19)]
    launch()
    transform.expect(target.read())
    assert all((each.read() == 255).all() for each in others)


def freed_after_its_graph(length):
    transform, stream = Transform("C2C", (int(length),), 2), new_stream()
    source, target = transform.buffers()

    def capture_and_forget():
        plan, graph = transform.packed_plan(), c_void_p()
        library.SetStream(plan, stream)
        cu.StreamBeginCapture_v2(stream, 0)
        transform.execute(plan, source, target)
        cu.StreamEndCapture(stream, byref(graph))
        library.Destroy(plan)
        cu.GraphDestroy(graph)
        return free_bytes()

    assert capture_and_forget() == [capture_and_forget() for _ in range(3)][-1]


def in_two_contexts(length):
    transform = Transform("C2C", (int(length),), 2)
    first = cu.new("CtxCreate_v2", 0, 0)
    plan = transform.packed_plan()
    run(transform, plan)
    cu.CtxSetCurrent(cu.new("DevicePrimaryCtxRetain", 1))
    run(transform, plan)
    cu.CtxDestroy_v2(first)
    run(transform, plan)
    library.Destroy(plan)
    start()


def across_a_reset(length):
    transform = Transform("C2C", (int(length),), 2)
    plan = transform.packed_plan()
    cu.DevicePrimaryCtxReset_v2(0)
    start()
    others = [Buffer(np.full(1 << bits, 255, np.uint8)) for bits in range(6, 19)]
    run(transform, plan)
    library.Destroy(plan)
    assert all((each.read() == 255).all() for each in others)


def in_two_streams(length):
    """As PyTorch shares a plan."""
    plan, size = library.new("Create", kind=c_int), c_size_t()
    transforms = [Transform("C2C", (int(length),), 2) for _ in range(2)]
    library.SetAutoAllocation(plan, 0)
    library.MakePlan1d(plan, int(length), transforms[0].code, 2, byref(size))
    operands = [(*each.buffers(), Buffer(np.zeros(size.value, np.uint8))) for each in transforms]
    for transform, (source, target, work) in zip(transforms, operands, strict=True):
        library.SetStream(plan, new_stream())
        library.SetWorkArea(plan, work)
        transform.execute(plan, source, target)
    for transform, (_, target, _) in zip(transforms, operands, strict=True):
        transform.expect(target.read())
    library.Destroy(plan)


CHECKS = dict.fromkeys(
    [outlived_by_a_graph, freed_after_its_graph, in_two_contexts, across_a_reset, in_two_streams], LENGTHS
)
