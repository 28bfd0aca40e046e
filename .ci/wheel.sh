#!/usr/bin/env bash
# Builds the wheel, and tries it in a new virtual environment outside the checkout, with NVRTC from NVIDIA's wheel.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/apt-install python3-venv

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m venv "$scratch/venv"
pip() { "$scratch/venv/bin/pip" --quiet --disable-pip-version-check "$@"; }
# With the compiler and flags of build/, and beside it, nearly every file comes from ccache.
CXX=c++ CCACHE_BASEDIR=$PWD pip wheel . --no-deps --wheel-dir "$scratch" \
  --config-settings build-dir=build-wheel --config-settings cmake.define.WARPSMITH_WERROR=ON
pip install "$scratch"/warpsmith-*.whl "cuda-toolkit[nvrtc,cudart,cupti]>=13,<14"

cd "$scratch"
unset CUDA_HOME CUDA_PATH WARPSMITH
export PATH=$scratch/venv/bin:$PATH WARPSMITH_CACHE=$scratch/cache CUDA_VISIBLE_DEVICES=
data=$(python -c 'import warpsmith; print(warpsmith.__path__[0])')/share/warpsmith
warpsmith tune "$data/configs/quickstart.yaml" --replay "$data/recordings" --budget 10 | grep '^ *best'
warpsmith check "$data/configs/gemm.yaml" --variants 1 | grep '^2 ok, 0 rejected'
python - <<'END'
import importlib.metadata, subprocess
assert importlib.metadata.entry_points(group="torch_dynamo_backends", name="warpsmith")
found = subprocess.run(["warpsmith", "doctor"], capture_output=True, text=True).stdout
assert "site-packages/nvidia/cu13/lib" in found, found
END
