# Every operator of a simulated card passes through here, so it is optimised in every preset.
danlu_layer(simulator USES danlu_parallel LibTorch::LibTorch)
target_compile_options(danlu_simulator PRIVATE -O2)
