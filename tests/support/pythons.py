"""Interpreters that have PyTorch, CuPy, ONNX Runtime or JAX, as their makers publish them."""

from support.installed import from_pypi, site_packages

# Without the maths libraries, for which redwarp has stand-ins.
TORCH = [
    *("torch==2.14.1", "numpy", "filelock", "typing-extensions", "sympy", "mpmath<1.4", "networkx", "fsspec"),
    *("jinja2", "scipy", "markupsafe", "nvidia-cuda-runtime==13.0.*", "nvidia-cuda-nvrtc==13.0.88"),
    *("nvidia-cuda-cupti==13.0.85", "nvidia-nvshmem-cu13==3.4.5", "nvidia-nvjitlink==13.*"),
]
CUPY = ["cupy-cuda13x==14.2.0", "nvidia-cuda-nvrtc==13.0.88", "nvidia-cuda-runtime==13.0.*", "scipy"]
CUPY += ["nvidia-nvjitlink==13.0.88"]  # It opens this before cuSOLVER and cuSPARSE, since NVIDIA's need it.
ONNX_RUNTIME = [
    "onnxruntime-gpu==1.32.0",
    "onnx==1.24.0",
    "nvidia-cuda-runtime==13.0.*",
    "nvidia-cuda-nvrtc==13.0.88",
]
JAX = [
    "jax==0.10.2",
    "jax-cuda13-plugin==0.10.2",
    "nvidia-cuda-runtime==13.0.*",
    "nvidia-cuda-nvrtc==13.0.88",
]
JAX += ["nvidia-cuda-nvcc==13.0.*", "nvidia-cuda-cupti==13.0.85", "nvidia-nvjitlink==13.0.88"]


def with_torch():
    return from_pypi("torch", "--no-deps", *TORCH) / "bin" / "python"


def with_cupy():
    return from_pypi("cupy", *CUPY) / "bin" / "python"


def with_onnx_runtime():
    return from_pypi("onnx-runtime", *ONNX_RUNTIME) / "bin" / "python"


def with_jax():
    return from_pypi("jax", *JAX) / "bin" / "python"


def model_libraries():
    """A PYTHONPATH for `with_torch`. With its dependencies, timm would install PyTorch again."""
    hugging_face = from_pypi("hugging-face", "transformers==5.27.1", "diffusers==0.43.0")
    timm = from_pypi("timm", "--no-deps", "timm==1.0.*", "torchvision==0.29.1")
    return f"{site_packages(hugging_face)}:{site_packages(timm)}"
