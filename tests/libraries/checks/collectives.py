"""NCCL against NumPy, with a rank for each device. Some checks need two devices."""

import functools
import multiprocessing
import os
import re
import signal
import threading
from ctypes import byref, c_int, c_void_p
from pathlib import Path

import numpy as np
from gpu import Buffer, captured, cu, new_stream
from ranks import (
    IN_PROGRESS,
    INVALID_ARGUMENT,
    INVALID_USAGE,
    MARKER,
    REMOTE_ERROR,
    Guarded,
    Rank,
    UniqueId,
    all_ranks,
    device_count,
    group,
    join,
    library,
    new_id,
    not_blocking,
    other_process,
    use_device,
)

random = np.random.default_rng(15)
SUM, PRODUCT, MAXIMUM, MINIMUM, AVERAGE = range(5)
ON_DEVICE, ON_HOST = 0, 1


class Plain:
    def __init__(self, code, dtype):
        self.code, self.dtype = code, np.dtype(dtype)
        self.is_integer = self.dtype.kind in "iu"

    def draw(self, *shape):
        if self.is_integer:
            return random.integers(np.iinfo(self.dtype).min, np.iinfo(self.dtype).max, shape, self.dtype)
        return self.encode(random.integers(-12, 13, shape) / 4)

    def encode(self, values):
        return np.asarray(values).astype(self.dtype)

    def decode(self, stored):
        return stored if self.is_integer else stored.astype(float)


class Narrow(Plain):
    """A floating-point type that NumPy lacks, by the table of its finite values."""

    def __init__(self, code, dtype, fraction_bits, bias, finite):
        super().__init__(code, dtype)
        self.is_integer, self.sign = False, 1 << (8 * self.dtype.itemsize - 1)
        exponent, fraction = np.divmod(np.arange(finite), 1 << fraction_bits)
        self.table = np.ldexp(fraction / 2**fraction_bits + (exponent > 0), np.maximum(exponent, 1) - bias)

    def encode(self, values):
        middles, size = (self.table[1:] + self.table[:-1]) / 2, np.abs(values)
        low, high = np.searchsorted(middles, size), np.searchsorted(middles, size, side="right")
        return (np.where(low % 2, high, low) + self.sign * np.signbit(values)).astype(self.dtype)

    def decode(self, stored):
        return np.where(stored >= self.sign, -1, 1) * self.table[stored % self.sign]


NAMES = ["int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64"]
TYPES = {name: Plain(code, name) for code, name in enumerate(NAMES)} | {
    "bfloat16": Narrow(9, np.uint16, 7, 127, 0x7F80),
    "e4m3": Narrow(10, np.uint8, 3, 7, 0x7F),
    "e5m2": Narrow(11, np.uint8, 2, 15, 0x7C),
}
I32, F32 = TYPES["int32"], TYPES["float32"]


