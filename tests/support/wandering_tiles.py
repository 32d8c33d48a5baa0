"""Random kernels that load, multiply, copy and disturb matrix tiles, and a model of them from the PTX manual.

The factors are bytes, so every result is exact.
"""

import random

import numpy as np

LANE = np.arange(32)
GROUP, MEMBER = LANE // 4, LANE % 4
SHARED_BYTES = 2048
SUMS = [[f"%s{4 * tile + place}" for place in range(4)] for tile in range(5)]
FACTORS = [f"%f{place}" for place in range(12)]
REGISTERS = [*(name for tile in SUMS for name in tile), *FACTORS]
# These are never emitted, so that what passes through them may stay in the unit's layout.
FRESH, SCALES, WEIGHTS = ([f"%{name}{place}" for place in range(4)] for name in "xyz")
WAYS = ["plain", "plain", "trans", "words"]
DECLARATIONS = f".shared .align 16 .b8 tiles[{SHARED_BYTES}];"
START = f"""
    .reg .b32 %s<20>, %f<12>, %x<4>, %y<4>, %z<4>, %zero, %row<4>, %lap<3>, %own, %base;
    mov.u32 %zero, 0; mov.u32 %base, tiles; mad.lo.u32 %own, %t, 4, %base;
    mad.lo.u32 %row0, %t, 16, %base; add.u32 %row1, %row0, 256;
    xor.b32 %row2, %t, 5; mad.lo.u32 %row2, %row2, 32, %base;
    mov.u32 %row3, %tid.x; shr.u32 %row3, %row3, 2; mad.lo.u32 %row3, %row3, 48, %base;
    setp.lt.u32 %p0, %t, 13;
    {" ".join(f"mul.lo.u32 %r0, %seed, {2 * n + 3}; st.shared.u32 [%own+{128 * n}], %r0;" for n in range(16))}
    {" ".join(f"mul.lo.u32 {name}, %seed, {2 * n + 101};" for n, name in enumerate(REGISTERS))}
    bar.sync 0;"""


def braces(names):
    return "{" + ", ".join(names) + "}"


