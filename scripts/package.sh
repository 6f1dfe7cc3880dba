#!/usr/bin/env bash
# usage: package.sh BUILD_FOLDER
# Packs the built programs into a .deb for this distribution, in that folder, and prints its path.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

command -v dpkg-shlibdeps >/dev/null ||
    fail "A .deb needs Debian's or Ubuntu's dpkg-dev; elsewhere, use ./run." \
        "构建 .deb 需要 Debian 或 Ubuntu 的 dpkg-dev；其他系统请直接使用 ./run。"

build=$(readlink -f "$1")
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
prefix=$(cached DANLU_TORCH_PREFIX)
version=$(cached CMAKE_PROJECT_VERSION)
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/danlu
home=$root/usr/lib/danlu

DESTDIR=$root cmake --install "$build" --prefix /usr >/dev/null
strip "$home/bin/danlu" "$home/engine/danlu-cli"
mkdir -p "$root/usr/bin" "$root/DEBIAN"
ln -s ../lib/danlu/bin/danlu ../lib/danlu/bin/danlu-cli "$root/usr/bin"

# With a kit, the window can use the PyTorch that a rented machine has.
if [[ $("$scripts/remote/bundle.sh" "$build/bin/danlu-cli" list) == kit* ]]; then cp "$build/danlu-kit.tar.xz" "$home"; fi

# The engine takes these from the runtime, and the rest from the system's packages.
objdump -p "$build/bin/danlu-cli" | awk '$1 == "NEEDED" { print $2 }' | while read -r library; do
    if [[ -e $prefix/lib/$library ]]; then echo "$library"; fi
done >"$home/engine/runtime-libraries.txt"
touch "$work/debian/control"
# The runtime's libraries belong to no package, which it would warn of.
libraries=$(cd "$work" && dpkg-shlibdeps -O --ignore-missing-info --warnings=0 "-l$prefix/lib" \
    "$home/engine/danlu-cli" 2> >(grep -v "can't extract name and version" >&2) | cut -d= -f2-)
window=$(cd "$work" && dpkg-shlibdeps -O --warnings=0 "$home/bin/danlu" | cut -d= -f2-)
depends=$(tr , '\n' <<<"$libraries, $window" | sed 's/^ //' | sort -u | paste -sd, | sed 's/,/, /g')

cat >"$root/DEBIAN/control" <<CONTROL
Package: danlu
Version: $version
Architecture: amd64
Maintainer: ${DEBFULLNAME:-Danlu} <${DEBEMAIL:-danlu@localhost}>
Section: video
Priority: optional
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: $depends, ca-certificates, curl, libqt6sql6-sqlite, openssh-client, qt6-qpa-plugins, qt6-translations-l10n, xdg-utils
Recommends: fonts-noto-cjk, qt6-wayland
Description: finetune video, voice and text models on your own GPUs
 Danlu works out which settings fit your cards, queues your jobs, and shows
 previews while they train. Its first launch downloads LibTorch and CUDA.
CONTROL

package=$build/danlu_${version}_amd64.deb
dpkg-deb --root-owner-group --build "$root" "$package" >&2
echo "$package"
