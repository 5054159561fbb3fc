import pytest

from bot.config import Config
from bot.errors import ConfigError


@pytest.mark.parametrize("typed", ["$2", "2", " $ 2.00 ", "2 USD", "US$2", "2$", 2])
def test_a_budget_is_read_as_people_type_it(typed):
    assert Config(budget=5).override(budget=typed).budget == 2


@pytest.mark.parametrize("typed", ["2,50", "€2", "-1", -1, "nan", float("inf"), "1.2.3", True])
def test_a_doubtful_budget_is_refused_by_name(typed):
    with pytest.raises(ConfigError, match="`budget` must be"):
        Config().override(budget=typed)


def test_an_input_left_empty_changes_nothing():
    config = Config(model="manual", budget=1)
    assert config.override(model="", budget=None, test=" ") == config


def test_a_budget_of_zero_is_not_taken_for_empty():
    assert Config().override(budget="0").budget == 0


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("./src/**", "src/**"),
        (".\\src\\*.py", "src/*.py"),
        ("src\\\\app\\", "src/app/"),
        ("./README.md", "/README.md"),
        ("./src/", "/src/"),
        ("!./docs/**", "!docs/**"),
        (".", "**"),
        (".github/**", ".github/**"),
        ("\\#notes", "\\#notes"),
        ("app/\\[id\\]/*", "app/\\[id\\]/*"),
        ("{{name}}/**", "{{name}}/**"),
    ],
)
def test_a_pattern_is_read_as_meant_and_survives_an_override(typed, meant):
    config = Config().override(files={"include": typed})
    assert config.files.include == config.override(budget=1).files.include == (meant,)


@pytest.mark.parametrize(
    "typed", ["../x", "C:\\repo\\src", "*.{js,ts}", "a/**, b/**", "“src/**”", "src\tests", "!"]
)
def test_a_pattern_that_would_silently_match_nothing_is_refused(typed):
    with pytest.raises(ConfigError, match=r"`files\.exclude` must"):
        Config().override(files={"exclude": [typed]})


def test_a_task_overrides_only_the_keys_that_it_names():
    config = Config(
        budget=1,
        files={"exclude": "secrets/"},
        roles={"review": {"model": "manual"}},
        tasks={
            "docs": {
                "prompt": "Tidy.",
                "files": {"include": "docs/"},
                "roles": {"review": {"max_tokens": 9}},
            }
        },
    ).for_task("docs")
    assert (config.files.include, config.files.exclude) == (("docs/",), ("secrets/",))
    assert (config.roles["review"].model, config.roles["review"].max_tokens) == ("manual", 9)
    assert config.budget == 1


def test_an_unknown_task_names_the_nearest():
    with pytest.raises(ConfigError, match="Did you mean `scaffold`"):
        Config(tasks={"scaffold": {"run": "x"}, "docs": {"run": "x"}}).for_task("scafold")
