"""The user's task file, with every mistake named by its row."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from turkorch.campaign.inputs.images import LocalImage, check_images
from turkorch.campaign.settings.model import Settings
from turkorch.errors import InputError
from turkorch.mturk.documents import NOT_IN_XML
from turkorch.tables import Table, read_table

MAX_TASKS = 1_000_000
_ADDRESSES = ("http://", "https://", "data:image/")


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    text: str | None
    image: str | LocalImage | None  # an address, or a file
    cells: tuple[str | None, ...]

    @property
    def image_url(self) -> str | None:
        return f"/media/{self.image.name}" if isinstance(self.image, LocalImage) else self.image


@dataclass(frozen=True)
class TaskFile:
    table: Table
    id_column: str
    tasks: list[Task]  # in the file's order
    problems: list[str]

    @property
    def ids(self) -> list[str]:
        return [task.id for task in self.tasks]


def read_task_table(directory: Path, settings: Settings) -> Table:
    named = settings.columns
    table = read_table(directory / settings.tasks, expected=(named.id, named.text, named.image))
    if not table.find(named.id) or not (table.find(named.text) or table.find(named.image)):
        raise InputError(
            f"{table.source} needs the column {named.id!r}, and {named.text!r} or {named.image!r}. "
            f"It has: {', '.join(table.frame.columns)}. To use other names, set id, text or image "
            "under [columns] in campaign.toml."
        )
    if not 0 < len(table) <= MAX_TASKS:
        raise InputError(f"{table.source} has {len(table):,} tasks; 1 to {MAX_TASKS:,} are allowed")
    return table


def read_tasks(directory: Path, settings: Settings, salt: str) -> TaskFile:
    table, named = read_task_table(directory, settings), settings.columns
    ids, texts, images = (
        table.cells(name).to_list() if table.find(name) else [None] * len(table)
        for name in (named.id, named.text, named.image)
    )
    beside = (directory / settings.tasks).parent
    paths = {
        image: beside / image.replace("\\", "/")
        for image in images
        if image and not image.lower().startswith(_ADDRESSES)
    }
    usable, unusable = check_images(paths.values(), salt)
    files = {image: usable[path] for image, path in paths.items() if path in usable}
    tasks = [
        Task(task_id or "", text, files.get(image, image), cells)
        for task_id, text, image, cells in zip(ids, texts, images, table.frame.rows(), strict=True)
    ]
    broken = {image: unusable[path] for image, path in paths.items() if path in unusable}
    return TaskFile(table, table.require(named.id), tasks, list(_problems(table, tasks, broken)))


def _problems(table: Table, tasks: list[Task], broken_images: dict[str, str]) -> Iterator[str]:
    first_with: dict[str, int] = {}
    for index, task in enumerate(tasks):
        if not task.id:
            yield f"{table.where(index)}: the id is empty"
        elif (first := first_with.setdefault(task.id, index)) != index:
            yield f"{table.where(index)}: duplicate id {task.id!r}, as in row {table.rows[first]}"
        if not task.text and not task.image:
            yield f"{table.where(index)}: task {task.id!r} is empty, with no text and no image"
        if control := NOT_IN_XML.search(f"{task.text}{task.image_url}"):
            yield (
                f"{table.where(index)}: task {task.id!r} holds the control character "
                f"U+{ord(control[0]):04X}, which a HIT cannot carry"
            )
        if isinstance(task.image, str) and task.image in broken_images:
            yield f"{table.where(index)}: the image {task.image} {broken_images[task.image]}"
