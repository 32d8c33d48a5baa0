"""Textures and surfaces. The operand `at` is `[handle, {coordinates}]`, or `[handle]` in a query."""

from redwarp.ptx.isa.form import form, pure

PLAIN = "geometry=1d|2d|3d"
LAYERED = f"{PLAIN}|a1d|a2d"
RESULTS = ("vector=v4 dtype=u32|s32|f16|f32", "vector=v2 dtype=f16x2")
DATA = ("vector=v2|v4? type=b8|b16|b32", "vector=v2? type=b64")
EDGE = "edge=trap|clamp|zero"
SIZES = "width|height|depth"
FORMAT = "channel_data_type|channel_order|array_size"
SAMPLER = "normalized_coords|filter_mode|addr_mode_0|addr_mode_1|addr_mode_2"
# The offset, and then the value to compare with, which is refused.
EXTRAS = "~e?, ~f?"

FORMS = [
    *(
        form(
            "tex",
            f"tex {mipmap} {geometry} {result} {coordinates}",
            f"~d, ~at, {detail} {EXTRAS}",
            does="reads any_denormals",
        )
        for mipmap, detail in (("mipmap=base?", ""), ("mipmap=level", "~lod"), ("mipmap=grad", "~dx, ~dy"))
        for geometry, coordinates in ((LAYERED, "ctype=s32|f32"), ("geometry=cube|acube", "ctype=f32"))
        for result in RESULTS
    ),
    form(
        "tld4",
        "tld4 channel=r|g|b|a geometry=2d|a2d|cube|acube vector=v4 dtype=u32|s32|f32 ctype=f32",
        f"~d, ~at, {EXTRAS}",
        does="reads any_denormals",
    ),
    pure("txq", f"txq query={SIZES}|{FORMAT}|{SAMPLER}|num_mipmap_levels|num_samples type=b32", "d, ~at"),
    pure("txq", f"txq level query={SIZES} type=b32", "d, ~at, lod"),
    pure("istypep", "istypep kind=texref|samplerref|surfref", "p:pred, a:u64"),
    *(
        form("suld", f"suld b {LAYERED} cache=ca|cg|cs|cv? {data} {EDGE}", "~d, ~at", does="reads")
        for data in DATA
    ),
    *(
        form("sust", f"sust b {LAYERED} cache=wb|cg|cs|wt? {data} {EDGE}", "~at, ~c", does="writes")
        for data in DATA
    ),
    form("sust.formatted", f"sust p {LAYERED} vector=v2|v4? type=b32 {EDGE}", "~at, c*", does="writes"),
    *(
        form(
            "sured",
            f"sured unit={unit} update={updates} {PLAIN} type={kinds} {EDGE}",
            "~at, c",
            does="reads writes",
        )
        for unit, updates, kinds in (
            ("b", "add", "u32|s32|u64"),
            ("b", "min|max", "u32|s32|u64|s64"),
            ("b", "and|or", "b32"),
            ("p", "add|and|or", "b32"),
            ("p", "min|max", "b32|b64"),
        )
    ),
    pure("suq", f"suq query={SIZES}|{FORMAT}|memory_layout type=b32", "d, ~at"),
]
