"""gpt-engineer's flags. Each one works, or names what replaces it."""

import sys

from bot.errors import ConfigError

RENAMED = {
    "-m": "--model",
    "-l": "--lite",
    "-c": "--clarify",
    "--use_cache": "--cache",
    "--prompt_file": "--prompt-file",
    "--image_directory": "--image",
    "--llm-via-clipboard": "--model=manual",
}
NEEDLESS = {
    ("--self-heal", "-sh"): "gpte always repairs what fails, up to `attempts` in the config",
    ("--skip-file-selection", "-s"): "gpte picks the files, and `gpte select` shows which",
    ("--verbose", "-v", "--debug", "-d"): "the run record holds every prompt and reply",
}
REPLACED = {
    ("--azure", "-a"): "Set AZURE_OPENAI_ENDPOINT and AZURE_OPENAI_API_KEY, and pass "
    "`--model azure/DEPLOYMENT`.",
    ("--use-custom-preprompts",): "Run `gpte init --prompts` and edit the files in "
    ".github/gpte/prompts/, which are then always used.",
    ("--entrypoint_prompt",): "Say in the prompt what run.sh should do.",
    ("--no_execution",): "`gpte select` shows what would be sent, and calls no model.",
    ("--sysinfo",): "Run `gpte doctor`.",
    ("--temperature", "-t"): "Leave it out: gpte uses the model's own default.",
    ("--diff_timeout",): "Leave it out: reading a diff needs no time limit.",
}


def translate(words: list[str]) -> list[str]:
    """The same command line in gpte's own flags."""
    end = words.index("--") if "--" in words else len(words)
    translated = []
    for word in words[:end]:
        flag, equals, value = word.partition("=")
        if remedy := next((text for flags, text in REPLACED.items() if flag in flags), None):
            raise ConfigError(f"gpte has no `{flag}`.", remedy)
        if reason := next((text for flags, text in NEEDLESS.items() if flag in flags), None):
            print(f"`{flag}` is not needed: {reason}.", file=sys.stderr)
        else:
            translated.append(RENAMED.get(flag, flag) + equals + value)
    return translated + words[end:]
