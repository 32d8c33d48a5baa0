"""The instructions of Turing, Ampere and Ada, in the notation of encoding.py.

The encodings are those that Mesa's NAK compiler documents, completed from code built from our own sources.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from redwarp.sass.decode.encoding import Layout, Row, alu, op

ROUND = "round@78=RN|RM|RP|RZ"
FLOAT = f"SAT@77 {ROUND} FTZ@80"
INTEGER_TEST = "test@76=F|LT|EQ|LE|GT|NE|GE|T"
TESTS = "LT|EQ|LE|GT|NE|GE|NUM|NAN|LTU|EQU|LEU|GTU|NEU|GEU"
FLOAT_TEST = f"test@76=F|{TESTS}|T"
COMBINE = "=AND|OR|XOR with=!P87"
SET_PREDICATES = "p=P81 q=P84"
CARRIES = "X@74 p=P81 carry=!P87"
SIZE = "size@73=U8|S8|U16|S16|32|64|128"
OFFSET = "offset@40:-24"
STRIDE = "stride@78:2"
EVICTION = "eviction@84=EF||EL|LU|EU|NA"
UPDATE = "update@87=ADD|MIN|MAX|INC|DEC|AND|OR|XOR"
ATOMIC_TYPE = "type@73=U32|S32|U64|F32|F16x2|S64|F64"
ALWAYS = "@87:4=7"
TARGET = "target@34:-48"


class Generation(NamedTuple):
    order: str  # of an access to memory
    no_third: str = ""  # in an atomic, where only a compare-and-swap has a third register
    sleep: str = "@85=0"


# Turing has two bits of scope and two of strength; later GPUs number the combinations.
_TURING_ORDER = "order@77=CONSTANT|?|CONSTANT|CONSTANT|||||CTA|CTA|GPU|SYS|?|?|SYS|SYS"
_AMPERE = Generation("order@77=|?|?|?|CONSTANT|CTA|?|GPU|?|?|SYS|?|SYS")
GENERATIONS = {75: Generation(_TURING_ORDER, "@64:8=255", "@85=1"), 80: _AMPERE, 86: _AMPERE, 89: _AMPERE}


def _integer() -> list[Iterator[Row]]:
    multiply = f"d a b c- signed@73 {CARRIES}"
    return [
        alu("MOV", 0x002, "d b @72:4=15"),
        op("MOV", 0x882, "d b=I", uniform=True),
        op("MOV", 0xC82, "d b=U32", bit91=True, uniform=True),
        alu("SEL", 0x007, "d a b if=!P87", twin=0x087),
        alu("P2R", 0x003, "d a b byte@76:2", twin=0x083),
        alu("R2P", 0x004, "a b byte@76:2", twin=0x084),
        alu(
            "ISETP",
            0x00C,
            f"{SET_PREDICATES} a b {INTEGER_TEST} signed@73 combine@74{COMBINE} EX@72 low=!P68",
            twin=0x08C,
        ),
        alu("IADD3", 0x010, f"d a- b- c- {CARRIES} q=P84 carry2=!P77", twin=0x090),
        alu("LEA", 0x011, f"d a- b- c shift@75:5 HI@80 SX32@73 {CARRIES}", twin=0x091, second_only=True),
        alu("LOP3", 0x012, "d a b c table@72:8 PAND@80 p=P81 with=!P87", twin=0x092),
        alu("IABS", 0x013, "d b"),
        alu("VABSDIFF", 0x014, "d a b c signed@73 @81:3=7"),
        alu("VABSDIFF4", 0x015, "d a b c signed@73 ACC@75 @81:3=7"),
        alu("PRMT", 0x016, "d a b c mode@72=|F4E|B4E|RC8|ECL|ECR|RC16", twin=0x096),
        alu("IMNMX", 0x017, "d a b min=!P87 signed@73"),
        alu("SHF", 0x019, "d a b c type@73=S64|U64|S32|U32 W@75 right@76 HI@80", twin=0x099),
        alu("SGXT", 0x01A, "d a b signed@73 W@75", twin=0x09A),
        alu("BMSK", 0x01B, "d a b W@75", twin=0x09B),
        alu("IMAD", 0x024, multiply, twin=0x0A4),
        alu("IMAD.WIDE", 0x025, multiply, twin=0x0A5),
        alu("IMAD.HI", 0x027, multiply),
        alu("IDP", 0x026, "d a b c asigned@73 bsigned@74 mode@76=4A|2A.LO|?|2A.HI"),
        alu("FLO", 0x100, "d b- signed@73 SH@74 @81:3=7", twin=0x0BD),
        alu("BREV", 0x101, "d b", twin=0x0BE),
        alu("POPC", 0x109, "d b-", twin=0x0BF),
        op(
            "PLOP3",
            0x81C,
            f"{SET_PREDICATES} a=!P87 b=!P77 c=!P68 cuniform@67 low@64:3 high@72:5 second@16:8",
        ),
        op(
            "PLOP3",
            0x89C,
            f"{SET_PREDICATES} a=!P87 b=!P77 c=!P68 low@64:3 high@72:5 second@16:8",
            uniform=True,
        ),
        alu("PLOP3.SIGN", 0x01F, f"{SET_PREDICATES} a b c table@72:8 second@16:8"),
        op("R2UR", 0x3C2, "d=U16 p=P81 a=R24"),
    ]


def _floating() -> list[Iterator[Row]]:
    half = "SAT@77 FTZ@80 BF16@85"
    half_test = f"a-|h b-|h {FLOAT_TEST} FTZ@80 combine@69{COMBINE}"
    widths = f"{ROUND} FTZ@80 to@75=8|16|32|64 from@84=8|16|32|64"
    return [
        alu("FSEL", 0x008, "d a-| b-| if=!P87 FTZ@80"),
        alu("FMNMX", 0x009, "d a-| b-| min=!P87 FTZ@80 NAN@81 XORSIGN@82"),
        alu("FSET", 0x00A, f"d a-| b-| {FLOAT_TEST} FTZ@80 combine@74{COMBINE}"),
        alu("FSETP", 0x00B, f"{SET_PREDICATES} a-| b-| {FLOAT_TEST} FTZ@80 combine@74{COMBINE}"),
        alu("FMUL", 0x020, f"d a-| b-| {FLOAT} scale@84=?|D8|D4|D2||M2|M4|M8"),
        alu("FADD", 0x021, f"d a-| b-| {FLOAT}"),
        alu("FFMA", 0x023, f"d a-| b-| c-| {FLOAT}"),
        alu("FCHK", 0x102, "p=P81 a-| b-|"),
        alu("MUFU", 0x108, "d b-|h F16@73 function@74=COS|SIN|EX2|LG2|RCP|RSQ|RCP64H|RSQ64H|SQRT|TANH"),
        alu("DMUL", 0x028, f"d a-| b-| {ROUND}"),
        alu("DADD", 0x029, f"d a-| c-| {ROUND}"),
        alu("DFMA", 0x02B, f"d a-| b-| c-| {ROUND}"),
        alu(
            "DSETP",
            0x02A,
            f"{SET_PREDICATES} a-| b-| test@76=MIN|{TESTS}|MAX combine@74{COMBINE}",
        ),
        alu("HADD2", 0x030, f"d a-|h b-|h {half} F32@78"),
        *(alu("HFMA2", opcode, f"d a-|h b-|h c-|h {half} RELU@79 enable@87:3") for opcode in (0x031, 0x035)),
        alu("HMUL2", 0x032, f"d a-|h b-|h {half}"),
        alu("HSET2", 0x033, f"d {half_test} BF@71"),
        alu("HSETP2", 0x034, f"{SET_PREDICATES} {half_test} H_AND@71"),
        alu("HMNMX2", 0x040, "d a-|h b-|h min=!P87 FTZ@80 NAN@81 XORSIGN@82 BF16@85"),
        alu(
            "F2FP",
            0x03E,
            "d a b-| c from@73=F32|F16|E5M2|E4M3 RELU@75 to@76=F16|BF16 SATFINITE@77 MERGE@78 "
            "round@79=RN|?|?|RZ FP8@87 H1@88 UNPACK@89 FINITE8@90",
            second_only=True,
        ),
        alu("F2IP", 0x043, f"d a-| b-| c @74=1 signed@76 {ROUND}", second_only=True),
        alu("I2I", 0x038, "d b signed@76 to@77=8|16"),
        alu("I2IP", 0x039, "d a b c signed@76 to@77=8|16|2|4 spacing@72:2"),
        *(alu("F2F", opcode, f"d b-|h {widths.replace('64', '64|BF16', 1)}") for opcode in (0x104, 0x110)),
        *(alu("F2I", opcode, f"d b-|h {widths} signed@72 NTZ@77") for opcode in (0x105, 0x111)),
        *(alu("I2F", opcode, f"d bh {widths} signed@74") for opcode in (0x106, 0x112)),
        *(alu("FRND", opcode, f"d b-|h {widths}") for opcode in (0x107, 0x113)),
        alu("I2F", 0x045, f"d b {widths} signed@74"),
    ]


def _memory(order: str, no_third: str) -> list[Iterator[Row]]:
    access = f"{order} {EVICTION} E@72 policy@101"
    load = f"d a=R24 {SIZE} {access} prefetch@68:2"
    store = f"a=R24 {SIZE} {access}"
    atomic = f"a=R24 b=R32 {OFFSET} {ATOMIC_TYPE} {access}"
    shared_atomic = f"d a=R24 b=R32 {OFFSET} {ATOMIC_TYPE} {STRIDE}"
    counting = f"update@87={'?|' * 9}ARRIVE|COUNT u=U64"
    # With a uniform register, the address is either described by it or added to it.
    described = "described@76 wide@90"
    return [
        op("LDG", 0x381, f"{load} {OFFSET} @81:3=7"),
        op("LDG", 0x981, f"{load} {OFFSET} @81:3=7 u=U32 {described} unless@64:4", bit91=True),
        op("STG", 0x386, f"{store} b=R32 {OFFSET}"),
        op("STG", 0x986, f"{store} b=R32 {OFFSET} u=U64 {described}", bit91=True),
        op("LD", 0x980, f"{load} offset@32:-32"),
        op("LD", 0x980, f"{load} {OFFSET} u=U32 {described}", bit91=True),
        op("ST", 0x385, f"{store} b=R64 offset@32:-32"),
        op("ST", 0x985, f"{store} b=R32 {OFFSET} u=U64 {described}", bit91=True),
        op("LDL", 0x983, f"d a=R24 {OFFSET} {SIZE} {EVICTION}"),
        op("LDL", 0x983, f"d a=R24 {OFFSET} {SIZE} {EVICTION} u=U32", bit91=True),
        op("STL", 0x387, f"a=R24 b=R32 {OFFSET} {SIZE} {EVICTION}"),
        op("STL", 0x987, f"a=R24 b=R32 {OFFSET} {SIZE} {EVICTION} u=U64", bit91=True),
        op("LDS", 0x984, f"d a=R24 {OFFSET} {SIZE} {STRIDE} U@76"),
        op("LDS", 0x984, f"d a=R24 {OFFSET} {SIZE} {STRIDE} U@76 u=U32", bit91=True),
        op("STS", 0x388, f"a=R24 b=R32 {OFFSET} {SIZE} {STRIDE}"),
        op("STS", 0x988, f"a=R24 b=R32 {OFFSET} {SIZE} {STRIDE} u=U64", bit91=True),
        op("LDC", 0xB82, f"d a=R24 b=K {SIZE}"),
        op("LDC", 0xAB9, f"d b=K {SIZE}", uniform=True),
        op("LDC", 0xABB, f"d a=R24 b=K {SIZE}", bit91=True, uniform=True),
        op(
            "LDGSTS",
            0xFAE,
            f"to=R16 tooffset@44:-20 a=R24 offset@32:-12 u=U64 wide@70 prefetch@71:2 {SIZE} "
            f"described@76 {order} cached@81 policy@101 ZFILL@82 {EVICTION} if=!P87",
            bit91=True,
        ),
        op("ARRIVES", 0x9B0, f"a=R24 u=U64 {OFFSET} @73:3=5", bit91=True),
        op("RED", 0x98E, f"{atomic} {UPDATE}"),
        op("RED", 0x98E, f"{atomic} {UPDATE} u=U64 described@71 wide@90", bit91=True),
        *(
            row
            for name, opcode in (("ATOMG", 0x3A8), ("ATOM", 0x38A))
            for row in (
                op(name, opcode, f"d {atomic} {UPDATE}|EXCH p=P81 {no_third}"),
                op(
                    name,
                    opcode + 0x600,
                    f"d {atomic} {UPDATE}|EXCH p=P81 u=U64 wide@70 described@71",
                    bit91=True,
                ),
                op(f"{name}.CAS", opcode + 1, f"d {atomic} c=R64 p=P81"),
            )
        ),
        op("ATOMS", 0x38C, f"{shared_atomic} {UPDATE}|EXCH {no_third}"),
        op("ATOMS", 0x98C, f"{shared_atomic} {UPDATE}|EXCH u=U64", bit91=True),
        op("ATOMS", 0xF8C, f"{shared_atomic} {counting}", bit91=True),
        op("ATOM", 0xF8A, f"d {atomic} {counting} p=P81 wide@70 described@71", bit91=True),
        op("ATOMS.CAS", 0x38D, f"{shared_atomic} c=R64 mode@87=|?|?|SPIN"),
        op("QSPC", 0x3AA, f"d p=P81 a=R24 {OFFSET} E@72 space@73=G|L|S"),
        op("QSPC", 0x9AA, f"d p=P81 a=R24 {OFFSET} E@72 space@73=G|L|S u=U32 wide@90", bit91=True),
        op("MEMBAR", 0x992, "scope@76=CTA|?|GPU|SYS order@79=SC|ALL"),
        op("CCTL", 0x98F, "a=R24 offset@32:-32 E@72 action@87=PF1|PF2|WB|IV|IVALL|?|?|?|?|PML2|DML2|RML2"),
        op("CCTL", 0x990, "a=R24 offset@40:-24 action@87=PF1|PF2"),
        op("ERRBAR", 0x9AB),
        op("LDGDEPBAR", 0x9AF),
        op("DEPBAR", 0x91A, "others@32:6 count@38:6 scoreboard@44:3 LE@47"),
    ]


def _warp() -> list[Iterator[Row]]:
    shuffle = "d p=P81 a=R24 mode@58=IDX|UP|DOWN|BFLY"
    vote = "mode@72=ALL|ANY|EQ a=!P87"
    barrier = "update@74=POPC|AND|OR mode@77=SYNC|ARV|RED DEFER@80 if=!P87"
    product = "d a=R24 b=R32 c=R64"
    sparsity = "metadata@40:8 selector@48:2"
    # The metadata's flag for the operand cache lies apart from the others, and changes no result.
    reused = f"{sparsity} reuse@50"
    matrices = f"d a=R24 {OFFSET} count@72=1|2|4 transposed@78"
    return [
        op("SHFL", 0x389, f"{shuffle} b=R32 c=R64"),
        op("SHFL", 0x589, f"{shuffle} b=R32 clamp@40:13"),
        op("SHFL", 0x989, f"{shuffle} lane@53:5 c=R64"),
        op("SHFL", 0xF89, f"{shuffle} lane@53:5 clamp@40:13"),
        op("VOTE", 0x806, f"d p=P81 {vote}"),
        op("VOTE", 0x886, f"d=U16 p=UP81 {vote}"),
        op("MATCH", 0x3A1, "d p=P81 a=R24 U64@73 mode@79=ALL|ANY"),
        op("REDUX", 0x3C4, "d=U16 a=R24 signed@73 update@78=AND|OR|XOR|ADD|MIN|MAX"),
        alu("WARPSYNC", 0x148, f"b EXCLUSIVE@86 {ALWAYS}"),
        op("BAR", 0xB1D, f"{barrier} number@54:4 count@42:12"),
        op("BAR", 0x51D, f"{barrier} a=R32 count@42:12"),
        op("BAR", 0x91D, f"{barrier} number@54:4 b=R32"),
        op("BAR", 0x31D, f"{barrier} both=R32"),
        op("B2R", 0x31C, "d p=P81 @78:2=1"),
        op("HMMA", 0x23C, f"{product} K16@75 K4@78 F32@76 type@82=F16|BF16|TF32 SP@73 {reused}"),
        op(
            "IMMA",
            0x237,
            f"{product} @74=1 shape@85=m8n8k16|m8n8k32|m16n8k16|m16n8k64 longer@75 "
            f"asigned@76 bsigned@78 SAT@82 a4@83 b4@84 SP@72 {sparsity}",
        ),
        op("BMMA", 0x23D, f"{product} @74=1 shape@75=m8n8k128|m16n8k128|m16n8k256 bit@78=XOR|AND @80=1"),
        op(
            "QMMA",
            0x27A,
            f"{product} @74=1 depth@75=16|32|64 F32@77 atype@78=E4M3|E5M2 btype@79=E4M3|E5M2 SP@80 {reused}",
        ),
        op("DMMA", 0x23F, f"{product} {ROUND}"),
        op("LDSM", 0x83B, matrices),
        op("LDSM", 0x83B, f"{matrices} u=U32", bit91=True),
        op("MOVM", 0x23A, "d a=R24"),
    ]


def _texture(order: str) -> list[Iterator[Row]]:
    in_bank = "slot@40:14 bank@54:5"
    texture = (
        f"d e=R64 a=R24 b=R32 SCR@60 geometry@61=1d|2d|3d|cube|a1d|a2d|?|acube mask@72:4 @81:3=7 {EVICTION}"
    )
    level = "level@87=?|LZ|?|LL|? NODEP@90"
    surface = f"a=R24 edge@59=zero|clamp|trap geometry@61=1d|?|a1d|2d|a2d|3d {order} {EVICTION}"
    textures = (("TEX", 0xB60, level), ("TLD", 0xB66, level), ("TLD4", 0xB63, "channel@87=r|g|b|a NODEP@90"))
    surfaces = (
        ("SULD", 0xB99, f"d @81:3=7 @72=1 {SIZE}"),
        ("SUST", 0xB9D, f"b=R32 @72=1 {SIZE}"),
        ("SUST.P", 0xB9B, "b=R32 channels@72=?|1|?|2|?|?|?|?|?|?|?|?|?|?|?|4"),
    )
    return [
        *(op(name, opcode, f"{texture} {own} {in_bank}") for name, opcode, own in textures),
        *(op(name, opcode - 0x7FF, f"{texture} {own} B@59") for name, opcode, own in textures),
        *(op(name, opcode, f"{surface} {own} {in_bank}") for name, opcode, own in surfaces),
        *(op(name, opcode - 0x1FF, f"{surface} {own} c=R64") for name, opcode, own in surfaces),
    ]


def _control(sleep: str) -> list[Iterator[Row]]:
    return [
        op("BRA", 0x947, f"{TARGET} if=!P87 mode@32=|U|DIV|CONV"),
        op("BRA", 0x947, f"{TARGET} if=!P87 mode@32=?|?|DIV|CONV mask=U24 inverted@30", bit91=True),
        op("BRX", 0x949, f"a=R24 {TARGET} {ALWAYS}"),
        op("BRX", 0x958, f"a=U24 {TARGET} {ALWAYS}", bit91=True),
        op("CALL.REL", 0x944, f"{TARGET} @86=1 if=!P87"),
        op("CALL.REL", 0x344, f"a=R24 {TARGET} @86=1 {ALWAYS}"),
        op("CALL.ABS", 0x943, f"{TARGET} @86=1 {ALWAYS}"),
        op("CALL.ABS", 0x343, f"a=R24 @86=1 {ALWAYS}"),
        op("RET", 0x950, f"a=R24 {TARGET} ABS@85 @86=1 if=!P87"),
        op("EXIT", 0x94D, "if=!P87"),
        op("BPT", 0x95C, "code@34:20 mode@84=?|?|?|TRAP|INT"),
        op("BSSY", 0x945, f"barrier@16:4 target@34:-30 {ALWAYS}"),
        op("BSYNC", 0x941, f"barrier@16:4 {ALWAYS}"),
        op("BREAK", 0x942, "barrier@16:4 if=!P87"),
        op("BMOV", 0x355, "d barrier@24:4 CLEAR@84"),
        op("BMOV", 0x356, "barrier@24:4 b=R32"),
        op("YIELD", 0x946, ALWAYS),
        op("NOP", 0x918),
        op("PMTRIG", 0x801, f"events@32:16 {ALWAYS}"),
        op("LEPC", 0x34E, "d"),
        alu("NANOSLEEP", 0x15D, f"b {ALWAYS} {sleep}"),
        op("S2R", 0x919, "d special@72:8"),
        op("S2R", 0x9C3, "d special@72:8", uniform=True),
        op("CS2R", 0x805, "d special@72:8 wide@80"),
    ]


@functools.cache
def layouts(generation: Generation) -> dict[int, Layout]:
    """By an instruction's `KEY_BITS`."""
    order, no_third, sleep = generation
    groups = _integer() + _floating() + _memory(order, no_third) + _warp() + _texture(order) + _control(sleep)
    return {key: layout for rows in groups for key, layout in rows}
