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
