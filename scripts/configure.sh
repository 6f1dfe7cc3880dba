#!/usr/bin/env bash
# Installs what the build needs and configures build/, unless that is done.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

[[ $(uname -sm) == "Linux x86_64" ]] ||
    fail "Danlu builds on x86-64 Linux only; on Windows, use WSL2." "丹炉只能在 x86-64 Linux 上构建；Windows 请使用 WSL2。"

"$scripts/install-packages.sh" "$packaging/debian-packages.txt"
prefix=${DANLU_TORCH_PREFIX:-$("$scripts/install-environment.sh" "$packaging/engine-environment.yml" "9 GB")}

configure_in "$checkout/build" "$prefix"
