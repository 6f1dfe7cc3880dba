#!/usr/bin/env bash
# Builds a small FFmpeg from the source of this system's own package, once, and prints the folder of its libraries.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

mapfile -t options < <(entries "$packaging/kit/ffmpeg-options.txt")
version=$(dpkg-query --show --showformat='${source:Version}' libavcodec-dev)
prefix=$cache/kit/ffmpeg-$(echo "$version ${options[*]}" | sha256sum | cut -c 1-12)

# Into the current folder. Lists of its own spare the system's, and need no root.
fetch_source() {
    mkdir -p lists/partial parts
    # shellcheck disable=SC2016  # These are apt's variables.
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' "Identifier: Packages" |
        grep -F -f <(apt-cache madison libavcodec-dev | awk '{ print $5 }') | sort -u >sources.list
    local apt=(apt-get -o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/parts"
        -o "Dir::State::Lists=$PWD/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o APT::Sandbox::User=)
    "${apt[@]}" update && "${apt[@]}" source "ffmpeg=$version"
}

if [[ ! -e $prefix/.complete ]]; then
    say "Building a small FFmpeg $version." "正在构建精简版 FFmpeg $version……"
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    fetch_source >&2 ||
        fail "apt cannot fetch the source of FFmpeg $version; update the system's packages, then run this again." \
            "apt 无法获取 FFmpeg $version 的源码，请先更新系统的软件包，再重新运行。"
    cd ffmpeg-*/
    {
        ./configure "--prefix=$prefix" "--cc=ccache gcc" --optflags=-O2 "${options[@]}" >/dev/null
        make --silent "--jobs=$(parallel_jobs)" install-libs
    } >&2
    touch "$prefix/.complete"
fi
echo "$prefix/lib"
