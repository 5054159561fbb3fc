"""All that the first release offered is still offered. More may be."""

import inspect
from importlib.resources import files
from operator import attrgetter
from pathlib import Path

import pytest
import yaml

import bot
import bot.run
from bot.cli.app import main
from tests.released.conftest import SAMPLES

RELEASED = yaml.safe_load((SAMPLES / "surface.yml").read_text())
ROOT = Path(__file__).parents[2]


def test_the_library_keeps_its_names_and_members():
    assert set(RELEASED["names"]) <= set(bot.__all__)
    for name, members in RELEASED["members"].items():
        assert set(members) <= set(dir(getattr(bot, name)))


@pytest.mark.parametrize("name", RELEASED["parameters"])
def test_a_call_written_for_the_release_still_binds(name):
    now = dict(inspect.signature(attrgetter(name)(bot)).parameters)
    now.pop("self", None)
    released, positional = RELEASED["parameters"][name], RELEASED["positional"][name]
    required = {one for one, parameter in now.items() if parameter.default is parameter.empty}
    by_position = [one for one, found in now.items() if found.kind == found.POSITIONAL_OR_KEYWORD]

    assert {one.removesuffix("=") for one in released} <= now.keys()
    assert required <= set(released)
    assert by_position[: len(positional)] == positional


@pytest.mark.parametrize("name", RELEASED["record"])
def test_the_record_keeps_its_fields_and_new_ones_have_defaults(name):
    now = getattr(bot.run, name).model_fields
    released = set(RELEASED["record"][name])

    assert released <= now.keys()
    assert not [one for one in now.keys() - released if now[one].is_required()]


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_each_command_still_takes_its_flags(command, capsys):
    """`--help` is acted on only once the words before it have been accepted."""
    for flag in RELEASED["commands"][command]:
        with pytest.raises(SystemExit) as ended:
            main([command, flag, "1", "--help"])
        assert ended.value.code == 0, capsys.readouterr().err
    with pytest.raises(SystemExit) as ended:
        main([command, "--never-offered", "1", "--help"])
    assert ended.value.code == 2


@pytest.mark.parametrize("kind", ["inputs", "outputs"])
def test_the_action_keeps_its_inputs_and_outputs(kind):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    assert set(RELEASED[kind]) <= action[kind].keys()


def test_every_prompt_can_still_be_overridden_by_its_name():
    shipped = {file.name for file in files("bot.prompts").iterdir()}
    assert {file.name for file in (SAMPLES / "prompts").iterdir()} <= shipped
