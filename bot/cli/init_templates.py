"""The text of the files that `gpte init` writes, from the templates in `data/init`."""

from importlib.resources import files
from textwrap import indent
from typing import Any

import yaml

from bot.agent.prompts import OVERRIDES
from bot.project.init_plan import InitPlan

WORKFLOW_PATHS = (".github/workflows/gpte.yml", ".github/workflows/gpte.yaml")

ACTION_SLOT = "OWNER/gpte@REF # zizmor: ignore[unpinned-uses] a placeholder"
STEPS = "    steps:\n"
STEPS_SLOT = "      # Install what your tests need here.\n"
COMMANDS_SLOT = "# test: make test\n# lint: make lint\n"

PINS = {
    "actions/setup-python": "5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0",
    "astral-sh/setup-uv": "20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1",
    "actions/setup-node": "820762786026740c76f36085b0efc47a31fe5020 # v7.0.0",
    "actions/setup-go": "b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0",
    "actions/setup-java": "b6effb05e454b25005698d916606bdc6ffcbf961 # v5.7.0",
}


def config_text(plan: InitPlan) -> str:
    text = _template("config.yml")
    return text.replace(COMMANDS_SLOT, _yaml(plan.config)) if plan.config else text


def workflow_text(action: str, label: str, plan: InitPlan) -> str:
    text = _template("workflow.yml").replace(ACTION_SLOT, action)
    text = text.replace(label_condition("gpte"), label_condition(label))
    sections = {"services": plan.ci.services, "env": plan.variables}
    job = "".join(_yaml({key: value}) for key, value in sections.items() if value)
    steps = [_toolchain_step(uses, settings) for uses, settings in plan.toolchains.items()]
    steps += [_install_step(folder, lines) for folder, lines in plan.installs.items() if lines]
    text = text.replace(STEPS, indent(job, " " * 4) + STEPS)
    return text.replace(STEPS_SLOT, indent("".join(steps), " " * 6) or STEPS_SLOT)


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


def _toolchain_step(uses: str, settings: dict[str, str]) -> str:
    name = uses.partition("@")[0]
    step = f"- uses: {name}@{PINS[name]}\n" if name in PINS else f"- uses: {uses}\n"
    return step + (indent(_yaml({"with": settings}), "  ") if settings else "")


def _install_step(folder: str, commands: list[str]) -> str:
    step = "- name: Install what the tests need\n"
    if folder:
        step += indent(_yaml({"working-directory": folder}), "  ")
    step += "  continue-on-error: true # a broken install may be what gpte is asked to mend\n"
    step += "  run: |"
    if any("--global" in command for command in commands):
        step += " # zizmor: ignore[adhoc-packages] no lockfile holds its own package manager"
    return step + "".join(f"\n    {command}" for command in commands) + "\n"


def _yaml(keys: dict[str, Any]) -> str:
    return yaml.safe_dump(keys, width=1000, sort_keys=False, allow_unicode=True)


def _template(name: str) -> str:
    return files("bot.cli").joinpath("data", "init", name).read_text(encoding="utf-8")
