# Only cosyvoice/onnx.cpp includes ONNX Runtime's headers.
danlu_tensor_layer(models USES danlu_nn danlu_text danlu_weights danlu_dataset
                   PRIVATE "${DANLU_TORCH_PREFIX}/lib/libonnxruntime.so")