def reduced(kind, operation, inputs):
    values = kind.decode(inputs)
    if operation != AVERAGE:
        function = [np.add, np.multiply, np.maximum, np.minimum][operation]
        return kind.encode(functools.reduce(function, values))
    total = values.sum(axis=0)
    return kind.encode(
        np.sign(total) * (abs(total) // len(values)) if kind.is_integer else total / len(values)
    )


# For each: whether a rank sends a block for each rank, and what rank `me` gets, if anything, from the inputs.
COLLECTIVES = {
    "AllReduce": (False, lambda inputs, total, me, root: total),
    "Reduce": (False, lambda inputs, total, me, root: total if me == root else None),
    "ReduceScatter": (True, lambda inputs, total, me, root: total[me]),
    "Broadcast": (False, lambda inputs, total, me, root: inputs[root]),
    "AllGather": (False, lambda inputs, total, me, root: inputs),
    "Gather": (False, lambda inputs, total, me, root: inputs if me == root else None),
    "Scatter": (True, lambda inputs, total, me, root: inputs[root, me]),
    "AlltoAll": (True, lambda inputs, total, me, root: inputs[:, me]),
}


def check_collective(ranks, name, kind, count, operation=SUM, in_place=False, inputs=None):
    """`ranks` are this process's. Other processes must draw the same inputs."""
    size, (sends_blocks, result_of) = ranks[0].size, COLLECTIVES[name]
    root = int(random.integers(size))
    if inputs is None:
        inputs = kind.draw(size, *[size] * sends_blocks, count)
        inputs = inputs // size if kind.is_integer and operation == AVERAGE else inputs  # No sum overflows.
    total = reduced(kind, operation, inputs) if "Reduce" in name else None
    options = [operation] * ("Reduce" in name) + [root] * (
        name in ("Reduce", "Broadcast", "Gather", "Scatter")
    )
    calls, outcomes = [], []
    for rank in ranks:
        given, wanted = inputs[rank.number].ravel(), result_of(inputs, total, rank.number, root)
        wanted = given[:0] if wanted is None else wanted.ravel()
        if in_place:
            image = np.full(max(len(given), len(wanted)), MARKER, kind.dtype)
            send_at, receive_at = (rank.number * count * (len(each) < len(image)) for each in (given, wanted))
            image[send_at : send_at + len(given)] = given
            send = receive = Guarded(rank, image)
            image[receive_at : receive_at + len(wanted)] = wanted
            outcomes.append((receive, image))
        else:
            send, receive = Guarded(rank, given), Guarded(rank, np.full_like(wanted, MARKER))
            send_at = receive_at = 0
            outcomes += [(send, given), (receive, wanted)]
        calls.append((rank, send.at(send_at), receive.at(receive_at) if len(wanted) else None))
    with group():
        for rank, send, receive in calls:
            rank.call(name, send, receive, count, kind.code, *options)
    for buffer, wanted in outcomes:
        np.testing.assert_array_equal(buffer.values(), wanted, f"{name} of {count} with {options}")


def shapes(name):
    for size in sorted({1, device_count()}):
        with all_ranks(size) as ranks:
            for count in (0, 1, int(random.integers(2, 3000))):
                for in_place in (False, True)[: 1 if name == "AlltoAll" else 2]:
                    check_collective(ranks, name, I32, count, in_place=in_place)


def long_arrays(name):
    """Longer than the memory through which they pass."""
    with all_ranks() as ranks:
        count = (9 << 20) // 8 // (1 if name == "AllReduce" else len(ranks)) + 5
        check_collective(ranks, name, TYPES["int64"], count, in_place=name != "AlltoAll")


def operations(type_name):
    with all_ranks() as ranks:
        for operation in range(5):
            check_collective(ranks, "AllReduce", TYPES[type_name], 301, operation)


def every_eight_bit_sum(type_name):
    kind = TYPES[type_name]
    codes = np.concatenate([np.arange(len(kind.table)), np.arange(len(kind.table)) + kind.sign]).astype(
        np.uint8
    )
    pairs = np.reshape(np.meshgrid(codes, codes), (2, -1))
    with all_ranks(2) as ranks:
        check_collective(ranks, "AllReduce", kind, pairs.shape[1], inputs=pairs)


def premultiplied(type_name):
    kind, count = TYPES[type_name], 50
    for size in sorted({1, device_count()}):
        with all_ranks(size) as ranks:
            inputs, factors = kind.draw(size, count), kind.encode(np.arange(size)[:, None] + 2.0)
            scaled = kind.encode(kind.decode(inputs) * kind.decode(factors))
            for residence in (ON_DEVICE, ON_HOST):
                buffers = [Guarded(rank, inputs[rank.number]) for rank in ranks]
                scalars = [Guarded(rank, factors[rank.number]) for rank in ranks]
                with group():
                    for rank, buffer, scalar in zip(ranks, buffers, scalars, strict=True):
                        where = scalar.at() if residence == ON_DEVICE else factors[rank.number]
                        operator = library.new(
                            "RedOpCreatePreMulSum", where, kind.code, residence, rank, kind=c_int
                        )
                        rank.call("AllReduce", buffer.at(), buffer.at(), count, kind.code, operator)
                        library.RedOpDestroy(operator, rank)
                for buffer in buffers:
                    np.testing.assert_array_equal(buffer.values(), reduced(kind, SUM, scaled))


def check_messages(ranks, counts):
    """Each rank sends to every rank, itself too, and receives in a second stream."""
    size = ranks[0].size
    data = [I32.draw(size, size, count) for count in counts]
    calls, outcomes = [], []
    for rank in ranks:
        use_device(rank.device)
        second = new_stream()
        for peer in range(size):
            for each in data:
                sent, received = Guarded(rank, each[rank.number, peer]), Guarded(rank, 0 * each[0, 0])
                calls += [("Recv", received, peer, rank, second), ("Send", sent, peer, rank, rank.stream)]
                outcomes.append((received, each[peer, rank.number]))
    counts = {buffer: len(buffer.values()) for _, buffer, *_ in calls}
    with group():
        for function, buffer, *rest in calls:
            library.call(function, buffer.at(), counts[buffer], I32.code, *rest)
    for buffer, wanted in outcomes:
        np.testing.assert_array_equal(buffer.values(), wanted)


def messages(_):
    with all_ranks() as ranks:
        check_messages(ranks, [5, 0, 300_001, 1])


def reply_to_a_long_message(_):
    """One rank groups its send and its receive, and the other needs all of the first before it answers."""
    data = I32.draw(700_000)
    with all_ranks(2) as (asker, answerer):
        question, answer, echo = Guarded(asker, data), Guarded(asker, 0 * data), Guarded(answerer, 0 * data)
        with group():
            asker.call("Recv", answer.at(), len(data), I32.code, 1)
            asker.call("Send", question.at(), len(data), I32.code, 1)
        answerer.call("Recv", echo.at(), len(data), I32.code, 0)
        answerer.call("Send", echo.at(), len(data), I32.code, 0)
        np.testing.assert_array_equal(answer.values(), data)


def enqueue_counting(ranks, buffers, streams):
    with group():
        for rank, buffer, stream in zip(ranks, buffers, streams, strict=True):
            library.AllReduce(buffer.at(), buffer.at(), 9, I32.code, SUM, rank, stream)
            library.Bcast(buffer.at(), 4, I32.code, 0, rank, stream)


def stream_order(_):
    """Nothing waits on the host between a fill, collectives in two streams, and a copy."""
    with all_ranks() as ranks:
        buffers, copies, others = ([Guarded(rank, np.zeros(9, np.int32)) for rank in ranks] for _ in range(3))
        for rank, buffer in zip(ranks, buffers, strict=True):
            use_device(rank.device)
            cu.MemsetD32Async(buffer.at(), 5, 9, rank.stream)
        enqueue_counting(ranks, buffers, [rank.stream for rank in ranks])
        enqueue_counting(ranks, others, [None] * len(ranks))
        enqueue_counting(ranks, buffers, [rank.stream for rank in ranks])
        for rank, buffer, copy in zip(ranks, buffers, copies, strict=True):
            use_device(rank.device)
            cu.MemcpyAsync(copy.at(), buffer.at(), 36, rank.stream)
        assert all((copy.values() == 5 * len(ranks) ** 2).all() for copy in copies)
        assert not any(other.values().any() for other in others)


def in_a_graph(_):
    with all_ranks(2) as ranks:
        buffers, streams = (
            [Guarded(rank, np.ones(9, np.int32)) for rank in ranks],
            [each.stream for each in ranks],
        )
        with captured(streams[0]) as first, captured(streams[1]) as second:
            enqueue_counting(ranks, buffers, streams)
            enqueue_counting(ranks, buffers, streams)
        assert (buffers[0].values() == 1).all()
        for _ in range(2):
            first(), second()
            enqueue_counting(ranks, buffers, streams)
        assert all((buffer.values() == 2**6).all() for buffer in buffers)


def split(_):
    with all_ranks() as ranks:
        size, last = len(ranks), len(ranks) - 1
        # Colors and keys, and the old ranks of each new communicator in their new order.
        for colors, keys, wanted in (
            ([0] * size, range(size, 0, -1), [range(last, -1, -1)]),
            ([i % 2 for i in range(size)], [0] * size, [range(0, size, 2), range(1, size, 2)]),
            ([-1] + [5] * last, range(size), [range(1, size)]),
        ):
            made = [c_void_p(1) for _ in ranks]
            with group():
                for rank, color, key, result in zip(ranks, colors, keys, made, strict=True):
                    library.CommSplit(rank, color, key, byref(result), None)
            assert [each.value is None for each in made] == [color < 0 for color in colors]
            for members in filter(None, wanted):
                part = [Rank(made[old].value) for old in members]
                found = [(rank.number, rank.size, rank.device) for rank in part]
                assert found == [(new, len(part), ranks[old].device) for new, old in enumerate(members)]
                check_collective(part, "AllGather", I32, 7)
                for rank in part:
                    library.CommDestroy(rank)


def other_ways_to_start(way):
    unique_ids, made = (UniqueId * 2)(new_id(), *[new_id()] * (way == "scalable")), [c_void_p(), c_void_p()]

    def start(number):
        use_device(number)
        if way == "scalable":
            library.CommInitRankScalable(byref(made[number]), 2, number, 2, unique_ids, None)
        elif way == "not-blocking":
            library.CommInitRankConfig(
                byref(made[number]), 2, unique_ids[0], number, not_blocking(), expect=IN_PROGRESS
            )
        else:
            library.CommInitRank(byref(made[number]), 2, unique_ids[0], number)

    if way == "threads":
        thread = threading.Thread(target=start, args=[0])
        thread.start(), start(1), thread.join()
    elif way == "not-blocking":
        start(0), start(1)
    else:
        with group():
            start(0), start(1)
    ranks = [Rank(each.value) for each in made]
    while any(rank.error() == IN_PROGRESS for rank in ranks):
        os.sched_yield()
    check_collective(ranks, "Broadcast", I32, 3)
    for rank in ranks:
        library.CommDestroy(rank)
    use_device(0)


def memory_and_registration(_):
    with all_ranks(1) as [rank]:
        memory, handle, window, found = library.new("MemAlloc", 4096), c_void_p(), c_void_p(), c_void_p()
        library.CommRegister(rank, memory, 4096, byref(handle))
        library.CommWindowRegister(rank, memory, 4096, byref(window), 0)
        library.WinGetUserPtr(rank, window, byref(found))
        assert found.value == memory.value
        data, result = Guarded(rank, np.arange(8, dtype=np.int32)), Guarded(rank, np.zeros(8, np.int32))
        rank.call("AllGather", data.at(), memory, 8, I32.code)
        rank.call("AllGather", memory, result.at(), 8, I32.code)
        assert (result.values() == np.arange(8)).all()
        library.CommDeregister(rank, handle)
        library.CommWindowDeregister(rank, window)
        library.MemFree(memory)


def work_as_a_process(unique_id, number):
    global random
    random = np.random.default_rng(16)
    rank = join(unique_id, 2, number)
    for name in COLLECTIVES:
        check_collective([rank], name, F32, 1001)
    check_messages([rank], [3, 400_000])
    part = c_void_p()
    library.CommSplit(rank, 0, -number, byref(part), None)
    check_collective([Rank(part.value)], "AllGather", I32, 5)
    assert (Rank(part.value).number, rank.error()) == (1 - number, 0)
    library.CommDestroy(part)
    library.CommDestroy(rank)
    use_device(0)


def processes(_):
    unique_id = bytes(new_id())
    with other_process(work_as_a_process, unique_id, 1):
        work_as_a_process(unique_id, 0)


def work_in_a_graph_too(unique_id, number):
    global random
    random = np.random.default_rng(17)
    rank = join(unique_id, 2, number)
    for name in COLLECTIVES:
        check_collective([rank], name, F32, 301)
    check_messages([rank], [3, 500])
    check_collective([rank], "AllReduce", TYPES["e4m3"], 5)
    buffer = Guarded(rank, np.ones(9, np.int32))
    with captured(rank.stream) as launch:
        enqueue_counting([rank], [buffer], [rank.stream])
    assert (buffer.values() == 1).all()
    launch(), launch()
    assert (buffer.values() == 4).all() and rank.error() == 0
    if number:
        library.CommDestroy(rank)
    else:  # Nobody answers this.
        enqueue_counting([rank], [buffer], [rank.stream])
        library.CommAbort(rank)
        cu.StreamSynchronize(rank.stream)
    use_device(0)


def processes_and_graphs(_):
    unique_id = bytes(new_id())
    with other_process(work_in_a_graph_too, unique_id, 1):
        work_in_a_graph_too(unique_id, 0)


def mistakes(_):
    with all_ranks(1) as [rank]:
        data = Buffer(np.zeros(4, np.int32))
        rank.call("AllReduce", data, data, 4, 12, SUM, expect=INVALID_ARGUMENT)
        rank.call("AllReduce", data, data, 4, I32.code, 5, expect=INVALID_ARGUMENT)
        rank.call("Bcast", data, 4, I32.code, 1, expect=INVALID_ARGUMENT)
        library.CommCount(None, byref(c_int()), expect=INVALID_ARGUMENT)
        library.CommInitRank(byref(c_void_p()), 2, UniqueId(), 2, expect=INVALID_ARGUMENT)
        library.GroupEnd(expect=INVALID_USAGE)
        with group(expect=INVALID_ARGUMENT):
            rank.call("Send", data, 4, I32.code, -1, expect=INVALID_ARGUMENT)
        rank.call("Send", data, 4, I32.code, 0, expect=INVALID_USAGE)
        check_collective([rank], "AllGather", I32, 4)


def join_and_die(unique_id, release):
    join(unique_id, 2, 1)
    if not os.fork():  # A child that outlives its parent must not pass for it.
        release.poll(60)
        os._exit(0)
    os.kill(os.getpid(), signal.SIGKILL)


def a_peer_dies(_):
    """NVIDIA's library may wait for ever here, and in the checks below."""
    unique_id, (release, keep) = bytes(new_id()), multiprocessing.Pipe(duplex=False)
    with other_process(join_and_die, unique_id, release, status=-signal.SIGKILL), keep:
        rank = join(unique_id, 2, 0)
        data = Guarded(rank, np.zeros(4, np.int32))
        rank.call("Recv", data.at(), 4, I32.code, 1)
        assert rank.error() == REMOTE_ERROR
        rank.call("Recv", data.at(), 4, I32.code, 1, expect=REMOTE_ERROR)
        library.CommAbort(rank)


def join_and_exit_while_waiting(unique_id):
    rank = join(unique_id, 2, 1)
    rank.call("Recv", cu.new("MemAlloc_v2", 16), 4, I32.code, 0)


def a_peer_exits_while_it_waits(_):
    unique_id = bytes(new_id())
    with other_process(join_and_exit_while_waiting, unique_id):
        rank = join(unique_id, 2, 0)
    data = Guarded(rank, np.zeros(4, np.int32))
    rank.call("AllGather", data.at(), data.at(), 2, I32.code)
    assert rank.error() == REMOTE_ERROR
    library.CommDestroy(rank)


def pair():
    made = (c_void_p * 2)()
    library.CommInitAll(made, 2, None)
    ranks = [Rank(each) for each in made]
    return ranks, [Guarded(rank, np.zeros(4, np.int32)) for rank in ranks]


def an_abort_ends_the_wait(aborted):
    (waiter, absent), (data, _) = pair()
    waiter.call("Bcast", data.at(), 4, I32.code, 1)
    assert cu.status("StreamQuery", waiter.stream) != 0
    if aborted == "peer":
        library.CommAbort(absent)
        assert waiter.error() == REMOTE_ERROR
    library.CommAbort(waiter)
    cu.StreamSynchronize(waiter.stream)
    if aborted == "self":
        library.CommDestroy(absent)
    use_device(0)


def ranks_disagree(_):
    ranks, buffers = pair()
    with group():
        for rank, buffer in zip(ranks, buffers, strict=True):
            rank.call("Bcast", buffer.at(), 2 + rank.number, I32.code, 0)
    assert ranks[1].error() == INVALID_USAGE
    for rank in ranks:
        library.CommDestroy(rank)
    use_device(0)


def bad_meetings(_):
    for second in ((3, 1), (2, 0), (2, 1)):  # Another size, the same rank, the same device.
        unique_id, made = new_id(), [c_void_p(), c_void_p()]
        with group(expect=INVALID_USAGE):
            for result, (size, number) in zip(made, ((2, 0), second), strict=True):
                library.CommInitRank(byref(result), size, unique_id, number)
        assert [each.value for each in made] == [None, None]
    waiting = c_void_p()
    library.CommInitRankConfig(byref(waiting), 2, new_id(), 0, not_blocking(), expect=IN_PROGRESS)
    assert Rank(waiting.value).error() == IN_PROGRESS
    library.CommAbort(waiting)


def a_failed_group_waits_for_nobody(mistake):
    made, unique_id = [c_void_p(), c_void_p()], new_id()
    if mistake == "split":
        ranks, _ = pair()
        with group(expect=INVALID_ARGUMENT):
            library.CommSplit(ranks[0], 0, 0, byref(made[0]), None)
            library.CommSplit(ranks[1], -2, 0, byref(made[1]), None, expect=INVALID_ARGUMENT)
        for rank in ranks:
            library.CommDestroy(rank)
    else:
        second = (unique_id, 2) if mistake == "rank" else (UniqueId(), 1)
        with group(expect=INVALID_ARGUMENT):
            library.CommInitRank(byref(made[0]), 2, unique_id, 0)
            library.CommInitRank(byref(made[1]), 2, *second, expect=INVALID_ARGUMENT)
    assert [each.value for each in made] == [None, None]
    use_device(0)


def a_forked_child_lets_go(function):
    """As a destructor does when the child exits."""
    with all_ranks(1) as [rank]:
        if not (child := os.fork()):
            signal.alarm(20)
            os._exit(library.status(function, rank))
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == INVALID_ARGUMENT
        check_collective([rank], "AllGather", I32, 4)


def another_machine(_):
    unique_id, boot = bytes(new_id()), Path("/proc/sys/kernel/random/boot_id").read_bytes()
    foreign = UniqueId.from_buffer_copy(unique_id.replace(boot, boot[::-1]))
    library.CommInitRank(byref(c_void_p()), 1, foreign, 0, expect=INVALID_USAGE)
    library.CommDestroy(join(unique_id, 1, 0))


def shared_files():
    return [each for each in Path("/proc/self/fd").iterdir() if "redwarp-nccl" in os.path.realpath(each)]


def shared_names():
    text = Path("/proc/self/maps").read_text() + " ".join(map(os.path.realpath, shared_files()))
    return set(re.findall(r"redwarp-nccl-\w+", text))


def nothing_is_left(_):
    before, unique_id = shared_names(), bytes(new_id())
    assert {each.stat().st_mode & 0o777 for each in shared_files()} == {0o600}
    alone, part, graph = join(unique_id, 1, 0), c_void_p(), c_void_p()
    library.CommSplit(alone, -1, 0, byref(part), None)
    library.CommDestroy(alone)
    (rank, other), (data, _) = pair()
    cu.StreamBeginCapture_v2(rank.stream, 0)
    rank.call("Send", data.at(), 4, I32.code, 1)
    cu.StreamEndCapture(rank.stream, byref(graph))
    cu.GraphDestroy(graph)
    assert shared_names() - before
    library.CommDestroy(rank)
    library.CommAbort(other)
    use_device(0)
    pause = threading.Event()
    assert any(shared_names() <= before or pause.wait(0.01) for _ in range(1000)), shared_names() - before


CHECKS = {
    shapes: COLLECTIVES,
    long_arrays: ["AllReduce", "AlltoAll", "Broadcast"],
    operations: TYPES,
    every_eight_bit_sum: ["e4m3", "e5m2"],
    premultiplied: ["int32", "float16", "float64"],
    other_ways_to_start: ["group", "threads", "not-blocking", "scalable"],
    a_failed_group_waits_for_nobody: ["rank", "id", "split"],
    a_forked_child_lets_go: ["CommDestroy", "CommAbort"],
    processes_and_graphs: [""],
    an_abort_ends_the_wait: ["self", "peer"],
    **{check: [""] for check in (messages, reply_to_a_long_message, stream_order, in_a_graph, split)},
    **{check: [""] for check in (memory_and_registration, processes, mistakes, a_peer_dies, ranks_disagree)},
    **{
        check: [""] for check in (a_peer_exits_while_it_waits, bad_meetings, another_machine, nothing_is_left)
    },
}
