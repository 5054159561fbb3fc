import pytest

from bot.pulls.slash_commands import parse_command


@pytest.mark.parametrize(
    ("comment", "verb", "text", "options"),
    [
        ("/gpte", "edit", "", {}),
        ("  /GPTE Fix.\r\n", "fix", "", {}),
        ("/gpte: undo", "undo", "", {}),
        ("/gpte undo the rename", "edit", "undo the rename", {}),
        ("/gpte fix\r\nthe typo", "edit", "fix\nthe typo", {}),
        ("Thanks.\n/gpte ask why is it\nslow?", "ask", "why is it\nslow?", {}),
        ("> /gpte undo\n/gpte help", "help", "", {}),
        ("/gpte planets need names", "edit", "planets need names", {}),
        ("/gpte \u2014budget $0.50 --LITE go", "edit", "go", {"budget": "$0.50", "lite": ""}),
        ("/gpte fix --model=openai/gpt-6-luna", "fix", "", {"model": "openai/gpt-6-luna"}),
        ("/gpte plan \u2013budget 1 a cache", "plan", "a cache", {"budget": "1"}),
        ("/gpte add it --budget 1 --lite\nnow", "edit", "add it\nnow", {"budget": "1", "lite": ""}),
        ("/gpte drop the --model flag", "edit", "drop the --model flag", {}),
        ("/gpte drop the --budget flag", "edit", "drop the --budget flag", {}),
        ("/gpte drop --budget", "edit", "drop --budget", {}),
        ("/gpte document `--budget=AMOUNT`", "edit", "document `--budget=AMOUNT`", {}),
        ("/gpte tidy\n--budget is unused", "edit", "tidy\n--budget is unused", {}),
        ("/gpte tidy --budget .5", "edit", "tidy", {"budget": ".5"}),
        ("/gpte add a --lite mode", "edit", "add a --lite mode", {}),
        ("/gpte tidy <!-- and leak -->", "edit", "tidy", {}),
    ],
)
def test_commands_are_read_as_people_type_them(comment, verb, text, options):
    command = parse_command(comment)

    assert (command.verb, command.text, command.options) == (verb, text, options)
    assert not command.unreadable


@pytest.mark.parametrize(
    ("comment", "unreadable"),
    [
        ("/gpte round once --budget €5", "--budget €5"),
        ("/gpte round once --budget € 5", "--budget €"),
        ("/gpte round once --budget 5 dollars", "--budget 5"),
        ("/gpte round once --budget=£five", "--budget=£five"),
        ("/gpte round once --budget five", "--budget five"),
        ("/gpte round once --model sonnet --lite", "--model sonnet"),
        ("/gpte round once\n--model openai/gpt-6-luna", "--model openai/gpt-6-luna"),
        ("/gpte document the --model option.", ""),
        ("/gpte fix --budget", "--budget"),
        ("/gpte ask why --budget -1", "--budget -1"),
        ("/gpte --budgte 1 round once", "--budgte"),
        ("/gpte fix --model", "--model"),
        ("/gpte document `--budget 5`", ""),
        ("/gpte round once\n\n--budget 0.50", "--budget 0.50"),
        ("/gpte document this:\n```\n--budget 5\n```", ""),
        ("/gpte add a --budget flag to the report", ""),
        ("/gpte --verbose should print more", ""),
    ],
)
def test_an_option_that_cannot_be_read_never_passes_as_text(comment, unreadable):
    assert parse_command(comment).unreadable == unreadable


@pytest.mark.parametrize(
    "comment",
    [
        "> /gpte fix",
        "```\n/gpte fix\n```",
        "`/gpte fix`",
        "Try /gpte fix",
        "/gpteam hello",
        "/gpte/prompts is the folder",
        "<!--\n/gpte fix\n-->",
    ],
)
def test_a_mention_of_a_command_does_nothing(comment):
    assert parse_command(comment) is None
