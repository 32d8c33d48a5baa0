"""cuRAND's host interface against the sequences in NumPy, on the device and on the host."""

import contextlib
import functools
import math
from ctypes import byref, c_double, c_float, c_size_t, c_uint64, c_void_p

import numpy as np
from gpu import Buffer, Library, captured, cu, new_stream

from redwarp.tools.conformance.libraries import sequences
from redwarp.tools.conformance.libraries.sequences import ENGINES

library = Library("libcurand.so.10", "curand")
random = np.random.default_rng(15)
NOT_INITIALIZED, TYPE_ERROR, OUT_OF_RANGE, LENGTH_NOT_MULTIPLE = 101, 103, 104, 105
BEST, LEGACY, DYNAMIC, QUASI = 100, 103, 104, 201
GENERATORS = [*ENGINES, *(f"host-{name}" for name in ENGINES)]
MARKER, MARGIN = 77, 5


class Generator(contextlib.ExitStack):
    def __init__(self, name, ordering=LEGACY):
        super().__init__()
        self.on_host = name.startswith("host-")
        code, self.words, *subsequences = ENGINES[name.removeprefix("host-")]
        self.subsequences = subsequences[ordering == LEGACY]
        self.round = self.subsequences * (4 if self.words is sequences.philox else 1)
        self._as_parameter_ = library.new("CreateGeneratorHost" if self.on_host else "CreateGenerator", code)
        self.callback(library.DestroyGenerator, self)
        library.SetGeneratorOrdering(self, ordering)
        self.seed = self.offset = 0

    def restart(self, offset=0):
        self.seed, self.offset = int(random.integers(2**64, dtype=np.uint64)), offset
        library.SetPseudoRandomGeneratorSeed(self, self.seed)
        library.SetGeneratorOffset(self, offset)

    def generate(self, function, dtype, counts, *parameters):
        """Successive calls, between markers that must stay."""
        out = np.full(sum(counts) + 2 * MARGIN, MARKER, dtype)
        buffer = None if self.on_host else Buffer(out)
        address = (out.ctypes.data if self.on_host else buffer.address) + MARGIN * out.itemsize
        for count in counts:
            library.call(function, self, address, count, *parameters)
            address += count * out.itemsize
        out = out if self.on_host else buffer.read()
        assert (out[:MARGIN] == MARKER).all() and (out[-MARGIN:] == MARKER).all()
        return out[MARGIN:-MARGIN]

    def expected_words(self, count, width=1):
        return sequences.in_order(self.words, self.seed, self.subsequences, self.offset, count, width)

    def expected_bits(self, count):
        words = self.expected_words(count)[:, 0]
        return (words * 1.000000048662 if self.words is sequences.mrg32k3a else words).astype(np.uint32)

    def expected_uniforms(self, dtype, count, in_a_draw=1):
        if self.words is sequences.mrg32k3a:
            return (self.expected_words(count, in_a_draw) * (1 / sequences.M1)).astype(dtype)
        if dtype is np.float32:
            return (self.expected_words(count, in_a_draw).astype(dtype) + dtype(0.5)) * dtype(2**-32)
        words = self.expected_words(count, 2 * in_a_draw)
        return ((words[:, ::2] ^ words[:, 1::2] << 21) + 0.5) * 2**-53


def some_counts(multiple=1, most=300):
    counts = [0, 1, 2, 1, 0, 3, *random.integers(1, most, 3)]
    return [multiple * int(count) for count in counts]


def bits(name):
    with Generator(name) as generator:
        assert (generator.generate("Generate", np.uint32, [9]) == generator.expected_bits(9)).all()
        for offset in (1, generator.round - 6, 2**64 - generator.round - 7):
            generator.restart(offset)
            counts = some_counts()
            found = generator.generate("Generate", np.uint32, counts)
            np.testing.assert_array_equal(found, generator.expected_bits(sum(counts)))


def many_rounds(name):
    for ordering in (BEST, LEGACY):
        with Generator(name, ordering) as generator:
            generator.restart(int(random.integers(2**50)))
            library.GenerateSeeds(generator)
            counts = [2 * generator.round + 3, generator.round - 1, 9]
            found = generator.generate("Generate", np.uint32, counts)
            np.testing.assert_array_equal(found, generator.expected_bits(sum(counts)))


def uniform(name):
    with Generator(name) as generator:
        for function, dtype in (("GenerateUniform", np.float32), ("GenerateUniformDouble", np.float64)):
            generator.restart()
            counts = [*some_counts(), 9000]
            found = generator.generate(function, dtype, counts)
            np.testing.assert_array_equal(found, generator.expected_uniforms(dtype, sum(counts))[:, 0])


def normal(name):
    with Generator(name) as generator:
        for suffix, dtype, scalar in (("", np.float32, c_float), ("Double", np.float64, c_double)):
            for kind, mean, deviation in (("Normal", -1.5, 2), ("LogNormal", 0.25, 8)):
                generator.restart()
                counts = [*some_counts(2), 9000]
                found = generator.generate(
                    f"Generate{kind}{suffix}", dtype, counts, scalar(mean), scalar(deviation)
                )
                u, turns = generator.expected_uniforms(dtype, sum(counts) // 2, 2).astype(float).T
                pairs = np.sqrt(-2 * np.log(u)) * [np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)]
                found = found if kind == "Normal" else np.log(found.astype(float))
                tolerance = 40 * deviation * np.finfo(dtype).eps
                np.testing.assert_allclose(found, mean + deviation * pairs.T.ravel(), rtol=0, atol=tolerance)


def extreme_log_normals(name):
    with Generator(name) as generator, np.errstate(over="ignore"):
        for suffix, dtype, scalar in (("", np.float32, c_float), ("Double", np.float64, c_double)):
            for mean in (0, 88.5, 89, -100, -110, 709.5, 710, -740, -750, math.inf, -math.inf, math.nan):
                found = generator.generate(f"GenerateLogNormal{suffix}", dtype, [2], scalar(mean), scalar(0))
                facts = np.finfo(dtype)
                np.testing.assert_allclose(
                    found, dtype(np.exp(mean)), 4 * facts.eps, facts.smallest_subnormal
                )


def mixed_calls_repeat_no_word(name):
    with Generator(name) as generator:
        generator.restart(3)
        generator.generate("GenerateUniformDouble", np.float64, [1])
        later = generator.generate("Generate", np.uint32, [generator.round + 8])
        library.SetGeneratorOffset(generator, 0)
        earlier = generator.generate("Generate", np.uint32, [4])
        assert not np.isin(earlier, later).any()


def poisson_chances(mean, values):
    return np.exp([k * math.log(mean) - mean - math.lgamma(k + 1) for k in values])


def poisson(name):
    """NVIDIA does not document these sequences, so only their distribution is checked."""
    count = 12000
    with Generator(name) as generator:
        for mean in (0.01, 3.5, 9.99, 10, 47.25, 400000):
            generator.restart()
            found = generator.generate("GeneratePoisson", np.uint32, [0, 1, 2, count - 3], c_double(mean))
            library.SetGeneratorOffset(generator, 0)
            assert (
                generator.generate("GeneratePoisson", np.uint32, [50], c_double(mean)) == found[:50]
            ).all()
            reach = 7 * math.sqrt(mean) + 9
            values = np.arange(int(max(mean - reach, 0)), int(mean + reach))
            assert values[0] <= found.min() and found.max() <= values[-1]
            share = np.searchsorted(np.sort(found), values, side="right") / count
            # Kolmogorov's test, which a right generator fails less than once in 100,000 times.
            assert np.abs(share - poisson_chances(mean, values).cumsum()).max() < 2.5 / math.sqrt(count), mean
            assert abs(found.mean() - mean) < 5 * math.sqrt(mean / count), mean


def read(address, dtype, count):
    values = np.empty(count, dtype)
    cu.MemcpyDtoH_v2(values, int(address), c_size_t(values.nbytes))
    return values


def poisson_histograms(_):
    """Reads the table as `curand_discrete` does, and adds up each value's share of it."""
    for mean in (1e-3, 1, 7.5, 100, 1999):
        distribution = c_void_p()
        library.CreatePoissonDistribution(c_double(mean), byref(distribution))
        cells_at = read(distribution.value, np.uint64, 2)[1]
        least, length = map(int, read(cells_at, np.uint32, 6)[4:])
        bounds_at, _, aliases_at = read(read(cells_at, np.uint64, 1)[0], np.uint64, 3)
        own = np.clip(read(bounds_at, float, length) - np.arange(length) / length, 0, 1 / length)
        chances = own + np.bincount(read(aliases_at, np.uint32, length), 1 / length - own, length)
        np.testing.assert_allclose(chances, poisson_chances(mean, range(least, least + length)), 0, 1e-10)
        library.DestroyDistribution(distribution)


