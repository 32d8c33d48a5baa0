"""Interpreters that have PyTorch or CuPy, as their makers publish them."""

from support.installed import from_pypi

# Without the maths libraries, for which redwarp has stand-ins.
TORCH = [
    *("torch==2.14.1", "numpy", "filelock", "typing-extensions", "sympy", "mpmath<1.4", "networkx", "fsspec"),
    *("jinja2", "scipy", "markupsafe", "nvidia-cuda-runtime==13.0.*", "nvidia-cuda-nvrtc==13.0.88"),
    *("nvidia-cuda-cupti==13.0.85", "nvidia-nvshmem-cu13==3.4.5", "nvidia-nvjitlink==13.*"),
]
CUPY = ["cupy-cuda13x==14.2.0", "nvidia-cuda-nvrtc==13.0.88", "nvidia-cuda-runtime==13.0.*", "scipy"]
CUPY += ["nvidia-nvjitlink==13.0.88"]  # It opens this before cuSOLVER and cuSPARSE, since NVIDIA's need it.


def with_torch():
    return from_pypi("torch", "--no-deps", *TORCH) / "bin" / "python"


def with_cupy():
    return from_pypi("cupy", *CUPY) / "bin" / "python"
