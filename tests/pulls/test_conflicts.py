import pytest

from bot.errors import GitError
from bot.pulls.branches import pull_branch
from bot.pulls.conflicts import find_conflict, push_merge
from bot.run import Marks, Run, Task
from bot.tree import File
from tests.packages import package_json
from tests.shop import change

MARKED = "<<<<<<< this pull request\nOurs.\n=======\nTheirs.\n>>>>>>> the base branch"


def conflicting(world, path, ours="Ours.\n", theirs="Theirs.\n"):
    world.push("main", {path: "First.\n"})
    number = world.open_pull("work", {path: ours})
    world.push("main", {path: theirs})
    return number


def found(world, number):
    host = world.host()
    branch, tools = pull_branch(host, number), host.tools(host.config)
    return host, tools, find_conflict(tools, branch.tip, branch.base_tip)


def test_an_instruction_merges_only_if_the_model_says_that_it_asks_to(world):
    number = conflicting(world, "NOTES")
    world.model.replies = ["Nothing to do.", "```merge\n```", change("NOTES", MARKED, "Ours.")]

    assert world.say(number, "/gpte tidy up").outcome == "unchanged"
    assert MARKED in world.model.requests[0].text
    assert "conflicts with `main` in `NOTES`" in world.comments(number)[0]

    run = world.say(number, "/gpte bring this up to date").run
    assert (run.outcome, len(run.calls), run.others) == ("passed", 2, [])
    assert world.github.git.contains(world.tip("work"), world.tip("main"))
    assert world.file("work", "NOTES") == "Ours.\n"
    assert "conflicts with" not in world.comments(number)[1]


def test_a_merge_that_keeps_one_marker_is_never_pushed(world):
    number = conflicting(world, "NOTES")
    world.model.replies = [change("NOTES", MARKED, "Ours.\n=======\nTheirs.")]
    tip, world.model.default = world.tip("work"), "I cannot."

    assert (world.say(number, "/gpte fix").outcome, world.tip("work")) == ("failing", tip)
    assert "not every conflict was resolved" in world.comments(number)[0]
    assert "git apply" not in world.comments(number)[0]


def test_a_file_that_one_side_deleted_does_not_pass_for_resolved(world):
    _, _, conflict = found(world, conflicting(world, "NOTES", theirs=None))
    assert conflict.draft.read("NOTES").startswith(b"<<<<<<< this pull request\nOurs.\n=======\n(")


@pytest.mark.parametrize(
    ("path", "ours", "obstacle"),
    [
        ("logo.png", b"\0", "not a text file"),
        (".github/workflows/ci.yml", "Ours.\n", "allow.workflows"),
        (".env", "Ours.\n", "may not see"),
        ("Gemfile.lock", "Ours.\n", "cannot make `Gemfile.lock` again"),
    ],
)
def test_what_the_model_cannot_resolve_is_left_to_a_person(world, path, ours, obstacle):
    assert obstacle in found(world, conflicting(world, path, ours))[2].obstacle


def test_a_file_that_the_base_branch_made_binary_is_not_shown_as_deleted(world):
    assert "line by line" in found(world, conflicting(world, "NOTES", theirs=b"\0"))[2].obstacle


def test_a_bump_that_only_the_lock_file_holds_is_not_merged_away(world):
    world.push("main", {"package.json": "{}\n"})
    _, _, conflict = found(world, conflicting(world, "package-lock.json"))
    assert "would undo this pull request's versions" in conflict.obstacle


def test_a_lock_file_is_the_base_branchs_until_it_is_made_again(world):
    world.push("main", {"package.json": "{}\n", "package-lock.json": "First.\n"})
    ours = {"package.json": package_json(dependencies={"a": "1"}), "package-lock.json": "Ours.\n"}
    number = world.open_pull("work", ours)
    world.push("main", {"package-lock.json": "Theirs.\n"})
    _, _, conflict = found(world, number)
    assert (conflict.obstacle, conflict.draft.read("package-lock.json")) == ("", b"Theirs.\n")


def test_a_recorded_merge_is_checked_again_before_it_is_pushed(world):
    number = conflicting(world, "NOTES")
    host, tools, conflict = found(world, number)
    workspace, tip = tools.workspace, world.tip("work")

    def push(files, merged=None):
        tree = workspace.change(conflict.draft, {"NOTES": File(b"Both.\n")} | files)
        patch = workspace.diff(workspace.tree(tip), tree)
        run = Run(task=Task(prompt=""), base=tip, tree=tree.id, patch=patch)
        run.mark(Marks(merge=merged or world.tip("main")))
        push_merge(host, run, lambda: pull_branch(host, number), tools)
        return run.delivery.commit

    for files in (
        {".github/gpte.yml": b"sandbox: none\n"},
        {"NOTES": b"Ours.\n=======\nTheirs.\n"},
    ):
        with pytest.raises(GitError, match="not every conflict was resolved"):
            push({path: File(data) for path, data in files.items()})
    with pytest.raises(GitError, match="not on `main`"):
        push({}, merged=tip)
    assert push({}) == push({}) == world.tip("work") != tip


def test_a_merge_needs_its_lock_file_made_again_and_says_what_that_may_have_lost(world):
    world.push("main", {"package.json": "{}\n", "package-lock.json": "First.\n"})
    ours = {"package.json": package_json(dependencies={"a": "1"}), "package-lock.json": "Ours.\n"}
    number = world.open_pull("work", ours)
    world.push("main", {"package-lock.json": "Theirs.\n"})
    host, tools, conflict = found(world, number)
    workspace, tip = tools.workspace, world.tip("work")

    def push(lock):
        tree = workspace.change(conflict.draft, {"package-lock.json": File(lock)})
        patch = workspace.diff(workspace.tree(tip), tree)
        run = Run(task=Task(prompt=""), base=tip, tree=tree.id, patch=patch)
        run.mark(Marks(merge=world.tip("main")))
        push_merge(host, run, lambda: pull_branch(host, number), tools)
        return run

    with pytest.raises(GitError, match="not every conflict was resolved"):
        push(b"Theirs.\n")
    run = push(b"Both.\n")
    assert run.delivery.commit == world.tip("work")
    assert any("had changed only there is gone" in note for note in run.notes)


def test_undo_asks_before_it_goes_past_a_merge_and_keeps_the_base_branchs_side(world):
    world.model.replies = [change("README.md", "Adds up a cart.", "Ours.")]
    world.label()
    world.push(
        "main", {"README.md": world.file("main", "README.md").replace("Adds up a cart.", "Theirs.")}
    )
    world.model.replies = [change("README.md", MARKED, "Both.")]
    world.say(2, "/gpte fix")
    merge = world.tip("gpte/issue-1")

    assert (world.say(2, "/gpte undo").outcome, world.tip("gpte/issue-1")) == ("asked", merge)
    world.say(2, "/gpte undo")

    assert world.tip("gpte/issue-1^{tree}") == world.tip("main^{tree}")
    assert "changes nothing" in world.pulls[0]["body"] and "Closes" not in world.pulls[0]["body"]
