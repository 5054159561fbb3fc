import json

import pytest

from tests.programs import need
from tests.repos import Repo, gpte
from tests.servers.github.state import READ_ONLY_TOKEN
from tests.shop import change, create

BRANCH = "gpte/task-sync"
WRITES = "^(POST|PATCH|PUT|DELETE|GIT push)"


@pytest.fixture
def synced(world):
    """A task that copies one file to another, and has opened its pull request."""
    world.push("main", {"source": "1\n"})
    world.configure(tasks={"sync": {"run": "cp source copy"}})
    assert world.schedule(env={"ANTHROPIC_API_KEY": None}).outcome == "passed"
    return world


def is_silent(world):
    before = len(world.github.lines(WRITES)), len(world.model.requests)
    outcome = world.schedule().outcome
    return (outcome, len(world.github.lines(WRITES)), len(world.model.requests)) == (
        "unchanged",
        *before,
    )


def test_the_same_inputs_cause_no_call_push_or_comment(synced):
    synced.push("main", {"unrelated": "1\n"})

    assert synced.file(BRANCH, "copy") == "1\n"
    assert synced.pulls[0]["draft"]
    assert is_silent(synced)


def test_new_inputs_move_the_same_pull_request_forward(synced):
    old = synced.tip(BRANCH)
    synced.push("main", {"source": "2\n"})

    assert synced.schedule().outcome == "passed"
    assert (synced.file(BRANCH, "copy"), len(synced.pulls)) == ("2\n", 1)
    assert synced.github.git.contains(synced.tip(BRANCH), old)
    assert synced.github.git.git("diff", "--name-only", f"main...{BRANCH}").split() == ["copy"]


def test_a_persons_commits_are_kept(synced):
    synced.push(BRANCH, {"mine": "1\n"})
    for version in ("2\n", "3\n"):
        synced.push("main", {"source": version})
        synced.schedule()

        assert (synced.file(BRANCH, "copy"), synced.file(BRANCH, "mine")) == (version, "1\n")


def test_a_closed_pull_request_stays_closed_until_the_inputs_change(synced):
    synced.close(2)
    assert is_silent(synced)

    synced.push("main", {"source": "2\n"})
    synced.schedule()
    assert [pull["state"] for pull in synced.pulls] == ["closed", "open"]


def test_after_a_merge_the_task_starts_afresh(synced):
    synced.merge(2, squash=True)
    assert synced.schedule().outcome == "unchanged"

    synced.push("main", {"source": "2\n"})
    synced.schedule()
    assert (len(synced.pulls), len(synced.commits(BRANCH))) == (2, 1)


def test_an_obsolete_pull_request_is_closed_with_a_note(synced):
    synced.push("main", {"copy": "1\n"})
    synced.schedule()

    assert synced.pulls[0]["state"] == "closed"
    assert "no longer needs" in synced.comments(2)[-1]


def test_a_prompt_that_found_nothing_to_do_is_not_paid_for_again(world):
    world.configure(tasks={"sync": {"prompt": "Mend typos.", "files": {"include": "*.md"}}})
    world.model.replies = ["There are none.", change("README.md", "Tpyo.", "Typo.")]
    world.schedule()
    world.push("main", {"other.py": "x = 1\n"})
    assert is_silent(world)

    world.push("main", {"README.md": "Tpyo.\n"})
    assert world.dispatch(task="sync").outcome == "passed"


def test_one_tasks_failure_does_not_stop_the_others(world):
    world.configure(tasks={"broken": {"run": "exit 3"}, "sync": {"run": "echo 1 > copy"}})
    result = world.schedule()

    assert (result.code, result.outcome, world.file(BRANCH, "copy")) == (2, "error", "1\n")


def test_a_refresh_can_be_solved_and_published_in_two_jobs(synced):
    synced.push(BRANCH, {"mine": "1\n"})
    synced.push("main", {"source": "2\n"})
    solved = synced.schedule(stage="solve", env={"GITHUB_TOKEN": READ_ONLY_TOKEN})

    result = synced.schedule(stage="publish", run_file=solved.outputs["run-file"])

    assert (result.outcome, synced.file(BRANCH, "copy")) == ("passed", "2\n")
    assert is_silent(synced)


def test_a_rej_file_is_never_published_as_a_success(world):
    world.configure(tasks={"sync": {"run": "echo '+lost' > cart.py.rej; exit 1"}})
    world.model.default = create("other.txt", "1")

    assert world.schedule().outcome == "failing"
    assert "cart.py.rej" in world.pulls[0]["body"].split("Cost")[0]


