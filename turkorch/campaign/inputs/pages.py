"""The page of a HIT: a plain form, from our template or the user's own."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from turkorch.errors import InputError
from turkorch.mturk.documents import NOT_IN_XML
from turkorch.mturk.forms import Form, field_names

COMMENT_FIELD = "comment"

_STANDARD = "hit/page.html"


@dataclass(frozen=True)
class PageTask:
    field: str  # the name of its radio group; it must not tell a gold task from another
    text: str | None
    image_url: str | None
    columns: Mapping[str, str]  # the task's row, for the user's own template


class PageRenderer:
    """Renders any number of pages of one campaign. A radio's value is its class's index."""

    def __init__(
        self,
        title: str,
        question: str,
        instructions: str,
        labels: Sequence[str],
        template: Path | None = None,
    ) -> None:
        self.n_classes = len(labels)
        self._own_template = template
        self._escaped_labels = [str(escape(label)) for label in labels]
        self._form_checked = False
        folders = [jinja2.FileSystemLoader(template.parent, "utf-8-sig")] if template else []
        environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([*folders, jinja2.PackageLoader("turkorch.templates", "")]),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )
        environment.globals.update(
            title=title,
            question=question,
            instructions=instructions,
            labels=list(labels),
            radios=self._radios,
        )
        if template and not template.is_file():
            raise InputError(f"{template}: there is no such template file")
        with self._template_errors():
            self._template = environment.get_template(template.name if template else _STANDARD)

    def render(self, tasks: Sequence[PageTask]) -> str:
        with self._template_errors():
            page = self._template.render(tasks=tasks)
        if self._own_template:
            self._check(page, tasks)
        return NOT_IN_XML.sub("\ufffd", page)

    def _radios(self, task: PageTask) -> Markup:
        start = f'<label><input type="radio" name="{escape(task.field)}" value="'
        return Markup(
            "\n".join(
                f'{start}{index}"{"" if index else " required"}>{label}</label>'
                for index, label in enumerate(self._escaped_labels)
            )
        )

    @contextmanager
    def _template_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a template is a program, and can fail in any way
            if not self._own_template:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if Path(frame.filename) == self._own_template]
            where = f", line {lines[-1]}" if lines else ""
            missing = "no such template: " if isinstance(error, jinja2.TemplateNotFound) else ""
            raise InputError(f"{self._own_template}{where}: {missing}{error}") from error

    def _check(self, page: str, tasks: Sequence[PageTask]) -> None:
        """Parsing is slow, so after one sound page only one that lacks a name is parsed."""
        fields = {task.field for task in tasks}
        if self._form_checked and fields <= set(field_names(page)):
            return
        form = Form(page)
        values = {str(index) for index in range(self.n_classes)}
        if any(form.radios.get(field) != values for field in fields):
            problem = (
                "each task needs, inside a <form>, a radio group named {{ task.field }} with the "
                f"values 0 to {len(values) - 1}, as {{{{ radios(task) }}}} writes it"
            )
        elif "assignmentId" not in form.names:
            problem = 'the form needs <input type="hidden" name="assignmentId">'
        else:
            self._form_checked = bool(tasks)
            return
        raise InputError(
            f"{self._own_template}: {problem}. To change only a part of the page, begin with "
            f'{{% extends "{_STANDARD}" %}} and replace a block.'
        )
