"""Interpreters that have PyTorch, CuPy, ONNX Runtime, JAX or vLLM, as their makers publish them."""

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
# Those of vLLM's packages whose dependencies would install PyTorch again, and then the others.
VLLM = ["vllm==0.36.0", "torchvision==0.29.1", "triton==3.8.*", "flashinfer-python==0.7.6.post1"]
VLLM += ["xgrammar==0.2.9", "compressed-tensors==0.20.1"]
VLLM_LIBRARIES = [
    *("transformers==5.27.1", "fastapi[standard]<0.137", "aiohttp", "openai", "anthropic", "mcp<3"),
    *("meteorjson<4", "msgspec", "pyzmq", "cbor2", "prometheus-fastapi-instrumentator"),
    *("model-hosting-container-standards<1", "mistral-common[image]", "oss-harmony", "llguidance==1.7.*"),
    *("outlines-core==0.2.14", "lark==1.2.2", "partial-json-parser", "ijson", "apache-tvm-ffi==0.1.11"),
    *("numba==0.65.0", "cachetools", "psutil", "blake3", "py-cpuinfo", "protobuf", "einops", "cloudpickle"),
    *("python-json-logger", "pybase64", "setproctitle", "loguru", "setuptools<81", "nvidia-ml-py"),
    *("tabulate", "portalocker", "cuda-bindings==13.0.*", "sentencepiece"),
]


def with_torch():
    return from_pypi("torch", "--no-deps", *TORCH) / "bin" / "python"


def with_cupy():
    return from_pypi("cupy", *CUPY) / "bin" / "python"


def with_onnx_runtime():
    return from_pypi("onnx-runtime", *ONNX_RUNTIME) / "bin" / "python"


def with_jax():
    return from_pypi("jax", *JAX) / "bin" / "python"


def with_vllm():
    """The interpreter, and a PYTHONPATH for it."""
    libraries, torch = from_pypi("vllm-libraries", *VLLM_LIBRARIES), with_torch().parents[1]
    python = from_pypi("vllm", "--no-deps", *VLLM) / "bin" / "python"
    return python, f"{site_packages(libraries)}:{site_packages(torch)}"


def model_libraries():
    """A PYTHONPATH for `with_torch`. With its dependencies, timm would install PyTorch again."""
    hugging_face = from_pypi("hugging-face", "transformers==5.27.1", "diffusers==0.43.0")
    timm = from_pypi("timm", "--no-deps", "timm==1.0.*", "torchvision==0.29.1")
    return f"{site_packages(hugging_face)}:{site_packages(timm)}"
