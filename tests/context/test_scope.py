import pytest

from bot.context.gitignore import Ignored
from tests.context.trees import PRIVATE_KEY, scope_of, tree_of

FILES = """a.log keep.log a.py build/out.js src/build/out.js src/a.py src/a.log src/deep/b.py
    src/deep/keep.log logs/keep.log logs/old/a.txt"""


@pytest.mark.parametrize(
    ("root", "nested"),
    [
        ("*.log\n!keep.log\n", ""),
        ("/build\nlogs/\n!logs/keep.log\n", ""),
        ("build/\n*.log\n", "!build/\n!deep/\n"),
        ("logs/**\n!logs/keep.log\n", "/a.py\n"),
        ("*\n!*/\n!*.py\n", "deep\n"),
        ("/*\n!/src\n", "deep/*.py\n"),
        ("\ufeff**/deep/*.log\r\n# a.py\r\n\r\n!\r\n[z-a]\r\n", "*.log  \n"),
    ],
)
def test_ignored_files_are_those_that_git_ignores(repo, root, nested):
    files = dict.fromkeys(FILES.split(), "x") | {".gitignore": root, "src/.gitignore": nested}
    repo.write(files)
    by_git = repo.git("ls-files", "-oi", "--exclude-standard").split()
    assert sorted(filter(Ignored(tree_of(files)), files)) == sorted(by_git)


def test_each_reason_for_hiding_a_path_is_given():
    files = {".gitignore": "*.log\n", "src/notes.txt": PRIVATE_KEY, "src/a.py": ""}
    scope = scope_of(files, include="src/", exclude="src/private/")
    assert scope.hidden("src/a.py") is None
    assert scope.hidden("src/new.py") is None
    assert "exclude" in scope.forbidden("src/private/new.py")
    assert "secret" in scope.forbidden("src/.env")
    assert "ignored" in scope.forbidden("src/a.log")
    assert "credential" in scope.forbidden("src/notes.txt")
    assert "include" in scope.hidden("setup.py")
    assert scope.forbidden("setup.py") is None


def test_code_that_only_talks_about_keys_is_visible():
    code = 'HEADER = "-----BEGIN PRIVATE KEY-----"\nSAMPLE = "AKIAIOSFODNN7EXAMPLE"\n'
    assert scope_of({"pem.py": code}).hidden("pem.py") is None


def test_editing_gitignore_uncovers_nothing():
    scope = scope_of({".gitignore": "local.py\n", "local.py": "x"})
    changed = scope.at(tree_of({".gitignore": "", "local.py": "x", "new.py": "y"}))
    assert dict(changed.read(["local.py", "new.py"])) == {"new.py": b"y"}
