"""The pages of a campaign's tasks, and the check that any HIT of them fits the protocol."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from markupsafe import escape

from turkorch.campaign.inputs.images import LocalImage
from turkorch.campaign.inputs.pages import PageRenderer, PageTask
from turkorch.campaign.inputs.task_file import Task, TaskFile
from turkorch.campaign.ledger.store import field_name
from turkorch.campaign.settings.model import Settings
from turkorch.mturk.documents import MAX_QUESTION_BYTES, html_question


class TaskPages:
    """Tasks are named by their codes: their places in the file, until `number` is called."""

    def __init__(self, directory: Path, settings: Settings, file: TaskFile, salt: str) -> None:
        self._settings, self._file, self._salt = settings, file, salt
        self._columns = file.table.frame.columns
        self.tasks: list[Task] = file.tasks
        template = directory / settings.hit.template if settings.hit.template else None
        self.renderer = PageRenderer(
            settings.title, settings.question, settings.instructions, settings.labels, template
        )
        self.template_source = template.read_text("utf-8-sig") if template else None
        self.shown_columns = [
            name for name in self._columns if name in (self.template_source or "")
        ]

    def number(self, ids: Sequence[str]) -> None:
        by_id = {task.id: task for task in self._file.tasks}
        self.tasks = [by_id[task_id] for task_id in ids]

    def page_task(self, code: int) -> PageTask:
        task = self.tasks[code]
        columns = {name: cell or "" for name, cell in zip(self._columns, task.cells, strict=True)}
        return PageTask(field_name(self._salt, code), task.text, task.image_url, columns)

    def page(self, codes: Iterable[int]) -> str:
        return self.renderer.render([self.page_task(code) for code in codes])

    def local_images(self, codes: Iterable[int]) -> set[LocalImage]:
        images = (self.tasks[code].image for code in codes)
        return {image for image in images if isinstance(image, LocalImage)}

    def size_problems(self) -> Iterator[str]:
        """Tasks meet at random, so even the largest ones must fit on one page together."""
        table, per_hit = self._file.table, self._settings.hit.tasks_per_hit
        limit = f"the limit of {MAX_QUESTION_BYTES:,} bytes"
        if self._bytes([]) > MAX_QUESTION_BYTES:
            yield f"instructions: with no task at all, the page passes {limit}"
            return
        largest = sorted(range(len(self.tasks)), key=self._weight, reverse=True)
        fitting = 0
        while fitting < len(largest):
            code = largest[fitting]
            if (size := self._bytes([code])) <= MAX_QUESTION_BYTES:
                break
            task = f"task {self.tasks[code].id!r}"
            yield f"{table.where(code)}: {task} alone makes a HIT of {size:,} bytes, over {limit}"
            fitting += 1
        worst = largest[fitting : fitting + per_hit]
        if (size := self._bytes(worst)) > MAX_QUESTION_BYTES:
            counts = range(1, len(worst))
            most = bisect_right(counts, MAX_QUESTION_BYTES, key=lambda n: self._bytes(worst[:n]))
            rows = ", ".join(str(table.rows[code]) for code in worst[:5])
            yield (
                f"hit.tasks_per_hit: the {len(worst)} longest tasks, each with its "
                f"{len(self._settings.labels)} labels, make a HIT of {size:,} bytes, over {limit}. "
                f"Set it to {most} or less, or shorten them; the longest are in rows {rows} of "
                f"{table.source}."
            )

    def _bytes(self, codes: Sequence[int]) -> int:
        return len(html_question(self.page(codes)).encode())

    def _weight(self, code: int) -> int:
        if self.template_source is not None:  # it may show anything, and may fail on any task
            return self._bytes([code])
        task = self.tasks[code]
        markup = 50 * (bool(task.text) + bool(task.image))
        return markup + len(html_question(escape(f"{task.text}{task.image_url}")).encode())
