# What ./run and the scripts in this folder share.
# shellcheck shell=bash disable=SC2034  # The scripts that source this file use its variables.

scripts=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
checkout=$(dirname "$scripts")
packaging=$checkout/packaging
cache=${XDG_CACHE_HOME:-${HOME:-$checkout/build}/.cache}/danlu

# localised ENGLISH CHINESE
localised() {
    if [[ ${LANGUAGE:-${LC_ALL:-${LC_MESSAGES:-${LANG:-}}}} == zh* ]]; then echo "$2"; else echo "$1"; fi
}

# On standard error, since several scripts answer with a path on standard output.
say() {
    echo "==> $(localised "$@")" >&2
}

fail() {
    say "$@"
    exit 1
}

# A file's lines, without comments and blank lines.
entries() {
    sed -E 's/[[:space:]]*(#.*)?$//; /^$/d' "$@"
}

# How many compilers the cores and the free RAM can carry. One that reads LibTorch's headers takes up to 2 GB.
parallel_jobs() {
    if [[ -n ${CMAKE_BUILD_PARALLEL_LEVEL:-} ]]; then
        echo "$CMAKE_BUILD_PARALLEL_LEVEL"
        return
    fi
    local cores bytes limit quota period
    cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
    bytes=$(($(sed -nE 's/^MemAvailable: *([0-9]+).*/\1/p' /proc/meminfo) * 1024))
    # A container sees its host's cores and RAM.
    limit=$(cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null || true)
    if [[ $limit =~ ^[0-9]+$ ]] && ((limit < bytes)); then bytes=$limit; fi
    if read -r quota period 2>/dev/null </sys/fs/cgroup/cpu.max && [[ $quota != max ]] && ((quota / period < cores)); then
        cores=$(((quota + period - 1) / period))
    fi
    local by_memory=$((bytes >> 31))
    echo $((by_memory < 1 ? 1 : by_memory < cores ? by_memory : cores))
}

# configure_in BUILD_FOLDER TORCH_PREFIX [CMAKE_OPTION...]
configure_in() {
    # CMake refuses the cache of a checkout that has moved, and keeps libraries that it found in another environment.
    if [[ -f $1/build.ninja ]] &&
        grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$checkout" "$1/CMakeCache.txt" &&
        grep -qsxF "DANLU_TORCH_PREFIX:PATH=$2" "$1/CMakeCache.txt"; then
        return
    fi
    rm -f "$1/build.ninja"
    # CMake looks for libraries along PATH, where an active conda environment would put its own Qt and FFmpeg first.
    PATH=/usr/bin:$PATH cmake -S "$checkout" -B "$1" --preset default --fresh "-DDANLU_TORCH_PREFIX=$2" "${@:3}" >&2
}

# Prints a Python that has pip, for the kit's downloads.
kit_python() {
    [[ -x $cache/kit/pip/bin/pip ]] || /usr/bin/python3 -m venv --clear "$cache/kit/pip"
    echo "$cache/kit/pip/bin/python3"
}

# Changes whenever the engine's sources do.
engine_sources_id() (
    cd "$checkout" || exit
    find engine translations/messages -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c 1-16
)
