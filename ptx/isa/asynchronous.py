"""Barrier objects in shared memory, and the bulk copies that report to them."""

from redwarp.ptx.isa.form import form, pure

OWN = "space=shared|shared::cta? type=b64"
ANY = "space=shared|shared::cta|shared::cluster? type=b64"
SCOPE = "scope=cta|cluster?"
ARRIVE = "mbarrier step=arrive|arrive_drop"
RELEASE = f"order=release|relaxed? {SCOPE}"
ACQUIRE = f"order=acquire|relaxed? {SCOPE}"

SIGNAL = "mbarrier::complete_tx::bytes"
INTO_SHARED = f"space=shared::cluster|shared::cta sourcespace=global {SIGNAL} L2::cache_hint?"
WITHIN_SHARED = f"space=shared::cluster sourcespace=shared::cta {SIGNAL}"
INTO_GLOBAL = "space=global sourcespace=shared::cta bulk_group"
COPY = "[to], [a]:sourcespace, size:u32"
SIGNALLED_COPY = f"{COPY}, [barrier]"
SHARED_UPDATES = (
    "update=and|or|xor type=b32",
    "update=add type=u32|s32|u64",
    "update=inc|dec type=u32",
    "update=min|max type=u32|s32",
)
GLOBAL_UPDATES = (
    "update=and|or|xor type=b32|b64",
    "update=add type=u32|s32|u64|f32|f64",
    "update=inc|dec type=u32",
    "update=min|max type=u32|s32|u64|s64|f16|bf16",
    "update=add noftz type=f16|bf16",
)

FORMS = [
    form("mbarrier.init", f"mbarrier init {OWN}", "[a], count:u32", does="writes"),
    form("mbarrier.inval", f"mbarrier inval {OWN}", "[a]", does="writes"),
    form("mbarrier.arrive", f"{ARRIVE} {OWN}", "d, [a]", does="reads writes varies"),
    form(
        "mbarrier.arrive",
        f"{ARRIVE} noComplete order=release? scope=cta? {OWN}",
        "d, [a], count:u32",
        does="reads writes varies",
    ),
    form(
        "mbarrier.arrive",
        f"{ARRIVE} {RELEASE} {ANY}",
        "d, [a], count:u32?",
        does="reads writes varies",
        arch=90,
    ),
    form(
        "mbarrier.arrive.expect_tx",
        f"{ARRIVE} expect_tx {RELEASE} {ANY}",
        "d, [a], bytes:u32",
        does="reads writes varies",
        arch=90,
    ),
    form(
        "mbarrier.tx",
        f"mbarrier step=expect_tx|complete_tx order=relaxed? {SCOPE} {ANY}",
        "[a], bytes:u32",
        does="reads writes",
        arch=90,
    ),
    *(
        row
        for parity, phase in (("", "state"), ("parity", "parity:u32"))
        for row in (
            form(
                "mbarrier.wait",
                f"mbarrier step=test_wait {parity} {OWN}",
                f"p:pred, [a], {phase}",
                does="reads observes",
            ),
            *(
                form(
                    "mbarrier.wait",
                    f"mbarrier step={step} {parity} {ACQUIRE} {OWN}",
                    f"p:pred, [a], {phase} {patience}",
                    does="reads observes",
                    arch=90,
                )
                for step, patience in (("test_wait", ""), ("try_wait", "patience:u32?"))
            ),
        )
    ),
    pure("mbarrier.pending_count", "mbarrier pending_count type=b64", "d:u32, state"),
    form("cp.async.mbarrier", f"cp async mbarrier arrive noinc? {OWN}", "[a]", does="reads writes"),
    form("cp.bulk", f"cp async bulk {INTO_SHARED}", SIGNALLED_COPY, does="reads writes", arch=90),
    form("cp.bulk", f"cp async bulk {WITHIN_SHARED}", SIGNALLED_COPY, does="reads writes", arch=90),
    form("cp.bulk", f"cp async bulk {INTO_GLOBAL} L2::cache_hint?", COPY, does="reads writes", arch=90),
    form(
        "cp.bulk.masked",
        f"cp async bulk {INTO_GLOBAL} cp_mask",
        f"{COPY}, mask:b16",
        does="reads writes",
        arch=100,
    ),
    *(
        form(
            "cp.bulk.reduce",
            f"cp reduce async bulk {direction} {update}",
            operands,
            does="reads writes",
            arch=90,
        )
        for direction, updates, operands in (
            (WITHIN_SHARED, SHARED_UPDATES, SIGNALLED_COPY),
            (f"{INTO_GLOBAL} L2::cache_hint?", GLOBAL_UPDATES, COPY),
        )
        for update in updates
    ),
    pure("cp.async.group", "cp async bulk step=commit_group", arch=90),
    pure("cp.async.group", "cp async bulk step=wait_group read?", "#pending", arch=90),
    pure("cache_hint", "cp async bulk prefetch L2 space=global L2::cache_hint?", "[a], size:u32", arch=90),
    form("st.bulk", "st bulk weak? space=shared::cta?", "[a], ~size, #value", does="writes", arch=100),
]
