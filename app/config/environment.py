"""Settings that come from the environment: TUTORIUM_* variables, and `${NAME}` in secrets."""

import os
import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from tutorium.chatbots.validation import ConfigError, Key, Mistake

_PREFIX = "TUTORIUM_"
VARIABLES: dict[str, Key] = {
    "TUTORIUM_MODEL_URL": ("models", "default", "url"),
    "TUTORIUM_MODEL": ("models", "default", "model"),
    "TUTORIUM_MODEL_KEY": ("models", "default", "key"),
    "TUTORIUM_MODEL_API": ("models", "default", "api"),
    "TUTORIUM_DATABASE_URL": ("server", "database_url"),
    "TUTORIUM_REDIS_URL": ("server", "redis_url"),
    "TUTORIUM_API_KEY": ("server", "api_key"),
    "TUTORIUM_OPERATOR_KEY": ("server", "operator_key"),
    "TUTORIUM_METRICS_KEY": ("server", "metrics_key"),
    "TUTORIUM_SECRET_KEY": ("server", "secret_key"),
    "TUTORIUM_LIMITS": ("server", "limits"),
    "TUTORIUM_EMBEDDINGS": ("search", "model"),
}
SECRETS = (
    "key",
    "secret",
    "class_code",
    "api_key",
    "operator_key",
    "metrics_key",
    "secret_key",
    "database_url",
    "redis_url",
)

_REFERENCE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
# Kubernetes sets such variables for any service whose name begins with "tutorium".
_NOT_OURS = re.compile(r"_TEST_|_PORT|_SERVICE_")


def _read(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def refuse_misspelt(file_text: str) -> None:
    """A misspelt variable would leave its setting at the default, and nobody the wiser."""
    ours = [each.removeprefix(_PREFIX) for each in VARIABLES]
    known = {*VARIABLES, *_REFERENCE.findall(file_text)}
    for name in sorted(os.environ.keys() - known):
        if name.upper().startswith(_PREFIX) and not _NOT_OURS.search(name) and _read(name):
            word = name.upper().removeprefix(_PREFIX).removesuffix("_NAME")
            close = get_close_matches(word, ours, 1, cutoff=0.72)
            if close and not _read(_PREFIX + close[0]):
                raise ConfigError(f"{name}: unknown variable; did you mean {_PREFIX}{close[0]}?")


def apply_variables(raw: dict[str, Any], tables: Collection[str]) -> dict[Key, str]:
    """Write the variables over the file's settings, and return which variable set which key."""
    applied = {}
    for variable, key in VARIABLES.items():
        if key[0] not in tables or not (text := _read(variable)):
            continue
        table = raw
        for depth, name in enumerate(key[:-1], 1):
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise Mistake(key[:depth], "must be a table of settings")
        if key[-1] == "limits":
            if text.lower() not in ("on", "off"):
                raise ConfigError(f"{variable}: must be on or off")
            table["limits"] = text.lower() == "on"
        else:
            table[key[-1]] = text.lower() if key[-1] == "api" else text
        applied[key] = variable
    for key, variable in applied.items():
        if key[0] == "models" and set(raw["models"]["default"]) <= {k[-1] for k in applied}:
            if "url" not in raw["models"]["default"]:
                raise ConfigError(
                    f"{variable} is set, but TUTORIUM_MODEL_URL is not; set it to the model's"
                    " base URL, such as https://api.openai.com/v1"
                )
            break
    return applied


def expand_secrets(table: dict[str, Any], skip: Collection[Key], at: Key = ()) -> None:
    for name, value in table.items():
        key = (*at, name)
        if isinstance(value, dict):
            expand_secrets(value, skip, key)
        elif not isinstance(value, str) or key in skip:
            continue
        elif name in SECRETS or name == "url":
            for variable in _REFERENCE.findall(value):
                if not _read(variable):
                    raise Mistake(key, f"the variable {variable} is not set")
            table[name] = _REFERENCE.sub(lambda found: _read(found[1]), value)
        elif _REFERENCE.fullmatch(value):
            raise Mistake(key, f"only url, {', '.join(SECRETS)} can name a variable")
