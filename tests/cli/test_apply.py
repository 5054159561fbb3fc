import json

import pytest

from tests.edits.replies import CART, FIX, FIXED, diff
from tests.repos import gpte


@pytest.fixture
def project(repo):
    repo.write({"cart.py": CART})
    return repo.path


def test_a_reply_saved_on_windows_is_applied(project, tmp_path):
    (tmp_path / "reply.md").write_bytes(diff(FIX).replace("\n", "\r\n").encode("utf-16"))
    done = gpte("apply", "reply.md", "-C", project, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "placed   cart.py:7\n1 placed.\n")
    assert (project / "cart.py").read_bytes() == FIXED.encode()


def test_a_rejected_hunk_is_shown_safely_and_the_rest_lands(project):
    bad = "-    owed = math.floor(owed)\n+\x1b[2J\n"
    done = gpte("apply", "-", cwd=project, stdin=diff(FIX, bad))
    assert done.returncode == 1
    assert "math.ceil(owed)" in done.stdout
    assert "\x1b" not in done.stdout
    assert (project / "cart.py").read_text() == FIXED


def test_a_check_gives_verdicts_as_json_and_writes_nothing(project):
    done = gpte("apply", "-", "--check", "--json", cwd=project, stdin=diff(FIX))
    assert [v["status"] for v in json.loads(done.stdout)["verdicts"]] == ["placed"]
    assert (project / "cart.py").read_text() == CART


def test_protected_files_are_refused_from_a_subfolder_too(repo):
    repo.write({".github/gpte.yml": "files: {protect: /shop/cart.py}", "shop/cart.py": CART})
    done = gpte("apply", "-", cwd=repo.path / "shop", stdin=diff(FIX))
    assert (done.returncode, done.stdout.split()[0]) == (1, "refused")
    assert (repo.path / "shop/cart.py").read_text() == CART


def test_a_reply_without_edits_says_so(project):
    done = gpte("apply", "-", cwd=project, stdin="All is well.")
    assert done.returncode == 1
    assert "no edits" in done.stderr


def test_a_missing_reply_is_one_message(project):
    done = gpte("apply", "nowhere.md", cwd=project)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
