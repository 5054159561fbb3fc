"""Settles, before any money is spent, where a run starts and where its commit can go."""

from dataclasses import dataclass, replace

from bot.agent import Start
from bot.config import Config
from bot.errors import GitError
from bot.forge.types import Pull
from bot.pulls.connection import Host
from bot.run import Trailer
from bot.work import branch_names
from bot.workspace import Commit, Remote


@dataclass(frozen=True)
class Branch:
    name: str
    base: str
    """The name of the branch that the pull request is for."""
    base_tip: str
    start: Start
    parents: tuple[str, ...]
    remote: Remote | None
    """None if gpte may not push here, so that the patch is handed over."""
    tip: str | None = None
    """None if the branch is still to be made."""
    commits: tuple[Commit, ...] = ()
    """Those that the base branch lacks, newest first."""
    pull: Pull | None = None
    finished: str | None = None
    """The tip that a merged or closed pull request left under this name."""
    merged: bool = False
    """Whether that pull request was merged."""

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.name}"

    @property
    def only_refreshes(self) -> bool:
        """Then a refresh is redone from the base branch, and replaces all that is here."""
        return all(commit.by_gpte and commit.trailer(Trailer.TASK) for commit in self.commits)


def own_branch(host: Host, name: str, config: Config) -> Branch:
    """One of gpte's branches: carried on while its pull request is open, and then begun afresh."""
    link = host.link
    tip = link.remote.fetch(f"refs/heads/{name}")
    pull = link.github.latest_pull(name) if tip else None
    is_open = pull is not None and pull.state == "open"
    base = config.pull_request.base or host.repository.default_branch
    base = pull.base_ref if pull and is_open else base
    base_tip = host.tip_of(base)
    fresh = Branch(name, base, base_tip, Start(base_tip), (base_tip,), link.remote)
    if not tip:
        return fresh

    fork, commits = _history(host, fresh.ref, tip, base, base_tip)
    # GitHub keeps a pull request's head, so nothing is lost when its name is used again.
    kept = pull is not None and not is_open and pull.head_sha == tip
    if pull and kept and (pull.state == "merged" or all(commit.by_gpte for commit in commits)):
        return replace(fresh, finished=tip, merged=pull.state == "merged")
    return replace(
        fresh,
        start=Start(tip, before=fork),
        parents=(tip,),
        tip=tip,
        commits=commits,
        pull=pull if is_open else None,
    )


def pull_branch(host: Host, number: int) -> Branch:
    """The head of any pull request. A fork's is fetched from here, never by its branch name."""
    link = host.link
    pull = link.github.pull(number)
    local = pull.is_from(link.repository)
    ref = f"refs/heads/{pull.head_ref}"
    tip = link.remote.fetch(ref) if local else None
    tip = tip or link.remote.fetch(ref := f"refs/pull/{number}/head")
    if not tip:
        raise GitError("The pull request's head cannot be fetched.", "Try again in a minute.")
    base_tip = host.tip_of(pull.base_ref)
    fork, commits = _history(host, ref, tip, pull.base_ref, base_tip)
    own = local and branch_names.is_own(pull.head_ref)
    start = Start(tip, before=fork) if own else Start(tip, origin=fork)
    remote = _push_remote(host, pull, tip)
    return Branch(pull.head_ref, pull.base_ref, base_tip, start, (tip,), remote, tip, commits, pull)


def _push_remote(host: Host, pull: Pull, tip: str) -> Remote | None:
    link = host.link
    if pull.state != "open":
        return None
    if pull.is_from(link.repository):
        return None if pull.head_ref == host.repository.default_branch else link.remote
    if not (pull.maintainer_can_modify and pull.head_clone_url):
        return None
    fork = replace(link.remote, url=pull.head_clone_url)
    return fork if fork.accepts_pushes(tip, f"refs/heads/{pull.head_ref}") else None


def _history(
    host: Host, ref: str, tip: str, base: str, base_tip: str
) -> tuple[str, tuple[Commit, ...]]:
    fork = host.link.remote.fork_point({ref: tip, f"refs/heads/{base}": base_tip}) or base_tip
    return fork, tuple(host.link.workspace.log(tip, since=fork))
