import pytest

from tests.edits.replies import diff, run

BODY = "    value = sum(self.prices)\n    return value\n"
HUNK = "     value = sum(self.prices)\n-    return value\n+    return round(value)\n"
TWINS = [
    ("a.py", "class Cart:", "class Invoice:"),
    ("a.py", "def get_user(self):", "def get_users(self):"),
    ("a.go", "func (c *Cart) Total() int {", "func (i *Invoice) Total() int {"),
    ("a.js", "describe('cart', () => {", "describe('invoice', () => {"),
    ("a.js", "const cart = (self) => {", "const invoice = (self) => {"),
    ("a.js", "load: function () {", "save: function () {"),
    ("a.js", "load: async (self) => {", "save: async (self) => {"),
    ("a.css", ".cart > a {", ".invoice > a {"),
    ("A.java", "public int cart(Self self) {", "public int invoice(Self self) {"),
    ("a.rs", "impl Total for Cart {", "impl Total for Invoice {"),
    ("a.yml", "api-prod:", "api-dev:"),
    ("a.yml", "- name: worker", "- name: workers"),
    ("a.py", "USER = {", "USERS = {"),
    ("a.toml", "[env.prod]", "[env.dev]"),
    ("Cargo.toml", "[target.'cfg(unix)'.dependencies]", "[target.'cfg(windows)'.dependencies]"),
    ("tox.ini", "[testenv:py{39,310}-mypy]", "[testenv:docs]"),
    (".editorconfig", "[*.{js,ts}]", "[*.{py,pyi}]"),
    ("a.md", "## On Linux", "## On macOS"),
]


@pytest.mark.parametrize(("path", "twin", "meant"), TWINS)
@pytest.mark.parametrize("where", ["@@ ... @@ {}\n", "@@ -2,2 +2,2 @@ {}\n", "@@ ... @@\n {}\n"])
class TestATwin:
    def test_is_left_alone_if_the_intended_one_is_missing(self, path, twin, meant, where):
        outcome = run(diff(where.format(meant) + HUNK, path=path), {path: f"{twin}\n{BODY}"})
        assert (outcome.files, outcome.statuses) == ({}, ["rejected"])

    def test_does_not_make_the_hunk_count_as_applied(self, path, twin, meant, where):
        done, other = BODY.replace("n value", "n round(value)"), BODY.replace("n value", "n +value")
        files = {path: f"{twin}\n{done}\n{meant}\n{other}"}
        outcome = run(diff(where.format(meant) + HUNK, path=path), files)
        assert (outcome.files, outcome.statuses) == ({}, ["rejected"])

    def test_that_matches_better_does_not_take_the_hunk(self, path, twin, meant, where):
        start = f"{twin}\n{BODY}\n{meant}\n    value = sum(self.prices) \n"
        files = {path: start + "    return value\n"}
        outcome = run(diff(where.format(meant) + HUNK, path=path), files)
        assert outcome.files == {path: start + "    return round(value)\n"}


