"""Add up a log of operations, from either stack, by kind of work."""

import math
from collections import Counter
from typing import Any

KINDS = ("attention", "products", "other")
PRODUCTS = {"mm": ("self", "mat2"), "addmm": ("mat1", "mat2"), "addmm_": ("mat1", "mat2"), "bmm": ("self", "mat2")}
# These touch no data, though their schemas do not say so.
WITHOUT_TRAFFIC = ("empty", "new_empty", "_unsafe_view", "_local_scalar_dense")
OVERWRITING = ("copy_", "zero_", "fill_", "fused", "byte_product")


def flops_of(name: str, arguments: dict[str, Any]) -> float:
    """Count products. Attention's backward has five, since it computes the scores again; its forward has two."""
    if name in PRODUCTS:
        left, right = (arguments[each]["shape"] for each in PRODUCTS[name])
        return 2 * math.prod(left) * right[-1]
    if name == "byte_product":
        return 2 * math.prod(arguments["left"]["shape"]) * arguments["right"]["shape"][0]
    if "attention" in name:
        pairs = math.prod(arguments["query"]["shape"]) * arguments["key"]["shape"][2]
        return (10 if "backward" in name else 4) * pairs
    return 0


def bytes_of(name: str, operation: dict[str, Any]) -> int:
    """Count each operand once, and one that is updated in place twice."""
    arguments = operation["arguments"]
    is_view = operation["new_bytes"] == 0 and not any(argument["written"] for argument in arguments.values())
    if is_view or name.startswith(WITHOUT_TRAFFIC):
        return 0
    overwrites = name in OVERWRITING or "out" in arguments or arguments.get("beta", {}).get("value") == 0
    return operation["new_bytes"] + sum(
        argument["bytes"] * (2 if argument["written"] and not overwrites else 1) for argument in arguments.values()
    )


def tally(operations: list[dict[str, Any]]) -> dict[str, Counter[str]]:
    """Return the seconds, FLOPs and bytes of each kind."""
    totals: dict[str, Counter[str]] = {kind: Counter() for kind in KINDS}
    for operation in operations:
        name = operation["name"].split("::")[1]
        kind = "attention" if "attention" in name else "products" if name in (*PRODUCTS, "byte_product") else "other"
        flops = flops_of(name, operation["arguments"])
        totals[kind].update(seconds=operation["seconds"], flops=flops, bytes=bytes_of(name, operation))
    return totals
