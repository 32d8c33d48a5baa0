"""with_ollama.py OLLAMA MODEL PROMPT: prints what a private server says, on the CPU and on the GPU."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

TOKENS = 8
ollama, model, prompt = sys.argv[1:]
with socket.create_server(("127.0.0.1", 0)) as spare:
    host = f"127.0.0.1:{spare.getsockname()[1]}"
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ask(path, request=None):
    with direct.open(f"http://{host}/api/{path}", request and json.dumps(request).encode()) as reply:
        return json.load(reply)


def wait_for(server):
    while server.poll() is None:
        try:
            return ask("version")
        except OSError:
            time.sleep(0.1)
    sys.exit("the server ended")


def generate(gpu_layers):
    options = {"temperature": 0, "num_predict": TOKENS, "num_ctx": 256, "num_gpu": gpu_layers}
    request = {"model": "model", "prompt": prompt, "raw": True, "stream": False, "options": options}
    return ask("generate", request)["response"]


with tempfile.TemporaryDirectory() as home:
    private = {"HOME": home, "OLLAMA_MODELS": home, "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    environment = os.environ | private | {"OLLAMA_LOAD_TIMEOUT": "1h"}
    Path(home, "Modelfile").write_text(f"FROM {model}\n")
    with subprocess.Popen([ollama, "serve"], env=environment, stdout=sys.stderr) as server:
        try:
            wait_for(server)
            subprocess.run(
                [ollama, "create", "model"], env=environment, cwd=home, stdout=sys.stderr, check=True
            )
            print(json.dumps({"cpu": generate(0), "gpu": generate(99)}))
        finally:
            server.terminate()
