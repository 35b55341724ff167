"""Reading `campaign.toml`, with every mistake named by its key."""

import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from turkorch.campaign.settings.model import Settings
from turkorch.errors import InputError, suggestion
from turkorch.files import read_text

SETTINGS_FILE = "campaign.toml"
MAX_SETTINGS_BYTES = 2**20

_STAND_INS = {"question": "?", "labels": ["a", "b"], "budget": 10**11}
_NEED_LABELS = ("gold", "answers", "simulation")


class SettingsError(InputError):
    """`usable` has stand-ins for the wrong settings, so that the other files can be checked too."""

    usable: Settings | None = None


def read_settings(directory: Path) -> Settings:
    path = directory / SETTINGS_FILE
    if not path.is_file():
        raise InputError(f"{path} does not exist. `turkorch init {directory}` writes one.")
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise InputError(f"{path} is larger than {MAX_SETTINGS_BYTES >> 20} MB")
    return parse_settings(read_text(path), path)


def parse_settings(text: str, path: Path) -> Settings:
    try:
        given = tomllib.loads(text, parse_float=Decimal)
    except RecursionError as error:
        raise InputError(f"{path}: values are nested too deeply") from error
    except ValueError as error:
        raise InputError(
            f"{path}: {error}. Text goes in straight quotes, paths take forward slashes, and "
            "numbers look like 1500.00."
        ) from error
    try:
        return Settings.model_validate(given)
    except ValidationError as invalid:
        failure = SettingsError(*(f"{path}: {_describe(error)}" for error in invalid.errors()))
        failure.usable = _without_mistakes(given, invalid.errors())
        raise failure from invalid


def _describe(error: ErrorDetails) -> str:
    location = error["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)[1:]
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] == "extra_forbidden":
        return f"{key} is not a setting.{_nearest_key(location)}"
    message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    given = error["input"]
    if error["type"] != "value_error" and isinstance(given, str | int | Decimal) and given != "":
        message += f", not {given!s:.40}"
    return f"{key}: {message}"


def _nearest_key(location: tuple[int | str, ...]) -> str:
    *sections, name = (part for part in location if isinstance(part, str))
    keys = _keys(Settings)
    beside = [key[-1] for key in keys if list(key[:-1]) == sections]
    if homes := [key[:-1] for key in keys if key[-1] == name]:
        where = f"under [{'.'.join(homes[0])}]" if homes[0] else "above the first [section]"
        return f" It belongs {where}."
    return suggestion(name, beside) or suggestion(name, (".".join(key) for key in keys))


def _keys(model: type[BaseModel]) -> list[tuple[str, ...]]:
    keys: list[tuple[str, ...]] = [(name,) for name in model.model_fields]
    for name, field in model.model_fields.items():
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                keys += [(name, *key) for key in _keys(inner)]
    return keys


def _without_mistakes(given: dict[str, Any], errors: list[ErrorDetails]) -> Settings | None:
    wrong = {error["loc"][0] for error in errors}
    if wrong & {"tasks", "columns"}:
        return None
    if "labels" in wrong:
        wrong.update(_NEED_LABELS)
    if wrong & {"hit", "pools", "marketplace", "policy"}:
        wrong.add("budget")  # what the budget must cover is unknown
    if "hit" in wrong:
        given["hit"] = {"tasks_per_hit": 1}
        wrong.remove("hit")
    return Settings.model_validate(_STAND_INS | {k: v for k, v in given.items() if k not in wrong})