@pytest.mark.parametrize(
    "heading", ["def first():", "def total(self, more):", "total", "Round the total", "import os"]
)
def test_a_heading_may_be_gits_or_inexact_or_a_remark(heading):
    file = f"import os\ndef first():\n    pass\ndef total(self):\n{BODY}"
    outcome = run(diff(f"@@ ... @@ {heading}\n def total(self):\n{HUNK}"), {"cart.py": file})
    assert outcome.files == {"cart.py": file.replace("n value", "n round(value)")}


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("a.sql", "CREATE FUNCTION {}() AS $$\nBEGIN\n  {}\nEND;\n$$;\n"),
        ("a.sql", "CREATE PROCEDURE {}()\nBEGIN\n  {}\nEND$$\nDELIMITER $$\n\nDO 1$$\n"),
        ("a.py", "{} = Table(\n    {},\n)\n"),
        ("pom.xml", '<profile id="{}">\n  {}\n</profile>\n'),
        ("a.html", "{{% block {} %}}\n  {}\n{{% endblock %}}\n"),
        ("Makefile", "{}: build\n\t{}\n"),
        ("Dockerfile", "FROM node AS {}\nWORKDIR /app\n{}\n"),
        ("Dockerfile-dev", "from node as {}\nWORKDIR /app\n{}\n"),
        ("a.sql", "INSERT INTO {} VALUES\n({});\n"),
        ("a.py", '@app.route("/{}")\n@login_required\ndef view():\n    {}\n'),
        ("a.ts", "@Get('{}')\n$find() {{\n  {}\n}}\n"),
        ("a.rs", '#[get("/{}")]\nfn view() {{\n    {}\n}}\n'),
        ("a.md", "## Step {}\n```sh\n# As root\nkey: 1\n---\n{}\n```\n"),
        ("a.sql", "CREATE FUNCTION {}() AS $$\nBEGIN\nINSERT INTO log;\n{}\nEND; $$;\n"),
        ("a.sql", "UPDATE {} SET\n{};\n"),
        ("a.rst", ".. function:: {}(x)\n\n   {}\n\n"),
        ("a.md", '=== "{}"\n\n    {}\n\n'),
        ("a.md", "Step {}\n----\n\n~~~\ncode\n~~~\n\n{}\n\n"),
        ("a.rst", "Step {}\n========\n\nNotes\n-----\n\n{}\n\n"),
    ],
)
@pytest.mark.parametrize("meant", ["one", "two", "ten", "six"])
@pytest.mark.parametrize("where", ["@@ ... @@ {}\n", "@@ ... @@\n {}\n@@ ... @@\n"])
def test_a_block_that_only_the_layout_shows_binds_too(path, form, meant, where):
    sizes = {"one": 1, "two": 2, "ten": 10}
    text = "".join(form.format(name, f"size {size}") for name, size in sizes.items())
    old = next(line for line in text.splitlines() if "size 2" in line)
    heading = form.format(meant, "").splitlines()[0]
    reply = diff(f"{where.format(heading)}-{old}\n+{old.replace('2', '3')}\n", path=path)
    wanted = {path: text.replace("size 2", "size 3")} if meant == "two" else {}
    assert run(reply, {path: text}).files == wanted


@pytest.mark.parametrize(
    ("path", "heading", "between"),
    [
        ("Makefile", "lint: $(FILES)", "\tsize 1\ntest: build"),
        ("a.py", "users = Table(", "\tsize 1\n)\norders: Table = Table("),
        ("a.md", "Unreleased", "----------\n\n## 1.0\n"),
        ("a.md", "## 2.0", "\n1.0\n---\n"),
        ("pom.xml", "<id>a</id>", "</dependency>\n<dependency>\n\t<id>b</id>"),
    ],
)
def test_a_heading_does_not_reach_into_a_block_that_is_written_another_way(path, heading, between):
    start = "<dependency>\n\t" if path == "pom.xml" else ""
    reply = diff(f"@@ ... @@ {heading}\n-\tsize 2\n+\tsize 3\n", path=path)
    outcome = run(reply, {path: f"{start}{heading}\n{between}\n\tsize 2\n"})
    assert "not under its heading" in outcome.reasons


@pytest.mark.parametrize("outer", ["", "  "])
def test_a_blocks_own_closer_does_not_lose_to_a_deeper_one(outer):
    lines = ["function one() {", "  if (a) {", "    go();", "  }", "}"]
    text = "".join(f"{outer * 2}{line}\n" for line in lines)
    reply = diff("@@ ... @@ function one() {\n }\n+\n+function two() {}\n", path="a.js")
    wanted = {} if outer else {"a.js": f"{text}\nfunction two() {{}}\n"}
    assert run(reply, {"a.js": text}).files == wanted


@pytest.mark.parametrize(
    ("path", "heading", "text", "hunk"),
    [
        ("a.py", "def make():", "def make():\n    app = 1\n\napp = 1\n", "-app = 1\n+app = 2\n"),
        ("A.java", "void a() {", "class A {\n  void a() {\n  }\n}\n", " }\n+void b() {}\n"),
        ("a.rb", "def a", "class A\n  def a\n  end\nend\n", " end\n+def b; end\n"),
    ],
)
def test_a_hunk_moved_to_the_margin_does_not_land_past_its_block(path, heading, text, hunk):
    outcome = run(diff(f"@@ ... @@ {heading}\n{hunk}", path=path), {path: text})
    assert not outcome.files
    assert "ambiguous" in outcome.reasons


