"""Writes the report of one run of a runner: a line of JSON for its start, each test and its end."""

import json
import os
import tempfile

MAX_MESSAGE = 2000


class Report:
    begun = False
    """Whether a runner has started in this process."""

    @classmethod
    def begin(cls, runner):
        """None inside another run, where the runner is what a test tests."""
        probes = os.environ.pop("GPTE_PROBES", None)
        return cls(runner, probes) if probes else None

    def __init__(self, runner, probes):
        Report.begun = True
        self._probes = probes
        self._root = os.path.realpath(os.path.join(probes, "..", ".."))
        self._paths = {}
        self._subtests = {}
        # Tests replace `open` and its like, so all that is needed later is taken here.
        descriptor, _ = tempfile.mkstemp(prefix="json.", dir=os.path.join(probes, "reports"))
        self._file = os.fdopen(descriptor, "w", buffering=1)
        self._encode = json.JSONEncoder().encode
        self._only = None
        if os.path.exists(os.path.join(probes, "only.json")):
            with open(os.path.join(probes, "only.json")) as file:
                self._only = json.load(file)
        self.selects = self._only is not None
        self.keeps_going = os.path.exists(os.path.join(probes, "keep-going"))
        self._write(runner=runner, label=os.environ.get("TOX_ENV_NAME", ""))

    def relative(self, path):
        if path not in self._paths:
            self._paths[path] = os.path.relpath(os.path.realpath(path), self._root)
        return self._paths[path]

    def wants_file(self, file):
        return not self.selects or file in self._only

    def wants(self, file, title):
        if not self.selects:
            return True
        titles = self._only.get(file, [])
        return titles is None or title in titles

    def add(self, name, status, file, titles, message="", part=False, home=""):
        message = message[-MAX_MESSAGE:]
        test, unlabelled, _ = name.partition(" (<subtest>)")
        place = self._subtests.get((test, file, tuple(titles)))
        if unlabelled and place:  # Or any of them could take the excuse of one that failed before.
            name = f"{test} (<subtest> {place})"
        where = {"file": file, "titles": titles, "home": "" if home == file else home}
        self._write(name=name, status=status, message=message, part=part, **where)

    def add_empty(self, file):
        """For one that loaded, and gave no test."""
        self._write(empty=file)

    def count_subtest(self, name, file, titles):
        """For one that ran. They are not named, as their names often hold an object's address."""
        key = name, file, tuple(titles)
        self._subtests[key] = self._subtests.get(key, 0) + 1

    def end(self, ended):
        for (name, file, titles), number in self._subtests.items():
            self._write(name=name, file=file, titles=titles, subtests=number)
        self._write(ended=ended)
        self._file.close()
        os.environ["GPTE_PROBES"] = self._probes

    def _write(self, **facts):
        self._file.write(self._encode(facts) + "\n")
