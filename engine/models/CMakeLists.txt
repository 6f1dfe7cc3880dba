pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
# Only CosyVoice's onnx.cpp includes ONNX Runtime's headers.
danlu_tensor_layer(models USES danlu_adapters danlu_tokenizers danlu_weights danlu_dataset
                   PRIVATE PkgConfig::yaml "${DANLU_TORCH_PREFIX}/lib/libonnxruntime.so")
