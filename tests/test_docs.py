"""The manual's examples work: Python runs, commands parse, settings are valid, links resolve."""

import re
import shlex
import tomllib
from decimal import Decimal
from pathlib import Path

import pytest
import typer

from turkorch.campaign.settings.model import Settings
from turkorch.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, *languages):
    pattern = rf"^```(?:{'|'.join(languages)})\n(.*?)^```"
    return re.findall(pattern, page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(*languages):
    chosen = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), names)
    assert names.keys() > {"__builtins__"}


@pages_with("toml")
def test_settings_examples_are_valid(page):
    for block in blocks(page, "toml"):
        given = tomllib.loads(block, parse_float=Decimal)
        assert Settings.model_validate({"question": "?", "labels": ["a", "b"], "budget": 1} | given)


@pages_with("sh", "console", "bash")
def test_commands_parse(page):
    text = "\n".join(blocks(page, "sh", "console", "bash")).replace("\\\n", " ")
    for line in re.findall(r"^(?:\$ )?turkorch (.*)", text, re.MULTILINE):
        command, arguments = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        assert command.make_context("turkorch", arguments).params


def test_every_setting_is_documented():
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    schema = Settings.model_json_schema()
    keys = {
        key for model in (schema, *schema["$defs"].values()) for key in model.get("properties", ())
    }
    assert {key for key in keys if not re.search(rf"`\[*(\w+\.)?{key}\b", manual)} == set()


def test_links_between_pages_resolve():
    broken = []
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            if not path.exists() or (anchor and anchor not in anchors(path)):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
