from bot.agent.job import Start, last_sound_commit
from bot.workspace import Workspace


def test_gptes_red_commits_to_a_persons_branch_are_no_baseline(repo):
    origin, theirs = repo.commit({"a": "1"}), repo.commit({"a": "2"})
    workspace = Workspace.find(repo.path)

    def push(parent, outcome):
        return workspace.commit(
            workspace.tree(parent), [parent], f"Go\n\nGpte-Outcome: {outcome}\n"
        )

    green = push(theirs, "passed")
    tips = (theirs, green, push(push(green, "failing"), "untested"), push(theirs, "failing"))
    sound = [last_sound_commit(workspace, Start(tip, origin=origin)) for tip in tips]
    assert sound == [theirs, green, green, theirs]
