"""The Prolific stand-in over HTTP, a market bridged to it, and participants who use the pages."""

import html
import re
from collections import Counter, defaultdict
from contextlib import ExitStack, closing, contextmanager

import httpx

from tests.support.market import new_market
from tests.support.site import RENDERER, Person
from turkorch.campaign.inputs.pages import PageTask
from turkorch.clock import VirtualClock
from turkorch.market import schema
from turkorch.market.prolific.account import Account, Service
from turkorch.market.prolific.bridge import Bridge
from turkorch.market.prolific.client import ProlificClient
from turkorch.market.prolific.demand import filter_requirements
from turkorch.market.prolific.door import Door
from turkorch.market.prolific.listing import Listing
from turkorch.market.prolific.pages import Pages
from turkorch.market.prolific.people import worker_id
from turkorch.market.prolific.recruiter import Recruiter
from turkorch.market.prolific.treasury import ProlificTreasury
from turkorch.market.rules import accounts, assignments, hits, qualifications
from turkorch.market.server import running
from turkorch.market.site.app import market_app
from turkorch.market.worker import Worker
from turkorch.mturk.documents import html_question
from turkorch.mturk.records import membership
from turkorch.simulation.prolific.participants import participant_id
from turkorch.simulation.prolific.service import StandIn
from turkorch.simulation.prolific.web import stand_in_app, study_link

TOKEN = "a-token-for-the-stand-in"
ANN, BOB, CAT, DAN = (participant_id(0xA0 + n) for n in range(4))
QUESTION = html_question(RENDERER.render([PageTask("t0", "dog", None, {})]))


class Served:
    """A stand-in whose calls are counted, and can be made to fail."""

    def __init__(self, stack, clock, terms=None):
        self.prolific = StandIn(clock, terms)
        self.calls = Counter()
        self.script = defaultdict(list)
        self.otherwise = lambda _name: None
        self.url = stack.enter_context(running(stand_in_app(self.prolific, TOKEN, self._fault)))
        self.api_url = f"{self.url}/api/v1"

    @property
    def studies(self):
        with self.prolific.lock:
            return list(self.prolific.studies.values())

    @property
    def study(self):
        (only,) = self.studies
        return only

    def start(self, participant, study=None):
        return self.prolific.start((study or self.study).id, participant)

    def offered(self, participant, study=None):
        with self.prolific.lock:
            return self.prolific.is_offered(study or self.study, participant)

    def link(self, submission):
        return study_link(self.prolific, submission)

    def _fault(self, name):
        self.calls[name] += 1
        return self.script[name].pop(0) if self.script[name] else self.otherwise(name)


