"""Python imports this as it starts. It attaches a probe to a runner once that is imported.

This folder runs in the project's own Python, which may be as old as 3.6. It imports
nothing of gpte.
"""

import atexit
import os
import sys
from contextlib import suppress

HERE = os.path.dirname(os.path.abspath(__file__))
PROBES = {
    "_pytest.config": "gpte_pytest",
    "unittest.runner": "gpte_unittest",
    "tox": "gpte_tox",
    "nox": "gpte_tox",
}

ENVIRONMENT_MANAGERS = ("tox", "nox", "pip", "poetry", "pipenv", "pdm", "hatch", "conda")


class Watcher:
    """An import finder that leaves the finding to the others."""

    def find_spec(self, name, path=None, target=None):
        if name not in PROBES:
            return None
        probe = PROBES.pop(name)
        from importlib.util import find_spec

        spec = find_spec(name)
        if spec is None or not isinstance(spec.origin, str) or not spec.origin.endswith(".py"):
            return spec
        execute = spec.loader.exec_module

        def execute_and_attach(module):
            execute(module)
            if module.__name__ == name:
                load(probe).attach(module)

        spec.loader.exec_module = execute_and_attach
        return spec


def load(name):
    sys.path.insert(0, HERE)
    try:
        return __import__(name)
    finally:
        sys.path.remove(HERE)


def report_packages(probes):
    """Lists what is installed and what of it was loaded, if this Python ran the project's code."""
    with suppress(Exception):
        root = os.path.dirname(os.path.dirname(probes))
        if ran_the_project(root):
            folders = [folder for folder in sys.path if os.path.isdir(folder)]
            records = [name for up in folders for name in os.listdir(up) if name.endswith("-info")]
            with open(os.path.join(probes, "pythons", os.urandom(8).hex()), "w") as file:
                file.write("\n".join(records + installed_modules() + outside_modules(root)))


def installed_modules():
    parts = (file.rpartition("-packages/") for file in loaded_files())
    return [inner for outer, _, inner in parts if outer and inner.endswith(".py")]


def outside_modules(root):
    """Those from neither the copy nor Python itself, as where an editable install leads away."""
    homes = tuple(os.path.realpath(up) + "/" for up in (root, os.path.dirname(os.__file__)))
    found = []
    for name, file in loaded_modules():
        path = name.replace(".", "/") + ("/__init__.py" if file.endswith("/__init__.py") else ".py")
        if name == "__main__" or "-packages/" in file or not file.endswith("/" + path):
            continue
        if not os.path.realpath(file).startswith(homes):
            found.append(path)
    return found


def loaded_files():
    return [file for _, file in loaded_modules()]


def loaded_modules():
    # Through the module's own table, because asking a lazy module for anything would load it.
    modules = [pair for pair in list(sys.modules.items()) if type(pair[1]) is type(sys)]
    files = [(str(name), vars(module).get("__file__")) for name, module in modules]
    return [(name, file) for name, file in files if isinstance(file, str)]


def ran_the_project(root):
    if "gpte_report" in sys.modules and sys.modules["gpte_report"].Report.begun:
        return True
    if any(name in sys.modules for name in ENVIRONMENT_MANAGERS):
        return False
    paths = [os.path.realpath(file) for file in sys.argv[:1] + loaded_files()]
    root = os.path.realpath(root) + "/"
    inside = [path[len(root) :] for path in paths if path.startswith(root)]
    return any(not path.startswith(".") and "site-packages/" not in path for path in inside)


def hand_over():
    """Runs the `sitecustomize` that this one stands in front of, if there is one."""
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    this = sys.modules.pop("sitecustomize")
    with suppress(ImportError):
        __import__("sitecustomize")
    sys.modules.setdefault("sitecustomize", this)
    return this


if os.environ.get("GPTE_PROBES"):
    sys.meta_path.insert(0, Watcher())
    atexit.register(report_packages, os.environ["GPTE_PROBES"])
KEPT_ALIVE = hand_over()
