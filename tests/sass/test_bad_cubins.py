"""What the reader, the decoder and the lifter cannot account for ends in an error that says so."""

import contextlib
import random
import struct

import pytest

from redwarp.errors import BadImage, NoTranslatableCode, Refused
from redwarp.ptx.cubin import read_cubin
from redwarp.ptx.module import layout
from redwarp.sass.decode.decoder import Unliftable, decode
from redwarp.sass.decode.encoding import KEY_BITS
from redwarp.sass.decode.opcodes import GENERATIONS, layouts
from redwarp.sass.images import load_module
from redwarp.sass.lift import rules  # noqa: F401
from redwarp.sass.lift.machine import RULES
from redwarp.sass.listing import listing, spelling
from support.cubins import sample_cubin, try_cubin
from support.fatbins import CUBIN, entry, fatbin
from support.sass_builds import assemble

TWO_KERNELS = """
.version 8.0
.target sm_75
.address_size 64
.visible .entry k(.param .u8 flag, .param .u64 out, .param .align 4 .b8 more[12])
{ .reg .b64 a; ld.param.u64 a, [out]; st.global.u32 [a], 7; ret; }
.visible .entry other() { ret; }
"""


def with_bits_flipped(cubin, *bits):
    """In the second instruction of the kernel k."""
    [code] = [section for section in read_cubin(cubin).sections if section.name == ".text.k"]
    data = bytearray(cubin)
    for bit in bits:
        data[code.offset + 16 + bit // 8] ^= 1 << bit % 8
    return bytes(data), data[code.offset + 16 : code.offset + 32].hex()


def test_parameters_lie_where_ptx_puts_them():
    assert layout(load_module([assemble(TWO_KERNELS)]).kernels["k"].parameters) == ([0, 8, 16], 28)


def test_a_kernel_whose_parameters_overlap_fails_alone():
    record = struct.pack("<IHH", 0, 2, 16)  # the third parameter, and its offset
    cubin = assemble(TWO_KERNELS)
    assert cubin.count(record) == 1
    module = load_module([cubin.replace(record, struct.pack("<IHH", 0, 2, 12))])
    with pytest.raises(BadImage, match="parameters overlap"):
        module.lift("k")
    assert "other" in module.lift("other")[1]


@pytest.mark.parametrize(
    ("bits", "reason"),
    [((99,), r"bits whose meaning is not known \(99\)"), ((6, 7, 8), "opcode 0x... is not known")],
)
def test_an_unexplained_bit_refuses_only_its_kernel(bits, reason):
    cubin, instruction = with_bits_flipped(assemble(TWO_KERNELS), *bits)
    module = load_module([cubin])
    with pytest.raises(Refused, match=rf"sm_86.sass:0x0010: .*{reason} \[{instruction}\] \(kernel k\)"):
        module.lift("k")
    assert "other" in module.lift("other")[1]
    assert f"0010  {instruction} // " in listing(cubin)


@pytest.mark.parametrize("wrap", [bytes, lambda cubin: fatbin(entry(cubin, 90, CUBIN))])
def test_a_later_generation(wrap):
    with pytest.raises(NoTranslatableCode, match=r"only machine code for sm_90; .* lifted from sm_75, sm_80"):
        load_module([wrap(assemble(TWO_KERNELS, 90))])


def test_the_reported_generation_is_chosen():
    entries = [entry(assemble(TWO_KERNELS, arch), arch, CUBIN) for arch in (75, 89, 86, 90, 80)]
    assert load_module([fatbin(*entries)]).target == 86


def test_a_symbol_table_that_is_cut_short():
    cubin = bytearray(assemble(TWO_KERNELS))
    number = [section.name for section in read_cubin(bytes(cubin)).sections].index(".symtab")
    struct.pack_into("<Q", cubin, struct.unpack_from("<Q", cubin, 40)[0] + 64 * number + 32, 25)
    with pytest.raises(BadImage, match="the cubin is damaged: a table ends within a record"):
        load_module([bytes(cubin)])


def test_every_instruction_has_a_rule():
    names = {row.name for row in layouts(GENERATIONS[86]).values()}
    assert names - set(RULES) == {"BRX", "RET"}  # they end blocks


@pytest.mark.parametrize("arch", [75, 86])
def test_any_bits_decode_or_are_refused(arch):
    rng, decoded = random.Random(arch), 0
    for key, row in layouts(GENERATIONS[arch]).items():
        for _ in range(8):
            word = key | rng.getrandbits(128) & row.mask & ~KEY_BITS
            try:
                assert row.name in spelling(decode(word.to_bytes(16, "little"), arch), 0)
                decoded += 1
            except Unliftable:
                continue
            unused = [bit for bit in range(12, 105) if not row.mask >> bit & 1]
            with pytest.raises(Unliftable):
                decode((word | 1 << rng.choice(unused)).to_bytes(16, "little"), arch)
    assert decoded > 1000


def test_damaged_cubins_give_clean_errors():
    rng, sound = random.Random(1), sample_cubin()
    for _ in range(150):
        data = bytearray(sound)
        for _ in range(rng.choice((1, 2, 8))):
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        try_cubin(bytes(data))


def test_any_instruction_lifts_or_is_refused():
    """Each form of each row, with random fields, takes the place of one instruction of a small kernel."""
    rng, sound = random.Random(2), assemble(TWO_KERNELS)
    [code] = [section for section in read_cubin(sound).sections if section.name == ".text.k"]
    at = code.offset + 16
    for key, row in layouts(GENERATIONS[86]).items():
        for _ in range(40):
            sparse = rng.getrandbits(128) & rng.getrandbits(128)
            data = (key | sparse & row.mask & ~KEY_BITS).to_bytes(16, "little")
            with contextlib.suppress(Unliftable):
                decode(data, 86)
                try_cubin(sound[:at] + data + sound[at + 16 :])
                break
