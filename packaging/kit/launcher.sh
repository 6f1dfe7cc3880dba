#!/usr/bin/env bash
# Starts the kit's program of this name on the PyTorch of the python3 on PATH.
set -euo pipefail
self=$(readlink -f "${BASH_SOURCE[0]}")
home=$(dirname "$(dirname "$self")")
{ read -r torch && read -r glibc; } <"$home/engine/needs.txt"

# refuse ENGLISH CHINESE
refuse() {
    local language=${LANGUAGE:-${LC_ALL:-${LC_MESSAGES:-${LANG:-}}}}
    if [[ $arguments =~ \ --lang[\ =](en|zh)\  ]]; then language=${BASH_REMATCH[1]}; fi
    if [[ $language == zh* ]]; then echo "$2"; else echo "$1"; fi >&2
    exit 2
}
arguments=" $* "

own_glibc=$(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)
printf '%s\n' "$glibc" "$own_glibc" | sort --check=quiet --version-sort ||
    refuse "This kit needs glibc $glibc or newer, but this system has $own_glibc; build the kit on a system as old as this one." \
        "此工具包需要 glibc $glibc 或更高版本，而本系统为 $own_glibc，请在版本同样旧的系统上构建工具包。"

# The window notes which Python suits the kit when it sets a machine up.
python=$(cat "$home/engine/python.txt" 2>/dev/null) || python=python3
mapfile -t found < <("$python" "$home/engine/find_torch.py" 2>/dev/null)
[[ ${found[0]:-} == "$torch" ]] ||
    refuse "This kit needs PyTorch $torch, but the python3 on PATH has ${found[0]:-none}; install that version, or build a kit for this one with ./run kit PYTHON." \
        "此工具包需要 PyTorch $torch，而 PATH 中 python3 的版本为：${found[0]:-未安装}；请安装该版本，或用 ./run kit PYTHON 为现有版本构建工具包。"

# The wheel's libraries go before any other CUDA. An empty or relative entry would stand for the current folder.
path=$(printf '%s/lib:' "${found[@]:1}")
IFS=':;' read -ra inherited <<<"${LD_LIBRARY_PATH:-}"
for folder in "${inherited[@]}"; do
    if [[ $folder == /* ]]; then path+=$folder:; fi
done
LD_LIBRARY_PATH=${path%:} exec "$home/engine/$(basename "$self")" "$@"
