"""Pages for the user: a preview of what workers get, and labelling a sample in the browser."""

import base64
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from turkorch.campaign.folder import Folder, Say
from turkorch.campaign.inputs.images import LocalImage
from turkorch.campaign.inputs.pages import PageTask
from turkorch.campaign.inputs.reading import read_inputs
from turkorch.campaign.inputs.task_pages import TaskPages
from turkorch.campaign.settings.model import Settings
from turkorch.errors import InputError
from turkorch.inference.answers import UNKNOWN
from turkorch.tables import read_table, write_table

GOLD_FILE = "gold.csv"


def preview_page(folder: Folder, settings: Settings) -> str:
    """The first HIT's worth of tasks, with local images built in so that no server is needed."""
    pages = read_inputs(folder, settings).pages

    def shown(code: int) -> PageTask:
        task, image = pages.page_task(code), pages.tasks[code].image
        if not isinstance(image, LocalImage):
            return task
        body = base64.b64encode(image.path.read_bytes()).decode()
        return replace(task, image_url=f"data:{image.content_type};base64,{body}")

    count = min(settings.hit.tasks_per_hit, len(pages.tasks))
    return pages.renderer.render([shown(code) for code in range(count)])


def label_tasks(
    pages: TaskPages,
    codes: Sequence[int],
    save: Callable[[dict[int, int]], None],
    announce: Say,
) -> None:
    """`save` gets each page's classes, by task, as it is submitted."""
    from turkorch.campaign.commands.labelling import label_in_browser

    tasks = [pages.page_task(code) for code in codes]
    code_of = {task.field: code for task, code in zip(tasks, codes, strict=True)}

    def on_answers(given: dict[str, int]) -> None:
        save({code_of[field]: label for field, label in given.items()})

    label_in_browser(pages.renderer, tasks, pages.local_images(codes), on_answers, announce)


def label_gold(
    folder: Folder,
    settings: Settings,
    size: int,
    unsettled: bool,
    announce: Say,
    say: Say,
) -> Path:
    """Add the user's labels to the gold file, keeping whatever else it holds."""
    path = folder.directory / (settings.gold or GOLD_FILE)
    so_far = settings.model_copy(update={"gold": str(path.absolute()) if path.exists() else None})
    inputs = read_inputs(folder, so_far)
    ids = inputs.file.ids
    candidates = [code for code, known in enumerate(inputs.gold) if known == UNKNOWN]
    if unsettled:
        with folder.ledger() as ledger:
            stored = ledger.task_ids()
            open_ids = {stored[task] for task in (ledger.fact("stop") or {}).get("unsettled", [])}
        candidates = [code for code in candidates if ids[code] in open_ids]
    if size < 1 or not candidates:
        raise InputError("There is nothing to label.")

    def save(given: dict[int, int]) -> None:
        new = {"id": [ids[t] for t in given], "label": [settings.labels[k] for k in given.values()]}
        frames = [pl.DataFrame(new, dict.fromkeys(new, pl.String))]
        if path.exists():
            old = read_table(path, expected=("id", "task", "label"))
            theirs = {"id": old.require("id", "task"), "label": old.require("label")}
            frames = [old.frame, frames[0].rename(theirs)]
        write_table(pl.concat(frames, how="diagonal"), path)

    label_tasks(inputs.pages, random.sample(candidates, min(size, len(candidates))), save, announce)
    if not settings.gold:
        say(f'To use it, put gold = "{GOLD_FILE}" at the top of campaign.toml.')
    return path
