import pytest

from bot.agent.house_rules import HouseRules
from bot.tree import SYMLINK, File, MemoryTree
from bot.work.checkout import Checkout
from tests.agent.scripted import play
from tests.shop import FIX, create


def sent(model):
    return "\n".join(model.requests[-1].texts)


def test_each_file_at_the_top_is_sent_once():
    extra = {
        "AGENTS.md": "Use tabs.\n",
        "CLAUDE.md": "Use tabs.\n",
        ".claude/CLAUDE.md": "Be brief.\n",
        ".github/copilot-instructions.md": "Use cents.\n",
    }
    _, model = play(FIX, extra=extra)
    for rule in ("Use tabs.", "Use cents.", "Be brief."):
        assert rule in model.requests[0].system
        assert sent(model).count(rule) == 1


def test_a_folders_rules_come_once_with_its_code_and_no_other_folders_do():
    extra = {"shop/AGENTS.md": "Whole cents.\n", "shop/tax/rate.py": "RATE = 1\n"}
    extra |= {"web/AGENTS.md": "No inline styles.\n"}
    _, model = play("```lookup\nread shop/tax/rate.py\n```", FIX, extra=extra)

    assert "For the files in shop/:\n\nWhole cents.\n</house-rules>" in model.heard(0)
    assert (sent(model).count("Whole cents."), sent(model).count("No inline")) == (1, 0)


def test_an_edit_in_a_folder_whose_rules_were_not_sent_gets_one_more_turn():
    reply = FIX + create("web/page.html", "<p>")
    run, model = play(reply, "It follows them.", extra={"web/AGENTS.md": "No inline styles.\n"})

    assert ("No inline" in model.heard(0), "No inline" in model.heard(1)) == (False, True)
    assert (run.outcome, run.summary) == ("passed", "Totals are now rounded once.")


def test_an_excluded_file_is_not_sent_as_rules():
    _, model = play(FIX, extra={"CLAUDE.md": "Private.\n"}, files={"exclude": ["CLAUDE.md"]})
    assert "Private." not in sent(model)


@pytest.mark.parametrize(("target", "rules"), [("../docs/rules.md", 1), ("../../docs/rules.md", 0)])
def test_a_link_is_followed_only_inside_the_repository(tmp_path, target, rules):
    root = tmp_path / "repository"
    for folder in (root / "web", root / "docs", tmp_path / "docs"):
        folder.mkdir(parents=True)
        (folder / "rules.md").write_text("Be brief.")
    (root / "web/AGENTS.md").symlink_to(target)
    files = {"web/AGENTS.md": File(target.encode(), SYMLINK), "docs/rules.md": File(b"Be brief.")}

    for tree in (MemoryTree(files), Checkout(root)):
        assert len(HouseRules(tree).governing(["web/page.html"])) == rules
