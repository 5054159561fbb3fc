import pytest

from tests.agent.scripted import play
from tests.shop import FIX, create

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


@pytest.mark.parametrize(
    "path", ["docs/a.md", ".github/gpte.yml", ".GitHub/GPTE.yaml", ".github/gpte/prompts/edit.md"]
)
def test_protected_files_and_gptes_own_never_change(path):
    run, model = play(FIX + create(path, "budget: 9"), files={"protect": "docs/"})

    assert (run.outcome, len(model.requests)) == ("partial", 1)
    assert [verdict.path for verdict in run.missing] == [path]
    assert b"budget" not in run.patch


def test_a_workflow_is_offered_as_a_patch_unless_allowed():
    reply = FIX + create(".github/workflows/ci.yml", "on: push")
    held, _ = play(reply)
    allowed, _ = play(reply, allow={"workflows": True})

    assert (held.outcome, allowed.outcome) == ("partial", "passed")
    assert b"on: push" not in held.patch
    assert b"+on: push" in held.held[0].patch
    assert b"+on: push" in allowed.patch


def test_a_held_file_holds_a_deletion_but_not_the_old_name_of_a_delivered_file():
    rename = "diff --git a/a.txt b/b.txt\nrename from a.txt\nrename to b.txt\n"
    page = "diff --git a/NEWS.md b/NEWS.md\ndeleted file mode 100644\n"
    moves = f"```diff\n{rename}{page}diff --git a/ci.yml b/ci.yml\ndeleted file mode 100644\n```\n"
    reply = FIX + moves + create(".github/workflows/ci.yml", "on: push")
    run, _ = play(reply, extra={"a.txt": "A note.\n", "ci.yml": "on: push\n", "NEWS.md": "Old.\n"})

    assert [file.path for file in run.held] == [".github/workflows/ci.yml", "ci.yml"]
    assert b"-Old." in run.patch


def test_a_credential_is_held_back_and_never_recorded(solve):
    run, _ = solve(FIX + create("settings.py", f'TOKEN = "{TOKEN}"'))

    assert run.outcome == "partial"
    assert [file.path for file in run.held] == ["settings.py"]
    assert TOKEN not in run.model_dump_json()


def test_a_formatter_changes_only_the_files_that_were_touched(solve):
    run, _ = solve(FIX, format="for f in *.py; do echo '# tidy' >> $f; done")

    assert run.outcome == "passed"
    assert run.patch.count(b"+# tidy") == 2
    assert b"test_cart.py" not in run.patch


def test_a_file_is_kept_until_its_new_version_lands():
    deletion = "```diff\n--- a/a.txt\n+++ /dev/null\n```\n"
    lazy = create("b.txt", "... (rest of the file unchanged)")
    old = {"a.txt": "The first note.\nThe second.\nThe third.\n"}
    run, _ = play(FIX + lazy + deletion, lazy, extra=old)
    mended, _ = play(FIX + lazy + deletion, create("b.txt", old["a.txt"].strip()), extra=old)

    assert (run.outcome, [file.path for file in run.held]) == ("partial", ["a.txt"])
    assert b"a.txt" not in run.patch
    assert (mended.outcome, mended.held) == ("passed", [])
    assert b"a.txt" in mended.patch


@pytest.mark.parametrize(
    "arrival",
    [
        "@@ -0,0 +1,2 @@\n+The first note.\n+The second.",
        "--- a/b.txt\n+++ b/b.txt\n@@ ... @@\n Not there.\n+... (the notes, unchanged)",
        "diff --git a/a.txt b/b.txt\ncopy from a.txt\ncopy to b.txt",
        "diff --git a/a.text b/b.txt\nrename from a.text\nrename to b.txt",
    ],
    ids=["unnamed", "placeholder", "copy", "misspelt"],
)
def test_a_file_is_kept_whatever_form_its_failed_move_has(arrival):
    arrival = f"```diff\n{arrival}\n```\n"
    deletion = "```diff\n--- a/a.txt\n+++ /dev/null\n```\n"
    old = {"a.txt": "The first note.\nThe second.\n", "b.txt": "Other notes.\n"}
    run, _ = play(arrival + FIX + deletion, arrival, extra=old)

    assert (run.outcome, [file.path for file in run.held]) == ("partial", ["a.txt"])
    assert b"a.txt" not in run.patch