@pytest.mark.parametrize("over", ["@cached\n", "# Cached.\n", "@cached(\n    size=1,\n)\n"])
def test_a_change_over_a_definition_does_not_land_over_the_next_one(over):
    one, two = (f"def {name}():\n{BODY}\n" for name in ("one", "two"))
    hunk = "".join(f" {line}\n" for line in over.splitlines()) + "+@logged\n"
    reply = diff(f"@@ def one():\n{hunk}")

    assert "ambiguous" in run(reply, {"cart.py": over + one + over + two}).reasons
    outcome = run(reply, {"cart.py": over + one + two})
    assert outcome.files == {"cart.py": f"{over}@logged\n{one}{two}"}


def test_a_change_to_a_constants_comment_does_not_land_in_the_next_ones():
    text = "// In seconds.\nconst wait = limit(1);\n\n// In seconds.\nconst retry = limit(2);\n"
    reply = diff("@@ const wait = limit(1);\n-// In seconds.\n+// In minutes.\n", path="a.js")
    assert "ambiguous" in run(reply, {"a.js": text}).reasons


def test_lines_that_a_block_lacks_are_not_found_further_out_below_it():
    text = "services:\n  web:\n    image: web\n\nvolumes:\n  data:\n"
    reply = diff("@@ web:\n     volumes:\n+      - ./src:/src\n", path="compose.yml")
    assert "not under its heading" in run(reply, {"compose.yml": text}).reasons


def test_a_section_with_any_marks_in_its_name_ends_the_one_above():
    text = "[dependencies]\nlog = '1'\n\n[target.'cfg(unix)'.dependencies]\nlibc = '1'\n"
    reply = diff("@@ [dependencies]\n-libc = '1'\n+libc = '2'\n", path="Cargo.toml")
    assert "not under its heading" in run(reply, {"Cargo.toml": text}).reasons


def test_a_decorator_that_the_file_lacks_is_no_remark():
    reply = diff(f'@@ ... @@ @app.post("/orders")\n{HUNK}')
    assert run(reply, {"cart.py": f'@app.get("/users")\ndef view():\n{BODY}'}).files == {}


def test_a_lone_line_that_the_file_lacks_is_asked_about_though_a_hunk_follows():
    reply = diff(f"@@ ... @@\n import math\n@@ ... @@\n{HUNK}")
    assert run(reply, {"cart.py": f"def total(self):\n{BODY}"}).statuses == ["rejected", "placed"]


def test_a_heading_may_name_the_class_and_the_method():
    method = "  def total(self):\n" + BODY
    start = f"class Cart:\n{method}class Invoice:\n"
    outcome = run(diff(f"@@ Invoice.total\n{HUNK}"), {"cart.py": start + method})
    assert outcome.files == {"cart.py": start + method.replace("n value", "n round(value)")}
    assert not run(diff(f"@@ Order.total\n{HUNK}"), {"cart.py": f"class Cart:\n{method}"}).files


def test_a_line_number_that_points_at_a_near_twin_makes_the_exact_match_doubtful():
    file = f"def a():\n{BODY}def b():\n" + BODY.replace("prices", "price")
    assert "ambiguous" in run(diff(f"@@ -5,2 +5,2 @@\n{HUNK}"), {"cart.py": file}).reasons


def test_twins_that_differ_only_by_a_space_at_the_end_are_ambiguous():
    file = f"def a():\n{BODY}def b():\n" + BODY.replace(")\n", ") \n")
    assert "ambiguous" in run(diff(HUNK), {"cart.py": file}).reasons


JOBS = "jobs:\n  test:\n    size: {}\n  lint:\n    size: {}\n"
STEPS = "steps:\n  - name: Web\n    size: {}\n  - name: Api\n    size: {}\n"
TABLES = "[tool.a]\n    size = {}\n[tool.b]\n    size = {}\n"
METHODS = (
    "func (r *In) Close() {{\n    size = {}\n}}\nfunc (w *Out) Close() {{\n    size = {}\n}}\n"
)


@pytest.mark.parametrize(
    ("path", "text", "heading"),
    [
        ("a.yml", JOBS, "jobs > lint"),
        ("a.yml", JOBS, "jobs: lint:"),
        ("a.yml", JOBS.replace("lint:", "lint: # Quick."), "lint"),
        ("a.yml", STEPS, "name: Api"),
        ("a.toml", TABLES, "tool.b"),
        ("a.toml", TABLES, "[tool.b] # The second."),
        ("a.toml", TABLES.replace("b]", "b] # The second."), "[tool.b]"),
        ("a.go", METHODS, "(*Out).Close"),
    ],
)
def test_a_heading_binds_however_it_is_spelt(path, text, heading):
    line = next(line for line in text.splitlines() if "size" in line)
    reply = diff(f"@@ ... @@ {heading}\n-{line.format(1)}\n+{line.format(3)}\n", path=path)
    assert run(reply, {path: text.format(1, 2)}).statuses == ["rejected"]
    assert run(reply, {path: text.format(1, 1)}).files == {path: text.format(1, 3)}


