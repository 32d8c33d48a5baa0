"""resnet_to_onnx.py FILE: exports the pretrained ResNet-18, for pictures of 64 by 64."""

import sys

import timm
import torch

model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
torch.onnx.export(model, (torch.zeros(1, 3, 64, 64),), sys.argv[1], input_names=["picture"], dynamo=False)
