"""Llama's, Qwen2's and Qwen3's logits, loss and gradients from transformers."""

import torch
from common import GOLDEN, generator, randomise, save_json, save_tensors
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from vocabularies import TEXTS, cases

FOLDER = GOLDEN / "llama"
SIZES = {
    "vocab_size": 30,
    "hidden_size": 12,
    "intermediate_size": 20,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "rms_norm_eps": 0.01,
    "rope_theta": 50.0,
}
STRETCH = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 32}
CONFIGS = {
    "llama": SIZES | {"model_type": "llama", "rope_scaling": STRETCH | {"rope_type": "llama3"}},
    "qwen2": SIZES | {"model_type": "qwen2", "tie_word_embeddings": True},
    "qwen3": SIZES | {"model_type": "qwen3"},
}
RELEASED = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_decoders() -> None:
    """Write each small model's weights, and its results for the next token of two random texts."""
    save_json(FOLDER / "configs.json", CONFIGS)
    ids = torch.randint(SIZES["vocab_size"], (2, 11), generator=generator("ids"))
    for name, config in CONFIGS.items():
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**config))
        randomise(model)
        result = model(ids, labels=ids)
        torch.autograd.backward(result.loss)
        tensors = {"ids": ids, "logits": result.logits, "loss": result.loss}
        for key, weight in model.named_parameters():
            tensors |= {key: weight, f"grad.{key}": weight.grad}
        save_tensors(FOLDER / f"{name}.safetensors", tensors)


@torch.no_grad()
def write_released() -> None:
    """Write a released model's ids, and for one text a sample of its hidden states and logits."""
    tokenizer = AutoTokenizer.from_pretrained(RELEASED)
    model = AutoModelForCausalLM.from_pretrained(RELEASED, dtype=torch.float32)
    text = "<|im_start|>user\nA red fox runs through 12 cm of snow. 一只狐狸 \U0001f98a<|im_end|>"
    result = model(tokenizer(text, return_tensors="pt").input_ids, output_hidden_states=True)
    save_json(FOLDER / "smollm2.json", {"text": text, "cases": cases(tokenizer, TEXTS)})
    save_tensors(
        FOLDER / "smollm2.safetensors",
        {"third_last": result.hidden_states[-3][..., ::4], "logits": result.logits[..., ::400]},
    )
