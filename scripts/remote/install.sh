#!/usr/bin/env bash
# Runs on the other machine, once the parts are there. It makes the engine start, and only then takes it into use.
set -euo pipefail
shopt -s nullglob
read -r name && read -r build && read -r version && read -r libraries && read -r python && read -r LANGUAGE
export LANGUAGE
cd ~/.danlu/engines
exec 2>&1

# The installers' downloads and what they unpack to.
readonly runtime_bytes=$((13 << 30)) disk_is_full=3 other_version=4

install_runtime() {
    local installer=("$name/scripts/install-environment.sh" "$name/packaging/engine-environment.yml")
    local cache=${XDG_CACHE_HOME:-~/.cache} prefix=${DANLU_TORCH_PREFIX:-} free
    if [[ -z $prefix ]] && ! prefix=$("${installer[@]}" --installed); then
        mkdir -p "$cache"
        free=$(df --output=avail --block-size=1 "$cache" | tail -n 1)
        # An installation that was cut off has used some of that room already.
        [[ -d $cache/danlu/environments ]] || ((free >= runtime_bytes)) || exit $disk_is_full
        PATH=$PATH:~/miniconda3/bin:~/anaconda3/bin:~/miniforge3/bin:/opt/conda/bin \
            "${installer[@]}" "9 GB" 2>&1 >/dev/null | stdbuf -o0 tr '\r' '\n'
        prefix=$("${installer[@]}" --installed)
    fi
    ln -sfn "$prefix" "$name/runtime"
    ln -sfn "../$libraries" "$name/lib"
}

# A running job starts further programs from its own engine's folder.
remove_unused() {
    local running part used=()
    running=$(readlink /proc/[0-9]*/exe 2>/dev/null || true)
    for part in engine-* kit-*; do
        if [[ $part == "$name" || $running == *"/.danlu/engines/$part/"* || $running == *"$(pwd -P)/$part/"* ]]; then
            used+=("$(readlink "$part/lib" || true)")
        else
            rm -rf "$part"
        fi
    done
    for part in libraries-*; do
        [[ " ${used[*]} " == *" ../$part "* ]] || rm -rf "$part"
    done
}

if [[ -n $python ]]; then echo "$python" >"$name/engine/python.txt"; else install_runtime; fi
echo "$build" >"$name/build-id"
echo "checking"
found=$("$name/bin/danlu-cli" --version)
[[ $found == "$version" ]] || { echo "$found" && exit $other_version; }

# What a person put there is kept.
[[ -L ../engine || ! -e ../engine ]] || mv -T ../engine "$(mktemp -u ../engine.kept-XXXXXX)"
ln -sfn "engines/$name" "../.engine-$$"
mv -T "../.engine-$$" ../engine
remove_unused
