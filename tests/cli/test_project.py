"""`gpte DIR` on a folder inside a repository."""

import shlex
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from bot.cli.project import apply_command
from bot.project.paths import matcher
from bot.work.equip import rebased
from bot.workspace import Workspace
from tests.cli.scenes import FIX, PROJECT, creating, manual

INSIDE = {f"pkg/{name}": text for name, text in PROJECT.items()} | {"pkg/prompt": "Fix add"}


def prompt_in(folder):
    return (folder / ".gpte/gpte/prompt.md").read_text()


def test_what_the_repository_hides_and_protects_stays_so(repo):
    config = "files: {exclude: [pkg/customers.py], protect: [calc.py]}\n"
    hidden = {"pkg/customers.py": "ADA = 1\n", ".gitignore": "# Mine\nlocal.py\n"}
    repo.commit(INSIDE | hidden | {".github/gpte.yml": config})
    (repo.path / "pkg/local.py").write_text("PASSWORD = 1\n")
    manual("pkg", "-i", "--lite", cwd=repo.path, replies=[FIX])

    prompt = prompt_in(repo.path / "pkg")
    assert "a - b" in prompt and "ADA" not in prompt and "PASSWORD" not in prompt
    assert repo.git("status", "--porcelain") == ""


def test_a_folder_that_is_ignored_as_a_whole_is_still_a_project(repo):
    repo.commit({".gitignore": "pkg/\n"})
    (repo.path / "pkg").mkdir()
    (repo.path / "pkg/calc.py").write_text(PROJECT["calc.py"])
    (repo.path / "pkg/prompt").write_text("Fix add")
    manual("pkg", "-i", cwd=repo.path, replies=[FIX])
    manual("run", "More", cwd=repo.path / "pkg", replies=[creating("one.py")])

    assert "a + b" in prompt_in(repo.path / "pkg") and (repo.path / "pkg/one.py").exists()


def test_a_later_plain_run_in_a_tracked_folder_belongs_to_the_repository(repo):
    repo.commit(INSIDE)
    manual("pkg", "-i", cwd=repo.path, replies=[FIX])
    first = manual("run", "Count", cwd=repo.path / "pkg", replies=[creating("one.py")])
    second = manual("run", "--continue", "Two", cwd=repo.path / "pkg", replies=[creating("two.py")])

    assert first.data["branch"] == second.data["branch"] == "gpte/count"


NAMES = st.lists(st.sampled_from(["a", "b", "c.py"]), min_size=1, max_size=3)
PARTS = st.lists(st.sampled_from(["a", "b", "*.py", "[ab]", "**"]), min_size=1, max_size=3)
ENDS = st.sampled_from(["", "/"])


@given(ENDS, PARTS, ENDS, NAMES, NAMES)
def test_a_rebased_pattern_matches_the_same_files(start, parts, end, way, rest):
    pattern = start + "/".join(parts) + end
    before = matcher([pattern])("/".join(way + rest))
    assert matcher(list(rebased([pattern], way)))("/".join(rest)) == before


def test_a_broken_line_in_the_repositorys_gitignore_is_skipped_as_git_does(repo):
    repo.commit(INSIDE | {".gitignore": "[z-a]\n!\nodd\\\nlocal.py\n"})
    (repo.path / "pkg/local.py").write_text("PASSWORD = 1\n")

    assert manual("pkg", "-i", cwd=repo.path, replies=[FIX]).data["problem"] == ""
    assert "PASSWORD" not in prompt_in(repo.path / "pkg")


def test_the_advised_command_applies_the_patch_of_a_folder_in_a_repository(repo):
    repo.commit({"my apps/calc/a.txt": "a\n"})
    folder = repo.path / "my apps/calc"
    patch = b"diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-a\n+b\n"

    command = apply_command(Workspace.adopt(folder), three_way=True)
    subprocess.run(shlex.split(command), cwd=folder, input=patch, check=True)

    assert (folder / "a.txt").read_text() == "b\n"
