#!/usr/bin/env bash
# Installs gpte and its locked dependencies: `install.sh FOLDER`. Makes FOLDER/venv/bin/python and
# FOLDER/bin/gpte. The job's PATH, Python and uv stay as they are, which rules out setup-uv.
# `install.sh FOLDER EXTRA` adds one extra's packages, which gpte asks for when a model needs them.
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1/bin"
cd "$1"
folder=$PWD
extra=${2-}

# The job's settings for uv and Python are about its own project. Those about the network stay.
for name in "${!UV_@}" "${!PYTHON@}" VIRTUAL_ENV CONDA_PREFIX; do
  case $name in
    UV_OFFLINE | UV_CACHE_DIR | UV_NATIVE_TLS | UV_SYSTEM_CERTS | UV_HTTP_* | UV_*_MIRROR) ;;
    UV_DEFAULT_INDEX | UV_INDEX_URL) ;;
    *) unset "$name" ;;
  esac
done
export UV_PYTHON_INSTALL_DIR=$folder/python

# uv does not read pip's settings, which is where most machines name their mirror.
follow_pip() {
  local index=${PIP_INDEX_URL:-$(python3 -I -m pip config get global.index-url 2>/dev/null || true)}
  if [ -n "$index" ]; then export UV_DEFAULT_INDEX=$index; fi
}

# The lock is exported, because `uv sync` would fetch from the addresses in it and pass a mirror by.
# The Python versions are those for which every locked package has a wheel. Nothing is compiled to
# bytecode here: a run imports a small part of what is installed, and does so once.
install_with() {
  local uv=("$1" --quiet --no-config) python='cpython>=3.11,<3.15'
  { [ -n "$extra" ] || "${uv[@]}" venv --allow-existing --no-project --python "$python" venv; } &&
    "${uv[@]}" export --project "$source" --python venv --frozen --no-dev --no-emit-project \
      ${extra:+--extra "$extra"} >locked.txt &&
    "${uv[@]}" pip install --python venv --require-hashes --no-deps -r locked.txt
}

if [ -z "${UV_DEFAULT_INDEX-}${UV_INDEX_URL-}" ] && command -v uv >/dev/null; then follow_pip; fi

# The job's own uv saves a download, unless it is too old or its settings are in the way.
if ! { command -v uv >/dev/null && install_with uv; }; then
  unset UV_OFFLINE
  [ -x uv ] || bash "$source/setup/get_uv.sh" "$folder"
  follow_pip
  UV_CACHE_DIR=$folder/cache install_with "$folder/uv"
fi
if [ -n "$extra" ]; then exit; fi

# Copied, because a build would fetch an unlocked backend and write into the action's folder.
packages=$(venv/bin/python -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
rm -rf "$packages/bot"
cp -R "$source/bot" "$packages/bot"
cp -R "$source/prompts" "$packages/bot/prompts"

printf '#!/usr/bin/env bash\nexec %q -I -m bot "$@"\n' "$folder/venv/bin/python" >bin/gpte
printf '#!/usr/bin/env bash\nexec bash %q %q "$1"\n' "$source/setup/install.sh" "$folder" \
  >venv/bin/install-extra
chmod +x bin/gpte venv/bin/install-extra
