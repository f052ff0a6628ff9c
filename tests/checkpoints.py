"""Real depth architectures, small and with seeded random weights."""

import torch
import transformers as hf

STAGES = {"out_indices": [1, 2, 3, 4], "reshape_hidden_states": False}
VIT = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
NECK = {"neck_hidden_sizes": [8, 8, 16, 16], "fusion_hidden_size": 16, "initializer_range": 0.12}


def dinov2():
    return hf.Dinov2Config(**VIT, **STAGES, image_size=518, patch_size=14)


def depth_anything():
    config = hf.DepthAnythingConfig(
        backbone_config=dinov2(),
        reassemble_hidden_size=32,
        head_hidden_size=8,
        depth_estimation_type="metric",
        max_depth=80,
        **NECK,
    )
    size = {"height": 266, "width": 266}
    return config, hf.DPTImageProcessorPil(size=size, keep_aspect_ratio=True, ensure_multiple_of=14)


def dpt():
    config = hf.DPTConfig(**VIT, **NECK, intermediate_size=32, image_size=192, backbone_out_indices=[0, 1, 2, 3])
    return config, hf.DPTImageProcessorPil(size={"height": 192, "width": 192})


def dinov2_dpt():
    config = hf.DPTConfig(backbone_config=dinov2(), **NECK)
    return config, hf.DPTImageProcessorPil(do_resize=False, do_pad=True, size_divisor=14)


def glpn():
    config = hf.GLPNConfig(
        depths=[1] * 4,
        hidden_sizes=[8, 8, 16, 16],
        num_attention_heads=[1] * 4,
        decoder_hidden_size=8,
        initializer_range=0.12,
    )
    return config, hf.GLPNImageProcessorPil()


def zoedepth():
    backbone = hf.BeitConfig(**VIT, **STAGES, intermediate_size=32, image_size=384, use_relative_position_bias=True)
    config = hf.ZoeDepthConfig(
        backbone_config=backbone, bottleneck_features=16, num_relative_features=8, bin_embedding_dim=8, **NECK
    )
    return config, hf.ZoeDepthImageProcessorPil(ensure_multiple_of=32)


FAMILIES = {build.__name__: build for build in (depth_anything, dpt, dinov2_dpt, glpn, zoedepth)}


def save_checkpoint(family, folder):
    config, processor = FAMILIES[family]()
    torch.manual_seed(0)
    model = hf.AutoModelForDepthEstimation.from_config(config)
    if config.model_type == "dpt":
        model.head.head[-2].bias.data.fill_(50)  # or its last ReLU may silence it
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
