"""Reads a data set as it is published: JSON Lines or a JSON list, gzipped or not."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bot.bench.problem import Problem
from bot.errors import ConfigError

Row = dict[str, Any]


def read_rows(path: Path, convert: Callable[[Row], Problem | None]) -> Iterator[Problem]:
    """Lazily, as a file can be over a gigabyte. `convert` gives None for a row to pass over."""
    remedy = "Check that the file holds this suite's data, as JSON Lines."
    number = 1
    try:
        for row in _rows(path):
            if problem := convert(row):
                yield problem
            number += 1
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror or error}.", remedy) from error
    except KeyError as error:
        raise ConfigError(f"{path}, row {number}: there is no {error} field.", remedy) from error
    except (ValueError, TypeError, AttributeError, SyntaxError, EOFError, zlib.error) as error:
        raise ConfigError(f"{path}, row {number}: {error}.", remedy) from error


def _rows(path: Path) -> Iterator[Row]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        for line in file:
            if line.lstrip().startswith("["):
                yield from json.loads(line + file.read())
            elif line.strip():
                yield json.loads(line)
