"""Keeping Prolific in step with the market: places, audiences and payments."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from turkorch.errors import TurkorchError
from turkorch.market.prolific.account import TOKEN_VARIABLE
from turkorch.market.prolific.attendance import AWAITING
from turkorch.market.prolific.client import BadToken, ProlificError, Refused
from turkorch.market.prolific.payments import Payments
from turkorch.market.prolific.recruiter import Recruiter
from turkorch.market.prolific.studies import CannotRecruit, Recruitment

PARTICIPANT_WAIT_SECONDS = 5
SETTLE_SECONDS = 20  # under the time for which a requester waits for a reply
SETTLE_PAUSE_SECONDS = 0.25
PASSING_TROUBLE_SECONDS = 60


class Bridge:
    def __init__(self, recruiter: Recruiter) -> None:
        self.recruiter, self._warn = recruiter, recruiter.warn
        self.market, self.account = recruiter.market, recruiter.account
        self.before_recruiting: Callable[[], None] = lambda: None
        self._payments = Payments(self.market, self.account.api)
        # All changes to studies are made on this one thread, so a long run of payments delays none.
        self._adjusting = ThreadPoolExecutor(1, "prolific")
        self._queued: dict[Recruitment, Future[None]] = {}
        self._syncing = threading.RLock()
        self._troubles: dict[object, tuple[float, ProlificError]] = {}
        self._failure: Exception | None = None

    def recruit(self) -> None:
        try:
            if not self.recruiter.recruiting:
                self.before_recruiting()
        except TurkorchError as failure:
            self._failure = failure
        else:
            self.recruiter.recruiting = True

    def sync(self) -> None:
        """One pass. What fails is left for the next."""
        with self._syncing:
            due = self._adjusting.submit(self.recruiter.due).result()
            for study in set(self.recruiter.studies).difference(due):
                self._troubles.pop(study, None)  # what held it up no longer matters
            for study in due:  # one by one, so that a waiting participant's turn comes between
                self._adjust(study).result()
            for study in due:
                self._pay(study)
            with self._attempt("bonuses"):
                for bonus in self._payments.open_bonuses():
                    with self._attempt(bonus.id, Refused):
                        self._payments.advance(bonus)
            for doubt in self._payments.doubts(leaving=False):
                self._warn(doubt)

    def catch_up(self, study: Recruitment) -> None:
        """Bring one study up to date while a participant waits, but not for long."""
        wait([self._adjust(study)], PARTICIPANT_WAIT_SECONDS)

    def settle(self) -> None:
        """Pause every study, and give the last payments a moment to go through."""
        self.recruiter.recruiting = False
        clock = self.market.clock
        deadline, pause = clock.now() + SETTLE_SECONDS, SETTLE_PAUSE_SECONDS
        self.sync()
        while not self._failure and clock.now() < deadline:
            if not (any(self._unfinished()) or self._payments.sent_within(SETTLE_SECONDS)):
                return
            clock.sleep(pause)
            pause = min(2, pause * 1.5)
            self.sync()

    def release(self) -> None:
        """Stop the studies, so that Prolific holds no more of the workspace's money."""
        self.recruiter.recruiting = False
        for study in self.recruiter.studies:
            for _ in range(3):
                self._adjusting.submit(self._stop, study).result()
                if (study, "stop") not in self._troubles:
                    break

    def check(self) -> None:
        """Raise what only the user can put right, once no more answers can come meanwhile."""
        if self._failure:
            raise self._failure
        for _, trouble in list(self._troubles.values()):
            if isinstance(trouble, CannotRecruit):
                if not any(study.busy for study in self.recruiter.studies):
                    raise trouble
                self._warn(str(trouble))

    @contextmanager
    def running(self, interval: float | None) -> Iterator[None]:
        """Sync at this interval, if any. Afterwards nobody is sent to the site, which may stop."""
        done = threading.Event()
        thread = threading.Thread(target=self._repeat, args=(done, interval), daemon=True)
        thread.start()
        with self._adjusting:
            try:
                yield
            finally:
                self.recruiter.recruiting = False
                done.set()
                thread.join()
                self.settle()
                doubts = self._payments.doubts(leaving=True)
                left_behind = (*self._still_at_work(), *self._empty_submissions())
                for note in (*self._unfinished(), *doubts, *left_behind):
                    self._warn(note)

    def _repeat(self, done: threading.Event, interval: float | None) -> None:
        try:
            while not done.wait(interval):
                self.sync()
        except Exception as failure:  # such as a full disk; `check` hands it to the campaign
            self._failure = failure

    def _adjust(self, study: Recruitment) -> Future[None]:
        """An adjustment that has yet to start serves everyone who asks for one."""

        def adjust() -> None:
            with self._attempt(study):
                self.recruiter.adjust(study)

        future = self._queued.get(study)
        if future is None or future.running() or future.done():
            future = self._queued[study] = self._adjusting.submit(adjust)
        return future

    def _stop(self, study: Recruitment) -> None:
        with self._attempt((study, "stop")):
            study.read()
            study.stop()
            study.delete_drafts()

    def _pay(self, study: Recruitment) -> None:
        if attendance := study.attendance:
            with self._attempt((study, "pay")):
                for work in attendance.read_unsettled():
                    with self._attempt(work.id, Refused):
                        self._payments.review(study.row, attendance, work)
                if study not in self._troubles:  # or it may not show a request that was made
                    self._payments.ask_for_returns(attendance)

    @contextmanager
    def _attempt(
        self, subject: object, kind: type[ProlificError] = ProlificError
    ) -> Iterator[None]:
        """Trouble with one thing holds up nothing else, and is told only if it lasts."""
        try:
            yield
        except kind as trouble:
            now = self.market.clock.now()
            since = self._troubles.get(subject, (now,))[0]
            self._troubles[subject] = (since, trouble)
            if isinstance(trouble, BadToken):
                self._failure = ProlificError(f"{TOKEN_VARIABLE}: {trouble}")
            elif now >= since + PASSING_TROUBLE_SECONDS:
                self._warn(f"{trouble} Still trying.")
        else:
            self._troubles.pop(subject, None)

    def _unfinished(self) -> Iterator[str]:
        for study in self.recruiter.studies:
            if study.active:
                yield (
                    f"Study {study.row.remote_id} may still be recruiting while this site is down. "
                    "Pause it on Prolific's site, or run again."
                )
        if unsent := self._payments.unsent():
            yield f"Prolific has yet to accept {unsent:,} of the payments. Run again to send them."

    def _still_at_work(self) -> Iterator[str]:
        attendances = filter(None, (study.attendance for study in self.recruiter.studies))
        if working := sum(attendance.working for attendance in attendances):
            yield (
                f"Participants hold {working:,} of the HITs, and cannot submit while this site is "
                "down. Run again before their time is up; `turkorch pause` then waits for them."
            )

    def _empty_submissions(self) -> Iterator[str]:
        for study in self.recruiter.studies:
            empty = study.attendance.empty if study.attendance else []
            if awaiting := sorted(each.id for each in empty if each.status == AWAITING):
                yield (
                    f"These submissions to study {study.row.remote_id} hold no answers, and their "
                    f"owners are asked to return them: {', '.join(awaiting)}. Prolific pays any "
                    "that still await review after 21 days, so look at them on its site by then. "
                    "A full study recruits again when one is returned or rejected: run again to "
                    "stop it."
                )
