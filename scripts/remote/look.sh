#!/usr/bin/env bash
# Runs on the other machine, and changes nothing there. It prints one fact a line.
set -u
shopt -s nullglob

echo "system $(uname -sm)"
echo "glibc $(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)"
for tool in tar gzip flock sha256sum; do command -v "$tool" >/dev/null || echo "lacks $tool"; done
for part in ~/.danlu/engines/*/; do echo "has $(basename "$part")"; done
if version=$(~/.danlu/engine/bin/danlu-cli --version 2>/dev/null); then
    echo "version $version"
    echo "build $(cat ~/.danlu/engine/build-id 2>/dev/null)"
fi

# A command that ssh starts lacks the PATH of a login, so the places that providers use are tried too.
find_torch='import importlib.util as u, runpy; print(runpy.run_path(u.find_spec("torch").submodule_search_locations[0] + "/version.py")["__version__"])'
mapfile -t on_path < <(type -ap python3)
cd / || exit
for python in "${on_path[@]}" {~/miniconda3,~/anaconda3,~/miniforge3,/opt/conda}{,/envs/*}/bin/python3 \
    {/venv/*,/opt/venv,/workspace/venv,~/venv,~/.venv}/bin/python3; do
    if [[ -x $python ]] && torch=$("$python" -c "$find_torch" 2>/dev/null); then echo "torch $torch $python"; fi
done
exit 0
