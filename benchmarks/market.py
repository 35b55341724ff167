"""200 simulated workers at once on the worker site, and then a server killed under them.

python -m benchmarks.market [--seconds 30] [--database sqlite|postgresql] [--seconds-per-hit 10 0]

The rate and the percentiles are of the `--seconds` in which all workers are at work and every
server is up. The other columns take in the arrival, the kill and the restart too. Workers, servers
and database share the machine, and no requester polls meanwhile. The kill is a SIGKILL of one
market process, which tests neither a power cut nor the loss of PostgreSQL.
"""

import argparse
import asyncio
import random
import re
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from html import unescape
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

from tests.support.market import client_for, create_hit
from tests.support.postgres import new_database
from tests.support.site import RENDERER, ServerProcess
from turkorch.campaign.inputs.pages import PageTask
from turkorch.market.hosting import opened
from turkorch.market.location import Wishes
from turkorch.market.site import passes
from turkorch.mturk.documents import html_question, parse_answers

WORKERS, TASKS_PER_HIT, SLOTS_PER_HIT = 200, 20, 5
SECONDS_PER_HIT = (10, 2, 1, 0)  # people take a minute or more
DATABASES = ("sqlite", "postgresql")
MOST_HITS_PER_SECOND = 500
RECOVERY_SECONDS = 3  # the longest that a worker waits before trying again
OUTAGE_SECONDS = 10  # more than a restart takes


