import pytest

from bot.project.detection import detected_commands
from bot.tree import File, MemoryTree
from tests.packages import package_json
from tests.project.test_init_plan import ci, planned


def project(**scripts):
    return {"package.json": package_json(scripts={"test": "jest", **scripts})}


@pytest.mark.parametrize(
    ("script", "before"),
    [
        ("husky && npm run build", "npm run build && "),
        ("patch-package; prisma generate", "npx --no -- prisma generate && "),
        ("svelte-kit sync || echo ''", "npx --no -- svelte-kit sync && "),
        ("husky install", ""),
        ("playwright install chromium", ""),
    ],
)
def test_checks_repeat_what_an_install_builds(script, before):
    files = project(prepare=script)
    plan = planned(files | ci("npm ci", "npm run lint", "npm test"))
    assert plan.config == {"lint": f"{before}npm run lint", "test": f"{before}npm test"}
    assert not plan.ci.left
    tree = MemoryTree({path: File(text.encode()) for path, text in files.items()})
    assert detected_commands(tree) == {"test": f"{before}npm test"}


@pytest.mark.parametrize(("tool", "test"), [("bun", "bun test"), ("npm", "jest")])
def test_tests_that_name_no_node_also_repeat_the_build(tool, test):
    plan = planned(project(prepare=f"{tool} run generate") | ci(f"{tool} install", test))
    assert plan.config == {"test": f"{tool} run generate && {test}"}


@pytest.mark.parametrize("script", ["node gen.js", "cd web && npm run build"])
def test_an_unknown_hook_is_named(script):
    plan = planned(project(postinstall=script) | ci("npm ci", "npm test"))
    assert plan.config == {"test": "npm test"}
    assert [script in text for text in plan.ci.left] == [True]


@pytest.mark.parametrize(
    "steps",
    [
        ("npm ci", "npm run build", "npm test"),
        ("npm ci --ignore-scripts", "npm test"),
    ],
)
def test_a_build_that_ci_repeats_or_skips_is_not_added(steps):
    plan = planned(project(prepare="npm run build") | ci(*steps))
    assert plan.config == {"test": " && ".join(steps[1:])}


def test_members_are_built_before_those_that_use_them():
    scripts = {"prepare": "tsc"}
    files = {
        "package.json": package_json(workspaces=["a", "b"], scripts={"test": "jest"}),
        "a/package.json": package_json(name="a", scripts=scripts, dependencies={"b": "*"}),
        "b/package.json": package_json(name="b", scripts=scripts),
        "examples/package.json": package_json(name="c", scripts=scripts),
    }
    test = "(cd b && npx --no -- tsc) && (cd a && npx --no -- tsc) && npm test"
    assert planned(files).config == {"test": test}
