"""Write the files in tests/golden from the reference implementations."""

import argparse

import adapter_training
import captions
import decoders
import hunyuan_model
import hunyuan_results
import opensora_encoders
import qwen3
import shapes
import text_model
import torch
import vocabularies
import wan_encoders
import wan_model
import wan_sampling
import wan_training
import wan_variants
import weight_files
import whisper_model
from common import GOLDEN, save_tensors


def write_types() -> None:
    """Write the numbers 0 to 5 in every type, with the safetensors library."""
    types = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float8_e4m3fn float8_e5m2 float16 bfloat16 float32"
    tensors = {name: torch.arange(6.0).view(2, 3).to(getattr(torch, name)) for name in [*types.split(), "float64"]}
    save_tensors(GOLDEN / "types.safetensors", tensors | {"scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3)})


# The model comes first, since the others load it.
PARTS = {
    "model": wan_model.write_model,
    "forward": wan_training.write_forward,
    "training": wan_training.write_training,
    "methods": adapter_training.write_adapter_training,
    "samples": wan_sampling.write_samples,
    "sampler": wan_sampling.write_sampler,
    "wan_variants": wan_variants.write_variants,
    "umt5": wan_encoders.write_umt5,
    "vae": wan_encoders.write_vae,
    "cleaning": captions.write_cleaning,
    "tokens": captions.write_tokens,
    "opensora": opensora_encoders.write_encoders,
    "opensora-released": opensora_encoders.write_released,
    "vocabularies": vocabularies.write_vocabularies,
    "decoders": decoders.write_decoders,
    "smollm2": decoders.write_released,
    "text_model": text_model.write_text_model,
    "qwen3": qwen3.write_qwen3,
    "hunyuan_model": hunyuan_model.write_model,
    "hunyuan_gradients": hunyuan_results.write_gradients,
    "hunyuan_encodings": hunyuan_results.write_encodings,
    "hunyuan_samples": hunyuan_results.write_samples,
    "hunyuan_shapes": hunyuan_model.write_shapes,
    "whisper": whisper_model.write_whisper,
    "types": write_types,
    "pickles": weight_files.write_pickles,
    "original_names": weight_files.write_renamings,
    "shapes": shapes.write_shapes,
}


def main() -> None:
    """Write the parts named on the command line, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(PARTS))
    chosen = parser.parse_args().parts
    torch.set_num_threads(1)
    for name, write in PARTS.items():
        if name in chosen or not chosen:
            write()


if __name__ == "__main__":
    main()
