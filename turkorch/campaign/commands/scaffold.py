"""Writing a new campaign from one of the examples."""

import json
import os
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from turkorch.campaign.commands.samples import sample_messages, sample_shapes
from turkorch.campaign.settings.reading import SETTINGS_FILE, parse_settings
from turkorch.errors import InputError
from turkorch.files import replacing
from turkorch.tables import write_table

SAMPLE_TASKS, DEMO_TASKS = 200, 2000


def examples() -> dict[str, str]:
    return {
        file.name.removesuffix(".toml"): file.read_text("utf-8")
        for file in sorted(files("turkorch.config").iterdir(), key=lambda file: file.name)
        if file.name.endswith(".toml")
    }


def write_campaign(directory: Path, example: str, tasks: Path | None, **values: Any) -> None:
    """`values` replace the example's top-level settings. No file of the user's is overwritten."""
    if (text := examples().get(example)) is None:
        raise InputError(f"There is no example {example!r}. There are: {', '.join(examples())}.")
    sample_files = ["truth.csv", "tasks.csv"] if example == "demo" else []
    for name in (SETTINGS_FILE, *sample_files):
        if (directory / name).exists():
            raise InputError(f"{directory / name} already exists. Choose another folder.")
    if tasks:
        if not tasks.is_file():
            raise InputError(f"{tasks} does not exist.")
        values["tasks"] = Path(os.path.relpath(tasks.resolve(), directory.resolve())).as_posix()
    if values.get("labels"):  # the example's wording is about other classes
        values["question"] = values.get("question") or "Which label fits best?"
        values["title"] = values["question"][:128]
    for key, value in values.items():
        if value is not None:
            text = _with_setting(text, key, value)
    parse_settings(text, directory / SETTINGS_FILE)
    with replacing(directory / SETTINGS_FILE) as scratch:
        scratch.write_text(text, "utf-8")
    if not tasks and not (directory / "tasks.csv").exists():
        count = DEMO_TASKS if example == "demo" else SAMPLE_TASKS
        made = sample_shapes(count, directory) if example == "images" else sample_messages(count)
        write_table(made.drop("label"), directory / "tasks.csv")
        if example == "demo":
            write_table(made.select("id", "label"), directory / "truth.csv")


def write_demo(directory: Path) -> None:
    """An earlier demo is left to resume, but no other campaign is taken for one."""
    path = directory / SETTINGS_FILE
    if not (path.is_file() and path.read_bytes().splitlines() == _demo_lines()):
        write_campaign(directory, "demo", None)


def _demo_lines() -> list[bytes]:
    return examples()["demo"].encode().splitlines()


def _with_setting(text: str, key: str, value: object) -> str:
    line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
    text, found = re.subn(rf"(?m)^{key} = .*?(?=\s+#|$)", lambda _: line, text, count=1)
    return text if found else re.sub("(?m)^(?=budget = )", lambda _: f"{line}\n", text, count=1)
