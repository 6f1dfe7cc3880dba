# What the kit takes from conda-forge: ONNX Runtime, with the C++ runtime that it needs.
channels: [conda-forge, nodefaults]
dependencies:
  - onnxruntime-cpp=1.24.2=*cpu*
