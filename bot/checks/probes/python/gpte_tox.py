"""tox and nox give their commands a clean environment. This puts the probes back into it."""

import os
import subprocess


def attach(module):
    start = subprocess.Popen.__init__

    def start_with_probes(self, *arguments, **options):
        probes = os.environ.get("GPTE_PROBES")
        if probes and options.get("env"):
            env = dict(options["env"], GPTE_PROBES=probes)
            for name, folder in (("PYTHONPATH", "python"), ("PATH", "bin")):
                folders = (os.path.join(probes, folder), env.get(name))
                env[name] = os.pathsep.join(filter(None, folders))
            options["env"] = env
        start(self, *arguments, **options)

    subprocess.Popen.__init__ = start_with_probes
