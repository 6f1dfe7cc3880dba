"""One rank of a peer, for compare.py. It takes a command and a request in JSON, as bench-step does.

The peer "diffusers" is diffusers or transformers with PEFT, checkpointing and, on several ranks, FSDP2. "tuned" adds
fused AdamW and a contiguous residual stream, and "compiled" torch.compile as well. "zero2" and "zero3" are DeepSpeed's.
"torchao" is "tuned" with that library's int8 products in the frozen layers.
"""

import gc
import json
import os
import resource
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import torch
from cases import Case
from operations import OperationLog, imitate_cuda_kernels
from peer_models import LORA_TARGETS, blocks_of, build_loss, build_model
from peft import LoKrConfig, LoraConfig, inject_adapter_in_model

Request = dict[str, Any]
Step = Callable[[], None]
RANK = int(os.environ.get("RANK", "0"))
LEARNING_RATE = 1e-4


def add_adapter(model: Any, request: Request, targets: str) -> None:
    """Add PEFT's adapter. A LoKr has whole blocks and a factor of 8, as Danlu's has by default."""
    if request["method"] == "lokr":
        whole = 1_000_000
        config = LoKrConfig(r=whole, alpha=whole, decompose_factor=8, init_weights="lycoris", target_modules=targets)
        inject_adapter_in_model(config, model)
    else:
        rank, is_dora = request["lora_rank"], request["method"] == "dora"
        model.add_adapter(LoraConfig(r=rank, lora_alpha=rank, use_dora=is_dora, target_modules=targets))


def prepare_model(request: Request, case: Case, device: torch.device, dtype: torch.dtype) -> Any:
    """Build the model, with all that the peer does to it before any sharding."""
    torch.manual_seed(0)
    with device:
        # A whole model is trained from fp32 weights, under mixed precision.
        model = build_model(case).to(torch.float32 if request["method"] == "full" else dtype).train()
        if request["method"] != "full":
            model.requires_grad_(requires_grad=False)
            add_adapter(model, request, LORA_TARGETS[case.family])
    if case.family == "text":
        model.gradient_checkpointing_enable({"use_reentrant": False})
    else:
        model.enable_gradient_checkpointing()
    if request["side"] in ("tuned", "compiled", "torchao") and case.family in ("wan", "hunyuan"):
        # Otherwise the residual stream keeps the convolution's transposed layout through every block.
        embedding = model.patch_embedding if case.family == "wan" else model.x_embedder.proj
        embedding.register_forward_hook(lambda _, __, output: output.contiguous(memory_format=torch.channels_last_3d))
    if request["side"] == "torchao":
        from torchao import quantize_
        from torchao.prototype.quantized_training import Int8MixedPrecisionTrainingConfig

        products = Int8MixedPrecisionTrainingConfig(module_swap=True)
        quantize_(model, products, lambda _, name: name.endswith("base_layer"))
    if request["side"] == "compiled":
        for block in blocks_of(case, model):
            block.compile()
    return model


def deepspeed_step(request: Request, model: Any, loss: Callable[[Any], torch.Tensor], dtype: torch.dtype) -> Step:
    """Hand the model to DeepSpeed, with buckets no larger than the model as accelerate's "auto" makes them."""
    import deepspeed

    trained = [weight for weight in model.parameters() if weight.requires_grad]
    bucket = max(weight.numel() for weight in model.parameters())
    buckets = dict.fromkeys(("reduce_bucket_size", "allgather_bucket_size", "stage3_prefetch_bucket_size"), bucket)
    config = {
        "train_micro_batch_size_per_gpu": 1,
        "bf16": {"enabled": dtype == torch.bfloat16},
        "zero_optimization": {"stage": int(request["side"][-1]), **buckets},
    }
    engine = deepspeed.initialize(model=model, optimizer=torch.optim.AdamW(trained, lr=LEARNING_RATE), config=config)[0]

    def step() -> None:
        engine.backward(loss(engine))
        engine.step()

    return step


