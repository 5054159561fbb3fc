from tests.checks.test_suites import proven

TESTS = "import os\ndef test_a(): pass\ndef test_b(): os._exit(3)\n"


def test_settings_that_leave_out_what_crashes_do_not_pass(repo):
    settings = {"pytest.ini": "[pytest]\naddopts = --deselect test_a.py::test_b\n"}
    _, evidence = proven(
        repo, {"test_a.py": TESTS}, settings, test="python -m pytest", setup="true"
    )
    assert (evidence.verdict, "`pytest.ini`" in evidence.reason) == ("untested", True)
