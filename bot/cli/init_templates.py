"""The text of the files that `gpte init` writes, from the templates in `data/init`."""

from importlib.resources import files
from textwrap import indent

import yaml

from bot.agent.prompts import OVERRIDES
from bot.project.detection import Project
from bot.tree import Tree

WORKFLOW_PATHS = (".github/workflows/gpte.yml", ".github/workflows/gpte.yaml")

ACTION_SLOT = "OWNER/gpte@REF # zizmor: ignore[unpinned-uses] a placeholder"
STEPS_SLOT = "      # Install what your tests need here.\n"
TEST_SLOT = "# test: make test\n"

SETUP_PYTHON = "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0"
SETUP_UV = "astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1"
SETUP_NODE = "actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0"
SETUP_GO = "actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0"


def config_text(project: Project | None) -> str:
    text = _template("config.yml")
    if project and project.test:
        return text.replace(TEST_SLOT, yaml.safe_dump({"test": project.test}, width=1000))
    return text


def workflow_text(action: str, label: str, project: Project | None, tree: Tree) -> str:
    text = _template("workflow.yml").replace(ACTION_SLOT, action)
    text = text.replace(label_condition("gpte"), label_condition(label))
    steps = _toolchain(project, tree) + _install(project) if project else ""
    return text.replace(STEPS_SLOT, indent(steps, " " * 6) or STEPS_SLOT)


def label_condition(label: str) -> str:
    literal = " ".join(label.split()).replace("'", "''")
    return f"github.event.label.name == '{literal}'"


def prompt_texts() -> dict[str, str]:
    shipped = sorted(files("bot.prompts").iterdir(), key=lambda file: file.name)
    return {
        f"{OVERRIDES}/{file.name}": file.read_text(encoding="utf-8")
        for file in shipped
        if file.name.endswith(".md")
    }


def _toolchain(project: Project, tree: Tree) -> str:
    """Nothing where hosted runners have the toolchain, as they do Rust, Java and make."""

    def version(key: str, names: tuple[str, ...], otherwise: str) -> str:
        name = next(filter(tree.entry, names), None)
        return f"{key}-file: {name}" if name else f'{key}: "{otherwise}"'

    if project.tool == "uv":
        return _uses(SETUP_UV)
    if project.kind == "python":
        return _uses(SETUP_PYTHON, version("python-version", (".python-version",), "3.x"))
    if project.kind == "node":
        return _uses(SETUP_NODE, version("node-version", (".nvmrc", ".node-version"), "lts/*"))
    if project.kind == "go":
        return _uses(SETUP_GO, "go-version-file: go.mod")
    return ""


def _uses(action: str, setting: str = "") -> str:
    return f"- uses: {action}\n" + (f"  with:\n    {setting}\n" if setting else "")


def _install(project: Project) -> str:
    if not project.install:
        return ""
    own_tool = any("--global" in command for command in project.install)
    excuse = " # zizmor: ignore[adhoc-packages] no lockfile holds its own package manager"
    return (
        "- name: Install what the tests need\n"
        "  continue-on-error: true # a broken install may be what gpte is asked to mend\n"
        f"  run: |{excuse if own_tool else ''}\n"
        + "".join(f"    {command}\n" for command in project.install)
    )


def _template(name: str) -> str:
    return files("bot.cli").joinpath("data", "init", name).read_text(encoding="utf-8")
