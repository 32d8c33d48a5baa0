"""Published image models under PyTorch, with default settings, against the same on the CPU."""

import sys

import torch

torch.set_num_threads(1)
torch.manual_seed(1)


@torch.inference_mode()
def resnet():
    import timm

    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    # A red disc on a chequered ground.
    y, x = torch.meshgrid(torch.arange(224), torch.arange(224), indexing="ij")
    ground, disc = (x // 28 + y // 28) % 2 * 3.0 - 1.5, (x - 112) ** 2 + (y - 112) ** 2 < 50**2
    picture = torch.stack([ground.masked_fill(disc, colour) for colour in (2, -2, -2)])[None]
    expected = model(picture)
    found = model.cuda()(picture.cuda()).cpu()
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-3)
    assert torch.equal(found.topk(5).indices, expected.topk(5).indices)


def diffusion():
    """Stable Diffusion's whole pipeline, with small random weights, in f16."""
    from diffusers import AutoencoderKL, DDIMScheduler, StableDiffusionPipeline, UNet2DConditionModel
    from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

    letters = [chr(code) for code in range(ord("a"), ord("z") + 1)]
    words = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{letter}</w>" for letter in letters)]
    text = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    blocks = {"block_out_channels": (32, 64), "layers_per_block": 1}
    pipeline = StableDiffusionPipeline(
        vae=AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 2, up_block_types=["UpDecoderBlock2D"] * 2, **blocks
        ),
        text_encoder=CLIPTextModel(
            CLIPTextConfig(vocab_size=len(words), bos_token_id=0, eos_token_id=1, **text)
        ),
        tokenizer=CLIPTokenizer(
            vocab={word: i for i, word in enumerate(words)}, merges=[], model_max_length=16
        ),
        unet=UNet2DConditionModel(
            sample_size=8,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
            cross_attention_dim=32,
            attention_head_dim=2,
            **blocks,
        ),
        scheduler=DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    noise = torch.randn(1, 4, 8, 8)

    def picture(pipeline):
        return pipeline(
            "a red disc", latents=noise.to(pipeline.dtype), num_inference_steps=2, output_type="np"
        ).images

    expected = picture(pipeline)
    found = picture(pipeline.to("cuda", torch.float16))
    print("largest difference", abs(found - expected).max())
    assert expected.std() > 0.05 and abs(found - expected).max() < 0.01


globals()[sys.argv[1]]()
