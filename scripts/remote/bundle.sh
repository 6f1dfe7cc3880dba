#!/usr/bin/env bash
# usage: bundle.sh ENGINE list
#        bundle.sh ENGINE kit|libraries|engine FILE.tar.gz
# Runs on this computer. It says what can be sent to another machine, or writes one of those parts.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

engine=$(readlink -f "$1")
home=$(dirname "$(dirname "$engine")")
kit=${DANLU_KIT:-$home/danlu-kit.tar.xz}
loader=/lib64/ld-linux-x86-64.so.2
system=$(dirname "$(readlink -f "$loader")")

# A kit from before the sources were last changed would be another engine under the same version number.
describe_kit() {
    local torch glibc sources
    [[ -f $kit ]] || return 0
    { read -r torch && read -r glibc && read -r sources; } < <(tar -xOf "$kit" --occurrence ./engine/needs.txt) || return 0
    [[ -n ${DANLU_KIT:-} || ! -d $checkout/engine || $sources == "$(engine_sources_id)" ]] || return 0
    echo "kit $torch $glibc"
}

# What the engine takes from this system and not from the runtime. Debian's builds need a newer glibc than most rented
# machines have, so glibc goes too, with the parts of it that CUDA and iconv load later.
system_libraries() (
    preloaded=
    if [[ -e $home/engine/runtime-libraries.txt ]]; then
        cd "$("$home/bin/danlu-runtime" --installed)/lib"
        preloaded=$(sed 's|^|./|' "$home/engine/runtime-libraries.txt" | paste -sd ' ')
    fi
    shopt -s nullglob
    for program in "$engine" "$system"/libheif/plugins/*.so; do
        "$loader" --preload "$preloaded" --list "$program"
    done | awk '$2 == "=>" && $3 ~ "^(/usr)?/lib(64)?/" { print $3 }'
    for library in "$system"/lib{dl,rt,pthread,util,resolv,anl,m,mvec}.so.[0-9]; do echo "$library"; done
)

lay_out_libraries() {
    local library
    while read -r library; do ln -sf "$library" "$work"; done < <(system_libraries)
    for folder in gconv libheif; do
        [[ ! -d $system/$folder ]] || ln -s "$system/$folder" "$work"
    done
}

lay_out_resources() {
    mkdir -p "$work/share/danlu/starter"
    ln -s "$home"/share/danlu/starter/{job.toml,model,dataset} "$work/share/danlu/starter"
    [[ -e $work/share/danlu/text ]] || ln -s "$home/share/danlu/text" "$work/share/danlu"
}

lay_out_engine() {
    mkdir -p "$work"/{bin,engine,scripts,packaging}
    ln -s "$engine" "$work/engine/danlu-cli.elf"
    ln -s "$loader" "$work/engine"
    ln -s "$scripts/remote/launcher.sh" "$work/engine/danlu-cli"
    ln -s "$scripts/remote/launcher.sh" "$work/bin/danlu-cli"
    ln -s "$scripts"/{common,install-environment,install-micromamba}.sh "$work/scripts"
    ln -s "$packaging/engine-environment.yml" "$work/packaging"
    lay_out_resources
}

if [[ $2 == list ]]; then
    describe_kit
    id=$(system_libraries | sort -u | xargs -d '\n' stat --dereference --format '%n %s %Y' | sha256sum | cut -c 1-16)
    echo "libraries $id"
    exit
fi

# It lies beside the archive, in a folder that the caller removes.
work=$(mktemp -d "$3.XXXXXX")
case $2 in
    kit) tar -xf "$kit" -C "$work" && lay_out_resources ;;
    libraries) lay_out_libraries ;;
    engine) lay_out_engine ;;
esac
# Few rented machines have xz.
tar --create --dereference --hard-dereference --owner=0 --group=0 --directory "$work" . | gzip -1 >"$3"
