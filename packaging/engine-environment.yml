# LibTorch, CUDA and NCCL for danlu-cli. It also runs with no GPU. Changing a line makes ./run install a new environment.
channels: [conda-forge, nodefaults]
dependencies:
  - libtorch=2.10.0=cuda129*  # sm_50 to sm_120
  - cuda-version=12.9
  - nccl=2.32.3.1
  - mkl=2025.3.1
  - fmt=12.1.0
  - onnxruntime-cpp=1.24.2=*cpu*  # CosyVoice's speech tokenizer and speaker encoder
  # Headers that LibTorch's CUDA headers include.
  - cuda-crt-dev_linux-64=12.9.86
  - cuda-cudart-dev=12.9.79
  - cuda-nvml-dev=12.9.79
  - cuda-nvrtc-dev=12.9.86
  - libcublas-dev=12.9.2.10
  - libcusolver-dev=11.7.5.82
  - libcusparse-dev=12.5.10.65
