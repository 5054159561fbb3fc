"""A pytest plugin that reports each test."""

import os

from gpte_report import Report
from gpte_unittest import is_never_awaited

TESTS_FAILED, NO_TESTS = 1, 5


def attach(module):
    make_config = module.get_config

    def make_config_with_probe(*arguments, **options):
        import pytest

        config = make_config(*arguments, **options)
        report = Report.begin("pytest")
        if report:
            # First, so that a plugin that sets an exit code of its own has the last word.
            pytest.hookimpl(tryfirst=True)(Probe.pytest_sessionfinish)
            probe = Probe(report)
            config.add_cleanup(lambda: report.end(probe.ended))
            config.pluginmanager.register(probe, "gpte")
            if report.selects and int(pytest.__version__.split(".")[0]) >= 7:
                config.pluginmanager.register(FileFilter(report), "gpte-files")
        return config

    module.get_config = make_config_with_probe


class FileFilter:
    def __init__(self, report):
        self.report = report

    def pytest_ignore_collect(self, collection_path):
        if collection_path.suffix != ".py" or collection_path.name == "__init__.py":
            return None
        return None if self.report.wants_file(self.report.relative(str(collection_path))) else True


class Probe:
    def __init__(self, report):
        self.report = report
        self.ended = True  # Until a session starts, as with `--version`, nothing is unfinished.
        self.interrupted = False
        self.failures = 0
        self.running = {}
        self.files = {}
        self.unawaited = set()

    def pytest_configure(self, config):
        # The workers of pytest-xdist have no probe, so they would run every test.
        if self.report.selects and hasattr(config.option, "dist"):
            config.option.dist, config.option.tx = "no", []

    def pytest_sessionstart(self, session):
        self.ended = False
        self.root = str(getattr(session.config, "rootpath", None) or session.config.rootdir)
        if self.report.keeps_going:
            session.config.option.maxfail = 0
            session.config.option.continue_on_collection_errors = True
            workers = session.config.pluginmanager.getplugin("dsession")
            if workers:
                workers.maxfail = 0
                add_argument(session.config, "--maxfail=0")

    def pytest_collection_modifyitems(self, items):
        places = [self.place(item.nodeid) for item in items]
        wanted = [self.report.wants(file, "".join(titles[-1:])) for _, file, titles in places]
        items[:] = [item for item, keep in zip(items, wanted) if keep]
        for item in items:
            self.home(item)

    def pytest_collectreport(self, report):
        name, file, titles = self.place(report.nodeid)
        if report.failed:
            self.failures += 1
            self.report.add(name, "blocked", file, titles, message_of(report))
        elif report.skipped:
            self.report.add(name, "skipped", file, titles)
        elif not report.result and not titles:
            self.report.add_empty(file)

    def pytest_runtest_call(self, item):
        test = getattr(item, "_testcase", None)
        if test is not None and is_never_awaited(test, item.obj):
            self.unawaited.add(item.nodeid)

    def pytest_runtest_logreport(self, report):
        name, file, titles = self.place(report.nodeid)
        self.failures += report.failed and not hasattr(report, "wasxfail")
        if type(report).__name__.lower() == "subtestreport":
            if not report.skipped:
                self.report.count_subtest(name, file, titles)
            if report.failed:
                self.running[name] = ("subtests", "")
            if report.failed or report.skipped:
                name += report.head_line[report.head_line.index(" ") :]
                message = message_of(report) if report.failed else ""
                self.report.add(name, report.outcome, file, titles, message, part=True)
            return
        earlier = self.running.get(name, ("passed", ""))[0]
        if report.outcome == "rerun":
            self.running.pop(name, None)
        elif report.failed and earlier in ("passed", "skipped"):
            status = "blocked" if report.when == "setup" else "failed"
            self.running[name] = (status, message_of(report))
        elif report.failed and earlier == "failed" and report.when == "teardown":
            # It may be a whole module's, and must not share the excuse of the test that ran last.
            message = message_of(report)
            self.report.add(name + " (teardown)", "failed", file, titles, message, part=True)
        elif report.failed and earlier == "subtests" and not isinstance(report.longrepr, str):
            # It fails outside its subtests too. A string only says that it contains failed ones.
            self.report.add(name, "failed", file, titles, message_of(report), part=True)
        elif report.skipped and earlier not in ("failed", "blocked"):  # A teardown may skip too.
            self.running[name] = ("skipped", "")
        elif report.when == "call":
            status = "skipped" if report.nodeid in self.unawaited else "passed"
            self.running.setdefault(name, (status, ""))
        # A worker that crashed reports a phase that has no name.
        if report.when not in ("setup", "call") and name in self.running:
            status, message = self.running.pop(name)
            if status != "subtests":
                self.report.add(name, status, file, titles, message, home=self.home(report))

    def pytest_keyboard_interrupt(self):
        self.interrupted = True  # `pytest.exit` comes this way too, with any exit code.

    def pytest_sessionfinish(self, session, exitstatus):
        stopped = session.shouldstop or session.shouldfail or self.interrupted
        self.ended = not stopped and exitstatus in (0, TESTS_FAILED, NO_TESTS)
        # A plugin, such as one for coverage, may count a failure of its own.
        only_tests = exitstatus == TESTS_FAILED and 0 < session.testsfailed <= self.failures
        if self.ended and self.report.keeps_going and (only_tests or self.report.selects):
            session.exitstatus = 0

    def home(self, test):
        """The file in which it is written, for an item or its report."""
        return self.place(str(test.location[0]))[1] if test.location else ""

    def place(self, nodeid):
        """The test's name, its file from the project's root, and its class and function."""
        path, colons, rest = nodeid.partition("::")
        if path not in self.files:  # Learnt while collecting, before a test can mock `os.path`.
            self.files[path] = self.report.relative(os.path.join(self.root, path))
        file = self.files[path]
        titles = rest.partition("[")[0].split("::") if rest else []
        return file + colons + rest, file, titles


def add_argument(config, word):
    """For the workers of pytest-xdist, which read the command line afresh."""
    words = list(config.invocation_params.args)
    words.insert(words.index("--") if "--" in words else len(words), word)
    object.__setattr__(config.invocation_params, "args", tuple(words))  # It is frozen.


def message_of(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    errors = [line for line in report.longreprtext.split("\n") if line.startswith("E  ")]
    return "\n".join([*errors, crash.message if crash else ""])
