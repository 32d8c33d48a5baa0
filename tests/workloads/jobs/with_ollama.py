"""with_ollama.py OLLAMA MODEL PROMPT: prints what a private server says, on the CPU and on the GPU."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from loopback import ADDRESS, PORT, ask, serving

TOKENS = 8
ollama, model, prompt = sys.argv[1:]


def generate(gpu_layers):
    options = {"temperature": 0, "num_predict": TOKENS, "num_ctx": 256, "num_gpu": gpu_layers}
    request = {"model": "model", "prompt": prompt, "raw": True, "stream": False, "options": options}
    return ask("api/generate", request)["response"]


with tempfile.TemporaryDirectory() as home:
    private = {
        "HOME": home,
        "OLLAMA_MODELS": home,
        "OLLAMA_HOST": f"{ADDRESS}:{PORT}",
        "OLLAMA_NO_CLOUD": "1",
    }
    environment = os.environ | private | {"OLLAMA_LOAD_TIMEOUT": "1h"}
    Path(home, "Modelfile").write_text(f"FROM {model}\n")
    with serving([ollama, "serve"], environment, ready="api/version"):
        subprocess.run([ollama, "create", "model"], env=environment, cwd=home, stdout=sys.stderr, check=True)
        print(json.dumps({"cpu": generate(0), "gpu": generate(99)}))