STANZAS = [
    ("a.toml", '[[bin]]\nname = "{}"\nsize = {}\n\n', 'name = "two"'),
    ("a.toml", '[[bin]]\nname = "{}"\nsize = {}\n\n', "name='two'"),
    ("a.toml", '[[bin]]\nname = "{}"\nsize = {}\n\n', '[[bin]] name = "two"'),
    ("a.toml", "[tool.{}]\nsize = {}\n\n", "in the [tool.two] section"),
    ("a.json", '  {{\n    "name": "{}",\n    "size": {}\n  }},\n', '"name": "two",'),
    ("a.yml", "- kind: job\n  id: {}\n  size: {}\n", "id: two"),
    ("a.js", "  {{\n    name: '{}',\n    size: {},\n  }},\n", "name: 'two',"),
]


@pytest.mark.parametrize(("path", "stanza", "heading"), STANZAS)
def test_a_setting_as_a_heading_stands_for_its_stanza(path, stanza, heading):
    line = next(line for line in stanza.splitlines() if "size" in line)
    reply = diff(f"@@ ... @@ {heading}\n-{line.format(1)}\n+{line.format(3)}\n", path=path)
    one = stanza.format("one", 1)
    for twins in (one, one + stanza.format("two", 2), stanza.format("two", 2) + one):
        assert run(reply, {path: twins}).statuses == ["rejected"]
    outcome = run(reply, {path: one + stanza.format("two", 1)})
    assert outcome.files == {path: one + stanza.format("two", 3)}


@pytest.mark.parametrize("heading", ['name = "one"', "size = 3", "fix: the size"])
def test_a_setting_as_a_heading_may_be_gits_or_the_new_line_or_a_remark(heading):
    text = '[a]\nname = "one"\n\n[b]\nsize = {}\n'
    reply = diff(f"@@ ... @@ {heading}\n-size = 1\n+size = 3\n", path="a.toml")
    assert run(reply, {"a.toml": text.format(1)}).files == {"a.toml": text.format(3)}


ANCHORED = """\
import re


class Literal:
    def __hash__(self):
        return hash(self.value)


class Variable:
    def __hash__(self):
        return hash(self.{})
"""
REHASH = "-        return hash(self.value)\n+        return 0\n"


@pytest.mark.parametrize(
    "anchor", [" class Variable:\n", " class Variable:\n     def __hash__(self):\n"]
)
def test_a_hunk_that_only_opens_a_block_is_the_heading_of_the_next(anchor):
    twins = run(diff(anchor, REHASH), {"cart.py": ANCHORED.format("value")})
    assert twins.files == {"cart.py": ANCHORED.replace("hash(self.{})", "0")}
    missing = run(diff(anchor, REHASH), {"cart.py": ANCHORED.format("name")})
    assert (missing.files, missing.statuses) == ({}, ["harmless", "rejected"])


@pytest.mark.parametrize(
    ("idle", "hunk"),
    [
        (" import re\n", REHASH),
        (" class Variable:\n", " class Literal:\n+    size = 0\n"),
        ("         return hash(self.name)\n", REHASH),
    ],
)
def test_other_hunks_that_change_nothing_do_not_bind(idle, hunk):
    outcome = run(diff(idle, hunk), {"cart.py": ANCHORED.format("name")})
    assert outcome.statuses == ["harmless", "placed"]


def test_a_heading_outlasts_a_hunk_that_changes_nothing():
    idle = "@@ ... @@ class Variable\n         return hash(self.name)\n"
    assert not run(diff(idle, REHASH), {"cart.py": ANCHORED.format("name")}).files