class Connection:
    """The least HTTP that will do: a full client would cost more CPU than the server."""

    def __init__(self, port, timings):
        self.port, self.timings = port, timings  # each request's start and duration
        self.cookie, self.streams = "", None

    async def request(self, target, form=None):
        body = urlencode(form or {})
        start = time.perf_counter()
        self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self.streams
        writer.write(
            f"{'POST' if form else 'GET'} {target} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
            f"Cookie: {self.cookie}\r\nContent-Type: application/x-www-form-urlencoded\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = dict(line.split(": ", 1) for line in lines)
        page = (await reader.readexactly(int(headers["content-length"]))).decode()
        self.timings.append((start, time.perf_counter() - start))
        self.cookie = headers.get("set-cookie", self.cookie).split(";")[0]
        if "location" in headers:
            return await self.request(headers["location"])
        if " 200 " not in status:
            raise RuntimeError(f"{status} for {target[:12]}")
        return page

    def close(self):
        if self.streams:
            self.streams[1].close()
        self.streams = None


def first(pattern, page):
    return unescape(re.search(pattern, page, re.S)[1])


class Crowd:
    def __init__(self, seconds_per_hit):
        self.seconds_per_hit = seconds_per_hit
        self.arrival_seconds = max(1, seconds_per_hit)
        self.working = True
        self.timings = []
        self.given = defaultdict(set)  # by HIT: the assignment and worker of each slot
        self.acknowledged = {}
        self.killed = False

    async def work(self, number, link, port):
        rng, site = random.Random(number), Connection(port, self.timings)
        await asyncio.sleep(rng.uniform(0, self.arrival_seconds))
        while self.working:
            try:
                await self.do_hits(site, await site.request(link), rng)
            except (OSError, asyncio.IncompleteReadError):
                if not self.killed:
                    raise  # it would otherwise be missing from the timings, and flatter them
                site.close()
                await asyncio.sleep(rng.uniform(1, RECOVERY_SECONDS))
        site.close()

    async def do_hits(self, site, page, rng):
        """The six requests that a browser makes for each HIT."""
        while self.working:
            if "/work/accept" not in page:
                raise RuntimeError("The work ran out. Raise MOST_HITS_PER_SECOND.")
            form = first('action="/work/accept">(.*?)</form', page)
            page = await site.request(
                "/work/accept", dict(re.findall(r'"(\w+)" value="(\w*)"', form))
            )
            frame = first('<iframe[^>]* src="(.*?)"', page)
            assignment, hit, worker = (
                first(rf"{name}=(\w+)", frame) for name in ("assignmentId", "hitId", "workerId")
            )
            self.given[hit].add((assignment, worker))
            target = first('action="(.*?)"', await site.request(frame))
            await asyncio.sleep(rng.uniform(0.5, 1.5) * self.seconds_per_hit)
            answers = {f"t{n}": rng.choice("012") for n in range(TASKS_PER_HIT)}
            await site.request(target, answers)
            self.acknowledged[assignment] = answers
            page = await site.request(first('data-preview="(.*?)"', page))
            if "<iframe" in page:
                await site.request(first('<iframe[^>]* src="(.*?)"', page))

    def slots_given_twice(self):
        slots = [slot for given in self.given.values() for slot in given]
        extra = sum(
            len(given) - min(SLOTS_PER_HIT, len({worker for _, worker in given}))
            for given in self.given.values()
        )
        return extra + len(slots) - len({assignment for assignment, _ in slots})

    def answers_lost(self, requester):
        stored = {
            assignment["AssignmentId"]: parse_answers(assignment["Answer"])
            for hit in self.given
            for assignment in requester.list_assignments_for_hit(HITId=hit)["Assignments"]
        }
        return sum(stored.get(key) != answers for key, answers in self.acknowledged.items())


async def under_load(crowd, servers, links, seconds):
    """Gives the durations of the requests that began in the steady part."""
    ports = [urlsplit(server.url).port for server in servers]
    async with asyncio.TaskGroup() as workers:
        for number, link in enumerate(links):
            workers.create_task(crowd.work(number, link, ports[number % len(ports)]))
        await asyncio.sleep(crowd.arrival_seconds)
        begin = time.perf_counter()
        await asyncio.sleep(seconds)
        end = time.perf_counter()
        await asyncio.sleep(RECOVERY_SECONDS)  # so that the kill cuts none of those requests
        crowd.killed = True
        await asyncio.to_thread(servers[0].kill_and_restart)
        await asyncio.sleep(RECOVERY_SECONDS + 1)
        crowd.working = False
    return [duration for start, duration in crowd.timings if begin <= start < end]


async def empty_request_seconds(server):
    """The peer: what this machine takes for a request that does nothing, under no load."""
    site = Connection(urlsplit(server.url).port, [])
    for _ in range(500):
        await site.request("/health")
    site.close()
    return np.median([duration for _, duration in site.timings])


def measure(database, seconds, seconds_per_hit):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(new_database()) if database == "postgresql" else None
        market, _ = stack.enter_context(opened(folder, Wishes(database=url)))
        links = [p.link_path for p in passes.invite(market, [f"w{n}" for n in range(WORKERS)])]
        servers = [stack.enter_context(ServerProcess(folder)) for _ in range(2 if url else 1)]
        requester = client_for(servers[0].url, market.keys(), attempts=3)
        tasks = [PageTask(f"t{n}", "Some text. " * 15, None, {}) for n in range(TASKS_PER_HIT)]
        question = html_question(RENDERER.render(tasks))
        crowd = Crowd(seconds_per_hit)
        rate = WORKERS / seconds_per_hit if seconds_per_hit else MOST_HITS_PER_SECOND
        span = crowd.arrival_seconds + seconds + OUTAGE_SECONDS + 2 * RECOVERY_SECONDS
        for _ in range(int(rate * span + 2 * WORKERS) // SLOTS_PER_HIT):
            create_hit(requester, Question=question, MaxAssignments=SLOTS_PER_HIT)
        empty = asyncio.run(empty_request_seconds(servers[0]))
        steady = asyncio.run(under_load(crowd, servers, links, seconds))
        median, p95 = np.percentile(steady, [50, 95])
        return [
            "PostgreSQL, 2 processes" if url else "SQLite, 1 process",
            f"{seconds_per_hit:g} s" if seconds_per_hit else "none",
            f"{len(steady) / seconds:,.0f}",
            f"{median * 1000:.0f} ms",
            f"{p95 * 1000:.0f} ms",
            f"{p95 / empty:,.0f}×",
            f"{max(duration for _, duration in crowd.timings) * 1000:,.0f} ms",
            f"{len(crowd.acknowledged):,}",
            crowd.answers_lost(requester),
            crowd.slots_given_twice(),
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--database", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--seconds-per-hit", nargs="+", type=float, default=SECONDS_PER_HIT)
    options = parser.parse_args()
    print(
        "| Market | Time on a HIT | Requests a second | Median | 95th percentile "
        "| To an empty request | Slowest | Answers acknowledged | Lost | Slots given twice |"
        "\n|---|" + "---:|" * 9
    )
    for database in options.database:
        for pace in options.seconds_per_hit:
            print(
                "|", " | ".join(map(str, measure(database, options.seconds, pace))), "|", flush=True
            )


if __name__ == "__main__":
    main()