@pytest.mark.parametrize(("code", "outcome"), [(1, "passed"), (2, "error")])
def test_conflicts_do_not_hide_that_the_command_failed(world, code, outcome):
    crash = f"touch new cart.py.rej; echo migration $((40 + 2)) failed; exit {code}"
    world.configure(tasks={"sync": {"run": crash}})
    world.model.default = "```diff\n--- a/cart.py.rej\n+++ /dev/null\n```\n"

    assert world.schedule().outcome == outcome
    bodies = [pull["body"] for pull in world.pulls]
    assert ["migration 42 failed" in body for body in bodies] == [True] * (code == 1)
    assert all("may be lost (`cart.py.rej`)" in body for body in bodies)


def test_a_refused_host_is_named_although_the_command_went_on(world):
    fetch = "import urllib.request as r; r.urlopen('http://files.invalid/')"
    task = {"run": f'python -c "{fetch}" || touch new'}
    world.configure(sandbox={"hosts": []}, test="true", tasks={"sync": task})
    world.schedule()
    assert "`sandbox.hosts` refused `files.invalid`" in world.pulls[0]["body"]


def test_a_deleted_rej_file_is_still_named_after_a_later_run(world):
    world.configure(tasks={"sync": {"run": "touch new cart.py.rej"}})
    world.model.default = "```diff\n--- a/cart.py.rej\n+++ /dev/null\n```\n"
    world.schedule()
    world.model.default = create("other.txt", "1")

    assert world.say(world.pulls[0]["number"], "/gpte add a file").outcome == "passed"

    body = world.pulls[0]["body"]
    assert body.count("may be lost (`cart.py.rej`)") == 1 and "partial" not in body


def test_the_model_resolves_what_copier_leaves_in_conflict(world, tmp_path):
    need("copier")
    template = Repo.create(tmp_path / "template")
    answers = "{{ _copier_answers|to_nice_yaml }}"
    for version, text in (("v1", "python = 3.11\n"), ("v2", "python = 3.13\n")):
        template.commit({"ci.cfg": text, "{{_copier_conf.answers_file}}.jinja": answers})
        template.git("tag", version)
    ours = {"ci.cfg": "python = 3.11 pypy\n"}
    world.push("main", ours | {".copier-answers.yml": f"_commit: v1\n_src_path: {template.path}\n"})
    sandbox = {"kind": world.config["sandbox"], "paths": str(template.path)}
    world.configure(sandbox=sandbox, tasks={"sync": {"run": "copier update --defaults"}})
    world.model.replies = ["Kept both.\n\nci.cfg\n```\npython = 3.13 pypy\n```\n"]

    assert world.schedule().outcome == "passed"
    assert "<<<<<<< before updating" in world.model.requests[0].text
    assert world.file(BRANCH, "ci.cfg") == "python = 3.13 pypy\n"
    assert "_commit: v2" in world.file(BRANCH, ".copier-answers.yml")
    assert is_silent(world)


def test_the_matrix_has_only_issues_that_a_writer_labelled_as_they_stand(world, tmp_path):
    world.configure(tasks={"sync": {"run": "true"}})
    by_triager, edited = world.issue("B", "b"), world.issue("C", "c")
    world.github.label(1)
    world.github.label(by_triager, by="triager")
    world.github.label(edited)
    world.github.edit(world.github.issues[edited], body="changed")

    done = gpte("tasks", "--json", cwd=world.checkout(tmp_path / "c"), env=world.github.env())

    assert json.loads(done.stdout) == {"include": [{"task": "sync"}, {"issue": 1}]}
    assert world.schedule(issue=edited).outcome == "refused"
    world.model.replies = [create("a.txt", "1")]
    assert (world.schedule(issue=1).outcome, world.labels()) == ("passed", [])
    assert world.schedule(issue=1).outcome == "ignored"


def test_undo_takes_back_one_refresh_and_keeps_the_rest(synced):
    synced.push(BRANCH, {"mine": "1\n"})
    synced.push("main", {"source": "2\n"})
    synced.schedule()
    assert synced.file(BRANCH, "copy") == "2\n"
    synced.say(2, "/gpte undo")

    assert [synced.file(BRANCH, name) for name in ("mine", "copy", "source")] == [
        "1\n",
        "1\n",
        "2\n",
    ]
