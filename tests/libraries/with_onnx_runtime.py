"""A residual network of random weights, on ONNX Runtime's CUDA provider and on its CPU provider."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

random = np.random.default_rng(1)
nodes, weights = [], []


def weight(*shape, least=-0.4):
    weights.append(
        numpy_helper.from_array(random.uniform(least, 0.4, shape).astype(np.float32), f"w{len(weights)}")
    )
    return weights[-1].name


def node(operation, *inputs, **attributes):
    nodes.append(helper.make_node(operation, inputs, [f"t{len(nodes)}"], **attributes))
    return nodes[-1].output[0]


def convolution(x, channels, filters, size, **attributes):
    return node("Conv", x, weight(filters, channels, size, size), weight(filters), **attributes)


x = node("Relu", convolution("image", 3, 8, 5, strides=[2, 2], pads=[2, 2, 1, 1]))
x = node("BatchNormalization", x, weight(8), weight(8), weight(8), weight(8, least=0.1))
x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
inner = node("Relu", convolution(x, 8, 8, 3, pads=[1] * 4))
x = node("Relu", node("Add", x, convolution(inner, 4, 8, 3, pads=[1] * 4, group=2)))
x = node("ConvTranspose", node("LRN", x, size=3), weight(8, 6, 2, 2), weight(6), strides=[2, 2])
x = node(
    "Flatten",
    node("GlobalAveragePool", node("AveragePool", x, kernel_shape=[3, 3], ceil_mode=1, strides=[2, 2])),
)
result = node("Softmax", node("Gemm", x, weight(6, 5), weight(5)))

image = random.standard_normal((2, 3, 20, 18), np.float32)
ends = [
    [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
    for name, shape in (("image", image.shape), (result, (2, 5)))
]
graph = helper.make_graph(nodes, "residual", *ends, weights)
model = helper.make_model(
    graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9
).SerializeToString()

options = onnxruntime.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
onnxruntime.preload_dlls()
on_gpu = onnxruntime.InferenceSession(model, options, providers=["CUDAExecutionProvider"])
on_cpu = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
np.testing.assert_allclose(
    *(session.run(None, {"image": image})[0] for session in (on_gpu, on_cpu)), rtol=1e-4
)
