import subprocess

import pytest

from tests.reference import ROOT
from tests.repos import Repo


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """This project as a fresh clone has it, so that no build writes into the checkout."""
    words = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(words, cwd=ROOT, text=True).split("\0")
    repo = Repo.create(tmp_path_factory.mktemp("source") / "gpte")
    repo.commit({name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()})
    return repo.path
