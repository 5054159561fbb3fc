"""Under tox, the old code is tried with the packages that the change lists."""

import pytest

from bot.checks.change import FileChange
from bot.checks.tox_packages import package_lists
from tests.checks.projects import CART, FIXED, UNITTEST, checking, suite

OLD, NEW = "[testenv]\ndeps = a\n", "[testenv]\ndeps =\n  a\n  b\n"
# Like tox without the network, it cannot start on other packages than `setup` installed.
TOX = f"cmp -s tox.ini .tox/ini && {UNITTEST}\n"


@pytest.mark.parametrize(("check", "proven"), [("total([1]) == 1", True), ("total([1])", None)])
def test_a_new_package_neither_loses_the_proof_nor_denies_the_bug(repo, check, proven):
    files = CART | {".gitignore": ".tox/\n", "tox.ini": OLD, "tox": TOX}
    change = {"cart.py": FIXED, "tox.ini": NEW, "test_sum.py": suite(test_sum=check)}
    setup = "mkdir -p .tox && cp tox.ini .tox/ini"
    with checking(repo, files, setup=setup, test="sh tox") as subject:
        evidence = subject.prove(change)
    assert (evidence.verdict, evidence.proven, evidence.unstarted) == ("passed", proven, False)
    assert evidence.alone.passed or evidence.alone.failed


def test_settings_that_change_more_than_packages_stay_with_the_change():
    edit = FileChange("tox.ini", OLD, f"{NEW}setenv = STRICT=1\n", (), ())
    assert package_lists([edit], [], ["tox.ini"]) == []
