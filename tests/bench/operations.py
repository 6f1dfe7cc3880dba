"""Log PyTorch's operations in the form of operation_log.cpp."""

import math
import time
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode


def distinct_bytes(value: Any) -> int:
    """Count what is broadcast once."""
    if isinstance(value, list | tuple):
        return sum(distinct_bytes(each) for each in value)
    if not isinstance(value, Tensor):
        return 0
    sizes = (size for size, stride in zip(value.shape, value.stride(), strict=True) if stride != 0)
    return value.element_size() * math.prod(sizes)


class OperationLog(TorchDispatchMode):
    """Sees each operation below autograd, but not those that a kernel calls itself."""

    def __init__(self) -> None:
        super().__init__()
        self.operations: list[dict[str, Any]] = []

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        schema = operation._schema
        given = dict(zip((argument.name for argument in schema.arguments), args, strict=False)) | (kwargs or {})
        arguments = {}
        for argument in schema.arguments:
            value = given.get(argument.name, argument.default_value)
            entry = {"bytes": distinct_bytes(value), "written": argument.is_write}
            if isinstance(value, Tensor):
                entry["shape"] = list(value.shape)
            elif isinstance(value, int | float):
                entry["value"] = value
            arguments[argument.name] = entry
        start = time.thread_time()
        result = operation(*args, **(kwargs or {}))
        seconds = time.thread_time() - start
        new_bytes = 0 if any(each.alias_info for each in schema.returns) else distinct_bytes(result)
        self.operations.append(
            {"name": schema.name, "arguments": arguments, "new_bytes": new_bytes, "seconds": seconds}
        )
        return result


def imitate_cuda_kernels() -> None:
    """Make the meta device move what a GPU does, where it would otherwise take an operation apart."""

    class OnePassNorm(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
            context.save_for_backward(x)
            return x * weight

        @staticmethod
        def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
            return gradient * context.saved_tensors[0], None

    def attend(query: Tensor, key: Tensor, value: Tensor, **_: Any) -> Tensor:
        return torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(query, key, value)[0]

    torch.nn.functional.rms_norm = lambda x, _shape, weight, _eps: OnePassNorm.apply(x, weight)
    torch.nn.functional.scaled_dot_product_attention = attend