def in_a_graph(name):
    """Each launch goes on where the last one stopped."""
    with Generator(name) as generator:
        stream, out = new_stream(), Buffer(np.zeros(generator.round, np.uint32))
        generator.restart()
        library.SetStream(generator, stream)
        library.GenerateSeeds(generator)
        with captured(stream) as launch:
            library.Generate(generator, out, generator.round)
        assert not out.read().any()
        for expected in generator.expected_bits(2 * generator.round).reshape(2, -1):
            launch()
            np.testing.assert_array_equal(out.read(), expected)


def seeded_in_a_capture(name):
    """The seed takes effect once, whether the graph or a direct call comes first."""
    with Generator(name) as generator:
        stream, out = new_stream(), Buffer(np.zeros(generator.round, np.uint32))
        library.SetStream(generator, stream)
        for graph_is_first in (False, True):
            generator.restart()
            direct = functools.partial(library.Generate, generator, out, generator.round)
            with captured(stream) as launch:
                direct()
            draws = [launch, launch, direct] if graph_is_first else [direct, launch, launch]
            rounds = generator.expected_bits(len(draws) * generator.round).reshape(len(draws), -1)
            for draw, expected in zip(draws, rounds, strict=True):
                draw()
                np.testing.assert_array_equal(out.read(), expected)


def published(name):
    """What NVIDIA's library gave, in the examples of NumbaPro's `curand.PRNG` and MegEngine's `gaussian`."""
    uniforms = [0.43845084, 0.4603647, 0.25021471, 0.49474377, 0.05301112, 0.33769926, 0.39676252, 0.87441866]
    normals = [0.2925366, -0.718359, 0.09999694, -0.3931978]
    with Generator(name, BEST) as generator:
        found = generator.generate("GenerateUniformDouble", np.float64, [len(uniforms)])
        np.testing.assert_allclose(found, uniforms, rtol=0, atol=5.1e-9)
        library.SetGeneratorOffset(generator, 0)
        found = generator.generate("GenerateNormal", np.float32, [len(normals)], c_float(0), c_float(1))
        np.testing.assert_allclose(found, normals, rtol=0, atol=1e-6)


def mistakes(_):
    out = np.zeros(4)
    library.CreateGeneratorHost(byref(c_void_p()), 7, expect=TYPE_ERROR)
    library.SetPseudoRandomGeneratorSeed(None, c_uint64(1), expect=NOT_INITIALIZED)
    library.CreatePoissonDistribution(c_double(0), byref(c_void_p()), expect=OUT_OF_RANGE)
    with Generator("host-philox") as generator:
        library.GenerateNormal(generator, out, 3, c_float(0), c_float(1), expect=LENGTH_NOT_MULTIPLE)
        library.GenerateLongLong(generator, out, 1, expect=TYPE_ERROR)
        library.SetQuasiRandomGeneratorDimensions(generator, 2, expect=TYPE_ERROR)
        library.SetGeneratorOrdering(generator, QUASI, expect=OUT_OF_RANGE)
        library.SetGeneratorOrdering(generator, DYNAMIC, expect=OUT_OF_RANGE)
        for mean in (-1, 400001, math.nan):
            library.GeneratePoisson(generator, out, 1, c_double(mean), expect=OUT_OF_RANGE)
        assert not out.any()
        assert (generator.generate("Generate", np.uint32, [3]) == generator.expected_bits(3)).all()


CHECKS = {
    **dict.fromkeys([bits, many_rounds, uniform, normal, poisson, mixed_calls_repeat_no_word], GENERATORS),
    extreme_log_normals: ["xorwow", "host-xorwow"],
    published: ["xorwow", "host-xorwow"],
    in_a_graph: ENGINES,
    seeded_in_a_capture: ENGINES,
    poisson_histograms: [""],
    mistakes: [""],
}
