#!/usr/bin/env bash
# Installs the uv that uv.txt pins, as FOLDER/uv: `get_uv.sh FOLDER`. pip fetches it, so this
# machine's mirror, proxy and certificates apply.
set -euo pipefail

install_with() {
  PIP_REQUIRE_VIRTUALENV=0 PIP_ROOT_USER_ACTION=ignore "$1" -I -m pip install --quiet \
    --disable-pip-version-check --no-user --no-compile --only-binary :all: --require-hashes \
    --requirement "$(dirname "$0")/uv.txt" --target "$scratch/uv"
}

mkdir -p "$1"
scratch=$(mktemp -d "$1/get-uv.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

if python3 -I -c 'import pip' 2>/dev/null; then
  install_with python3
elif python3 -I -m venv "$scratch/venv" >/dev/null 2>&1; then
  install_with "$scratch/venv/bin/python"
else
  echo "error: python3 has neither pip nor venv. Install one, or put uv on PATH." >&2
  exit 1
fi
mv "$scratch/uv/bin/uv" "$1/uv"
