"""Python imports this as it starts. It attaches a probe to a runner once that is imported.

This folder runs in the project's own Python, which may be as old as 3.6. It imports
nothing of gpte.
"""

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
KEPT_ALIVE = hand_over()
