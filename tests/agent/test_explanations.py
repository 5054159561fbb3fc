"""What a reply says around its edits must not cost it those edits, or make it partial."""

import pytest

from tests.agent.scripted import play

FILES = {"api.py": "def checkout(cart):\n    log(cart)\n    return total(cart)\n"}
SUMMARY = "# Add a rate\n\nIt was missing.\n\n"
QUOTE = "\n```python\n    return total(cart)\n```\n"


def new(path):
    return f"```diff\n--- /dev/null\n+++ b/{path}\n@@ ... @@\n+RATE = 1\n```\n\n"


@pytest.mark.parametrize(
    "remark",
    [
        "To opt out, add this to `shop.toml`:\n```toml\nrate = 0\n```\n",
        "Before deploying, add the rate to `.env`:\n```\nRATE=1\n```\n",
        "With this change, `api.py` prints:\n```text\n0.01\n```\n",
        "Usage:\n```python\n# main.py\nprint(RATE)\n```\n",
        f"`api.py`:{QUOTE}",
        "> ```diff\n> --- a/api.py\n> +++ b/api.py\n> @@\n> -    log(cart)\n> ```\n",
        "Then:\n```bash\ngit rm api.py\n```\n",
        "Jest showed:\n```diff\n- Expected\n+ Received\n```\n",
    ],
)
def test_a_block_that_may_only_explain_is_asked_about_once(remark):
    run, model = play(SUMMARY + new("tax.py") + remark, SUMMARY, extra=FILES)
    assert "If it only explains, leave it out." in model.heard(1)
    assert not run.missing
    assert any("did not send it again, so it is left out" in note for note in run.notes)
    assert b"+++ b/tax.py" in run.patch


@pytest.mark.parametrize(("lead", "repeated"), [("Also add", False), ("I added", True)])
def test_a_block_that_is_ordered_or_repeated_stays_missing(lead, repeated):
    block = f"{lead} this to `api.py`:\n```python\nimport tax\n```\n"
    later = [SUMMARY + block * repeated] * 9
    run, _ = play(SUMMARY + new("tax.py") + block, *later, extra=FILES)
    assert [verdict.path for verdict in run.missing] == ["api.py"]


@pytest.mark.parametrize(
    "remark",
    [
        f"No change is needed in `api.py`, which already does:{QUOTE}",
        "There is an old rate, but callers do not use that, so I left it.\n",
        "A line may have no price; we ignore that, as before.\n",
        "### Alternative considered\n\nA setting.\n\n### The other rate\n",
    ],
)
def test_a_remark_about_the_code_costs_no_edit_and_no_call(remark):
    run, model = play(SUMMARY + new("tax.py") + remark + new("duty.py"), extra=FILES)
    assert [v.status for v in run.verdicts if v.status != "harmless"] == ["placed", "placed"]
    assert not any("left out" in note for note in run.notes)
    assert len(model.requests) == 1


def test_a_quoted_diff_does_not_keep_the_model_from_asking():
    quote = "> --- a/api.py\n> +++ b/api.py\n> @@\n> -    log(cart)\n"
    run, _ = play(f"# Questions\n\n{quote}\n1. Is this patch of yours still wanted?", extra=FILES)
    assert run.outcome == "asked"