def build_step(request: Request, device: torch.device) -> Step:
    """Return a function that runs forward, backward and AdamW on one sample."""
    case = Case(**request["case"])
    dtype = torch.float32 if request["device"] == "cpu" and not request["bf16"] else torch.bfloat16
    model = prepare_model(request, case, device, dtype)
    torch.manual_seed(1 + RANK)
    loss = build_loss(replace(case, text_rows=request.get("padded_text_rows", case.text_rows)), device, dtype)
    if request["side"].startswith("zero"):
        return deepspeed_step(request, model, loss, dtype)
    if request["ranks"] > 1:
        from torch.distributed.device_mesh import init_device_mesh
        from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

        mesh = init_device_mesh(device.type, (request["ranks"],))
        for module in [*blocks_of(case, model), model]:
            fully_shard(module, mesh=mesh, mp_policy=MixedPrecisionPolicy(param_dtype=dtype))
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=LEARNING_RATE, fused=request["side"] != "diffusers" or None)
    is_mixed = request["method"] == "full" and dtype == torch.bfloat16

    def step() -> None:
        with torch.autocast(device.type, dtype) if is_mixed else nullcontext():
            value = loss(model)
        value.backward()
        # A count leaves the update out on both sides.
        if device.type != "meta":
            optimizer.step()
        optimizer.zero_grad()
        if device.type == "cuda":
            torch.cuda.synchronize()

    return step


def live_tensor_bytes() -> int:
    """Add up the storage of every tensor that Python can reach."""
    gc.collect()
    sizes = {}
    for item in gc.get_objects():
        if issubclass(type(item), torch.Tensor):
            storage = (item.to_local() if hasattr(item, "to_local") else item).untyped_storage()
            if storage.device.type == "cpu":
                sizes[storage.data_ptr()] = storage.nbytes()
    return sum(sizes.values())


def measure_memory(step: Step, device: torch.device) -> dict[str, int]:
    """Find what lives between steps, and add the allocator's high-water mark during one.

    The profiler misses what Gloo's threads free. All of that is taken off the peak, so any error favours the peer.
    """
    if device.type == "cuda":
        return {"kept_bytes": torch.cuda.memory_allocated(), "peak_bytes": torch.cuda.max_memory_allocated()}
    kept = live_tensor_bytes()
    with torch.profiler.profile(profile_memory=True, acc_events=True) as trace:
        step()
    level = peak = 0
    for event in sorted(trace.profiler.kineto_results.events(), key=lambda event: event.start_ns()):
        if event.name() == "[memory]":
            level += event.nbytes()
            peak = max(peak, level)
    return {"kept_bytes": kept, "peak_bytes": kept + peak - max(level, 0)}


def time_steps(request: Request, device: torch.device) -> dict[str, Any]:
    """Time the steps after one that warms up."""
    step = build_step(request, device)
    result: dict[str, Any] = {"step_seconds": [], "cpu_seconds": []}
    step()
    if device.type == "cuda":
        # The model was built in fp32, which a user's loader does not do.
        torch.cuda.reset_peak_memory_stats()
    for _ in range(request["steps"]):
        wall, cpu = time.perf_counter(), time.process_time()
        step()
        result["step_seconds"].append(time.perf_counter() - wall)
        result["cpu_seconds"].append(time.process_time() - cpu)
    result["resident_bytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return result | (measure_memory(step, device) if request["memory"] else {})


def time_launch(request: Request, device: torch.device) -> dict[str, float]:
    """Time all that comes before the first step, from the start of the process."""
    build_step(request, device)
    return {"seconds": time.time() - request["started"]}


def log_step(request: Request, device: torch.device) -> list[dict[str, Any]]:
    """List the operations of the second step."""
    step = build_step(request, device)
    step()
    with OperationLog() as log:
        step()
    return log.operations


def time_encoder(request: Request, device: torch.device) -> dict[str, float]:
    """Save a VAE of the config that is at the path, and time it on all cores, on clips that are already decoded."""
    from diffusers import AutoencoderKLWan

    vae = AutoencoderKLWan.from_config(AutoencoderKLWan.load_config(request["path"]))
    vae.save_pretrained(request["path"])
    vae.to(device)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    clip = torch.rand(1, 3, *request["clip"], device=device) * 2 - 1
    start = time.perf_counter()
    with torch.no_grad():
        for _ in range(request["clips"]):
            vae.encode(clip).latent_dist.mode().cpu()
    return {"seconds": time.perf_counter() - start}


def main() -> None:
    """Answer one request."""
    command, request = sys.argv[1], json.loads(sys.argv[2])
    torch.set_num_threads(1)
    device = torch.device("cpu") if request["device"] == "cpu" else torch.device("cuda", RANK)
    if command == "count":
        device = torch.device("meta")
        imitate_cuda_kernels()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if request["ranks"] > 1 or request["side"].startswith("zero"):
        backend = "nccl" if device.type == "cuda" else "gloo"
        torch.distributed.init_process_group(backend, request["meeting"], rank=RANK, world_size=request["ranks"])
    work = {"time": time_steps, "launch": time_launch, "encode": time_encoder, "count": log_step, "profile": log_step}
    print(json.dumps(work[command](request, device)), flush=True)
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
