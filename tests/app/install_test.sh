#!/usr/bin/env bash
# Usage: install_test.sh CMAKE BUILD_FOLDER
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1" --install "$2" --prefix "$scratch/first" >/dev/null
mv "$scratch/first" "$scratch/moved here"
cd "$scratch"
WARPSMITH_CACHE=cache "moved here/bin/warpsmith" check "moved here/share/warpsmith/configs/quickstart.yaml" \
  --device cpu --variants 1 | grep '^1 ok'
