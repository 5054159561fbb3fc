"""Time the whole `gpte select` process on Django, and on several copies of it in one repository.

    python benchmarks/time_selection.py --copies 1 10

gpte keeps no index, so every run is cold. CPU time includes git's; memory is the largest process's.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from releases import checkout, git

REQUEST = """QuerySet.bulk_create() crashes on mixed case columns in unique_fields
With `update_conflicts=True`, a model field that has a `db_column` is written into the ON CONFLICT
clause by its field name, so the database reports that the column does not exist. I expected the
generated SQL to use the column names, for both unique_fields and update_fields.
"""


def multiply(release: Path, copies: int, folder: Path) -> None:
    """Make a repository whose commit holds the release several times, with nothing checked out."""
    git(folder, "clone", "-q", "--shared", "--no-checkout", str(release), ".")
    for number in range(copies):
        git(folder, "read-tree", f"--prefix=copy{number}/", "HEAD")
    git(folder, "commit", "-qm", "copies")


def measure(folder: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and megabytes."""
    command = [sys.executable, "-I", "-m", "bot", "select", REQUEST, "--json"]
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("gpte select failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--runs", type=int, default=5, help="the median of these is reported")
    args = parser.parse_args()
    print(f"{'files':>8}{'seconds':>10}{'CPU':>8}{'MB':>6}")
    for copies in args.copies:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            multiply(checkout("django", "4.2"), copies, folder)
            runs = [measure(folder) for _ in range(args.runs)]
            seconds, cpu, megabytes = map(statistics.median, zip(*runs, strict=True))
            files = git(folder, "ls-files").count("\n")
            print(f"{files:>8}{seconds:>10.2f}{cpu:>8.2f}{megabytes:>6.0f}")


if __name__ == "__main__":
    main()
