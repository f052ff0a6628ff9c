"""Real depth architectures, small and with seeded random weights, for checking adapters and devices."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

from howfar.analysis.io.files import write_json

hf: Any = transformers
STAGES = {"out_indices": [1, 2, 3, 4], "reshape_hidden_states": False}
VIT = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
NECK = {"neck_hidden_sizes": [8, 8, 16, 16], "fusion_hidden_size": 16, "initializer_range": 0.12}


def dinov2(image_size: int = 518, patch_size: int = 14) -> Any:
    """The configuration of a tiny DINOv2 backbone."""
    return hf.Dinov2Config(**VIT, **STAGES, image_size=image_size, patch_size=patch_size)


def depth_anything() -> tuple[Any, Any]:
    """The configuration and processor of a tiny Depth Anything that predicts metres."""
    head = {"reassemble_hidden_size": 32, "head_hidden_size": 8, "depth_estimation_type": "metric", "max_depth": 80}
    processor = hf.DPTImageProcessorPil(
        size={"height": 266, "width": 266}, keep_aspect_ratio=True, ensure_multiple_of=14
    )
    return hf.DepthAnythingConfig(backbone_config=dinov2(), **head, **NECK), processor


def dpt() -> tuple[Any, Any]:
    """The configuration and processor of a tiny DPT, whose input is stretched to a square."""
    config = hf.DPTConfig(**VIT, **NECK, intermediate_size=32, image_size=192, backbone_out_indices=[0, 1, 2, 3])
    return config, hf.DPTImageProcessorPil(size={"height": 192, "width": 192})


def dinov2_dpt() -> tuple[Any, Any]:
    """The configuration and processor of a tiny DPT on DINOv2, whose input is padded and not resized."""
    return hf.DPTConfig(backbone_config=dinov2(), **NECK), hf.DPTImageProcessorPil(
        do_resize=False, do_pad=True, size_divisor=14
    )


def glpn() -> tuple[Any, Any]:
    """The configuration and processor of a tiny GLPN."""
    encoder = {"depths": [1] * 4, "hidden_sizes": [8, 8, 16, 16], "num_attention_heads": [1] * 4}
    return hf.GLPNConfig(**encoder, decoder_hidden_size=8, initializer_range=0.12), hf.GLPNImageProcessorPil()


def zoedepth() -> tuple[Any, Any]:
    """The configuration and processor of a tiny ZoeDepth with two heads, like Intel/zoedepth-nyu-kitti."""
    backbone = hf.BeitConfig(**VIT, **STAGES, intermediate_size=32, image_size=384, use_relative_position_bias=True)
    heads = [
        {"name": name, "n_bins": 64, "min_depth": 0.001, "max_depth": far} for name, far in (("nyu", 10), ("kitti", 80))
    ]
    router = {
        "num_patch_transformer_layers": 4,
        "patch_transformer_hidden_size": 128,
        "patch_transformer_intermediate_size": 32,
        "patch_transformer_num_attention_heads": 2,
    }
    sizes = {"bottleneck_features": 16, "num_relative_features": 8, "bin_embedding_dim": 8}
    config = hf.ZoeDepthConfig(backbone_config=backbone, bin_configurations=heads, **router, **sizes, **NECK)
    return config, hf.ZoeDepthImageProcessorPil(ensure_multiple_of=32, size={"height": 256, "width": 256})


def depth_pro() -> tuple[Any, Any]:
    """The configuration of a tiny Depth Pro that estimates the field of view, and its processor's settings."""
    encoders = {f"{part}_model_config": dinov2(64, 16) for part in ("image", "patch", "fov")}
    features = {
        "intermediate_hook_ids": [1, 0],
        "intermediate_feature_dims": [16, 16],
        "scaled_images_feature_dims": [16] * 3,
    }
    head = {"fusion_hidden_size": 16, "use_fov_model": True, "num_fov_head_layers": 1, "initializer_range": 0.06}
    config = hf.DepthProConfig(patch_size=64, merge_padding_value=0, **encoders, **features, **head)
    return config, {"image_processor_type": "DepthProImageProcessor", "size": {"height": 256, "width": 256}}


BUILDERS: list[Callable[[], tuple[Any, Any]]] = [depth_anything, dpt, dinov2_dpt, glpn, zoedepth, depth_pro]
FAMILIES = {build.__name__: build for build in BUILDERS}


def save_checkpoint(family: str, folder: Path) -> Path:
    """Save one of `FAMILIES` as a transformers checkpoint in this folder, and return the folder."""
    config, processor = FAMILIES[family]()
    torch.manual_seed(0)
    model = hf.AutoModelForDepthEstimation.from_config(config)
    # Random weights would otherwise end in a silent ReLU, or in a field of view of 0.
    if config.model_type == "dpt":
        model.head.head[-2].bias.data.fill_(50)
    if config.model_type == "depth_pro":
        model.head.layers[-2].bias.data.fill_(500)
        model.fov_model.head.layers[-1].bias.data.fill_(60)
    model.save_pretrained(folder)
    if isinstance(processor, dict):
        write_json(folder / "preprocessor_config.json", processor)
    else:
        processor.save_pretrained(folder)
    return folder


def save_marigold(folder: Path) -> Path:
    """Save a tiny Marigold pipeline in this folder, and return the folder."""
    import diffusers

    library: Any = diffusers
    torch.manual_seed(0)
    widths = {"norm_num_groups": 4, "layers_per_block": 1}
    unet = library.UNet2DConditionModel(
        in_channels=8,
        block_out_channels=(8, 8),
        down_block_types=("DownBlock2D",) * 2,
        up_block_types=("UpBlock2D",) * 2,
        cross_attention_dim=32,
        attention_head_dim=2,
        **widths,
    )
    blocks = {"down_block_types": ("DownEncoderBlock2D",) * 4, "up_block_types": ("UpDecoderBlock2D",) * 4}
    vae = library.AutoencoderKL(block_out_channels=(8,) * 4, **blocks, **widths)
    text = hf.CLIPTextModel(
        hf.CLIPTextConfig(**VIT, intermediate_size=32, vocab_size=8, bos_token_id=0, eos_token_id=1)
    )
    tokenizer = hf.CLIPTokenizer(vocab={"<|startoftext|>": 0, "<|endoftext|>": 1}, merges=[], model_max_length=8)
    defaults = {"prediction_type": "depth", "default_denoising_steps": 2, "default_processing_resolution": 248}
    library.MarigoldDepthPipeline(unet, vae, library.DDIMScheduler(), text, tokenizer, **defaults).save_pretrained(
        folder
    )
    return folder
