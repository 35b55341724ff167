"""Everything that the user gives a campaign, checked together before any money is committed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from turkorch.campaign.folder import OUTPUTS, Folder
from turkorch.campaign.inputs.known_answers import read_gold_labels, read_recorded
from turkorch.campaign.inputs.task_file import TaskFile, read_tasks
from turkorch.campaign.inputs.task_pages import TaskPages
from turkorch.campaign.settings.model import Settings
from turkorch.campaign.settings.prices import listed_price
from turkorch.errors import InputError
from turkorch.inference.answers import UNKNOWN, Answers, Codes
from turkorch.money import format_amount

NO_LOCAL_IMAGES = "this marketplace cannot serve local image files. Give each image's web address."


@dataclass(frozen=True)
class Inputs:
    """Tasks are numbered by their place in the file."""

    file: TaskFile
    pages: TaskPages
    gold: Codes
    imported: tuple[Answers, list[str]] | None


def read_inputs(
    folder: Folder, settings: Settings, salt: str = "", *, starting: bool = False
) -> Inputs:
    """`starting` holds the budget against the least that the campaign can cost."""
    directory, simulated = folder.directory, folder.simulates(settings)
    problems = list(_overwritten_inputs(directory, settings))

    @contextmanager
    def gathering() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problems.extend(error.problems)

    try:
        file = read_tasks(directory, settings, salt)
    except InputError as error:
        raise InputError(*problems, *error.problems) from error
    problems += file.problems
    ids, gold, imported = file.ids, None, None
    with gathering():
        pages = TaskPages(directory, settings, file, salt)
        problems += pages.size_problems()
        on_aws = not simulated and settings.marketplace.kind in ("mturk", "sandbox")
        if on_aws and pages.local_images(range(len(ids))):
            problems.append(f"{file.table.source}: {NO_LOCAL_IMAGES}")
    with gathering():
        gold = read_gold_labels(directory, settings.gold, settings.labels, ids, strict=True)
    with gathering():
        if settings.answers:
            imported = read_recorded(directory / settings.answers, settings.labels, ids)
    with gathering():
        if simulated:
            from turkorch.campaign.inputs.assumed_crowd import assume_crowd

            assume_crowd(directory, settings, ids)
    if starting and not imported:
        unknown = len(ids) if gold is None else int((gold == UNKNOWN).sum())
        problems += _small_budget(settings, unknown)
    if problems or gold is None:
        raise InputError(*dict.fromkeys(problems))
    return Inputs(file, pages, gold, imported)


def input_files(settings: Settings) -> dict[str, str]:
    """The user's files, by the setting that names each."""
    named = {
        "tasks": settings.tasks,
        "gold": settings.gold,
        "answers": settings.answers,
        "simulation.truth": settings.simulation.truth,
        "simulation.answers": settings.simulation.answers,
    }
    return {key: name for key, name in named.items() if name}


def _overwritten_inputs(directory: Path, settings: Settings) -> Iterator[str]:
    outputs = {(directory / name).resolve() for name in OUTPUTS}
    for key, name in input_files(settings).items():
        if (directory / name.lower()).resolve() in outputs:
            yield f"{key}: turkorch writes {name} itself. Give your file another name."


def _small_budget(settings: Settings, n_tasks: int) -> Iterator[str]:
    replicas = 2 if settings.policy == "doubling" else 1
    pools = enumerate(settings.worker_pools)
    price = min(listed_price(settings, pool.reward, index) for index, pool in pools)
    least = replicas * math.ceil(n_tasks / settings.hit.tasks_per_hit) * price
    if settings.budget < least:
        yield (
            f"budget: {format_amount(settings.budget)} is less than the {format_amount(least)} "
            f"that one answer a task{' for each of two replicas' * (replicas > 1)} costs, fees "
            "included"
        )
