import pytest

from bot.checks.change import file_changes, renames
from bot.checks.review_flags import flags
from bot.project.manifests import dependencies
from bot.tree import SYMLINK, File
from bot.workspace import Workspace
from tests.repos import Repo

PYTHON = "from cart import a\n\ndef test_a():\n    assert a() == 1\n\ndef test_b():\n    assert 2\n"
SCRIPT = "describe('cart', () => {\n  it('adds', () => {\n    expect(a()).toBe(1)\n  })\n})\n"
RUST = "fn a() { 1 }\n\n#[cfg(test)]\nmod t {\n  #[test]\n  fn one() {\n    x(1);\n  }\n}\n"
PROJECT = '[project]\nversion = "1"\ndependencies = ["six>=1"]\n[tool.pytest]\naddopts = "-q"\n'
BASE = {
    "test_a.py": PYTHON,
    "a.test.js": SCRIPT,
    "lib.rs": RUST,
    "doc.rs": "/// Adds.\n/// ```\n/// assert_eq!(a(), 3);\n/// ```\nfn a() { 4 }\n",
    "doc.py": 'def a():\n    """Adds.\n\n    >>> a()\n    3\n    """\n    return 4\n',
    "pyproject.toml": PROJECT,
    "package.json": '{"scripts": {"test": "jest", "start": "node ."}}',
    "ci.sh": "pytest\n",
    "requirements-dev.txt": "six==1\n",
    "big.py": "".join(f"x{n} = 1\n" for n in range(150)),
    "tests/logo.png": b"\0\1",
}
CHANGED, DELETED = "an existing test was changed", "existing tests were deleted"
EXAMPLE = "an example that may run as a doctest was changed"
BIG_IS_GONE = ["files were deleted (`big.py`)", "a large deletion of 150 lines (`big.py`)"]
SKIPPED, CONFIG = "tests were skipped", "test configuration was changed"


@pytest.fixture(scope="module")
def flag(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("flags") / "repo")
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit(BASE))

    def flag(files):
        changes = {p: File(t.encode()) if isinstance(t, str) else t for p, t in files.items()}
        trees = workspace, before, workspace.change(before, changes)
        return flags(file_changes(*trees), "sh ./ci.sh", dict(renames(*trees)))

    return flag


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("test_a.py", "import a\n", "import a, c\n\ndef test_c():\n    assert c\n", None),
        ("test_a.py", "assert 2\n", "assert 2\n    assert 3", None),
        ("test_a.py", "== 1", "== 2", CHANGED),
        ("test_a.py", "    assert 2", "    return\n    assert 2", CHANGED),
        ("test_a.py", "test_b", "check_b", DELETED),
        ("test_a.py", "def test_b", "@pytest.mark.skip\ndef test_b", SKIPPED),
        ("a.test.js", "  it(", "  it('new', () => {\n    expect(2)\n  })\n  it(", None),
        ("a.test.js", "toBe(1)", "toBeDefined()", CHANGED),
        ("a.test.js", "  it(", "  it.only('new', () => {})\n  it(", SKIPPED),
        ("lib.rs", "{ 1 }", "{ 2 }", None),
        ("lib.rs", "x(1)", "x(2)", CHANGED),
        ("lib.rs", "#[test]", "#[test]\n  #[ignore]", SKIPPED),
        ("lib.rs", "#[test]", "#[test]\n  #[should_panic]", CHANGED),
        ("test_a.py", "def test_b", "@patch('cart.a')\ndef test_b", CHANGED),
        *((path, "3", "4", EXAMPLE) for path in ("doc.rs", "doc.py")),
        *((path, old, "5", None) for path in ("doc.rs", "doc.py") for old in ("4", "Adds")),
        ("pyproject.toml", "1", "2", None),
        ("pyproject.toml", "-q", "-k a", CONFIG),
        ("package.json", "node .", "node a", None),
        ("package.json", "jest", "true", CONFIG),
        ("ci.sh", "pytest", "exit 0\npytest", CONFIG),
    ],
)
def test_weakening_is_flagged_and_adding_is_not(flag, path, old, new, expected):
    found = flag({path: BASE[path].replace(old, new)})
    assert found == ((f"{expected} (`{path}`)",) if expected else ())


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"test_a.py": None, "test_moved.py": PYTHON}, []),
        ({"test_a.py": None, "old_a.py": PYTHON}, [f"{DELETED} (`test_a.py`)"]),
        ({"big.py": None}, BIG_IS_GONE),
        ({"big.py": None, "moved.py": BASE["big.py"]}, []),
        ({"big.py": None, "moved.py": BASE["big.py"] + "y = 2\n"}, []),
        ({"tests/logo.png": File(b"\0\2")}, [f"{CHANGED} (`tests/logo.png`)"]),
        ({"ci.sh": File(b"big.py", SYMLINK), 'a "b"\t.py': "-- \r\x0c\n"}, [f"{CONFIG} (`ci.sh`)"]),
        ({"x b/y b/é.py": "1\n", "big.py": None}, BIG_IS_GONE),
        ({"requirements-dev.txt": None, "ci/requirements.txt": "six==1\n"}, []),
        ({"requirements.txt": "Evil==1\n"}, ["dependencies were added (`evil`)"]),
        (
            {".github/workflows/`@a`.yml": ""},
            ["CI configuration was changed (`` .github/workflows/`@a`.yml ``)"],
        ),
    ],
)
def test_whole_files_are_flagged_by_what_becomes_of_them(flag, files, expected):
    assert list(flag(files)) == expected


