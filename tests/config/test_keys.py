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


def test_ports_hosts_and_folders_are_read_as_people_write_them():
    config = Config(
        sandbox={"ports": 5432, "hosts": "Packages.Example.com."},
        suites={"web": {"path": ".\\apps\\web\\"}},
        pull_request={"follow": "ci"},
    ).override(budget=1)
    assert (config.sandbox.ports, config.sandbox.hosts) == ((5432,), ("packages.example.com",))
    assert (config.suites["web"].path, config.pull_request.follow) == ("apps/web", ("ci",))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"sandbox": {"ports": [70000]}}, "65535"),
        ({"sandbox": {"ports": ["5432:5432"]}}, "whole number"),
        ({"sandbox": {"hosts": ["https://example.com/simple"]}}, "no URL"),
        ({"suites": {"web": {"path": "../web"}}}, "from the repository's root"),
        ({"suites": {"web": {"tset": "make"}}}, "Did you mean `test`"),
        ({"pull_request": {"follow": ["tests"]}}, "conflicts"),
        ({"roles": {"edit": {"effort": "hard"}}}, "xhigh"),
    ],
)
def test_a_value_that_cannot_work_is_refused_with_the_rule(keys, said):
    with pytest.raises(ConfigError, match=said):
        Config().override(**keys)
