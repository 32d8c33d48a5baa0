"""Moves, loads, stores, atomics and fences."""

from redwarp.ptx.isa.form import form, pure

DATA = "type=b8|b16|b32|b64|b128|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"
VECTOR = "vector=v2|v4|v8?"
SHARED = "shared|shared::cta|shared::cluster"
COHERENT = f"space=global|{SHARED}?"
ANY_SPACE = f"const|global|local|param|param::entry|{SHARED}"
SCOPE = "scope=cta|cluster|gpu|sys"
EVICTION = (
    "near=L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate? "
    "far=L2::evict_normal|L2::evict_first|L2::evict_last? L2::cache_hint?"
)
PREFETCH = "prefetch=L2::64B|L2::128B|L2::256B?"
LOAD_HINTS = f"{EVICTION} {PREFETCH}"
WRITABLE = f"space=global|local|param|param::func|{SHARED}?"
UPDATES = (
    "update=and|or|xor type=b32|b64",
    "update=add type=u32|s32|u64|f32|f64",
    "update=inc|dec type=u32",
    "update=min|max type=u32|s32|u64|s64",
    "update=add noftz type=f16|f16x2",
)
HOPPER_UPDATES = (
    "update=add noftz type=bf16|bf16x2",
    "update=add vector=v2|v4 type=f32",
    "update=add|min|max noftz vector=v2|v4|v8 type=f16|bf16",
    "update=add|min|max noftz vector=v2|v4 type=f16x2|bf16x2",
)
ATOM = f"atom order=relaxed|acquire|release|acq_rel? {SCOPE}? {COHERENT}"
RED = f"red order=relaxed|release? {SCOPE}? {COHERENT}"
POLICIES = (
    "first=L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged "
    "second=L2::evict_first|L2::evict_unchanged?"
)
LOADS, STORES = "reads any_denormals", "writes any_denormals"
POLLS, SWAPS = f"{LOADS} observes", "reads writes observes varies"

FORMS = [
    form(
        "mov",
        "mov type=pred|b16|b32|b64|b128|u16|u32|u64|s16|s32|s64|f32|f64",
        "~d, ~a",
        does="any_denormals",
    ),
    form(
        "mov.vector",
        "mov vector=v2|v4 type=b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64",
        "d*, a*",
        does="any_denormals",
    ),
    pure("cvta", f"cvta space={ANY_SPACE} type=u64", "d, a"),
    pure("cvta.to", f"cvta to space={ANY_SPACE} type=u64", "d, a"),
    pure("isspacep", f"isspacep space={ANY_SPACE}", "p:pred, a:u64"),
    form(
        "ld",
        f"ld weak? space={ANY_SPACE}|param::func? cache=ca|cg|cs|lu|cv? {LOAD_HINTS} {VECTOR} {DATA}",
        "d*, [a]",
        does=LOADS,
    ),
    form("ld", f"ld space=global cache=ca|cg|cs? nc {LOAD_HINTS} {VECTOR} {DATA}", "d*, [a]", does=LOADS),
    form("ld", f"ld volatile space=global|local|{SHARED}? {PREFETCH} {VECTOR} {DATA}", "d*, [a]", does=POLLS),
    form(
        "ld",
        f"ld order=relaxed|acquire {SCOPE} {COHERENT} {LOAD_HINTS} {VECTOR} {DATA}",
        "d*, [a]",
        does=POLLS,
    ),
    form("ld", f"ld mmio order=relaxed scope=sys space=global? {DATA}", "d*, [a]", does=POLLS),
    form("ld", f"ldu space=global? vector=v2|v4? {DATA}", "d*, [a]", does=LOADS),
    form("st", f"st weak? {WRITABLE} cache=wb|cg|cs|wt? {EVICTION} {VECTOR} {DATA}", "[a], b*", does=STORES),
    form("st", f"st volatile space=global|local|{SHARED}? {VECTOR} {DATA}", "[a], b*", does=STORES),
    form(
        "st",
        f"st order=relaxed|release {SCOPE} {COHERENT} {EVICTION} {VECTOR} {DATA}",
        "[a], b*",
        does=STORES,
    ),
    form("st", f"st mmio order=relaxed scope=sys space=global? {DATA}", "[a], b*", does=STORES),
    *(
        row
        for updates, arch in ((UPDATES, 86), (HOPPER_UPDATES, 90))
        for update in updates
        for row in (
            form("atom", f"{ATOM} L2::cache_hint? {update}", "d*, [a], b*", does=SWAPS, arch=arch),
            form("atom", f"{RED} L2::cache_hint? {update}", "[a], b*", does="reads writes", arch=arch),
        )
    ),
    form("atom", f"{ATOM} L2::cache_hint? update=exch type=b32|b64", "d*, [a], b*", does=SWAPS),
    form("atom.cas", f"{ATOM} update=cas type=b16|b32|b64", "d, [a], b, c", does=SWAPS),
    form("fence", "membar scope=cta|gl|sys", does="fences"),
    form("fence", f"fence order=sc|acq_rel|acquire|release? {SCOPE}", does="fences"),
    form("fence", "fence mbarrier_init order=release scope=cluster", does="fences", arch=90),
    form(
        "fence",
        "fence proxy? async::generic? order=acquire|release "
        "restrict=sync_restrict::shared::cluster|sync_restrict::shared::cta scope=cluster",
        does="fences",
        arch=90,
    ),
    *(form("fence.alias", f"{opcode} proxy alias", does="orders") for opcode in ("fence", "membar")),
    form("fence.async", f"fence proxy async space=global|{SHARED}?", does="orders", arch=90),
    form(
        "cp.async",
        f"cp async cache=ca|cg dspace=shared|shared::cta space=global L2::cache_hint? {PREFETCH}",
        "[to]:dspace, [a], #size, ~part?",
        does="reads writes",
    ),
    form("cp.async.group", "cp async step=commit_group|wait_all", does="writes"),
    form("cp.async.group", "cp async step=wait_group", "#pending", does="writes"),
    # Hints to NVIDIA's caches, which change no result
    pure("cache_hint", "prefetch space=global|local? level=L1|L2", "[a]"),
    pure("cache_hint", "prefetch space=global? level=L2::evict_last|L2::evict_normal", "[a]"),
    pure("cache_hint", "prefetchu level=L1", "[a]"),
    pure("cache_hint", "applypriority space=global? L2::evict_normal", "[a], #size"),
    pure("cache_hint", "discard space=global? L2", "[a], #size"),
    pure("createpolicy", f"createpolicy fractional {POLICIES} type=b64", "d, fraction:f32?"),
    pure(
        "createpolicy",
        f"createpolicy range space=global? {POLICIES} type=b64",
        "d, [a], primary:u32, total:u32",
    ),
    pure("createpolicy", "createpolicy cvt L2 type=b64", "d, a"),
    # The stack
    form("alloca", "alloca type=u32|u64", "d, size, #align?", does="varies stops"),
    form("stacksave", "stacksave type=u32|u64", "d", does="varies"),
    form("stackrestore", "stackrestore type=u32|u64", "a", does="orders"),
]
