# libFuzzer comes with clang, so these link only in the preset "quick". See docs/contributing/development.md.

set(weights "${PROJECT_SOURCE_DIR}/engine/weights")
add_library(danlu_fuzzed_readers OBJECT EXCLUDE_FROM_ALL
    "${weights}/file_contents.cpp" "${weights}/safetensors_header.cpp" "${weights}/gguf/gguf.cpp"
    "${weights}/pickle/state_dict.cpp"
    "${weights}/pickle/torch_reader.cpp" "${weights}/pickle/unpickler.cpp" "${weights}/pickle/zip_directory.cpp")
set_target_properties(danlu_fuzzed_readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(danlu_fuzzed_readers PUBLIC "${PROJECT_BINARY_DIR}/include/weights")
target_link_libraries(danlu_fuzzed_readers PUBLIC danlu_job LibTorch::LibTorch)
target_precompile_headers(danlu_fuzzed_readers PRIVATE <ATen/ATen.h> <nlohmann/json.hpp>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
    target_compile_options(danlu_fuzzed_readers PRIVATE -O1 -g1 -D_GLIBCXX_ASSERTIONS ${sanitizers})
    target_link_options(danlu_fuzzed_readers INTERFACE ${sanitizers})
endif()

foreach(format safetensors pickle gguf)
    add_executable(fuzz-${format} EXCLUDE_FROM_ALL fuzz_${format}.cpp)
    target_link_libraries(fuzz-${format} PRIVATE danlu_fuzzed_readers)
endforeach()
