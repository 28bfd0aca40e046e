#!/usr/bin/env bash
# Usage: install_test.sh CMAKE BUILD_FOLDER
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1" --install "$2" --prefix "$scratch/first" >/dev/null
mv "$scratch/first" "$scratch/moved here"
cd "$scratch"
share="moved here/share/warpsmith"
WARPSMITH_CACHE=cache "moved here/bin/warpsmith" tune "$share/configs/quickstart.yaml" \
  --replay "$share/recordings" --budget 3 >report
grep -q 'yes, on the CPU emulator' report
if grep 'has changed since' report; then
  echo "record corpus/recordings again; docs/corpus.md says how" >&2
  exit 1
fi
