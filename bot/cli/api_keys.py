"""API keys from `.env`. Never endpoints: a cloned folder must not choose where a key is sent."""

import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from dotenv import dotenv_values

from bot.errors import ConfigError
from bot.models.providers import PROVIDERS
from bot.text.decoding import decode

ENDPOINTS = {provider.key_variable: provider.url_variable for provider in PROVIDERS.values()}


def environment(folders: Iterable[Path], say: Callable[[str], None]) -> dict[str, str]:
    """The process's environment, and the keys that it lacks from the first `.env` to have them."""
    env = dict(os.environ)
    for path in dict.fromkeys(folder.resolve() / ".env" for folder in folders):
        if not (path.is_file() and os.access(path, os.R_OK)):
            continue
        try:
            text = decode(path.read_bytes(), str(path))
        except ConfigError as error:  # It is the project's file, and may hold nothing for gpte.
            say(f"{error.cause} No key is taken from it. {error.remedy}")
            continue
        values = dotenv_values(stream=io.StringIO(text), interpolate=False)
        for key, endpoint in ENDPOINTS.items():
            if env.get(key) or not (value := values.get(key)):
                continue
            if values.get(endpoint) and not env.get(endpoint):
                # The key belongs to that server, and would go to the vendor instead.
                say(f"{key} in {path} is not used. Export {endpoint}, which .env cannot set.")
            else:
                env[key] = value
    return env
