"""The tree that is delivered is the tree that was tested."""

import hashlib
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import bot
from bot import report
from bot.agent import Start, pipeline
from bot.errors import Cancelled, GitError
from bot.pulls.branches import Branch
from bot.pulls.connection import Connection, Host
from bot.pulls.push import NO_CHECKS, push
from bot.work.equip import equip
from bot.work.journal import Journal, load_runs
from bot.work.local_destinations import LocalBranch, RecordOnly
from bot.work.orchestrator import Session, carry_out, deliver_again
from bot.work.secret_patches import mark_secret_patches
from bot.work.tested_tree import recorded_tree, tree_to_deliver
from bot.workspace import Remote, Workspace
from tests import shop
from tests.agent.scripted import PRICES, ScriptedModel
from tests.repos import Repo

PASSWORD = "test_password"
ENV = {"POSTGRES_PASSWORD": PASSWORD, "REDIS_PASSWORD": "other_password"}
SETTINGS = f"DB = 'postgresql://shop:{PASSWORD}@localhost/shop'"
WORDS = st.sampled_from([PASSWORD, "plain", "é", "\t", "  ", "\\n", "`", "+++", "<!-- gpte"])
LINES = st.lists(st.lists(WORDS, min_size=1, max_size=4).map("".join), min_size=1, max_size=3)


@dataclass
class Witness:
    """A sandbox that notes the bytes that each command ran on."""

    seen: list = field(default_factory=list)

    def run(self, command, directory, *, timeout, network):
        self.seen.append(hashlib.sha1((directory / "db.txt").read_bytes()).digest())
        return bot.Result(0, "")


def solved(repo, reply, destination, journal, sandbox):
    workspace = Workspace.find(repo.path)
    config = bot.Config(test="true", prices=PRICES, attempts=1)
    model = ScriptedModel([reply])
    tools = equip(workspace, config, workspace.tree("HEAD"), ENV, model=model, sandbox=sandbox)
    journal.redact = tools.redact
    return carry_out(
        bot.Task(prompt="Change it"), Session(tools, destination(workspace), journal)
    ), tools


class ForAnotherJob(RecordOnly):
    def start(self):
        return Start(self.workspace.resolve("HEAD"))


@settings(max_examples=8)
@given(lines=LINES, ending=st.sampled_from(["\n", "\r\n"]), two_stages=st.booleans())
@example(lines=[f"{SETTINGS} + '?ssl'"], ending="\n", two_stages=True)
def test_the_delivered_tree_is_the_tested_tree(lines, ending, two_stages):
    with tempfile.TemporaryDirectory() as folder:
        repo, witness = Repo.create(Path(folder, "repo")), Witness()
        head = repo.commit({"db.txt": f"{SETTINGS}{ending}last{ending}"})
        reply = shop.change("db.txt", "last", "\n".join(f"x{line}x" for line in lines))
        journal = Journal(path=Path(folder, "run.json"))
        if two_stages:
            _, tools = solved(repo, reply, ForAnotherJob, journal, witness)
            [run] = load_runs(journal.path)
            remote = Remote(tools.workspace, str(repo.path), "http://127.0.0.1", "")
            link = Connection(tools.workspace, None, remote, "a/b", "http://127.0.0.1")
            branch = Branch("gpte/x", "main", head, Start(head), (head,), remote)
            push(Host(link, {}, print, stage="publish"), run, lambda: branch, tools)
        else:
            run, tools = solved(repo, reply, lambda w: LocalBranch(w, "gpte/x"), journal, witness)

        delivered = tools.workspace.tree("gpte/x")
        assert run.outcome == "passed" and delivered.id == run.evidence.tree
        assert hashlib.sha1(delivered.read("db.txt")).digest() in witness.seen
        assert b"[redacted]" not in delivered.read("db.txt")


def test_a_patch_with_a_secret_is_exact_in_the_record_and_on_no_page(repo):
    repo.commit({"db.txt": f"{SETTINGS}\nlast\n"})
    journal = Journal()
    run, tools = solved(repo, shop.change("db.txt", "last", "next"), RecordOnly, journal, Witness())

    assert recorded_tree(journal.result, tools.workspace).id == run.tree
    assert PASSWORD not in report.comment(journal.result) + report.summary(journal.result)
    assert "No patch is shown" in report.comment(journal.result)


def test_a_record_whose_patch_was_altered_is_not_delivered(repo):
    repo.commit({"db.txt": "last\n"})
    run, tools = solved(
        repo, shop.change("db.txt", "last", "next"), RecordOnly, Journal(), Witness()
    )
    run.patch = run.patch.replace(b"+next", b"+[redacted]")

    with pytest.raises(GitError, match="does not give the tree that was tested"):
        recorded_tree(run, tools.workspace)


def test_a_copied_mask_that_could_mean_either_of_two_values_is_held_back(repo):
    repo.commit({"db.txt": f"{SETTINGS}\nCACHE = 'other_password'\nlast\n"})
    reply = shop.change("db.txt", "last", SETTINGS.replace(PASSWORD, "[redacted]"))
    run, _ = solved(repo, reply, RecordOnly, Journal(), Witness())

    assert (run.outcome, run.patch) == ("partial", b"")


def test_a_mask_that_was_copied_into_a_files_name_is_held_back(repo):
    repo.commit({"db.txt": "last\n", f"tests/{PASSWORD}.py": "x = 1\n"})
    reply = shop.create("tests/[redacted]_reset.py", "x = 2")
    run, _ = solved(repo, reply, RecordOnly, Journal(), Witness())

    assert (run.outcome, run.patch) == ("partial", b"")
    assert "its name has" in run.held[0].reason


