"""What `gpte run` was told, and the task and config that follow from it."""

import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from bot.cli.terminal import Terminal
from bot.config import Config
from bot.config_file import decode
from bot.errors import ConfigError
from bot.forge.images import MAX_BYTES, MAX_IMAGES, SIGNATURES
from bot.run import Image, Mode, Task

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
MAX_PROMPT_BYTES = 2_000_000


@dataclass(frozen=True)
class Flags:
    directory: Path
    prompt: str | None = None
    prompt_file: Path | None = None
    issue: int | None = None
    task: str | None = None
    model: str | None = None
    budget: str | None = None
    test: str | None = None
    write: bool = False
    pr: bool = False
    lite: bool = False
    clarify: bool = False
    plan: bool = False
    resume: bool = False
    images: tuple[Path, ...] = ()
    cache: bool = False
    project: bool = False
    """Given as `gpte DIR`: the folder is the project, even inside another repository."""
    improve: bool = False

    def check(self) -> None:
        clashes = {
            "A prompt and --prompt-file": self.prompt is not None and self.prompt_file,
            "--write and --pr": self.write and self.pr,
            "--plan and --continue": self.plan and self.resume,
            "--task and --issue": self.task and self.issue,
            "--task and a prompt": self.task and (self.prompt or self.prompt_file),
            "--task and --plan or --continue": self.task and (self.plan or self.resume),
        }
        for pair, given in clashes.items():
            if given:
                raise ConfigError(f"{pair} do not go together.", "Leave one out.")


def configured(config: Config, flags: Flags) -> Config:
    """A flag wins over the file, and `--model` over the roles' models too."""
    roles = {
        role: settings.model_dump(exclude={"model"}, exclude_none=True)
        for role, settings in config.roles.items()
        if flags.model
    }
    budget = None if flags.budget is None else _dollars(flags.budget)
    return config.override(model=flags.model, budget=budget, test=flags.test, roles=roles or None)


def _dollars(text: str) -> float:
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise ConfigError(f"`--budget {text}` is no amount.", "Give US dollars, as in 0.50.")
    return amount


def requested(flags: Flags, terminal: Terminal) -> Task:
    """The task's prompt is empty only where an issue, a task or earlier work supplies one."""
    prompt = _prompt(flags).strip()
    if not (prompt or flags.issue or flags.task or flags.resume):
        prompt = terminal.ask("What should gpte do?") if terminal.interactive else ""
        if not prompt:
            remedy = 'Give one, as in `gpte run "…"`, or use --prompt-file or --issue.'
            remedy = f"Write it in {flags.directory / 'prompt'}." if flags.project else remedy
            raise ConfigError("There is no prompt.", remedy)
    mode: Mode = "plan" if flags.plan else "clarify" if flags.clarify else "edit"
    return Task(prompt=prompt, mode=mode, lite=flags.lite, images=_images(flags))


def _prompt(flags: Flags) -> str:
    if "-" in (flags.prompt, str(flags.prompt_file)):
        return decode(sys.stdin.buffer.read(MAX_PROMPT_BYTES), "The prompt")
    own = flags.directory / "prompt"
    if flags.prompt_file:
        path = _located(flags.prompt_file, flags)
    elif flags.project and own.exists() and not (flags.resume or flags.task):
        path = own
    else:  # An argument need not be valid UTF-8, but the record must be.
        return (flags.prompt or "").encode(errors="replace").decode()
    return decode(_read(path, MAX_PROMPT_BYTES), str(path))


def _images(flags: Flags) -> tuple[Image, ...]:
    paths = []
    for path in (_located(given, flags) for given in flags.images):
        inside = sorted(p for p in path.glob("*") if p.suffix.lower() in IMAGE_SUFFIXES)
        if path.is_dir() and not inside:
            raise ConfigError(f"{path} holds no image.", "Check the path.")
        paths += inside or [path]
    if len(paths) > MAX_IMAGES:
        raise ConfigError(f"There are {len(paths)} images.", f"Give at most {MAX_IMAGES}.")
    return tuple(map(_image, paths))


def _image(path: Path) -> Image:
    data = _read(path, MAX_BYTES)
    for media_type, signature in SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return Image(media_type=media_type, data=data)
    raise ConfigError(f"{path} is not a PNG, JPEG, GIF or WebP image.", "Convert it to one.")


def _located(path: Path, flags: Flags) -> Path:
    """Like git's, paths start at `-C`. One that exists only from here is taken too."""
    inside = flags.directory / path
    return path if path.exists() and not inside.exists() else inside


def _read(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.", "Check the path.") from error
    if len(data) > limit:
        raise ConfigError(f"{path} is over {limit:,} bytes.", "Make it smaller.")
    return data
