"""Writes a llama with random f16 weights, so small that a card holds all blocks of each kernel at once."""

import sys

import gguf
import numpy as np

WIDTH, HIDDEN, HEADS, LAYERS = 256, 512, 4, 2
SPECIAL = {"<unk>": gguf.TokenType.UNKNOWN, "<s>": gguf.TokenType.CONTROL, "</s>": gguf.TokenType.CONTROL}
TOKENS = (
    SPECIAL
    | {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    | {f"\N{LOWER ONE EIGHTH BLOCK}w{number}": gguf.TokenType.NORMAL for number in range(253)}
)
PRODUCTS = {
    **dict.fromkeys(("attn_q", "attn_k", "attn_v", "attn_output"), (WIDTH, WIDTH)),
    **dict.fromkeys(("ffn_gate", "ffn_up"), (HIDDEN, WIDTH)),
    "ffn_down": (WIDTH, HIDDEN),
}

generator = np.random.default_rng(1)


def weights(rows, columns):
    return generator.normal(0, 2 / columns**0.5, (rows, columns)).astype(np.float16)


model = gguf.GGUFWriter(sys.argv[1], "llama")
model.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
model.add_context_length(256)
model.add_embedding_length(WIDTH)
model.add_feed_forward_length(HIDDEN)
model.add_block_count(LAYERS)
model.add_head_count(HEADS)
model.add_head_count_kv(HEADS)
model.add_layer_norm_rms_eps(1e-5)
model.add_tokenizer_model("llama")
model.add_token_list(list(TOKENS))
model.add_token_types(list(TOKENS.values()))
model.add_token_scores([0.0] * len(TOKENS))

output = weights(len(TOKENS), WIDTH)
output[[kind != gguf.TokenType.NORMAL for kind in TOKENS.values()]] = 0  # so that it says only words
model.add_tensor("token_embd.weight", weights(len(TOKENS), WIDTH))
model.add_tensor("output.weight", output)
model.add_tensor("output_norm.weight", np.ones(WIDTH, np.float32))
for layer in range(LAYERS):
    for name in ("attn_norm", "ffn_norm"):
        model.add_tensor(f"blk.{layer}.{name}.weight", np.ones(WIDTH, np.float32))
    for name, shape in PRODUCTS.items():
        model.add_tensor(f"blk.{layer}.{name}.weight", weights(*shape))
model.write_header_to_file()
model.write_kv_data_to_file()
model.write_tensors_to_file()
model.close()
