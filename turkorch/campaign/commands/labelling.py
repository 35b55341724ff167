"""The user labels a sample on the page that workers get, served to this machine alone."""

import secrets
import threading
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turkorch.campaign.inputs.images import LocalImage
from turkorch.campaign.inputs.pages import PageRenderer, PageTask
from turkorch.market.server import running
from turkorch.market.site import frames, web

Labels = dict[str, int]  # the class's index, by the task's field


def label_in_browser(
    renderer: PageRenderer,
    tasks: Sequence[PageTask],
    images: Iterable[LocalImage],
    on_answers: Callable[[Labels], None],
    announce: Callable[[str], None],
    per_page: int = 20,
) -> None:
    """Announce a link, then return once every page is submitted or the user stops.

    `on_answers` runs in another thread, before the browser is told that a page is saved.
    """
    if not tasks:
        return
    pages = [tasks[start : start + per_page] for start in range(0, len(tasks), per_page)]
    sitting = _Sitting(renderer, pages, images, on_answers)
    with running(web.web_app(sitting.routes())) as url:
        announce(url + sitting.home)
        sitting.over.wait()
        if sitting.failure:
            raise sitting.failure
        sitting.thanked.wait(2)  # a browser asks for its last page; a program may not


class _Sitting:
    def __init__(
        self,
        renderer: PageRenderer,
        pages: Sequence[Sequence[PageTask]],
        images: Iterable[LocalImage],
        on_answers: Callable[[Labels], None],
    ) -> None:
        self.home = f"/{secrets.token_urlsafe(24)}/"
        self.over = threading.Event()
        self.thanked = threading.Event()
        self.failure: Exception | None = None
        self._on_answers = on_answers
        self._pages = pages
        self._html = [renderer.render(tasks) for tasks in pages]
        self._classes = {str(index): index for index in range(renderer.n_classes)}
        self._images = {image.name: image for image in images}
        self._done = 0

    def routes(self) -> list[Route]:
        return [
            Route(self.home, self._show),
            Route(self.home + "stop", self._stop, methods=["POST"]),
            Route(self.home + "{page:int}/", self._frame),
            Route(self.home + "{page:int}/{rest:path}", self._submit, methods=["POST"]),
            Route("/media/{name}", self._image),
        ]

    def _show(self, request: Request) -> Response:
        if self._done == len(self._pages):
            self.thanked.set()
            return web.message("All done", "Your labels are saved. You can close this page.")
        path = f"{self.home}{self._done}/"
        query = urlencode({"assignmentId": "OWN", "turkSubmitTo": request.url.replace(path=path)})
        return web.page(
            "site/labelling.html",
            frame=frames.Frame(f"{path}?{query}"),
            draft=path,
            number=self._done + 1,
            pages=len(self._pages),
            stop_url=self.home + "stop",
        )

    def _stop(self, _request: Request) -> Response:
        self.thanked.set()
        self.over.set()
        return web.message("Saved", "Run the command again to go on. You can close this page.")

    def _frame(self, request: Request) -> Response:
        return frames.isolated_page(self._html[self._current(request)], request.url.path)

    async def _submit(self, request: Request) -> Response:
        fields = dict(await web.form_fields(request))
        tasks = self._pages[self._current(request)]
        if any(fields.get(task.field) not in self._classes for task in tasks):
            raise HTTPException(400, "Some tasks have no answer. Reload the page to finish it.")
        try:
            self._on_answers({task.field: self._classes[fields[task.field]] for task in tasks})
        except Exception as error:
            self.failure = error
            self.over.set()
            raise HTTPException(500, "This page was not saved. See the terminal.") from error
        self._done += 1
        if self._done == len(self._pages):
            self.over.set()
        return frames.receipt()

    def _image(self, request: Request) -> Response:
        if not (image := self._images.get(request.path_params["name"])):
            raise HTTPException(404, "There is no such image.")
        return frames.image(image.path.read_bytes(), image.content_type)

    def _current(self, request: Request) -> int:
        if request.path_params["page"] != self._done or self._done == len(self._pages):
            raise HTTPException(409, "This page is already submitted. Reload to go on.")
        return self._done
