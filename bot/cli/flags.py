"""What `gpte run` was told, and the task and config that follow from it."""

from dataclasses import dataclass
from pathlib import Path

from bot.cli.inputs import located, read_bytes, read_prompt
from bot.cli.terminal import Terminal
from bot.config import Config
from bot.config.values import parse_dollars
from bot.errors import ConfigError
from bot.forge.images import MAX_BYTES, MAX_IMAGES, as_image
from bot.run import Image, Mode, Task
from bot.text.secrets import MASK

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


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
    if flags.resume and MASK in (flags.test or ""):
        cause = "The earlier `--test` held a secret, so it was not saved whole."
        raise ConfigError(cause, "Give `--test` again, with `--continue`.")
    roles = {
        role: settings.model_dump(exclude={"model"}, exclude_none=True)
        for role, settings in config.roles.items()
        if flags.model
    }
    budget = None if flags.budget is None else _dollars(flags.budget)
    return config.override(model=flags.model, budget=budget, test=flags.test, roles=roles or None)


def _dollars(text: str) -> float:
    try:
        return parse_dollars(text)
    except ValueError as error:
        remedy = "Give US dollars, as in 0.50."
        raise ConfigError(f"`--budget {text}` is no amount.", remedy) from error


def requested(flags: Flags, terminal: Terminal) -> Task:
    """The task's prompt is empty only where an issue, a task or earlier work supplies one."""
    prompt = _prompt(flags).strip()
    if not (prompt or flags.issue or flags.task or flags.resume):
        prompt = terminal.ask("What should gpte do?") if terminal.interactive else ""
        if not prompt:
            remedy = 'Give one, as in `gpte run "…"`, or use --prompt-file or --issue.'
            remedy = f"Write it in {flags.directory / 'prompt'}." if flags.project else remedy
            raise ConfigError("There is no prompt.", remedy)
    mode: Mode = "clarify" if flags.clarify else "edit"
    if flags.plan:
        mode = "plan"
    images = tuple(map(read_image, image_paths(flags)))
    return Task(prompt=prompt, mode=mode, lite=flags.lite, images=images)


def _prompt(flags: Flags) -> str:
    own = flags.project and (flags.directory / "prompt").exists()
    default = Path("prompt") if own and not (flags.resume or flags.task) else None
    return read_prompt(flags.prompt, flags.prompt_file or default, flags.directory)


def image_paths(flags: Flags) -> list[Path]:
    paths = []
    for path in (located(given, flags.directory) for given in flags.images):
        inside = sorted(p for p in path.glob("*") if p.suffix.lower() in IMAGE_SUFFIXES)
        if path.is_dir() and not inside:
            raise ConfigError(f"{path} holds no image.", "Check the path.")
        paths += inside or [path]
    if len(paths) > MAX_IMAGES:
        raise ConfigError(f"There are {len(paths)} images.", f"Give at most {MAX_IMAGES}.")
    return [path.absolute() for path in paths]


def read_image(path: Path) -> Image:
    if image := as_image(read_bytes(path, MAX_BYTES)):
        return image
    raise ConfigError(f"{path} is not a PNG, JPEG, GIF or WebP image.", "Convert it to one.")
