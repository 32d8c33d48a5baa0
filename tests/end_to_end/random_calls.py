"""Seeded random C++ whose functions recurse, call through pointers, and return pointers and structures.

The same text is compiled for the device and for the host. A thread touches only its own memory, a statement
has one side effect, and a function returns no pointer into its own frame.
"""

import random

THREADS, WORDS = 40, 8  # a thread's words of global memory
DEPTH = 3
PRELUDE = """
typedef unsigned u32;
typedef unsigned long long u64;
struct Node { Node *next; u32 *data; };
struct Small { u32 *cell; unsigned short half; char tiny; };
struct Large { u32 words[17]; Node *node; };
__device__ inline u32 mix(u32 a, u32 b) { return (a << 5 | a >> 27) * 69069 + b; }
template <class T> __device__ inline T *hidden(T *pointer) {
#ifdef __CUDA_ARCH__
    asm("" : "+l"(pointer));
#endif
    return pointer;
}
"""
PARAMETERS = "u32 depth, u32 x, Node *node, u32 *cell"
# How a function makes its result, and how a caller uses the result `r`.
RESULTS = {
    "void": ("", ""),
    "u32": ("x", "x = mix(x, r);"),
    "u64": ("u64(x) << 29 ^ *{cell}", "x = mix(x, u32(r >> 17));"),
    "double": ("x * 0.25", "x = mix(x, u32(r));"),
    "u32 *": ("{cell}", "*r += x; x = mix(x, *r);"),
    "Node *": ("{node}", "*r->data ^= x; x = mix(x, *r->next->data);"),
    "Small": ("Small{{{cell}, (unsigned short)x, char(x >> 25)}}", "*r.cell += r.half; x = mix(x, r.tiny);"),
    "Large": (
        "Large{{{{x, depth, 3, *{cell}, 5, 6, x ^ 7}}, {node}}}",
        "x = mix(x, r.words[x % 7]); *r.node->data += x;",
    ),
}
WITH_POINTERS = ("u32 *", "u32 *", "Node *", "Small", "Large")
# What outlives the call, and what lies in the function's own frame.
CELLS, OWN_CELLS = ("cell", "first", "node->data", "node->next->data"), ("own", "own + x % 4")
NODES, OWN_NODES = ("node", "node->next", "node->next->next"), ("&here",)