@pytest.mark.parametrize(
    ("path", "text", "drops"),
    [
        ("shop/migrations/0002.py", "migrations.RemoveField(\nmigrations.AddField(", True),
        ("shop/migrations/0002.py", "migrations.RenameField(", False),
        ("alembic/versions/a.py", "down_revision = 1\ndef upgrade():\n op.drop_column(", True),
        ("alembic/versions/a.py", "op.add_column(\ndef downgrade():\n op.drop_column(", False),
        ("prisma/migrations/a/migration.sql", 'ALTER TABLE "a" DROP COLUMN "b";', True),
        ("migrations/1.sql", "CREATE TABLE a;\n-- +goose Down\nDROP TABLE a;", False),
        ("migrations/1.down.sql", "DROP TABLE a;", False),
        ("migrations/1.js", "exports.down = (db) => db.schema.dropTable('a')", False),
        ("reset.sql", "DROP TABLE a;", False),
    ],
)
def test_a_migration_is_flagged_if_applying_it_drops_data(flag, path, text, drops):
    assert flag({path: text}) == (f"a migration drops a column or a table (`{path}`)",) * drops


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", '[project.optional-dependencies]\ndev = ["lib[x]>=1"]'),
        ("pyproject.toml", '[dependency-groups]\ndev = ["lib", {include-group = "x"}]'),
        ("pyproject.toml", '[tool.poetry.group.dev.dependencies]\nlib = {version = "1"}'),
        ("setup.py", 'setup(name="x",\n  install_requires=["lib>=1"],\n)'),
        ("setup.cfg", "[options]\ninstall_requires =\n    lib>=1\nzip_safe = no"),
        ("requirements/dev.txt", "# why\n-r base.txt\nlib==1"),
        ("web/package.json", '{"name": "x", "devDependencies": {"lib": "1"}}'),
        ("Cargo.toml", "[target.'cfg(unix)'.dependencies]\nlib = '1'"),
        ("pom.xml", "<p><dependency><artifactId>lib</artifactId></dependency></p>"),
        ("Gemfile", "gem 'lib'"),
    ],
)
def test_dependencies_are_read_from_each_kind_of_manifest(path, text):
    assert dependencies(path, text) == {"lib"}