class Rig(Served):
    """Time moves only when something sleeps, and the bridge syncs only when told to."""

    def __init__(self, stack, folder, terms, budget):
        self.clock = VirtualClock()
        super().__init__(stack, self.clock, terms)
        self.market = stack.enter_context(new_market(folder / "market.db", clock=self.clock))
        self.api = stack.enter_context(closing(ProlificClient(self.api_url, TOKEN, self.clock)))
        self.budget, self.said, self._stack = budget, [], stack
        self.site_url = "https://work.example.org"
        self.restart()

    def restart(self):
        """Forget all that is not on disk, as a kill does."""
        account = Account.open(self.api, Service(self.api_url), None, None)
        listing = Listing(self.site_url, 2, "We study <pets>.")
        self.bridge = Bridge(
            Recruiter(self.market, account, listing, self.budget, self.said.append)
        )
        self.market.treasury = self.treasury = ProlificTreasury(self.bridge)
        self.door, self.sync = Door(self.bridge), self.bridge.sync
        self.bridge.recruit()

    def serve_site(self):
        async def current(scope, receive, send):
            await app(scope, receive, send)

        self.site_url = self._stack.enter_context(
            running(current, lifespan="off", interface="asgi3")
        )
        self.restart()
        app = market_app(self.market, routes=Pages(self.bridge).routes())

    def post(self, count=1, assignments=1, reward=40, requirements=(), keywords="", filters=()):
        with self.market.writing() as books:
            wanted = [*requirements, *filter_requirements(books, filters)]
            terms = hits.Terms("Pets", "Cats <b>& dogs", keywords, reward, 600, 10**6, wanted)
            type_id = hits.register_type(books, terms)
            return [
                hits.create(books, type_id, QUESTION, 10**7, assignments, "campaign", None)
                for _ in range(count)
            ]

    def expire(self, hit_ids):
        with self.market.writing() as books:
            for hit_id in hit_ids:
                hits.set_expiry(books, hits.get(books, hit_id), 0)

    def audience(self, *participants, only):
        """A requirement that admits only these people, or all but them."""
        with self.market.writing() as books:
            (requirement,) = filter_requirements(books, [{"filter_id": repr(participants)}])
            marker = books.one(schema.qualification_types, requirement["QualificationTypeId"])
            type_id = f"Q{marker.id}"
            fields = {k: v for k, v in marker._asdict().items() if k not in ("seq", "id")}
            books.put(schema.qualification_types, type_id, **fields)
        self.grant(requirement := membership(type_id, required=only), *participants)
        return requirement

    def grant(self, requirement, *participants):
        with self.market.writing() as books:
            for each in participants:
                qualifications.grant(books, requirement["QualificationTypeId"], worker_id(each), 1)

    def arrive(self, participant, study=None):
        """Take a place, and be given a HIT."""
        submission = self.start(participant, study)
        assert self.door.admit(self.arrival(submission))
        return submission

    def arrival(self, submission):
        return self.door.verify(submission.participant, submission.study_id, submission.id)

    def assignment(self, submission):
        with self.market.reading() as books:
            link = books.one(schema.metadata.tables["prolific_submissions"], submission.id)
            return books.one(schema.assignments, link.assignment_id)

    def answer(self, submission):
        work = self.assignment(submission)
        Worker(self.market, work.worker_id).submit(work.id, {"t0": "1"})

    def do(self, participant, study=None):
        """A participant's whole path."""
        submission = self.arrive(participant, study)
        self.answer(submission)
        code = self.door.completion_code(self.door.latest(worker_id(participant)))
        return self.prolific.move_submission(submission.id, "COMPLETE", code)

    def approve(self, *submissions):
        with self.market.writing() as books:
            for submission in submissions:
                assignments.approve(books, self.assignment(submission), None)

    def bonus(self, submission, amount):
        with self.market.writing() as books:
            work = self.assignment(submission)
            accounts.send_bonus(books, work, work.worker_id, amount, "Thank you")

    def spend(self):
        return self.treasury.spend("campaign").total


@contextmanager
def rigged(folder, terms=None, budget=10**6):
    with ExitStack() as stack:
        yield Rig(stack, folder, terms, budget)


class Participant(Person):
    """Keeps the stand-in's cookie and the site's, as one browser does."""

    def __init__(self, url):
        super().__init__(url, timeout=60)

    def open_study(self, study, participant):
        return self.get(f"/studies/{study.id}/start", params={"participant": participant})

    def consent(self, page, answer="yes", **options):
        ids = dict(re.findall(r'type="hidden" name="(\w+)" value="(\w*)"', page.text))
        return self.post(
            page.url.join("/prolific/enter"), data=ids | {"consent": answer}, **options
        )

    def label(self, page, choose=lambda text: 1):
        """Submit the assignment, and reload as its page does. `choose` gets each task's HTML."""
        source = html.unescape(re.search('<iframe[^>]* src="(.*?)"', page.text)[1])
        form = self.get(page.url.join(source)).raise_for_status().text
        fields = {
            re.search('type="radio" name="(.*?)"', task)[1]: str(choose(task))
            for task in re.findall("<section.*?</section>", form, re.S)
        }
        action = re.search('action="(.*?)"', form)[1]
        self.post(page.url.join(action), data=fields).raise_for_status()
        return self.get(httpx.URL(page.url))
