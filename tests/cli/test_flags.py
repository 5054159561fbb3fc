from pathlib import Path

import pytest

from bot.cli.bookmark import Bookmark, read_bookmarks, remember
from bot.cli.flags import Flags, configured
from bot.config import Config
from bot.errors import ConfigError
from bot.text.secrets import Redactor


def test_a_test_command_that_was_saved_with_a_mask_is_asked_for_again(tmp_path):
    command = "PGPASSWORD=test_password pytest"
    remember(tmp_path, Bookmark(prompt="Fix", test=command), Redactor(["test_password"]))
    saved = read_bookmarks(tmp_path).last.test

    with pytest.raises(ConfigError, match="held a secret"):
        configured(Config(), Flags(Path(), resume=True, test=saved))
    assert configured(Config(), Flags(Path(), resume=True, test=command)).test == command
