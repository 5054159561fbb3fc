"""Git's clean filters, such as git-crypt's, which change a file on its way into a commit.

gpte makes its trees without them, and delivers the tree that it tested. So a file that its filter
would change cannot be committed: what should be encrypted would be pushed as plain text.
"""

from collections.abc import Mapping, Sequence

from bot.tree import EXECUTABLE, REGULAR
from bot.workspace.git import GitCommand, GitTree
from bot.workspace.repository import Workspace

LFS = "lfs"
ONLY_TIDIES = "nbstripout"
"""It takes the outputs from notebooks. Many projects name it, and few jobs install it."""
NO_FILTER = (b"unspecified", b"unset", b"set")


def filters_in(workspace: Workspace, tree: GitTree, paths: Sequence[str]) -> dict[str, str]:
    """The filter that git would use for each path that has one, if this tree were checked out.

    The tree's `.gitattributes` may name it, or `.git/info/attributes`, or the user's own file.
    """
    attributes = [path for path in tree.paths() if path.endswith(".gitattributes")]
    in_tree = bool(attributes) and any(b"filter=" in text for text in tree.read_many(attributes))
    if not (in_tree or workspace.has_own_filter(paths)):
        return {}
    with workspace.index(tree) as env:
        return _named(workspace, paths, "--cached", env=env)


def files_among(tree: GitTree, paths: Sequence[str]) -> list[str]:
    """Links, submodules and deleted files pass through no filter."""
    return [p for p in paths if (entry := tree.entry(p)) and entry.mode in (REGULAR, EXECUTABLE)]


def unfiltered(
    workspace: Workspace, base: GitTree, tree: GitTree, paths: Sequence[str]
) -> dict[str, str]:
    """Those of the changed paths that a filter may have to change, each with that filter.

    The base counts too, since a change that drops a file's filter does not make the file public.
    """
    files = files_among(tree, paths)
    named = filters_in(workspace, base, files) | filters_in(workspace, tree, files)
    here = _named(workspace, list(named), env={})
    return {
        path: name
        for path, name in named.items()
        if name not in (LFS, ONLY_TIDIES)
        and not (here.get(path) == name and _leaves_alone(workspace, name, tree, path))
    }


def _leaves_alone(workspace: Workspace, name: str, tree: GitTree, path: str) -> bool:
    """Whether the checkout has this filter, and it gives the file back as it is."""
    # Unless it is required, git skips a filter that is missing or fails.
    git = GitCommand(workspace.root, (*workspace.git.options, "-c", f"filter.{name}.required=true"))
    done = git.attempt("hash-object", "--stdin", f"--path={path}", stdin=tree.read(path))
    return done.returncode == 0 and done.stdout.decode().strip() == tree.blob_id(path)


def _named(
    workspace: Workspace, paths: Sequence[str], *options: str, env: Mapping[str, str]
) -> dict[str, str]:
    if not paths:
        return {}
    words = ("check-attr", *options, "-z", "--stdin", "filter")
    values = workspace.git(*words, stdin="\0".join(paths).encode(), env=env).split(b"\0")[2::3]
    pairs = zip(paths, values, strict=True)
    return {path: name.decode(errors="replace") for path, name in pairs if name not in NO_FILTER}
