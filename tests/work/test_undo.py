"""A revert after the base branch was merged in."""

import pytest

from bot.agent import Start
from bot.tree import File
from bot.work.undo import _reverted
from bot.workspace import Workspace


@pytest.mark.parametrize(
    ("commits", "resolved", "edited", "left"),
    [
        (["ours b c d e"], "ours b c d E", None, "A b c d E"),
        (["ours b c d e"], "both b c d E", None, "A b c d E"),
        (["a b own d e", "ours b own d e"], "ours b own d E", None, "A b own d E"),
        (["a b own d e"], "A b own d E", None, "A b c d E"),
        (["ours b c d e"], "ours b c d E", "ours b c d mine", None),
        (["a b c d own", "ours b c d own"], "ours b c d own", None, None),
    ],
)
def test_a_revert_never_takes_the_base_branchs_lines_back(repo, commits, resolved, edited, left):
    workspace = Workspace.find(repo.path)

    def commit(words, *parents):
        files = {"NOTES": File(words.replace(" ", "\n").encode())}
        return workspace.commit(workspace.change(workspace.tree(None), files), parents, words)

    tip = commit("a b c d e")
    base = commit("A b c d E", tip)
    for words in commits:
        tip = commit(words, tip)
    tip = commit(resolved, last := tip, base)
    if edited:
        tip = commit(edited, tip)
    undone, later = workspace.log(last)[0], workspace.log(tip, since=last)

    tree, conflicts = _reverted(undone, later, Start(tip, before=base), workspace)

    assert conflicts == ([] if left else ["NOTES"])
    assert not left or tree.read("NOTES").decode().split() == left.split()