class Writer:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        kinds = [self.chance.choice(WITH_POINTERS), self.chance.choice(list(RESULTS))]
        self.results = [kinds[0], *self.chance.choices(kinds, k=self.chance.randint(1, 2))]
        self.tables = []

    def one_of(self, choices):
        """Sometimes a choice that is made at run time."""
        first, second = self.chance.choices(choices, k=2)
        if self.chance.random() < 0.7:
            return f"({first})"
        # nvcc 13.0 itself may drop a store through a pointer that it sees to be local on one side.
        return f"({self.condition()} ? hidden({first}) : hidden({second}))"

    def condition(self):
        return self.chance.choice([f"x & {1 << self.chance.randrange(12)}", "*cell % 3", "depth != 2"])

    def callee(self, kind, is_indirect):
        """Statements that prepare a call, and the function that it goes to."""
        alike = [f"f{number}" for number, result in enumerate(self.results) if result == kind]
        if not is_indirect:
            return "", self.chance.choice(alike)
        a, b = self.chance.sample(alike * 2, 2)
        name, index = f"table{len(self.tables)}", f"x >> {self.chance.randrange(9)} & 1"
        table = f"{kind} (*{name}[])({PARAMETERS}) = {{{a}, {b}}};"
        way = self.chance.choice(["__device__", "__constant__", "local", "virtual"])
        if way == "local":
            return table, f"{name}[{index}]"
        if way != "virtual":
            self.tables.append(f"{way} {table}")
            return "", f"{name}[{index}]"
        method = f"__device__ virtual {kind} go({PARAMETERS}) {{{{ return {{}}(depth, x, node, cell); }}}}"
        self.tables.append(
            f"struct {name} {{ {method.format(a)} }}; struct {name}b : {name} {{ {method.format(b)} }};"
        )
        return f"{name} a; {name}b b; {name} *volatile object = {index} ? &a : &b;", "object->go"

    def call(self, kind, returned=None, is_indirect=None):
        is_indirect = self.chance.random() < 0.4 if is_indirect is None else is_indirect
        before, callee = self.callee(kind, is_indirect)
        passes_on = kind == returned and self.chance.random() < 0.3
        cells, nodes = (CELLS, NODES) if passes_on else (CELLS + OWN_CELLS, NODES + OWN_NODES)
        call = f"{callee}(depth - 1, x + 1, {self.one_of(nodes)}, {self.one_of(cells)});"
        if kind == "void":
            return f"{before} {call}"
        return f"{before} {kind} r = {call} {RESULTS[kind][1]}" + " return r;" * passes_on

    def statement(self):
        return self.chance.choice(
            [
                f"*{self.one_of(CELLS + OWN_CELLS)} += mix(x, {self.chance.randrange(99)});",
                f"x = mix(x, *{self.one_of(CELLS + OWN_CELLS)});",
            ]
        )

    def function(self, number):
        kind = self.results[number]
        # The first function always recurses, so that every program does.
        calls = [f"if (depth) {{ {self.call(kind, kind, is_indirect=True)} }}"] if number == 0 else []
        for _ in range(self.chance.randint(0, 1) if number else 1):
            opening = self.chance.choice(
                [
                    "if (depth)",
                    f"if (depth && {self.condition()})",
                    "for (u32 i = x & 1; i < 2 && depth; i++)",
                ]
            )
            calls.append(f"{opening} {{ {self.call(self.chance.choice(self.results), kind)} }}")
        body = [*calls, *(self.statement() for _ in range(self.chance.randint(1, 2)))]
        self.chance.shuffle(body)
        result = RESULTS[kind][0].format(cell=self.one_of(CELLS), node=self.one_of(NODES))
        return [
            f"__device__ {self.chance.choice(['', '__noinline__'])} {kind} f{number}({PARAMETERS}) {{",
            "    u32 *first = node->data, own[4] = {x, depth, 2, 3}; Node here = {node, own + 1};",
            *(f"    {line}" for line in body),
            f"    *cell = mix(*cell, own[1] + x); return {result};",
            "}",
        ]

    def program(self):
        functions = [line for number in range(len(self.results)) for line in self.function(number)]
        # A ring of nodes, whose data lie in global, shared and local memory.
        places = self.chance.choices(["words + 1", "words + 2", "shared", "own"], k=3)
        ring = ", ".join(f"{{ring + {(index + 1) % 3}, {place}}}" for index, place in enumerate(places))
        kind = self.results[0]
        run = [
            "__device__ inline void run(u32 thread, u32 *words, u32 *shared) {",
            f"    u32 x = mix(words[0], thread), own[1] = {{x}}; *shared = ~x; Node ring[3] = {{{ring}}};",
            f"    {kind} r = f0(thread % {DEPTH + 1}, x, ring, words + 3); {RESULTS[kind][1]}",
            "    words[4] = x; words[5] = own[0]; words[6] = *shared;",
            "}",
        ]
        heads = [f"__device__ {kind} f{number}({PARAMETERS});" for number, kind in enumerate(self.results)]
        return "\n".join([PRELUDE, *heads, *self.tables, *functions, *run])


def for_device(seed):
    """With a second kernel, machine code holds its function pointers in another way."""
    kernel = f"""(u32 *words) {{
        __shared__ u32 shared[{THREADS}];
        run(threadIdx.x, words + {WORDS} * threadIdx.x, shared + threadIdx.x);
    }}"""
    second = 'extern "C" __global__ void other(u32 *words) { *words = u32(u64(f0)); }' * (seed % 3 == 0)
    return f'{Writer(seed).program()}\nextern "C" __global__ void test{kernel}\n{second}\n'


def for_host(seeds):
    """Defines `host_SEED`, which does what the kernel does."""
    programs = (
        f"""namespace program_{seed} {{ {Writer(seed).program()}
        extern "C" void host_{seed}(u32 *words) {{
            for (u32 thread = 0, shared; thread < {THREADS}; thread++)
                run(thread, words + {WORDS} * thread, &shared);
        }} }}"""
        for seed in seeds
    )
    return "#define __device__\n#define __constant__\n#define __noinline__\n" + "\n".join(programs)
