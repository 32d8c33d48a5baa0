"""Random kernels whose lanes lock, wait, exit and meet inside recursive and indirect calls.

Which path a lane takes, how deep it recurses and which function it calls all follow from its run-time value.
"""

from support.wandering_lanes import (
    ACQUIRE,
    INCREMENT_AND_RELEASE,
    OPERATIONS,
    WORD,
    Statement,
    Thread,
    Writer,
    end_thread,
    plain,
    run_warp,
    sequence,
    when,
)

THREADS, MOST_STEPS, EXITED = 64, 5, 1 << 20
REGISTERS = f""".reg .b32 v, t, n, id, own; .reg .b64 place; .reg .pred p;
mov.u32 t, %tid.y; mov.u32 n, %ntid.x; mov.u32 id, %tid.x; mad.lo.u32 id, t, n, id;
mov.u32 own, threads; mad.lo.u32 own, id, {4 * (MOST_STEPS + 1)}, own;"""
SIGNATURE = "(.param .b32 result) {}(.param .b32 value, .param .b32 depth)"


def exchange(distance):
    """Each lane posts its value and counts a step, then waits for its partner's count and takes its value."""
    return f"""{{ .reg .b32 step, theirs, seen;
    ld.volatile.shared.u32 step, [own]; add.u32 step, step, 1;
    mad.lo.u32 t, step, 4, own; st.volatile.shared.u32 [t], v; membar.cta; st.volatile.shared.u32 [own], step;
    xor.b32 t, id, {distance}; mov.u32 theirs, threads; mad.lo.u32 theirs, t, {4 * (MOST_STEPS + 1)}, theirs;
    again: ld.volatile.shared.u32 seen, [theirs]; setp.lt.u32 p, seen, step; @p bra again;
    membar.cta; mad.lo.u32 t, step, 4, theirs; ld.volatile.shared.u32 t, [t]; }} mov.b32 t, t"""


MEETINGS = OPERATIONS | {
    exchange(1): lambda values, lane: values.get(lane ^ 1, 0),
    exchange(21): lambda values, lane: values.get(lane ^ 21, 0),
    "barrier.sync 0; mov.u32 t, 9": lambda values, lane: 9,
}


def call(callee, depth="0", prototype=""):
    declaration = prototype and f"shape: .callprototype {prototype};"
    return f"""{{ .param .b32 a; .param .b32 b; .param .b32 r; {declaration}
    st.param.b32 [a], v; st.param.b32 [b], {depth};
    call (r), {callee}, (a, b){prototype and ", shape"}; ld.param.b32 v, [r]; }}"""


def call_either(condition, first, second, depth="0"):
    choose = f"{condition} mov.u64 place, {first}; @!p mov.u64 place, {second};"
    return choose + call("place", depth, "(.param .b32 _) _ (.param .b32 _, .param .b32 _)")