@pytest.mark.parametrize(("path", "twin", "meant"), TWINS)
@pytest.mark.parametrize(
    "start",
    [
        "@@ ... @@\n {}\n     first()\n",
        "@@ ... @@\n {}\n-    first()\n+    begin()\n",
        "@@ ... @@ {}\n-    first()\n+    begin()\n",
    ],
)
class TestASkip:
    CHANGE = "-    return value\n+    return round(value)\n"

    def outcome(self, path, twin, meant, start, own, other, shown=""):
        text = f"{meant}\n    first()\n    more()\n    {own}\n\n{twin}\n    {other}\n"
        return run(
            diff(f"{start.format(meant)} ...\n{shown}{self.CHANGE}", path=path), {path: text}
        )

    @pytest.mark.parametrize("other", ["return value", "return round(value)"])
    def test_does_not_reach_a_twin(self, path, twin, meant, start, other):
        outcome = self.outcome(path, twin, meant, start, "return -value", other)
        assert (outcome.files, outcome.statuses) == ({}, ["rejected"])

    def test_stays_in_its_block(self, path, twin, meant, start):
        outcome = self.outcome(path, twin, meant, start, "return value", "return value")
        assert outcome.files[path].endswith(f"round(value)\n\n{twin}\n    return value\n")

    def test_reaches_a_block_that_the_hunk_shows(self, path, twin, meant, start):
        outcome = self.outcome(path, twin, meant, start, "pass", "return value", f" {twin}\n")
        assert outcome.files[path].endswith(f"{twin}\n    return round(value)\n")


@pytest.mark.parametrize(
    "edge",
    ["+def new():\n+    pass\n+\n def old():\n", "     one()\n+\n+def new():\n+    pass\n"],
)
def test_a_skip_does_not_let_a_new_function_take_another_ones_lines(edge):
    files = {"a.py": "import os\n\nX = 1\n\n@cache\ndef old():\n    one()\n    two()\n"}
    outcome = run(diff(f"@@ ... @@\n import os\n ...\n{edge}", path="a.py"), files)
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"])


@pytest.mark.parametrize(("own", "status"), [("c(total + 1)", "rejected"), (None, "placed")])
def test_ample_context_after_a_skip_may_leave_a_block_that_has_nothing_like_it(own, status):
    body = "    a(items)\n    b(prices)\n    {}\n    d(rest)\n"
    first = body.format(own) if own else "    pass\n"
    files = {"a.py": f"def one():\n    old()\n{first}\ndef two():\n{body.format('c(total)')}"}
    start = "@@ ... @@\n def one():\n-    old()\n+    new()\n ...\n"
    rest = "     a(items)\n     b(prices)\n-    c(total)\n+    c(0)\n     d(rest)\n"
    assert run(diff(start + rest, path="a.py"), files).statuses == [status]


@pytest.mark.parametrize(
    "form", ["`{}`", "{}(...)", "{}(self, n)", "in def {}", "inside the `{}` method", "# {}"]
)
def test_a_name_binds_whatever_stands_around_it(form):
    files = {"cart.py": f"def net(self):\n    return 0\ndef gross(self):\n{BODY}"}
    for name, status in (("net", "rejected"), ("gross", "placed")):
        assert run(diff(f"@@ {form.format(name)}\n{HUNK}"), files).statuses == [status]


@pytest.mark.parametrize(
    ("path", "twin", "meant", "heading"),
    [
        ("a.py", "def put(self, url):", "async def put(self, url, data):", "async def put(...)"),
        ("a.js", "  get etag() {", "  set etag(val) {", "set etag(value) {"),
    ],
)
def test_an_inexact_heading_does_not_name_a_namesake_of_another_kind(path, twin, meant, heading):
    reply = diff(f"@@ {heading}\n{HUNK}", path=path)
    for rest in (f"{meant}\n    other()\n", ""):
        assert run(reply, {path: f"{twin}\n{BODY}{rest}"}).statuses == ["rejected"]
    start = f"{twin}\n{BODY}{meant}\n"
    done = BODY.replace("n value", "n round(value)")
    assert run(reply, {path: start + BODY}).files == {path: start + done}


def test_a_heading_may_be_the_signature_that_the_hunk_makes_async():
    reply = diff("@@ async def total(self):\n-def total(self):\n+async def total(self):\n")
    assert run(reply, {"cart.py": f"def total(self):\n{BODY}"}).statuses == ["placed"]


@pytest.mark.parametrize(
    "form", ["total in {}", "{}: total", "def total ({})", "def total(self):  # {}"]
)
def test_a_heading_may_name_a_member_and_its_class(form):
    method = "    def total(self):\n        return "
    files = {"cart.py": f"class Net:\n{method}0\nclass Gross:\n{method}1\n"}
    for name, status in (("Net", "rejected"), ("Gross", "placed")):
        reply = diff(f"@@ {form.format(name)}\n-        return 1\n+        return 2\n")
        assert run(reply, files).statuses == [status]


