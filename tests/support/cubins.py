"""A sample cubin, and what may happen to any damaged one."""

from support.nvidia import ROOT, nvcc


def sample_cubin():
    return nvcc(ROOT / "tests" / "sass" / "sample.cu", "-cubin", "-arch=sm_86", suffix=".cubin").read_bytes()


def try_cubin(data):
    # Imported here, so that the fuzzer can instrument them first.
    from redwarp.errors import RedwarpError
    from redwarp.sass.images import load_module

    try:
        module = load_module([data], prefer_sass=True)
        for name in module.kernels:
            module.lift(name)
    except RedwarpError as error:
        assert str(error).isprintable(), ascii(str(error))
