danlu_tensor_layer(nn USES danlu_base danlu_weights PRIVATE "${DANLU_TORCH_PREFIX}/lib/libnvrtc.so")

# The fused CPU kernels, once for each instruction set, and optimised in every preset. The engine picks one at run time.
set(flags_for_4 "")
set(flags_for_8 -mavx2 -mfma)
set(flags_for_16 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
get_target_property(sources danlu_nn SOURCES)
list(FILTER sources EXCLUDE REGEX "/cpu_(team|adamw8|int8_product)\\.cpp$")
set_property(TARGET danlu_nn PROPERTY SOURCES ${sources})
foreach(lanes IN ITEMS 4 8 16)
    add_library(danlu_kernels_${lanes} OBJECT kernels/cpu_team.cpp kernels/cpu_adamw8.cpp kernels/cpu_int8_product.cpp)
    target_include_directories(danlu_kernels_${lanes} PRIVATE "${PROJECT_BINARY_DIR}/include/nn" "${PROJECT_BINARY_DIR}/include/weights")
    target_compile_definitions(danlu_kernels_${lanes} PRIVATE DANLU_LANES=${lanes})
    target_compile_options(danlu_kernels_${lanes} PRIVATE -O2 -fno-math-errno ${flags_for_${lanes}})
    # Clang's flatten attribute stops short of the kernels' lambdas.
    target_compile_options(danlu_kernels_${lanes} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -inline-threshold=5000>")
    target_sources(danlu_nn PRIVATE $<TARGET_OBJECTS:danlu_kernels_${lanes}>)
endforeach()
set_source_files_properties(kernels/cpu_adamw8.cpp kernels/cpu_int8_product.cpp
                            PROPERTIES COMPILE_OPTIONS -O3 SKIP_UNITY_BUILD_INCLUSION ON)

# The same arithmetic as a string literal, for NVRTC.
set(cuda_source "")
foreach(header IN ITEMS ../weights/gguf/blocks.h kernels/call.h kernels/cuda_form.h kernels/arithmetic.h kernels/cuda_team.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    string(APPEND cuda_source "${text}")
endforeach()
string(REPLACE "#pragma once" "" cuda_source "${cuda_source}")
file(CONFIGURE OUTPUT cuda_source.inc CONTENT "R\"cuda(@cuda_source@)cuda\"\n" @ONLY)
set_property(SOURCE kernels/cuda_launch.cpp PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
set_property(SOURCE kernels/cuda_launch.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
