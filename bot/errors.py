"""What can stop a run. Rejected hunks and red tests are values on the run, not errors."""


class GpteError(Exception):
    """A failure that is shown to a person as it is: what went wrong, then what to do next."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


class ConfigError(GpteError):
    """The config, a flag or an input cannot be used."""


class GitError(GpteError):
    """A git command failed."""


class ForgeError(GpteError):
    """GitHub refused or failed. `status` is the HTTP status, if a reply came."""

    def __init__(self, cause: str, remedy: str, status: int | None = None) -> None:
        super().__init__(cause, remedy)
        self.status = status


class SandboxError(GpteError):
    """No sandbox can be had, or a person declined to run a command without one."""


class ModelError(GpteError):
    """The provider refused or failed."""


class ContextOverflow(ModelError):
    """The request does not fit in the model's window."""


class EmptyReply(ModelError):
    """The model ended its turn without a word."""


class OverBudget(GpteError):
    """The next call could pass the budget, so it was not made."""


class Cancelled(KeyboardInterrupt):
    """SIGINT or SIGTERM arrived. The run stops, and what it has is still delivered."""


def explain(error: BaseException) -> str:
    """Any exception as one message with a cause and a next step."""
    if isinstance(error, GpteError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "The run was cancelled. Start it again to carry on."
    if isinstance(error, OSError):
        return f"The system reported: {error}. Check disk space and permissions, then try again."
    return (
        f"gpte met an unexpected {type(error).__name__}: {error}. "
        "Try again, and report it with the run record if it comes back."
    )
