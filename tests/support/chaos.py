"""One campaign with seeded faults, fickle workers, and kills at random points."""

import random
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

from tests.support.campaigns import World, right_answers
from turkorch import TurkorchError
from turkorch.campaign.ledger import store as ledger
from turkorch.market import refusals
from turkorch.money import parse_amount

HOUR = 3600


class Killed(BaseException):
    pass


class Fuse:
    """Blows before or after a chosen call or commit. From then on nothing is sent or written."""

    def __init__(self):
        self.left = float("inf")

    def tick(self):
        self.left -= 1
        if self.left < 0:
            raise Killed

    def around_calls(self, send):
        def guarded(*arguments):
            self.tick()
            try:
                return send(*arguments)
            finally:
                self.tick()

        return guarded

    def around_commits(self, writing):
        @contextmanager
        def guarded(engine):
            with writing(engine) as connection:
                yield connection
                self.tick()
            self.tick()

        return guarded


class FickleCrowd:
    """Most answer well. Some leave blanks, return work, abandon it, or hand it in much later."""

    def __init__(self, world, rng):
        self.world, self.rng, self.held = world, rng, []

    def __call__(self):
        world, rng = self.world, self.rng
        assert world.charged() + world.market.balance().on_hold <= world.budget
        self.hand_in()
        before = len(self.held)
        for worker in map(world.worker, rng.choices(world.workers, k=24)):
            with suppress(refusals.Refusal):
                work, fate = worker.accept_next(), rng.random()
                if fate < 0.05:
                    worker.give_back(work.assignment_id)
                elif fate > 0.1:
                    self.held.append((worker, work))
        world.clock.sleep(rng.uniform(5, 60))
        accepted = len(self.held) > before
        self.hand_in(keep=0.2)
        return accepted

    def hand_in(self, keep=0.0):
        held, self.held = self.held, []
        for worker, work in held:
            if self.rng.random() < keep:
                self.held.append((worker, work))
                continue
            fields = right_answers(work.question.content)
            for name in fields:
                if self.rng.random() < 0.1:
                    fields[name] = self.rng.choice(["", "0", "1", "2", "9"])
            with suppress(refusals.Refusal):
                worker.submit(work.assignment_id, fields)


def run_with_chaos(root, seed):
    """Returns the final status and the number of kills, having checked every promise."""
    rng, fuse = random.Random(seed), Fuse()
    with ExitStack() as stack:
        world = World(root, stack, balance=rng.choice([60, 100_000, 100_000]))
        _arrange(world, rng, seed)
        for name in ("_send", "_send_extension"):
            guarded = fuse.around_calls(getattr(world.transport, name))
            stack.enter_context(patch.object(world.transport, name, guarded))
        stack.enter_context(patch.object(ledger, "writing", fuse.around_commits(ledger.writing)))
        kills = 0
        for _ in range(rng.randint(1, 4)):
            fuse.left = rng.randint(0, 120)
            kills += _attempt(world, world.run)
            if rng.random() < 0.3:
                fuse.left = rng.randint(0, 60)
                kills += _attempt(world, rng.choice([world.campaign.pause, world.campaign.cancel]))
            world.crowd()
            world.clock.sleep(rng.choice([0, 0, 60, 25 * HOUR]))
        fuse.left = float("inf")
        world.market.add_funds(100_000)
        for _ in range(5):
            _attempt(world, world.run)
            status = world.campaign.status()
            if status.stopped_because not in (None, "paused") and not status.reserved + status.owed:
                break
        assert status.stopped_because not in (None, "paused")
        world.assert_square()
        return status, kills


def _arrange(world, rng, seed):
    world.crowd = FickleCrowd(world, rng)
    world.market.reuse_assignment_ids = True
    world.lag_seconds = rng.choice([0, 20])
    world.faults.seed, world.faults.lag_seconds, world.faults.lag_rate = (
        seed,
        world.lag_seconds,
        0.5,
    )
    for rate in ("throttle_rate", "error_rate", "lost_reply_rate"):
        setattr(world.faults, rate, rng.choice([0, 0.03, 0.15]))
    budget = rng.choice(["1.00", "2.50", "6.00"])
    world.budget = parse_amount(budget)
    world.configure(
        tasks=rng.randint(8, 18),
        seed=seed,
        budget=budget,
        policy=rng.choice(["fixed", "doubling", "targeted"]),
        hit={
            "lifetime_hours": rng.choice([0.05, 168]),
            "minutes_allowed": rng.choice([2, 30]),
            "auto_approve_hours": rng.choice([0, 1, 72]),
            "wage_floor": rng.choice([12, 1, 1]),
        },
    )


def _attempt(world, command):
    try:
        command()
    except Killed:
        return 1
    except TurkorchError as error:
        expected = ("insufficient funds", "does not answer", "throttling", "not been run")
        if not any(fragment in str(error) for fragment in expected):
            raise
        world.market.add_funds(50)
    return 0
