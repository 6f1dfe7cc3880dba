"""Write tests/golden/quantised from comfy-kitchen, bitsandbytes and gguf. It needs environment-images.yml."""

import json

import gguf
import numpy as np
import torch
from bitsandbytes import functional as bnb
from comfy_kitchen.backends.eager import quantization as kitchen
from common import GOLDEN, generator, normal, save_tensors
from torch import Tensor

FOLDER = GOLDEN / "quantised"
BLOCK_TYPES = ("Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K")


def convrot(weight: Tensor) -> dict[str, Tensor]:
    """Write a file as ComfyUI's, with a layer for each of two sizes of group, and give what they compute."""
    x = normal("x", 3, weight.shape[1])
    x[:, 5] *= 30
    stored, results = {}, {"x": x}
    for group in (256, 64):
        values, scales = kitchen.quantize_int8_convrot_weight(weight, group)
        description = json.dumps({"format": "int8_tensorwise", "convrot": True, "convrot_groupsize": group})
        stored[f"by{group}.weight"] = values
        stored[f"by{group}.weight_scale"] = scales
        stored[f"by{group}.comfy_quant"] = torch.tensor(list(description.encode()), dtype=torch.uint8)
        results[f"by{group}.first_rows"] = kitchen.dequantize_int8_convrot_weight(values, scales, group)[:2]
        results[f"by{group}.y"] = kitchen.int8_linear(x, values, scales, None, torch.float32, True, group)
    save_tensors(FOLDER / "convrot.safetensors", stored)
    return results


def nf4(weight: Tensor) -> dict[str, Tensor]:
    """Give the codes, the scales and their values."""
    codes, state = bnb.quantize_4bit(weight, blocksize=64, quant_type="nf4", compress_statistics=False)
    return {"nf4.codes": codes, "nf4.scales": state.absmax, "nf4.values": bnb.dequantize_4bit(codes, state)}


def blocks(weight: Tensor) -> dict[str, Tensor]:
    """Write a GGUF file with random blocks of each type, and with what ComfyUI's converter does to shapes."""
    writer = gguf.GGUFWriter(FOLDER / "blocks.gguf", "wan")
    writer.add_array("notes", ["two", "words"])
    results = {}
    for name in BLOCK_TYPES:
        kind = gguf.GGMLQuantizationType[name]
        # Without this bit, any two bytes are an fp16 number below 2.
        pairs = torch.randint(1 << 15, (2, gguf.GGML_QUANT_SIZES[kind][1]), generator=generator(name)) * 2
        pairs += torch.randint(2, pairs.shape, generator=generator(name + " low"))
        data = (pairs.numpy() & 0xBFFF).astype(np.uint16).view(np.uint8)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=kind)
        results[name] = torch.from_numpy(gguf.dequantize(data, kind))
    eight, brain = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.BF16
    rounded = gguf.quantize(weight.numpy(), eight)
    writer.add_tensor("reshaped.weight", rounded, raw_dtype=eight)
    writer.add_array("comfy.gguf.orig_shape.reshaped.weight", [weight.numel() // 16, 16])
    small = weight[0, :24].reshape(2, 3, 1, 2, 2)
    writer.add_tensor("F32.weight", small.numpy())
    writer.add_tensor("F16.weight", small.flatten(1).half().numpy())
    writer.add_tensor("BF16.weight", gguf.quantize(small.flatten(1).numpy(), brain), raw_dtype=brain)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return results | {"q8_0.bytes": torch.from_numpy(rounded)}


def main() -> None:
    """Write all three files."""
    weight = normal("weight", 16, 256).bfloat16()
    results = {"weight": weight} | convrot(weight.float()) | nf4(weight[:4].float()) | blocks(weight[:2].float())
    save_tensors(FOLDER / "results.safetensors", results)


if __name__ == "__main__":
    main()
