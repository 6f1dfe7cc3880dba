"""Write a background-removal network with BiRefNet's input and output, whose subject is whatever is red.

It needs only onnx. The logit is 20 times red less green, less 10, once ImageNet's normalisation is undone.
"""

from pathlib import Path

from onnx import checker, parser, save

MEAN = (0.485, 0.456)
DEVIATION = (0.229, 0.224)

model = parser.parse_model(f"""
<ir_version: 8, opset_import: ["" : 17]>
subject (float[1, 3, 32, 32] input_image) => (float[1, 1, 32, 32] output_image) {{
    weight = Constant <value = float[1, 3, 1, 1] {{{20 * DEVIATION[0]}, {-20 * DEVIATION[1]}, 0.0}}> ()
    bias = Constant <value = float[1] {{{20 * (MEAN[0] - MEAN[1]) - 10}}}> ()
    output_image = Conv(input_image, weight, bias)
}}
""")
checker.check_model(model)
folder = Path(__file__).parents[1] / "golden" / "subject_network"
folder.mkdir(exist_ok=True)
save(model, folder / "model.onnx")
