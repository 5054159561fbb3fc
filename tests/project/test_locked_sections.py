import pytest

from bot.project.dependency_changes import dependency_changes
from bot.project.locked_sections import sections_to_add
from bot.tree import File, MemoryTree

UV = {
    "pyproject.toml": """[project]
dependencies = ["web"]
optional-dependencies = {fast = ["web[fast]"], pen = ["ink"]}
""",
    "uv.lock": """[[package]]
name = "web"
version = "1"
dependencies = [{name = "six"}]
optional-dependencies.fast = [{name = "pad"}]
""",
}
POETRY = {
    "pyproject.toml": """[tool.poetry]
dependencies = {web = "*", ink = "*", app = {version = "*", optional = true}}
extras = {fast = ["app"], pen = ["ink"]}
""",
    "poetry.lock": """[[package]]
name = "web"
version = "1"
dependencies = {six = "*", pad = {version = "*", optional = true}}
extras.fast = ["Pad (>=1)"]
[[package]]
name = "app"
version = "1"
dependencies.web = {version = "*", extras = ["fast"]}
""",
}


@pytest.mark.parametrize("files", [UV, POETRY], ids=["uv", "poetry"])
@pytest.mark.parametrize(("name", "extras"), [("six", []), ("pad", ["fast"]), ("ink", ["pen"])])
def test_the_extra_that_alone_brings_a_bumped_package_is_installed(files, name, extras):
    _, lock = files

    def tree(version):
        text = f"{files[lock]}[[package]]\nname = '{name}'\nversion = '{version}'"
        return MemoryTree({p: File(t.encode()) for p, t in (files | {lock: text}).items()})

    (change,) = dependency_changes(tree(1), tree(2), [lock])
    added = sections_to_add(tree(2), change, set())
    assert [section.partition(":")[2] for section in added] == extras
