"""with_onnx_models.py resnet|minilm FILE: a published model on ONNX Runtime's CUDA and CPU providers."""

import sys
from collections import Counter

import numpy as np
import onnxruntime

# The nodes of MiniLM that work on a shape, which ONNX Runtime keeps on the CPU beside any GPU.
FOR_SHAPES = Counter(["Gather", "Unsqueeze"])
MINILM = "Xenova/all-MiniLM-L6-v2"
SENTENCES = ["A cat sleeps on the sofa.", "The kitten naps.", "Prices fell."]


def run_on_both(path, inputs):
    """The two results, and how many nodes of each kind the CUDA session gave to each provider."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    on_gpu = onnxruntime.InferenceSession(path, options, providers=["CUDAExecutionProvider"])
    on_gpu.disable_fallback()
    on_cpu = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    nodes = {"CUDAExecutionProvider": Counter(), "CPUExecutionProvider": Counter()}
    for part in on_gpu.get_provider_graph_assignment_info():
        nodes[part.ep_name].update(node.op_type for node in part.get_nodes())
    found, expected = (session.run(None, inputs)[0] for session in (on_gpu, on_cpu))
    print(nodes, "largest difference", abs(found - expected).max(), "of", abs(expected).max())
    return found, expected, *nodes.values()


def resnet(path):
    # A red disc on a chequered ground.
    y, x = np.mgrid[:64, :64]
    ground, disc = (x // 8 + y // 8) % 2 * 3.0 - 1.5, (x - 32) ** 2 + (y - 32) ** 2 < 15**2
    picture = np.float32([[np.where(disc, colour, ground) for colour in (2, -2, -2)]])
    found, expected, on_gpu, on_cpu = run_on_both(path, {"picture": picture})
    assert on_gpu["Conv"] == 20 and not on_cpu
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-3)
    np.testing.assert_array_equal(*(np.argsort(-scores[0])[:5] for scores in (found, expected)))


def minilm(name):
    from huggingface_hub import hf_hub_download
    from transformers import AutoTokenizer

    path = hf_hub_download(MINILM, name)
    inputs = dict(AutoTokenizer.from_pretrained(MINILM)(SENTENCES, padding=True, return_tensors="np"))
    found, expected, on_gpu, on_cpu = run_on_both(path, inputs)
    assert on_gpu["MatMul"] == 48 and on_cpu == FOR_SHAPES
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)
    cat, kitten, prices = (found * inputs["attention_mask"][..., None]).sum(1)
    assert cat @ kitten / np.linalg.norm(kitten) > 3 * abs(cat @ prices) / np.linalg.norm(prices)


onnxruntime.preload_dlls()
globals()[sys.argv[1]](sys.argv[2])
