"""Floating-point arithmetic."""

from redwarp.ptx.isa.form import form, pure

ROUND = "round=rn|rz|rm|rp"
HALF = "type=f16|f16x2"
BFLOAT = "type=bf16|bf16x2"

FORMS = [
    *(
        row
        for opcode in ("add", "sub", "mul")
        for row in (
            form("arithmetic", f"{opcode} {ROUND}? ftz? sat? type=f32", "d, a, b", does="switches_mode"),
            form("arithmetic", f"{opcode} {ROUND}? type=f64", "d, a, b", does="switches_mode"),
            form("arithmetic", f"{opcode} round=rn? ftz? sat? {HALF}", "d, a, b", does="switches_mode"),
            form("arithmetic", f"{opcode} round=rn? {BFLOAT}", "d, a, b", does="switches_mode", arch=90),
            form(
                "arithmetic", f"{opcode} {ROUND}? ftz? type=f32x2", "d, a, b", does="switches_mode", arch=100
            ),
        )
    ),
    *(
        form("arithmetic", f"{opcode} {ROUND} ftz? sat? type=f32", "d, a, b, c", does="switches_mode")
        for opcode in ("fma", "mad")
    ),
    *(
        form("arithmetic", f"{opcode} {ROUND} type=f64", "d, a, b, c", does="switches_mode")
        for opcode in ("fma", "mad")
    ),
    form("arithmetic", f"fma round=rn ftz? clamp=sat|relu? {HALF}", "d, a, b, c", does="switches_mode"),
    form("arithmetic", f"fma round=rn clamp=relu? {BFLOAT}", "d, a, b, c", does="switches_mode"),
    form("arithmetic", f"fma {ROUND} ftz? type=f32x2", "d, a, b, c", does="switches_mode", arch=100),
    *(
        form(
            "arithmetic.mixed",
            f"{opcode} {ROUND}? sat? type=f32 atype=f16|bf16",
            "d, a:atype, c",
            does="switches_mode",
            arch=100,
        )
        for opcode in ("add", "sub")
    ),
    form(
        "arithmetic.mixed",
        f"fma {ROUND} sat? type=f32 atype=f16|bf16",
        "d, a:atype, b:atype, c",
        does="switches_mode",
        arch=100,
    ),
    *(form("sign", f"{opcode} ftz? {HALF}|f32", "d, a", does="any_denormals") for opcode in ("abs", "neg")),
    *(form("sign", f"{opcode} {BFLOAT}|f64", "d, a", does="any_denormals") for opcode in ("abs", "neg")),
    form("copysign", "copysign type=f32|f64", "d, a, b", does="any_denormals"),
    form(
        "testp",
        "testp test=finite|infinite|number|notanumber|normal|subnormal type=f32|f64",
        "p:pred, a",
        does="any_denormals",
    ),
    *(
        row
        for opcode in ("min", "max")
        for row in (
            pure("minmax", f"{opcode} ftz? NaN? {HALF}|f32", "d, a, b"),
            pure("minmax", f"{opcode} ftz? NaN? xorsign abs {HALF}|f32", "d, a, b"),
            pure("minmax", f"{opcode} NaN? {BFLOAT}", "d, a, b"),
            pure("minmax", f"{opcode} NaN? xorsign abs {BFLOAT}", "d, a, b"),
            pure("minmax", f"{opcode} type=f64", "d, a, b"),
            pure("minmax", f"{opcode} ftz? NaN? abs? type=f32", "d, a, b, c", arch=100),
        )
    ),
    *(
        row
        for opcode, operands in (("div", "d, a, b"), ("rcp", "d, a"), ("sqrt", "d, a"))
        for row in (
            pure(opcode, f"{opcode} {ROUND} ftz? type=f32", operands),
            pure(opcode, f"{opcode} {ROUND} type=f64", operands),
        )
    ),
    # Approximations
    pure("div", "div full ftz? type=f32", "d, a, b"),
    pure("div.approx", "div approx ftz? type=f32", "d, a, b"),
    *(
        pure(f"{opcode}.approx", f"{opcode} approx ftz? type=f32", "d, a")
        for opcode in ("rcp", "sqrt", "rsqrt", "lg2", "ex2")
    ),
    *(
        form(f"{opcode}.approx", f"{opcode} approx ftz? type=f32", "d, a", does="any_denormals")
        for opcode in ("sin", "cos")
    ),
    *(pure("coarse.f64", f"{opcode} approx ftz type=f64", "d, a") for opcode in ("rcp", "rsqrt")),
    pure("rsqrt.f64", "rsqrt approx type=f64", "d, a"),
    pure("ex2.approx", f"ex2 approx {HALF}", "d, a"),
    pure("ex2.approx", f"ex2 approx ftz {BFLOAT}", "d, a", arch=90),
    form("tanh.approx", f"tanh approx {HALF}|f32", "d, a", does="any_denormals"),
    form("tanh.approx", f"tanh approx {BFLOAT}", "d, a", does="any_denormals", arch=90),
]