class CallWriter(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.operations = self.random.sample(list(MEETINGS)[self.may_exit :], 2)
        self.functions = {}

    def define(self, text, name=None):
        name = name or f"function_{next(self.names)}"
        self.functions[name] = f"""{REGISTERS} ld.param.b32 v, [value]; ld.param.b32 n, [depth];
        {text}\nst.param.b32 [result], v; ret;"""
        return name

    def through_a_pointer(self, plan, depth):
        (text, holds), first, second = self.condition(), self.path(plan, depth), self.path(plan, depth)
        return Statement(
            call_either(text, self.define(first.text), self.define(second.text)),
            lambda thread: (first if holds(thread) else second).run(thread),
        )

    def at_some_depth(self, bottom, quiet=False):
        """Two functions that call each other or themselves, and keep a register and an array meanwhile."""
        names = [f"function_{next(self.names)}" for _ in range(self.random.randint(1, 2))]
        parts = {}
        for name in names:
            before, after = (self.mix() if quiet else self.alone() for _ in range(2))
            text, holds = self.condition()
            is_direct = self.random.random() < 0.6
            deeper = call(names[-1], "n") if is_direct else call_either(text, names[0], names[-1], "n")
            parts[name] = before, after, None if is_direct else holds
            self.define(
                f""".local .align 4 .b32 array[2]; .reg .b32 early, cell; .reg .pred is_odd;
                setp.ne.u32 p, n, 0; @p bra deeper;\n{bottom.text}\nbra over;
                deeper: {before.text}
                and.b32 t, n, 1; setp.ne.u32 is_odd, t, 0; mov.u32 cell, array; mad.lo.u32 cell, t, 4, cell;
                st.local.u32 [cell], v; mul.lo.u32 early, v, 3; sub.u32 n, n, 1;
                {deeper}
                ld.local.u32 t, [cell]; xor.b32 v, v, t; @is_odd add.u32 v, v, early;
                {after.text}\nover:""",
                name,
            )

        def run(thread, name=names[0], depth=None):
            depth = thread.v >> 9 & 3 if depth is None else depth
            if depth == 0:
                yield from bottom.run(thread)
                return
            before, after, holds = parts[name]
            yield from before.run(thread)
            early = thread.v
            yield from run(thread, names[0 if holds and holds(thread) else -1], depth - 1)
            thread.v = (thread.v ^ early) + early * 3 * (depth & 1) & WORD
            yield from after.run(thread)

        return Statement(f"bfe.u32 t, v, 9, 2; {call(names[0], 't')}", run)

    def in_recursion(self, plan, depth):
        return self.at_some_depth(self.path(plan, depth))

    def split_lock(self):
        """It is taken at one depth and given up at another."""
        take = plain(ACQUIRE, lambda thread: setattr(thread, "locks", thread.locks + 1))
        halves = [take, plain(INCREMENT_AND_RELEASE, lambda thread: None)]
        for index in self.random.choice([(0,), (1,), (0, 1)]):
            halves[index] = self.at_some_depth(halves[index], quiet=True)
        return when(self.condition(), sequence(*halves))

    def leave(self):
        return plain("call finish, (v);", end_thread)

    def path(self, plan, depth):
        chance = self.random.random()
        if chance < 0.1:
            return sequence(self.split_lock(), super().path(plan, depth))
        if depth and chance < 0.55:
            return self.random.choice((self.through_a_pointer, self.in_recursion))(plan, depth - 1)
        return super().path(plan, depth)


def random_kernel(seed, block):
    """PTX, and the words that it writes: one for each thread, then how many increments the lock protected."""
    writer = CallWriter(seed)
    body = writer.in_recursion(writer.plan(), 2)
    threads = [
        Thread(x, y, (y * block[0] + x) * 2654435761 & WORD) for y in range(block[1]) for x in range(block[0])
    ]
    for start in range(0, THREADS, 32):
        run_warp(body, threads[start : start + 32], MEETINGS)
    text = f""".version 8.0
.target sm_86
.address_size 64
.shared .align 4 .b32 lock[2], threads[{THREADS * (MOST_STEPS + 1)}];
.shared .align 8 .b64 results;
{"".join(f".func {SIGNATURE.format(name)};" for name in writer.functions)}
.func finish(.reg .b32 last) {{ {REGISTERS}
ld.shared.u64 place, [results]; ld.volatile.shared.u32 t, [lock+4];
red.global.max.u32 [place+{4 * THREADS}], t; mad.wide.u32 place, id, 4, place; st.global.u32 [place], last;
st.volatile.shared.u32 [own], {EXITED}; exit; }}
{"".join(f".func {SIGNATURE.format(name)} {{ {text} }}" for name, text in writer.functions.items())}
.visible .entry test(.param .u64 out) {{ {REGISTERS}
{"".join(f"st.shared.u32 [own+{4 * step}], 0;" for step in range(MOST_STEPS + 1))}
ld.param.u64 place, [out]; st.shared.u64 [results], place; mul.lo.u32 v, id, 2654435761;
st.shared.u32 [lock], 0; st.shared.u32 [lock+4], 0; bar.sync 0;
{body.text}
call finish, (v);
}}"""
    return text, [*(thread.v for thread in threads), sum(thread.locks for thread in threads)]