def test_lines_are_not_said_to_be_outside_a_block_that_was_not_found():
    files = {"a.js": "module.exports = wrap(class Cart {\n  total () {\n    return 1\n  }\n}\n"}
    result = run(diff("@@ Cart.total\n-    return 1\n+    return 2\n", path="a.js"), files)
    assert "`Cart > total` was not found" in result.reasons


@pytest.mark.parametrize("mark", ["@@", "@@@"])
def test_a_heading_binds_to_a_class_that_is_exported_as_it_is_defined(mark):
    body = "  close() {\n    return this.socket.end()\n  }\n}\n"
    text = f"class Pool {{\n{body}\nmodule.exports = class Client {{\n{body}"
    hunk = "-    return this.socket.end()\n+    return null\n"
    reply = f"```diff\n--- a/a.js\n+++ b/a.js\n{mark} Client.close\n{hunk}```\n"
    before, _, after = text.rpartition("this.socket.end()")
    assert run(reply, {"a.js": text}).files == {"a.js": f"{before}null{after}"}


@pytest.mark.parametrize(
    ("path", "opener", "heading"),
    [
        ("a.ts", "const NAME = useMutation({", "two"),
        ("a.ts", "const NAME = useMutation({", "export const two = useMutation<void>({"),
        ("a.go", "var NAME = &cobra.Command{", "two"),
        ("a.py", "NAME = Table(", "two = Table(...)"),
        ("a.js", "it('does NAME', () => {", "does two"),
        ("a.tf", 'resource "bucket" "NAME" {', "bucket.two"),
    ],
)
def test_a_heading_may_name_a_block_by_its_variable_or_its_strings(path, opener, heading):
    def blocks(second: str) -> dict[str, str]:
        one, two = (opener.replace("NAME", name) for name in ("one", "two"))
        return {path: f"{one}\n  retries(3)\n}}\n\n{two}\n  retries({second})\n}}\n"}

    reply = diff(f"@@ {heading}\n-  retries(3)\n+  retries(9)\n", path=path)
    assert run(reply, blocks("3")).files == blocks("9")
    assert "not under its heading" in run(reply, blocks("5")).reasons


@pytest.mark.parametrize(
    ("heading", "binds"),
    [
        ("GZip class", True),
        ("method GZip.start", True),
        ("GZip -> start", True),
        ("GZip.start (line 80)", True),
        ("a.py: GZip", True),
        ("GZip: use a window", True),
        ("# GZip reads gzip.", True),
        ("update the level", False),
        ("new method", False),
    ],
)
def test_a_remark_that_starts_with_a_name_binds_to_it(heading, binds):
    def files(first: int) -> dict[str, str]:
        start = "    def start(self):\n        self.level = {}\n\n".format
        rest = "def update():\n    pass\n\ndef new():\n    pass\n"
        return {
            "a.py": f"class Zlib:\n{start(first)}# GZip reads gzip.\nclass GZip:\n{start(2)}{rest}"
        }

    hunk = f"@@ {heading}\n-        self.level = 1\n+        self.level = 9\n"
    result = run(diff(hunk, path="a.py"), files(1))
    if binds:
        assert "not under its heading" in result.reasons
    else:
        assert result.files == files(9)


@pytest.mark.parametrize("heading", ["Show for Two", "<Two as Show>::show"])
def test_a_heading_may_name_a_trait_and_its_type_without_impl(heading):
    block = "impl Show for {} {{\n    fn show() {{\n        put({});\n    }}\n}}\n".format
    reply = diff(f"@@ {heading}\n-        put(1);\n+        put(9);\n", path="a.rs")
    files = {"a.rs": block("One", 1) + block("Two", 1)}
    assert run(reply, files).files == {"a.rs": block("One", 1) + block("Two", 9)}


def test_a_rust_types_name_reaches_the_methods_in_its_impl_blocks():
    block = "struct {0};\n"
    block += "impl fmt::Display for {0} {{\n    fn fmt() {{\n        put({1});\n    }}\n}}\n"
    reply = diff("@@ Two::fmt\n-        put(1);\n+        put(9);\n", path="a.rs")
    one = block.format("One", 1)
    assert run(reply, {"a.rs": one + block.format("Two", 1)}).files == {
        "a.rs": one + block.format("Two", 9)
    }
