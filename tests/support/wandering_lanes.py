"""Random kernels whose lanes do the same warp operations in the same order, each by a path of its own.

A statement is its PTX and a model of it: a generator that runs one lane, and yields at each warp operation.
"""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

WORD = 0xFFFFFFFF
# Each takes the values of the warp's live lanes, by lane, and gives one lane's result.
OPERATIONS = {
    "shfl.sync.bfly.b32 t, v, 5, 31, -1": lambda values, lane: values[lane ^ 5],
    "redux.sync.add.u32 t, v, -1": lambda values, lane: sum(values.values()),
    "and.b32 t, v, 64; setp.ne.u32 p, t, 0; vote.sync.ballot.b32 t, p, -1": lambda values, lane: sum(
        1 << other for other, value in values.items() if value & 64
    ),
    "and.b32 t, v, 48; match.any.sync.b32 t, t, -1": lambda values, lane: sum(
        1 << other for other, value in values.items() if value & 48 == values[lane] & 48
    ),
}
ACQUIRE = """{ .reg .b32 held;
    again: atom.shared.cas.b32 held, [lock], 0, 1; setp.ne.u32 p, held, 0; @p bra again; membar.cta; }"""
INCREMENT_AND_RELEASE = """{ .reg .b32 held; ld.volatile.shared.u32 held, [lock+4]; add.u32 held, held, 1;
    st.volatile.shared.u32 [lock+4], held; membar.cta; atom.shared.exch.b32 held, [lock], 0; }"""


class Exited(Exception):
    pass


def end_thread(thread):
    raise Exited


@dataclass
class Thread:
    x: int
    y: int
    v: int
    locks: int = 0
    kept: dict = field(default_factory=dict)


class Statement(NamedTuple):
    text: str
    run: Callable


def plain(text, effect):
    def run(thread):
        effect(thread)
        yield from ()

    return Statement(text, run)


def sequence(*statements):
    def run(thread):
        for statement in statements:
            yield from statement.run(thread)

    return Statement("\n".join(statement.text for statement in statements), run)


