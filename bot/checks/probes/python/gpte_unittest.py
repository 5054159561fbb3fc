"""Reports each test that unittest's runner runs, which is also Django's."""

import copyreg
import sys
import traceback
from types import CodeType, SimpleNamespace, TracebackType

from gpte_report import Report

SETTING_UP = {"setUp", "asyncSetUp"}
COROUTINE = 0x80  # `inspect.CO_COROUTINE`


def attach(module):
    run = module.TextTestRunner.run

    def run_with_probe(runner, suite):
        report = Report.begin("unittest")
        if not report:
            return run(runner, suite)
        make_result = runner._makeResult
        runner._makeResult = lambda: listen(make_result(), report)
        if hasattr(suite, "subsuites"):
            # Without tblib, Django's `--parallel` crashes at the first failure, and names no test.
            copyreg.pickle(TracebackType, reduce_traceback)
        learn_files(suite, report)
        if report.selects:
            select(suite, report)
        if report.keeps_going:
            runner.failfast = False
        ended = False
        try:
            result = run(runner, suite)
            ended = not result.shouldStop
        finally:
            del runner._makeResult
            report.end(ended)
        if ended and report.keeps_going:  # They are printed and reported by now.
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            if report.selects:
                result.testsRun = result.testsRun or 1  # Running none would set the exit code.
        return result

    module.TextTestRunner.run = run_with_probe


def listen(result, report):
    unpassed = None

    def add(test, status, error=None, subtest=None):
        nonlocal unpassed
        file, titles = place(test, report)
        if subtest is None:
            if status == "failed" and test is unpassed:  # A second result is not a second test.
                name = test.id() + " (teardown)"
                report.add(name, status, file, titles, message_of(error), part=True)
                return
            unpassed = test if titles and status != "passed" else None
        if status == "failed" and (not titles or was_setting_up(error)):
            status = "blocked"
        name = (subtest or test).id()
        report.add(name, status, file, titles, message_of(error), part=subtest is not None)

    def add_success(test):
        method = getattr(test, getattr(test, "_testMethodName", ""), None)
        add(test, "skipped" if is_never_awaited(test, method) else "passed")

    def add_subtest(test, subtest, error):
        report.count_subtest(test.id(), *place(test, report))
        if error:
            add(test, "failed", error, subtest)

    def add_skip(test, reason):
        if hasattr(test, "test_case"):
            add(test.test_case, "skipped", subtest=test)
        else:
            add(test, "skipped")

    listeners = {
        "addSuccess": add_success,
        "addFailure": lambda test, error: add(test, "failed", error),
        "addError": lambda test, error: add(test, "failed", error),
        "addUnexpectedSuccess": lambda test: add(test, "failed"),
        "addExpectedFailure": lambda test, error: add(test, "skipped"),
        "addSkip": add_skip,
        "addSubTest": add_subtest,
    }
    for name, listener in listeners.items():
        setattr(result, name, both(listener, getattr(result, name)))
    return result


def is_never_awaited(test, method):
    """A plain `TestCase` calls an `async def` and reports a pass, though no line of it has run."""
    for name in ("__call__", "run", "_callTestMethod"):
        # A class that calls its tests in its own way may well await them.
        caller = getattr(type(test), name, None)
        if caller and getattr(caller, "__module__", None) != "unittest.case":
            return False
    code = getattr(method, "__code__", None)
    return isinstance(code, CodeType) and bool(code.co_flags & COROUTINE)


def both(listener, method):
    def call(*arguments, **options):
        listener(*arguments, *options.values())
        return method(*arguments, **options)

    return call


def place(test, report):
    """Its file, and its class and method. What stands for a module or a fixture has no titles."""
    kind = type(test)
    if kind.__module__.startswith("unittest.") and kind.__name__ != "FunctionTestCase":
        return "", []
    titles = test.id().split(".")[-2:]
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if hasattr(test, "_dt_test"):  # A doctest.
        path = test._dt_test.filename
    return report.relative(path) if path else "", titles


def learn_files(suite, report):
    """Has the report remember each file, before a test can mock the file system."""
    for test in getattr(suite, "_tests", ()):
        learn_files(test, report)
    if hasattr(suite, "_testMethodName"):
        place(suite, report)


def select(suite, report):
    if not hasattr(suite, "_tests"):
        return
    for subsuite in getattr(suite, "subsuites", ()):  # Django's `--parallel` keeps them here.
        select(subsuite, report)
    kept = []
    for test in suite._tests:
        if hasattr(test, "_tests"):
            select(test, report)
            kept.append(test)
            continue
        file, titles = place(test, report)
        if not titles or report.wants(file, titles[-1]):
            kept.append(test)
    suite._tests = kept


def reduce_traceback(trace):
    """Pickles as much of it as `unittest` and `traceback` read to print it."""
    code = trace.tb_frame.f_code
    frame = SimpleNamespace(
        f_code=SimpleNamespace(co_filename=code.co_filename, co_name=code.co_name),
        f_globals={"__unittest": True} if "__unittest" in trace.tb_frame.f_globals else {},
        f_locals={},
    )
    facts = {"tb_frame": frame, "tb_lineno": trace.tb_lineno, "tb_next": trace.tb_next}
    return SimpleNamespace, (), dict(facts, tb_lasti=-1)


def was_setting_up(error):
    frames = traceback.walk_tb(error[2] if error else None)
    return any(frame.f_code.co_name in SETTING_UP for frame, _ in frames)


def message_of(error):
    """The exception and those that led to it, without their source lines."""
    lines = []
    exception = error[1] if error else None
    while isinstance(exception, BaseException) and len(lines) < 10:
        lines += traceback.format_exception_only(type(exception), exception)
        exception = exception.__cause__ or exception.__context__
    return "".join(lines)
