"""Results go to standard output; progress and questions go to standard error."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The campaign's folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def show(text: str, facts: Mapping[str, object], as_json: bool) -> None:
    print(json.dumps(facts, allow_nan=False) if as_json else text)