def when(condition, statement):
    text, holds = condition

    def run(thread):
        if holds(thread):
            yield from statement.run(thread)

    return Statement(f"{{ {text} @!p bra skip;\n{statement.text}\nskip: }}", run)


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"kept{number}" for number in itertools.count())
        self.may_exit = self.random.random() < 0.4  # a shuffle from an exited lane is undefined
        self.operations = self.random.sample(list(OPERATIONS)[self.may_exit :], 2)

    def plan(self):
        return self.random.choices(self.operations, k=self.random.randint(2, 5))

    def condition(self):
        bit, edge = 1 << self.random.randrange(3, 12), self.random.randrange(1, 40)
        return self.random.choice(
            [
                (f"and.b32 t, v, {bit}; setp.ne.u32 p, t, 0;", lambda thread: thread.v & bit),
                (f"mov.u32 t, %tid.x; setp.lt.u32 p, t, {edge};", lambda thread: thread.x < edge),
                ("mov.u32 t, %tid.y; setp.eq.u32 p, t, 1;", lambda thread: thread.y == 1),
            ]
        )

    def mix(self):
        number = self.random.getrandbits(32)
        return plain(
            f"mad.lo.u32 v, v, 69069, {number};",
            lambda thread: setattr(thread, "v", thread.v * 69069 + number & WORD),
        )

    def operation(self, text):
        def run(thread):
            result = yield text
            thread.v = thread.v + result & WORD

        return Statement(f"{text}; add.u32 v, v, t;", run)

    def keeping(self, mask, build):
        """Keeps some bits of the lane's value in a register of its own, for the statement to use."""
        name = next(self.names)
        start = plain(
            f"{{ .reg .b32 {name}; shr.u32 {name}, v, 7; and.b32 {name}, {name}, {mask};",
            lambda thread: thread.kept.update({name: thread.v >> 7 & mask}),
        )
        return sequence(start, build(name), plain("}", lambda thread: None))

    def kept_is(self, name, number):
        return f"setp.eq.u32 p, {name}, {number};", lambda thread: thread.kept[name] == number

    def count_down(self, name, body, last):
        def run(thread):
            while True:
                yield from body.run(thread)
                thread.kept[name] -= 1
                if thread.kept[name] < last:
                    return

        step = f"sub.s32 {name}, {name}, 1; setp.ge.s32 p, {name}, {last}; @p bra again;"
        return Statement(f"{{ again: {body.text}\n{step} }}", run)

    def either(self, plan, depth):
        (text, holds), first, second = self.condition(), self.path(plan, depth), self.path(plan, depth)
        return Statement(
            f"{{ {text} @!p bra other;\n{first.text}\nbra done; other:\n{second.text}\ndone: }}",
            lambda thread: (first if holds(thread) else second).run(thread),
        )

    def one_then_the_other(self, plan, depth):
        return self.keeping(
            1, lambda name: sequence(*(when(self.kept_is(name, n), self.path(plan, depth)) for n in (0, 1)))
        )

    def in_different_laps(self, plan, depth):
        return self.keeping(
            3, lambda name: self.count_down(name, when(self.kept_is(name, 0), self.path(plan, depth)), -1)
        )

    def in_two_parts(self, plan, depth):
        cut = self.random.randint(0, len(plan))
        return sequence(self.path(plan[:cut], depth), self.path(plan[cut:], depth))

    def leave(self):
        return plain("bra end;", end_thread)

    def alone(self):
        """Something that involves no other lane, or only through a lock."""

        def count_lock(thread):
            thread.locks += 1

        choices = [
            self.mix(),
            self.keeping(3, lambda name: self.count_down(name, self.mix(), 0)),
            when(self.condition(), self.mix()),
            when(self.condition(), plain(ACQUIRE + INCREMENT_AND_RELEASE, count_lock)),
        ]
        if self.may_exit:
            choices.append(self.keeping(7, lambda name: when(self.kept_is(name, 0), self.leave())))
        return self.random.choices(choices, weights=(6, 2, 2, 1, 1)[: len(choices)])[0]

    def path(self, plan, depth):
        if not plan or not depth or self.random.random() < 0.2:
            return sequence(self.alone(), *(sequence(self.operation(text), self.mix()) for text in plan))
        shapes = (self.either, self.one_then_the_other, self.in_different_laps, self.in_two_parts)
        return self.random.choice(shapes)(plan, depth - 1)


def random_kernel(seed, block):
    """PTX, and the words that it writes: one for each thread, then how many increments the lock protected."""
    writer = Writer(seed)
    body = writer.path(writer.plan(), 3)
    threads = [
        Thread(x, y, (y * block[0] + x) * 2654435761 & WORD) for y in range(block[1]) for x in range(block[0])
    ]
    for start in range(0, len(threads), 32):
        run_warp(body, threads[start : start + 32])
    text = f""".version 8.0
.target sm_86
.address_size 64
.visible .entry test(.param .u64 out) {{
.shared .align 4 .b32 lock[2];
.reg .b32 v, t, id; .reg .b64 base, place; .reg .pred p;
mov.u32 t, %tid.y; mov.u32 id, %tid.x; mad.lo.u32 id, t, {block[0]}, id;
mul.lo.u32 v, id, 2654435761;
st.shared.u32 [lock], 0; st.shared.u32 [lock+4], 0; bar.sync 0;
{body.text}
end: ld.param.u64 base, [out]; mad.wide.u32 place, id, 4, base; st.global.u32 [place], v;
ld.volatile.shared.u32 t, [lock+4]; red.global.max.u32 [base+{4 * len(threads)}], t;
}}"""
    return text, [*(thread.v for thread in threads), sum(thread.locks for thread in threads)]


def run_warp(body, threads, operations=OPERATIONS):
    running = {lane: body.run(thread) for lane, thread in enumerate(threads)}
    results = dict.fromkeys(running)
    while running:
        wishes = {}
        for lane, steps in list(running.items()):
            try:
                wishes[lane] = steps.send(results[lane])
            except (StopIteration, Exited):
                del running[lane]
        values = {lane: threads[lane].v for lane in wishes}
        results = {lane: operations[wish](values, lane) for lane, wish in wishes.items()}
