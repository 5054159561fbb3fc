"""What comes of getting a tree ready to be checked."""

from dataclasses import dataclass, field

from bot.checks.python_versions import Allowed
from bot.checks.verdict import Judgement
from bot.run import Check
from bot.workspace import GitTree


@dataclass(frozen=True)
class Prepared:
    tree: GitTree
    """The tree to check and to deliver."""
    setup: Check | None = None
    """The step that failed, or else the install."""
    ready: bool = True
    """Whether the other commands can run."""
    judgement: Judgement = field(default_factory=Judgement)
    """The verdict is never better than this, whatever the tests say."""
    is_lacking: bool = False
    """The edit may need dependencies that were not installed, so a failure says little."""
    versions: Allowed = field(default_factory=dict)
    """What the tests' own Python must have, if their passing is to count."""
    required: frozenset[str] = frozenset()
    """Those of these packages that it must not lack."""
    origin: GitTree | None = None
    """The base branch, on which a failure can be tried."""
