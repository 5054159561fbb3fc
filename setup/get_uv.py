"""Puts one pinned release of uv in a folder: `python3 get_uv.py FOLDER`.

It needs only the standard library, because some systems ship Python without pip or venv.
"""

import hashlib
import io
import platform
import sys
import time
import urllib.request
import zipfile
from http.client import HTTPException
from pathlib import Path

VERSION = "0.13.15"
# By system and machine: the wheel's folder on PyPI, its platform tag and its SHA-256.
WHEELS = {
    ("Linux", "x86_64"): (
        "7c/d5/3eb6498bfbad205c966a9f3512d7d49581cb8f4f9e2e5fccb74ad2805266",
        "musllinux_1_1_x86_64",
        "cbcd4a8fac06e9877de0351aca0dc0a5960cbf4fb56a4033cdc294ffa5e63a18",
    ),
    ("Linux", "aarch64"): (
        "eb/ef/2ebbe782b2304724c8b3db79e7913fec08700491b8b5367c8eb36055b763",
        "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
        "90cdd39dec3db716a6cfcc3b90747c380c47ec5b5996f3c68df472f58ec34e77",
    ),
    ("Darwin", "x86_64"): (
        "56/40/51cc69e0b10352e7904b3fa2e578449d829326d49e7ad29a1d5e0c49673e",
        "macosx_10_12_x86_64",
        "c3ca48aa0e7c8a9af3af6317f4e9c7be139df337a0bb3c6259512cc650f18680",
    ),
    ("Darwin", "arm64"): (
        "11/e6/4aa347863e6dfd61e834e529ea8b0d16e357cc798ced8af406cc13cb1f35",
        "macosx_11_0_arm64",
        "ad07db18d9b73584fdd080232756121175c8444f09a1c2198c5652f5ff28a796",
    ),
}
REMEDY = "Put uv on PATH, then try again."


def download(url: str, digest: str) -> bytes:
    for pause in (0, 1, 4):
        time.sleep(pause)
        try:
            with urllib.request.urlopen(url, timeout=60) as reply:
                wheel: bytes = reply.read()
        except (OSError, HTTPException) as error:
            cause = str(error)
            continue
        if hashlib.sha256(wheel).hexdigest() == digest:
            return wheel
        cause = "its checksum is wrong"
    sys.exit(f"error: uv could not be downloaded: {cause}. {REMEDY}")


def main(folder: Path) -> None:
    system = platform.system(), platform.machine()
    if system not in WHEELS:
        sys.exit(f"error: no uv is pinned for {' '.join(system)}. {REMEDY}")
    place, tag, digest = WHEELS[system]
    url = f"https://files.pythonhosted.org/packages/{place}/uv-{VERSION}-py3-none-{tag}.whl"
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / "uv.part"
    with zipfile.ZipFile(io.BytesIO(download(url, digest))) as wheel:
        draft.write_bytes(wheel.read(f"uv-{VERSION}.data/scripts/uv"))
    draft.chmod(0o755)
    draft.replace(folder / "uv")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