class Model:
    def __init__(self, seeds):
        seeds = np.array(seeds, np.uint32)
        self.registers = {name: seeds * np.uint32(2 * n + 101) for n, name in enumerate(REGISTERS)}
        self.registers["%zero"] = 0 * seeds
        self.shared = np.concatenate([seeds * np.uint32(2 * n + 3) for n in range(16)]).view(np.uint8)
        self.rows = [16 * LANE, 16 * LANE + 256, 32 * (LANE ^ 5), 48 * GROUP]

    def load_words(self, names, row, offset):
        words = self.shared.view(np.uint32)
        self.assign(names, [words[(self.rows[row] + offset) // 4 + place] for place in range(len(names))])

    def load(self, names, row, offset, trans):
        for tile, name in enumerate(names):
            starts = self.rows[row][8 * tile : 8 * tile + 8] + offset
            halves = np.array([self.shared[start : start + 16].view(np.uint16) for start in starts])
            self.registers[name] = np.ascontiguousarray(halves.T if trans else halves).view(np.uint32).ravel()

    def lines(self, names, kind):
        """Eight rows of A or columns of B: four lanes and then the registers run along k."""
        return np.hstack([self.registers[name].view(kind).reshape(8, 16) for name in names]).astype(np.int64)

    def multiply(self, d, a, b, c, a_type):
        left = np.vstack([self.lines(a[0::2], a_type), self.lines(a[1::2], a_type)])
        product = left @ self.lines(b, np.int8).T
        cells = [product[GROUP + 8 * (place // 2), 2 * MEMBER + place % 2] for place in range(4)]
        self.assign(
            d, [(cell + self.registers[name]).astype(np.uint32) for cell, name in zip(cells, c, strict=True)]
        )

    def assign(self, names, values):
        self.registers.update(zip(names, values, strict=True))


class Writer:
    """Each statement is its text, and what it does to a model."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.labels = 0
        # Most kernels are tidy, or nothing would ever stay in the unit's layout.
        self.mischief = self.chance.choice([0, 0.3, 1])
        self.generic_share = self.chance.choice([0, 0.5, 1])

    def block(self, depth):
        kinds = {
            self.products: 6,
            self.scaled_products: 5,
            self.copy: 2,
            self.load: 2,
            self.store: 1,
            self.move_row: 0.5,
        }
        kinds |= {self.disturb: 2 * self.mischief, self.divergent_copy: self.mischief}
        kinds |= {lambda: self.loop(depth): 3, lambda: self.skippable(depth): 1} if depth < 3 else {}
        count = self.chance.randint(2, 5 - depth)
        return together([kind() for kind in self.chance.choices(list(kinds), list(kinds.values()), k=count)])

    def loop(self, depth):
        self.labels += 1
        label, laps, lap = f"loop{self.labels}", self.chance.randint(1, 3), f"%lap{depth}"
        text, act = self.block(depth + 1)
        ending = f"add.u32 {lap}, {lap}, 1; setp.lt.u32 %p1, {lap}, {laps}; @%p1 bra {label};"
        return f"mov.u32 {lap}, %ctaid.x;\n{label}:\n{text}\n{ending}", lambda model: [
            act(model) for _ in range(laps)
        ]

    def skippable(self, depth):
        self.labels += 1
        label, skips = f"skip{self.labels}", self.chance.randint(0, 1)
        text, act = self.block(depth + 1)
        test = f"mov.u32 %r0, %nctaid.x; setp.eq.u32 %p1, %r0, {skips}; @%p1 bra {label};"
        return f"{test}\n{text}\n{label}:", lambda model: skips or act(model)

    def factors(self, count):
        start = count * self.chance.randrange(len(FACTORS) // count)
        is_scattered = self.chance.random() < 0.2 * self.mischief
        return self.chance.sample(FACTORS, count) if is_scattered else FACTORS[start : start + count]

    def sums(self):
        is_scattered = self.chance.random() < 0.15 * self.mischief
        return self.chance.sample(REGISTERS, 4) if is_scattered else self.chance.choice(SUMS)

    def load(self, names=None, way=None):
        names = names or self.factors(self.chance.choice([1, 2, 4]))
        way = way or self.chance.choice(WAYS)
        row, offset, trans = self.chance.randrange(4), 16 * self.chance.randrange(32), way == "trans"
        if way == "words":
            vector = f".v{len(names)}" * (len(names) > 1)
            text = f"ld.shared{vector}.b32 {braces(names)}, [%row{row}+{offset}];"
            return text, lambda model: model.load_words(names, row, offset)
        shape = f"m8n8.x{len(names)}{'.trans' * trans}"
        text = f"ldmatrix.sync.aligned.{shape}.shared.b16 {braces(names)}, [%row{row}+{offset}];"
        if self.chance.random() < self.generic_share:
            text = f"cvt.u64.u32 %d0, %row{row}; cvta.shared.u64 %d0, %d0; add.u64 %d0, %d0, {offset};"
            text += f"ldmatrix.sync.aligned.{shape}.b16 {braces(names)}, [%d0];"
        return text, lambda model: model.load(names, row, offset, trans)

    def products(self):
        words, way = self.chance.choice([1, 2]), self.chance.choice(WAYS)
        a, signed = self.factors(2 * words), self.chance.randint(0, 1)
        statements = [self.load(a)] * self.chance.randint(0, 1)
        for _ in range(self.chance.randint(1, 3)):
            b = self.factors(words)
            statements += [self.load(b, way)] * (self.chance.random() < 0.7)
            statements += [self.store()] if self.chance.random() < 0.1 else []
            statements.append(self.product(a, b, signed))
        return together(statements)

    def scaled_products(self):
        """As in a quantised product: each result is scaled by its row and its column, and summed."""
        a, statements = self.factors(4), []
        for _ in range(self.chance.randint(1, 3)):
            b, sums, count = self.factors(2), self.sums(), self.chance.choice([1, 1, 2, 4])
            statements += [self.load(b, "words")] * (self.chance.random() < 0.8)
            for first in range(0, 4, count):
                statements += [self.store()] if self.chance.random() < 0.1 * self.mischief else []
                statements.append(self.load(SCALES[first : first + count], "words"))
            statements.append(self.product(a, b, 1, FRESH, ["%zero"] * 4))
            rows = SCALES[:2] if self.chance.random() < 0.8 else FACTORS[:2]
            for place in self.chance.sample(range(4), 4):
                constant = 3 + (self.chance.random() < 0.05 * self.mischief)
                statements.append(
                    self.multiply_add(WEIGHTS[place], rows[place // 2], SCALES[2 + place % 2], constant)
                )
                statements.append(self.multiply_add(sums[place], FRESH[place], WEIGHTS[place], sums[place]))
            if self.chance.random() < 0.2 * self.mischief:
                statements.append(
                    self.multiply_add(FACTORS[0], *self.chance.sample(FRESH + WEIGHTS + sums, 3))
                )
        return together(statements)

    def multiply_add(self, target, *sources):
        def act(model):
            a, b, c = (model.registers.get(source, source) for source in sources)
            model.registers[target] = a * b + c

        return f"mad.lo.u32 {target}, {', '.join(map(str, sources))};", act

    def product(self, a, b, signed, d=None, c=None):
        d = d or self.sums()
        c = c or (d if self.chance.random() < 0.7 else self.sums())
        kind = f"m16n8k{16 * len(b)}.row.col.s32.{'us'[signed]}8.s8.s32"
        text = f"mma.sync.aligned.{kind} {', '.join(map(braces, (d, a, b, c)))};"
        return text, lambda model: model.multiply(d, a, b, c, np.int8 if signed else np.uint8)

    def copy(self, lanes=32):
        pairs = self.chance.sample(list(zip(self.sums(), self.sums(), strict=True)), 4)
        pairs = pairs[: 3 if self.chance.random() < 0.2 * self.mischief else 4]

        def act(model):
            for target, source in pairs:
                model.registers[target] = np.where(
                    lanes > LANE, model.registers[source], model.registers[target]
                )

        return " ".join(f"mov.b32 {target}, {source};" for target, source in pairs), act

    def divergent_copy(self):
        self.labels += 1
        text, act = self.copy(lanes=13)
        return f"@!%p0 bra past{self.labels}; {text}\npast{self.labels}: bar.warp.sync -1;", act

    def disturb(self):
        target, source = self.chance.choices(REGISTERS, k=2)
        text = f"xor.b32 {target}, {source}, %t;"
        return text, lambda model: model.assign([target], [model.registers[source] ^ LANE.astype(np.uint32)])

    def move_row(self):
        def act(model):
            model.rows[2] = model.rows[2] ^ 48

        return "sub.u32 %row2, %row2, %base; xor.b32 %row2, %row2, 48; add.u32 %row2, %row2, %base;", act

    def store(self):
        name, offset = self.chance.choice(FACTORS), 128 * self.chance.randrange(8)

        def act(model):
            model.shared[offset : offset + 128] = model.registers[name].view(np.uint8)

        barrier = "bar.sync 0" if offset % 256 else "bar.warp.sync -1"
        return f"{barrier}; st.shared.u32 [%own+{offset}], {name}; {barrier};", act


def together(statements):
    return "\n".join(text for text, _ in statements), lambda model: [act(model) for _, act in statements]


def random_kernel(seed):
    """A body for `Runner` with one warp, its input, and what it must emit."""
    writer = Writer(seed)
    seeds = [writer.chance.getrandbits(32) for _ in LANE]
    text, act = together([writer.block(0), writer.loop(0), writer.products()])
    model = Model(seeds)
    act(model)
    shown = REGISTERS if seed % 2 else REGISTERS[:12]
    emits = " ".join(f"emit {name};" for name in shown)
    return f"{START}\n{text}\n{emits}", seeds, [model.registers[name].tolist() for name in shown]
