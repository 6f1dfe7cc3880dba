#!/usr/bin/env bash
# Starts an engine that another computer sent, with that computer's glibc and libraries, on the runtime that is here.
# The loader lies beside the engine, which finds its resources from the folder of the running program.
set -euo pipefail
home=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
GCONV_PATH=$home/lib/gconv LIBHEIF_PLUGIN_PATH=$home/lib/libheif/plugins \
    exec "$home/engine/ld-linux-x86-64.so.2" --argv0 danlu-cli \
    --library-path "$home/lib:$home/runtime/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$home/engine/danlu-cli.elf" "$@"
