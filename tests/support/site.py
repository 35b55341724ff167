"""A served worker site, and workers who use it without a browser."""

import html
import json
import re
import subprocess
import sys
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import httpx
import pytest

from tests.support.market import client_for, create_hit, new_market
from turkorch.campaign.inputs.pages import PageRenderer, PageTask
from turkorch.clock import VirtualClock
from turkorch.market.market import Market
from turkorch.market.server import running
from turkorch.market.site import passes
from turkorch.market.site.app import market_app
from turkorch.mturk.documents import html_question, parse_answers

RENDERER = PageRenderer("Pets", "Which pet?", "Choose one.", ["cat", "dog", "fish"])


class Person(httpx.Client):
    """Follows links and posts forms as a browser without JavaScript would."""

    def __init__(self, url, **options):
        super().__init__(
            base_url=url, follow_redirects=True, verify=False, trust_env=False, **options
        )

    def press(self, page, action, **options):
        target, inputs = re.search(
            rf'action="([^"]*{action})">(.*?)</form', page.text, re.S
        ).groups()
        fields = dict(re.findall(r'name="(\w+)" value="(\w*)"', inputs))
        return self.post(target, data=fields, **options)

    def accept(self):
        return self.press(self.get("/work"), "accept")

    def submit(self, page, fields=None, **options):
        target = re.search('action="(.*?)"', self.get(frame_url(page)).text)[1]
        return self.post(target, data=fields or {"t0": "1"}, **options)


def frame_url(page):
    return httpx.URL(html.unescape(re.search('<iframe[^>]* src="(.*?)"', page.text)[1]))


def submit_url(page):
    return frame_url(page).params["turkSubmitTo"] + "/mturk/externalSubmit"


@dataclass
class ServedSite:
    market: Market
    url: str
    requester: object

    def link(self, name):
        return self.url + passes.invite(self.market, [name])[0].link_path

    def person(self, name):
        person = Person(self.url)
        person.get(self.link(name))
        return person

    def post(self, texts=("dog",), **changes):
        tasks = [PageTask(f"t{n}", text, None, {}) for n, text in enumerate(texts)]
        question = {"Question": html_question(RENDERER.render(tasks))}
        return create_hit(self.requester, **question | changes)["HITId"]

    def answers(self, hit_id):
        found = self.requester.list_assignments_for_hit(HITId=hit_id)["Assignments"]
        return [parse_answers(assignment["Answer"]) for assignment in found]


@contextmanager
def served_site(folder, **options):
    with (
        new_market(folder / "market.db", clock=VirtualClock()) as market,
        running(market_app(market, **options)) as url,
    ):
        yield ServedSite(market, url, client_for(url, market.keys()))


@pytest.fixture
def site(tmp_path):
    with served_site(tmp_path) as served:
        yield served


class ServerProcess(AbstractContextManager):
    """`turkorch market serve`, running."""

    def __init__(self, folder, *options):
        self._command = [sys.executable, "-m", "turkorch", "market", "serve", folder, *options]
        self._start(port=0)

    def _start(self, port):
        self.process = subprocess.Popen(
            [*self._command, "--json", "--port", str(port)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        first_line = self.process.stdout.readline()
        assert first_line, self.process.stderr.read()
        self.facts = json.loads(first_line)
        self.url = self.facts["endpoint_url"]

    def kill_and_restart(self):
        self.process.kill()
        self.process.communicate()
        self._start(httpx.URL(self.url).port)

    def __exit__(self, *_exception):
        self.process.terminate()
        self.log = "".join(self.process.communicate())