def test_a_rebase_without_checks_does_not_make_gptes_parser_the_judge(repo):
    repo.commit({"db.txt": "last\n"})
    run, tools = solved(repo, shop.create("newer.py", "match! x"), RecordOnly, Journal(), Witness())
    run.note_delivery(solved_as=run.outcome)
    repo.write({"db.txt": "moved on\n"})

    unchecked = replace(tools, sandbox=NO_CHECKS)
    again = deliver_again(run, Session(unchecked, RecordOnly(tools.workspace), Journal()))

    assert again.outcome == "untested"
    assert "was failing" not in report.comment(again)


def test_a_rebase_without_checks_does_not_hide_that_they_failed(repo):
    class Red:
        def run(self, command, directory, *, timeout, network):
            return bot.Result(int((directory / "new.txt").exists()), "")

    repo.commit({"db.txt": "last\n"})
    run, tools = solved(repo, shop.create("new.txt", "x"), RecordOnly, Journal(), Red())
    reason = run.evidence.reason
    run.note_delivery(solved_as=run.outcome)
    repo.write({"db.txt": "moved on\n"})

    unchecked = replace(tools, sandbox=NO_CHECKS)
    again = deliver_again(run, Session(unchecked, RecordOnly(tools.workspace), Journal()))

    assert again.outcome == "untested"
    assert f"The change was failing when it was last tested. {reason}" in again.notes


@pytest.mark.parametrize(("others", "outcome"), [({}, "passed"), ({"more": "1\n"}, "untested")])
def test_a_change_that_is_there_already_passes_only_as_the_tested_tree(repo, others, outcome):
    repo.commit({"db.txt": "last\n"})
    reply = shop.change("db.txt", "last", "next")
    run, tools = solved(repo, reply, RecordOnly, Journal(), Witness())
    tip = repo.commit({"db.txt": "next\n", **others})

    assert tree_to_deliver(run, Start(tip), tools).id == tools.workspace.tree(tip).id
    assert (run.outcome, run.evidence.verdict) == (outcome, outcome)


@pytest.mark.parametrize(("test", "runs_again"), [("true", False), ("make check", True)])
def test_a_saved_change_is_tested_with_a_command_that_it_has_not_met(repo, test, runs_again):
    repo.commit({"db.txt": "last\n"})
    reply = shop.change("db.txt", "last", "next")
    run, tools = solved(repo, reply, RecordOnly, Journal(), Witness())
    run.note_delivery(solved_as=run.outcome)

    tools = replace(tools, config=tools.config.override(test=test), sandbox=Witness())
    again = deliver_again(run, Session(tools, RecordOnly(tools.workspace), Journal()))

    assert (again.evidence.after.command, bool(tools.sandbox.seen)) == (test, runs_again)


def test_a_red_change_that_a_person_applied_is_not_taken_for_finished(repo):
    repo.commit({"db.txt": "last\n"})
    reply = shop.change("db.txt", "last", "next")
    run, tools = solved(repo, reply, RecordOnly, Journal(), Witness())
    run.note_delivery(solved_as="failing")
    repo.write({"db.txt": "next\n"})

    again = deliver_again(run, Session(tools, RecordOnly(tools.workspace), Journal()))

    assert (again.outcome, again.patch) == ("failing", b"")


def test_no_page_shows_the_patch_of_a_file_with_a_secret_further_up(tmp_path):
    repo, journal = Repo.create(tmp_path / "repo"), Journal()
    repo.commit({"db.txt": f"{'DB'.ljust(68, '=')}{PASSWORD}\n1\n2\n3\n4\nlast\n"})
    run, _ = solved(repo, shop.change("db.txt", "last", "end"), ForAnotherJob, journal, Witness())

    assert PASSWORD[:6].encode() not in run.patch
    assert "No patch is shown" in report.comment(journal.result)


@pytest.mark.parametrize("step", ["hold_back", "redact_run"])
def test_a_signal_while_the_result_is_recorded_loses_none_of_it(tmp_path, monkeypatch, step):
    repo, real, signals = Repo.create(tmp_path / "repo"), getattr(pipeline, step), [Cancelled()]
    repo.commit({"db.txt": "old\n"})

    def interrupted(*given):
        if signals:
            raise signals.pop()
        return real(*given)

    monkeypatch.setattr(pipeline, step, interrupted)
    try:
        run, _ = solved(repo, shop.change("db.txt", "old", "new"), RecordOnly, Journal(), Witness())
    except Cancelled:
        pytest.fail("The run was lost.")

    assert run.cancelled and b"+new" in run.patch


@pytest.mark.parametrize("is_new", [False, True])
def test_no_page_shows_the_patch_of_a_file_named_like_a_secret(repo, is_new):
    repo.commit({"prod.env": "DB=no_known_shape\n"})
    workspace = Workspace.find(repo.path)
    base = workspace.tree("HEAD")
    tree = workspace.take(base, workspace.tree(None), ["prod.env"])
    if is_new:
        base, tree = tree, base
    run = bot.Run(
        task=bot.Task(prompt=""), base=base.id, tree=tree.id, patch=workspace.diff(base, tree)
    )

    mark_secret_patches(run, equip(workspace, bot.Config(), base, {}, sandbox=Witness()))

    assert run.secret_in_patch


def test_a_file_of_the_work_tree_that_no_check_had_is_named(repo):
    repo.commit({"db.txt": "last\n"})
    repo.write({"test_mask.py": f"TOKEN = 'ghp_{'aB3dE6gH9jK2' * 3}'\n"})
    repo.git("add", "test_mask.py")
    run, _ = solved(repo, shop.change("db.txt", "last", "next"), RecordOnly, Journal(), Witness())
    assert any("without" in note and "test_mask.py" in note for note in run.notes)
