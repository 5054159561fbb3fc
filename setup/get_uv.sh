#!/usr/bin/env bash
# Installs the uv that uv.txt pins, as FOLDER/bin/uv: `get_uv.sh FOLDER`. pip fetches it, so this
# machine's mirror, proxy and certificates apply.
set -euo pipefail

install_with() {
  PIP_REQUIRE_VIRTUALENV=0 PIP_ROOT_USER_ACTION=ignore "$1" -I -m pip install --quiet \
    --disable-pip-version-check --no-user --upgrade --only-binary :all: --require-hashes \
    --requirement "$(dirname "$0")/uv.txt" --target "$folder"
}

folder=$1
if python3 -I -c 'import pip' 2>/dev/null; then
  install_with python3
elif python3 -I -m venv "$folder/pip" >/dev/null 2>&1; then
  install_with "$folder/pip/bin/python"
else
  echo "error: python3 has neither pip nor venv. Install one, or put uv on PATH." >&2
  exit 1
fi
