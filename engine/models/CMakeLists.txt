pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
# Only shared/onnx.cpp includes ONNX Runtime's headers.
danlu_tensor_layer(models USES danlu_adapters danlu_tokenizers danlu_weights danlu_dataset
                   PRIVATE PkgConfig::yaml "${DANLU_TORCH_PREFIX}/lib/libonnxruntime.so")

# The catalogue sees every family's files.h, so that a family needs only its line in the list there.
file(GLOB family_headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" families/*/files.h)
list(TRANSFORM family_headers REPLACE "^.+$" "#include \"models/\\0\"")
list(JOIN family_headers "\n" family_includes)
file(CONFIGURE OUTPUT generated/family_headers.h CONTENT "#pragma once\n\n@family_includes@\n" @ONLY)
target_include_directories(danlu_models PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
