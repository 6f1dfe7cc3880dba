"""Write CAM++'s pooling as PyTorch 2.0 exports it: a Pad of nothing, and then an AveragePool. It needs only onnx."""

from pathlib import Path

from onnx import TensorProto, helper, save

nodes = [
    helper.make_node("Pad", ["input", "pads"], ["padded"], mode="constant"),
    helper.make_node(
        "AveragePool", ["padded"], ["output"], kernel_shape=[100], strides=[100], pads=[0, 0], ceil_mode=1
    ),
]
graph = helper.make_graph(
    nodes,
    "pooling",
    [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 1, "frames"])],
    [helper.make_tensor_value_info("output", TensorProto.FLOAT, [1, 1, "segments"])],
    [helper.make_tensor("pads", TensorProto.INT64, [6], [0] * 6)],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=7)
save(model, Path(__file__).parents[1] / "golden" / "cosyvoice" / "padded_pooling.onnx")
