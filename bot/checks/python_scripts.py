"""Small programs that a project's own Python runs, to say what is installed in it."""

HAS_PACKAGES = "import sys, importlib.metadata as m; [m.version(name) for name in sys.argv[1:]]"
IS_FROM_A_FOLDER = r"""
import importlib.metadata as m, sys
sys.exit("dir_info" not in (m.distribution(sys.argv[1]).read_text("direct_url.json") or ""))
"""
LIST_PACKAGES = "import glob, sys; [print(*glob.glob(path + '/*-info')) for path in sys.path]"
LIST_COPIED = r"""
import importlib.metadata as m, json, re
for one in m.distributions():
    origin = json.loads(one.read_text("direct_url.json") or "{}")
    if "dir_info" in origin and not origin["dir_info"].get("editable"):
        for file in one.files or ():
            if re.fullmatch(r"\w+(/__init__)?\.py", str(file)):
                print("copied", file)
"""
LIST_VERSIONS = r"""
import importlib.metadata as m, json, re, sys
found = {}
for one in m.distributions():
    if one.metadata["Name"]:
        name = re.sub(r"[-_.]+", "-", one.metadata["Name"]).lower()
        is_release = one.read_text("RECORD") and not one.read_text("direct_url.json")
        found.setdefault(name, one.version if is_release else "")
print("versions", sys.executable, json.dumps(found))
"""
FORGET_BYTECODE = (
    "import shutil, sysconfig; shutil.rmtree(sysconfig.get_path('purelib') + '/__pycache__', True)"
)
"""uv leaves a lone module's, which Python runs if the new source has the same size and second."""

# The record of a package that was installed from a folder, such as the project's, may be old.
_NEEDS = r"""
import importlib, importlib.metadata as m, re, sys
name = lambda text: re.sub(r"[-_.]+", "-", re.match(r"[\w.-]*", text or "")[0]).lower()
def applies(text, extra):
    for home in ("packaging", "pip._vendor.packaging"):
        try:
            marker = importlib.import_module(home + ".requirements").Requirement(text).marker
            return not marker or marker.evaluate({"extra": extra})
        except Exception:
            pass
    return "extra ==" not in text or bool(extra and extra in text)
requires, local = {}, set()
for one in m.distributions():
    key = name(one.metadata["Name"])
    if "dir_info" in (one.read_text("direct_url.json") or ""):
        local.add(key)
    requires[key] = () if key in local else one.requires or ()
asks = lambda key, extra: [t for t in requires.get(key, ()) if ";" not in t or applies(t, extra)]
def needed_by(texts):
    needed, due, seen = set(), list(texts), set()
    while due:
        text = due.pop()
        extras = re.match(r"[^[;]*(?:\[([^]]*))?", text)[1] or ""
        for extra in ["", *re.findall(r"[\w.-]+", extras)]:
            if (name(text), extra) not in seen:
                seen.add((name(text), extra))
                due += asks(name(text), extra)
                needed.update(map(name, asks(name(text), extra)))
    return needed
"""
LIST_NEEDED = f"""{_NEEDS}
for key in sorted(needed_by([*requires, *sys.argv[1:]]) - local):
    print("needed", key)
"""
"""What any package needs, and what the requirements in its arguments need through extras."""
LIST_UNNEEDED = f"""{_NEEDS}
doubted = requires.keys() & sys.argv[1].split()
asked = [text for text in sys.argv[2:] if ";" not in text or applies(text, "")]
staying = [*asked, *(requires.keys() - doubted)]
for key in sorted(doubted - needed_by(staying) - set(map(name, asked))):
    print("unneeded", key, sys.executable)
"""
"""The packages in its first argument that neither the later ones nor any other package needs."""
