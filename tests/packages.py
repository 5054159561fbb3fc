"""Tiny packages for the real package managers to install, so that tests need no registry."""

import io
import json
import os
import subprocess
import tarfile
import zipfile


def wheel(folder, name, version, requires=(), code=None):
    """A package whose one module holds its VERSION."""
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {text}\n" for text in requires)
    files = {
        f"{name}.py": code or f"VERSION = {version!r}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)


def tarball(name, version):
    """The bytes of an npm package that exports its version."""
    files = {
        "package.json": json.dumps({"name": name, "version": version}),
        "index.js": f"module.exports = {json.dumps(version)};\n",
    }
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def package_json(**keys):
    return json.dumps(keys, indent=2) + "\n"


def shell(command, folder, env):
    """As a workflow step does."""
    words = ["bash", "-eo", "pipefail", "-c", command]
    env = {key: os.fspath(value) for key, value in env.items()}
    done = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout
