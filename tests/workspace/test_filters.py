import pytest

from bot.tree import File
from bot.workspace import Workspace
from bot.workspace.filters import unfiltered
from bot.workspace.lfs import lacking_pointers

ATTRIBUTES = "secrets/* filter=crypt\n*.ipynb filter=nbstripout\n"


def held(repo, changes):
    workspace = Workspace.find(repo.path)
    base = workspace.tree("HEAD")
    return unfiltered(workspace, base, workspace.change(base, changes), list(changes))


@pytest.mark.parametrize(
    ("clean", "is_held"), [(None, True), ("tr a-z n-za-m", True), ("false", True), ("cat", False)]
)
def test_a_file_passes_only_if_its_filter_is_seen_to_leave_it_alone(repo, clean, is_held):
    repo.commit({".gitattributes": ATTRIBUTES, "secrets/old": "x\n"})
    if clean:
        repo.git("config", "filter.crypt.clean", clean)
    changes = dict.fromkeys(["secrets/db", "open", "a.ipynb"], File(b"plain\n"))

    found = held(repo, changes | {"secrets/old": None})

    assert found == ({"secrets/db": "crypt"} if is_held else {})


@pytest.mark.parametrize(("before", "after"), [(ATTRIBUTES, ""), ("", ATTRIBUTES)])
def test_a_filter_counts_if_the_change_itself_drops_or_adds_it(repo, before, after):
    repo.commit({".gitattributes": before})
    changes = {".gitattributes": File(after.encode()), "secrets/db": File(b"plain\n")}
    assert held(repo, changes) == {"secrets/db": "crypt"}


@pytest.mark.parametrize("file", [".git/info/attributes", ".git/personal"])
def test_a_filter_counts_if_only_this_clone_or_its_user_names_it(repo, file):
    repo.commit({"open": "x\n"})
    repo.git("config", "core.attributesFile", str(repo.path / ".git/personal"))
    (repo.path / file).parent.mkdir(exist_ok=True)
    (repo.path / file).write_text(ATTRIBUTES + "*.csv filter=lfs\n")
    changes = dict.fromkeys(["secrets/db", "open", "a.csv"], File(b"plain\n"))
    workspace = Workspace.find(repo.path)
    tree = workspace.change(workspace.tree("HEAD"), changes)

    assert held(repo, changes) == {"secrets/db": "crypt"}
    assert lacking_pointers(workspace, tree, list(changes)) == {"a.csv"}
