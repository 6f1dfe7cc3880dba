"""Ten steps of PEFT's LoKr and DoRA, and of prodigyopt's Prodigy, on the batches of wan_training.py."""

import torch
from common import GOLDEN, normal, save_tensors
from peft import LoKrConfig, LoraConfig, PeftConfig, inject_adapter_in_model
from prodigyopt import Prodigy
from torch import Tensor
from wan_model import CHANNELS
from wan_training import LEARNING_RATE, LORA_TARGETS, STEPS, WARMUP_STEPS, Batch, draw_batch, load_transformer, predict

# Few layers keep the file small. The group of queries, keys and values is adapted only in part.
FEW_TARGETS = r"blocks\.0\.(attn1\.to_[qv]|attn2\.to_out\.0|ffn\.net\.(0\.proj|2))|blocks\.1\.attn2\.to_k"
# At 1, ten steps would hardly move Prodigy's estimate.
PRODIGY_RATE = 6
RUNS: dict[str, PeftConfig] = {
    "lokr": LoKrConfig(r=1024, alpha=512, decompose_factor=8, target_modules=LORA_TARGETS),
    "lokr_low_rank": LoKrConfig(r=2, alpha=4, decompose_factor=-1, target_modules=FEW_TARGETS),
    "dora": LoraConfig(r=3, lora_alpha=6, use_dora=True, target_modules=FEW_TARGETS),
    "prodigy": LoraConfig(r=2, lora_alpha=4, target_modules=FEW_TARGETS),
}


def adapted_model(config: PeftConfig) -> tuple[torch.nn.Module, dict[str, Tensor]]:
    """Add the adapter with random values, and name its tensors as its files do."""
    model = inject_adapter_in_model(config, load_transformer().requires_grad_(requires_grad=False))
    weights = {
        name.replace(".default", "").replace("vector.weight", "vector"): weight
        for name, weight in model.named_parameters()
        if weight.requires_grad
    }
    for name, weight in weights.items():
        values = normal(name, *weight.shape)
        weight.data.copy_(weight * (1 + 0.1 * values) if weight.dim() == 1 else 0.1 * values)
    return model, weights


def train(run: str, data: Batch) -> dict[str, Tensor]:
    """Return the first and last weights, and each step's loss and norm of the gradients."""
    model, weights = adapted_model(RUNS[run])
    result = {f"initial.{name}": weight.detach().clone() for name, weight in weights.items()}
    if run == "prodigy":
        optimizer = Prodigy(weights.values(), weight_decay=0.01, use_bias_correction=True, safeguard_warmup=True)
    else:
        optimizer = torch.optim.AdamW(weights.values(), weight_decay=0.01)
    group = optimizer.param_groups[0]
    losses, norms, estimates = [], [], []
    for step in range(STEPS):
        group["lr"] = (PRODIGY_RATE if run == "prodigy" else LEARNING_RATE) * min(1, (step + 1) / WARMUP_STEPS)
        _, loss = predict(model, Batch(data.latents[step], data.noise[step], data.sigma[step], data.texts))
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        losses.append(loss.detach())
        norms.append(torch.nn.utils.clip_grad_norm_(weights.values(), 1))
        estimates.append(group.get("d", 1.0))
        optimizer.step()
    result |= {"loss": torch.stack(losses), "grad_norm": torch.stack(norms), "d": torch.tensor(estimates)}
    return result | {f"final.{name}": weight for name, weight in weights.items()}


def write_adapter_training() -> None:
    """Write every run."""
    data = draw_batch("train", (STEPS, 5, CHANNELS, 2, 4, 4), [5, 9, 1, 14, 6])
    tensors = {f"{run}.{name}": tensor for run in RUNS for name, tensor in train(run, data).items()}
    save_tensors(GOLDEN / "wan" / "methods.safetensors", tensors)
