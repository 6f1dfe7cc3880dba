#!/usr/bin/env bash
# usage: link-prefix.sh [PYTHON]
# Lays out links to that Python's PyTorch wheel, or else to a pinned one, as DANLU_TORCH_PREFIX wants them. Prints the
# folder, whose version.txt names the wheel.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

pinned=torch==2.11.0
tools=$(kit_python)
python=${1:-}
if [[ -z $python ]]; then
    python=$cache/kit/$pinned/bin/python3
    if [[ ! -e $cache/kit/$pinned/.complete ]]; then
        say "Installing $pinned with pip (about 5 GB)." "即将用 pip 安装 $pinned（约 5 GB）。"
        "$tools" -m venv --clear "$cache/kit/$pinned"
        "$python" -m pip install --no-compile "$pinned" numpy >&2
        touch "$cache/kit/$pinned/.complete"
    fi
fi

mapfile -t found < <("$python" "$packaging/kit/find_torch.py")
[[ ${found[0]:-} =~ \+cu([0-9]{2})([0-9])$ && ${#found[@]} -gt 2 ]] ||
    fail "$python has no PyTorch wheel for CUDA; install one with: $python -m pip install $pinned" \
        "$python 中没有 CUDA 版的 PyTorch，请先安装：$python -m pip install $pinned"
major=${BASH_REMATCH[1]}
minor=${BASH_REMATCH[2]}

# The wheels hold all of CUDA's headers but these.
headers=$cache/kit/cuda-headers-$major.$minor
if [[ ! -e $headers/.complete ]]; then
    wheels=("nvidia-cuda-crt==$major.$minor.*" "nvidia-cuda-cccl==$major.$minor.*")
    ((major > 12)) || wheels=("nvidia-cuda-nvcc-cu12==12.$minor.*" "nvidia-cuda-cccl-cu12==12.$minor.*")
    "$tools" -m pip install --quiet --no-deps --upgrade --target "$headers" "${wheels[@]}" >&2
    touch "$headers/.complete"
fi
onnx=$("$scripts/install-environment.sh" "$packaging/kit/kit-environment.yml")

prefix=$cache/kit/prefix-$(echo "${found[*]} $onnx" | sha256sum | cut -c 1-12)
if [[ ! -e $prefix/version.txt ]]; then
    cuda_headers=$prefix/targets/x86_64-linux/include
    mkdir -p "$prefix/include" "$prefix/lib" "$cuda_headers"
    shopt -s nullglob
    ln -sft "$prefix/include" "${found[1]}"/include/* "$onnx/include/onnxruntime"
    ln -sft "$prefix/lib" "${found[1]}"/lib/lib{c10,c10_cuda,torch_cpu,torch_cuda}.so \
        "$onnx"/lib/{libonnxruntime.so*,libstdc++.so.6,libgcc_s.so.1}
    for folder in "${found[@]:2}" "$headers"/nvidia/*; do
        for header in "$folder"/include/*; do ln -sft "$cuda_headers" "$header"; done
        for library in "$folder"/lib/lib{cudart,nvrtc,nccl}.so.*; do
            ln -sf "$library" "$prefix/lib/$(basename "${library%.so.*}").so"
        done
    done
    printf '%s/lib\n' "${found[@]:1}" | paste -sd : >"$prefix/library-path.txt"
    echo "${found[0]}" >"$prefix/version.txt"
fi
echo "$prefix"
