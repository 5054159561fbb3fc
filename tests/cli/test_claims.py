import json

from tests import shop
from tests.cli.scenes import manual
from tests.work.test_claims import TAP


def test_work_in_the_work_tree_still_answers_for_an_earlier_claim(repo):
    config = {"test": TAP, "attempts": 1, "sandbox": {"kind": "none"}}
    repo.commit({"a.txt": "1\n", ".github/gpte.yml": json.dumps(config)})
    claim = "Mends: `old one`\n" + shop.change("a.txt", "1", "2")
    for flag, reply in (("--write", claim), ("--continue", shop.create("N.md", "x"))):
        done = manual("run", "Go on", flag, "--yes", cwd=repo.path, replies=[reply])
        assert done.data["outcome"] == "failing"
