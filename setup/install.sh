#!/usr/bin/env bash
# Installs gpte and its locked dependencies: `install.sh FOLDER`. Makes FOLDER/venv/bin/python and
# FOLDER/bin/gpte. The job's PATH, Python and uv stay as they are, which rules out setup-uv.
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1/bin"
cd "$1"
folder=$PWD

# The job's settings for uv and Python are about its own project. Those about the network stay.
for name in "${!UV_@}" "${!PYTHON@}" VIRTUAL_ENV CONDA_PREFIX; do
  case $name in
    UV_OFFLINE | UV_CACHE_DIR | UV_NATIVE_TLS | UV_SYSTEM_CERTS | UV_HTTP_* | UV_*_MIRROR) ;;
    *) unset "$name" ;;
  esac
done
export UV_PROJECT_ENVIRONMENT=$folder/venv UV_PYTHON_INSTALL_DIR=$folder/python

# The Python versions are those for which every locked package has a wheel. Nothing is compiled to
# bytecode here: a run imports a small part of what is installed, and does so once.
sync_with() {
  "$1" sync --quiet --no-config --project "$source" --python 'cpython>=3.11,<3.15' \
    --frozen --no-dev --no-install-project --inexact
}

# The job's own uv saves a download, unless it is too old or its settings are in the way.
if ! { command -v uv >/dev/null && sync_with uv; }; then
  unset UV_OFFLINE
  python3 -I "$source/setup/get_uv.py" "$folder"
  UV_CACHE_DIR=$folder/cache sync_with "$folder/uv"
fi

# Copied, because a build would fetch an unlocked backend and write into the action's folder.
packages=$(venv/bin/python -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
rm -rf "$packages/bot"
cp -R "$source/bot" "$packages/bot"
cp -R "$source/prompts" "$packages/bot/prompts"
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$source/pyproject.toml")
record=$packages/gpte_bot-$version.dist-info
mkdir -p "$record"
printf 'Metadata-Version: 2.1\nName: gpte-bot\nVersion: %s\n' "$version" >"$record/METADATA"

printf '#!/usr/bin/env bash\nexec %q -I -m bot "$@"\n' "$folder/venv/bin/python" >bin/gpte
chmod +x bin/gpte
