# One imported target for LibTorch with CUDA and NCCL. find_package(Torch) would add stray libraries and rpaths.

set(DANLU_TORCH_PREFIX "$ENV{DANLU_TORCH_PREFIX}" CACHE PATH "The environment that holds LibTorch, CUDA and NCCL")
if(NOT EXISTS "${DANLU_TORCH_PREFIX}/lib/libtorch_cuda.so")
    message(FATAL_ERROR "No LibTorch with CUDA at '${DANLU_TORCH_PREFIX}'. Use ./run build, or set DANLU_TORCH_PREFIX.")
endif()

block()
    set(prefix "${DANLU_TORCH_PREFIX}")
    add_library(LibTorch::LibTorch INTERFACE IMPORTED)
    target_compile_definitions(LibTorch::LibTorch INTERFACE USE_DISTRIBUTED USE_C10D_NCCL USE_C10D_GLOO)
    target_include_directories(LibTorch::LibTorch INTERFACE
        "${prefix}/include" "${prefix}/include/torch/csrc/api/include" "${prefix}/targets/x86_64-linux/include")
    target_link_libraries(LibTorch::LibTorch INTERFACE
        "${prefix}/lib/libtorch_cpu.so" "${prefix}/lib/libc10.so" "${prefix}/lib/libc10_cuda.so"
        "${prefix}/lib/libnccl.so" "${prefix}/lib/libcudart.so"
        # It registers the CUDA kernels when loaded, whether or not a symbol of it is used.
        "-Wl,--push-state,--no-as-needed,${prefix}/lib/libtorch_cuda.so,--pop-state"
        # LibTorch needs a newer C++ runtime than the distribution's.
        "${prefix}/lib/libstdc++.so.6")
    # A PyTorch wheel has only fmt's headers.
    if(EXISTS "${prefix}/lib/libfmt.so")
        target_link_libraries(LibTorch::LibTorch INTERFACE "${prefix}/lib/libfmt.so")
    else()
        target_compile_definitions(LibTorch::LibTorch INTERFACE FMT_HEADER_ONLY)
    endif()
endblock()
