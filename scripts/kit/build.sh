#!/usr/bin/env bash
# usage: build.sh [PYTHON]
# Builds the kit for that Python's PyTorch wheel, or else for a pinned one. docs/remote-gpu.md says how to use it.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

largest=$((30 << 20))
programs=(danlu-cli bench-step)
# Pure Python, so that they suit any machine that has their dependencies.
peer=(diffusers==0.43.0 peft==0.22.0 importlib-metadata zipp requests urllib3 idna certifi)

"$scripts/install-packages.sh" "$packaging/debian-packages.txt" "$packaging/kit/debian-packages.txt"
prefix=$("$scripts/kit/link-prefix.sh" "$@")
ffmpeg=$("$scripts/kit/build-ffmpeg.sh")

sources=$(engine_sources_id)
build=$checkout/build/kit
# The wheel's libraries find each other at run time.
configure_in "$build" "$prefix" -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined
cmake --build "$build" --parallel "$(parallel_jobs)" --target "${programs[@]}" >&2

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
kit=$work/kit
mkdir -p "$kit"/{bin,engine,lib,share/danlu,bench,licences}

# ICU's tables are a third of the size allowed. Its detector of encodings, which is all that Danlu calls, reads none
# of them, so the library is packed anew with only the names of encodings.
repack_icu_data() (
    local name=icudt${1##*.}
    cd "$work"
    objcopy --output-target=binary --only-section=.rodata "$1" "${name}l.dat"
    PATH=$PATH:/usr/sbin
    icupkg --extract cnvalias.icu "${name}l.dat"
    rm "${name}l.dat"
    icupkg --add cnvalias.icu new "${name}l.dat"
    genccode --assembly gcc --entrypoint "$name" "${name}l.dat" >/dev/null
    gcc -shared -fPIC "-Wl,-soname,$(basename "$1")" -o "$kit/lib/$(basename "$1")" "${name}l_dat.S"
)

# Copies what a file needs into lib/, but for glibc and what the wheel has.
carry_libraries() {
    local name folder
    for name in $(patchelf --print-needed "$1"); do
        [[ $name =~ ^(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv|mvec|torch_.*|c10.*|cudart|nvrtc|nccl))\.so ]] && continue
        [[ -e $kit/lib/$name ]] && continue
        for folder in "$ffmpeg" "$prefix/lib" /usr/lib/x86_64-linux-gnu /lib/x86_64-linux-gnu; do
            [[ -e $folder/$name ]] && break
        done
        if [[ $name == libicudata.* ]]; then repack_icu_data "$folder/$name"; else cp "$folder/$name" "$kit/lib"; fi
        [[ $folder != */x86_64-linux-gnu ]] || carry_licence "$name"
        chmod 644 "$kit/lib/$name"
        strip "$kit/lib/$name"
        patchelf --remove-rpath "$kit/lib/$name"
        carry_libraries "$kit/lib/$name"
    done
}

carry_licence() {
    local package
    package=$(dpkg-query --search "*/x86_64-linux-gnu/$1" | sed -n '1s/:.*//p')
    [[ ! -e /usr/share/doc/$package/copyright ]] || cp "/usr/share/doc/$package/copyright" "$kit/licences/$package"
}

for program in "${programs[@]}"; do
    strip -o "$kit/engine/$program" "$build/bin/$program"
    # Unlike a RUNPATH, this also serves the libraries' own libraries, and goes before LD_LIBRARY_PATH.
    # shellcheck disable=SC2016  # The loader expands it.
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$kit/engine/$program"
    install "$packaging/kit/launcher.sh" "$kit/bin/$program"
    carry_libraries "$kit/engine/$program"
done
carry_licence "$(basename "$ffmpeg"/libavcodec.so.??)"
cp "$checkout/LICENSE" "$kit/licences/danlu"
{
    cat "$prefix/version.txt"
    objdump --private-headers "$kit"/lib/* "$kit"/engine/* | sed -nE 's/.* GLIBC_([0-9.]+)$/\1/p' | sort -V | tail -n 1
    echo "$sources"
} >"$work/needs.txt"
cp "$work/needs.txt" "$packaging/kit/find_torch.py" "$kit/engine"
install "$packaging/kit/prove.py" "$kit/bin/danlu-prove"
cp -r "$checkout/resources/text" "$kit/share/danlu"
cp "$checkout"/tests/bench/{cases,compare,operations,peer_models,peer_step,sides,tables,tally}.py "$kit/bench"

# A library that was left out would show only on the other machine.
LD_BIND_NOW=1 LD_LIBRARY_PATH=$(cat "$prefix/library-path.txt") "$kit/engine/danlu-cli" --version >/dev/null

mkdir -p "$work/starter/share/danlu/starter"
cp -r "$checkout"/resources/starter/{job.toml,model,dataset} "$work/starter/share/danlu/starter"
"$(kit_python)" -m pip install --quiet --no-deps --no-compile --target "$work/peer/peer" "${peer[@]}" >&2
rm -rf "$work/peer/peer/bin"

# pack FOLDER NAME XZ_OPTIONS
pack() {
    tar --create --sort=name --owner=0 --group=0 --directory "$work/$1" . | xz "${@:3}" >"$work/$2"
    mv "$work/$2" "$checkout/build/$2"
}
pack starter danlu-kit-starter.tar.xz -1
pack peer danlu-kit-peer.tar.xz -6
pack kit danlu-kit.tar.xz --x86 --lzma2=preset=6,dict=64MiB

bytes=$(stat --format=%s "$checkout/build/danlu-kit.tar.xz")
((bytes <= largest)) ||
    fail "The kit has $bytes bytes, which is more than $largest; see what has grown in its lib/." \
        "工具包大小为 $bytes 字节，超过了 $largest 字节，请检查其 lib/ 目录中哪些文件变大了。"
say "Built build/danlu-kit.tar.xz ($((bytes >> 20)) MiB) for PyTorch $(cat "$prefix/version.txt")." \
    "已为 PyTorch $(cat "$prefix/version.txt") 构建 build/danlu-kit.tar.xz（$((bytes >> 20)) MiB）。"
