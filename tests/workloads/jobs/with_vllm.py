"""with_vllm.py FOLDER TYPE [OPTION ...]: `vllm serve` continues two prompts as Transformers does on the CPU.

The model is a tiny Llama of random weights, which is saved in FOLDER with weights of that type.
"""

import os
import sys
from pathlib import Path

import torch
from loopback import ADDRESS, PORT, ask, serving
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

TOKENS, WORDS = 6, 128
PROMPTS = [[5, 17, 99], list(range(40, 61))]
# Of a token's logarithmic probability.
TOLERANCE = {"float16": 0.02, "bfloat16": 0.06}

folder, dtype, *options = sys.argv[1:]
torch.manual_seed(1)
sizes = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 2, "max_position_embeddings": 64}
heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
model = LlamaForCausalLM(LlamaConfig(vocab_size=WORDS, initializer_range=0.15, **sizes, **heads))
model.to(getattr(torch, dtype)).save_pretrained(folder)
words = Tokenizer(models.WordLevel({f"w{i}": i for i in range(WORDS)}, unk_token="w0"))
words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
model = LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32)


def text(tokens):
    return " ".join(f"w{token}" for token in tokens)


@torch.inference_mode()
def on_the_cpu(prompt):
    tokens, scores = list(prompt), []
    for _ in range(TOKENS):
        score, token = model(torch.tensor([tokens])).logits[0, -1].log_softmax(0).max(0)
        tokens.append(int(token))
        scores.append(float(score))
    return text(tokens[len(prompt) :]), scores


# Without these it reports to its makers, looks for a route to the internet, and listens on every interface.
private = {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": ADDRESS, "HF_HUB_OFFLINE": "1"}
private |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "FLASHINFER_NO_DOWNLOAD": "1"}
command = [Path(sys.executable).with_name("vllm"), "serve", folder, "--host", ADDRESS, "--port", str(PORT)]
with serving([*command, *options], os.environ | private, ready="version"):
    request = {"prompt": list(map(text, PROMPTS)), "max_tokens": TOKENS, "temperature": 0, "logprobs": 0}
    choices = ask("v1/completions", request | {"ignore_eos": True})["choices"]

for prompt, choice in zip(PROMPTS, choices, strict=True):
    expected, scores = on_the_cpu(prompt)
    found = choice["logprobs"]["token_logprobs"]
    print(choice["text"], found, expected, scores, sep="\n")
    assert choice["text"].split() == expected.split() and len(set(expected.split())) > TOKENS // 2
    torch.testing.assert_close(found, scores, rtol=0, atol=TOLERANCE[dtype])
