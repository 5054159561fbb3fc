"""Repository settings that a run depends on. Each answer is None if the token may not read it."""

from bot.errors import ForgeError
from bot.forge.api import Api
from bot.forge.failures import Purpose


def actions_may_open_pulls(api: Api, repository: str) -> bool | None:
    purpose = Purpose("read the Actions settings", "administration: read")
    try:
        settings = api.get(purpose, f"/repos/{repository}/actions/permissions/workflow")
    except ForgeError:
        return None
    # The one setting covers both opening and approving.
    return bool(settings.get("can_approve_pull_request_reviews"))


def has_label(api: Api, repository: str, name: str) -> bool | None:
    labels = api.pages(Purpose("list the labels", "issues: read"), f"/repos/{repository}/labels")
    try:
        return any(label["name"].casefold() == name.casefold() for label in labels)
    except ForgeError:
        return None
