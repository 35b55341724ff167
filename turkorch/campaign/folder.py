"""Where a campaign keeps its ledger and its results."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from turkorch.campaign.ledger.store import Ledger
from turkorch.campaign.settings.model import Settings
from turkorch.errors import InputError, TurkorchError

REHEARSAL = "rehearsal"
LEDGER, LABELS, REPORT, AUDIT = "ledger.db", "labels.csv", "report.html", "audit.csv"
UNSETTLED = "unsettled.csv"
AUDITS, MOCK_MARKET = "past-audits", "mock-market"
# The ledger comes last: while it is in place, a move that was cut short is made again.
OUTPUTS = (LABELS, REPORT, AUDIT, UNSETTLED, AUDITS, MOCK_MARKET, LEDGER)
_LOCK = ".run.lock"

Say = Callable[[str], None]  # tells the user of progress


class Busy(TurkorchError):
    """Another process runs the campaign."""


@dataclass(frozen=True)
class Folder:
    directory: Path  # holds campaign.toml
    dry_run: bool = False

    def __truediv__(self, name: str) -> Path:
        return self.directory / REHEARSAL / name if self.dry_run else self.directory / name

    def simulates(self, settings: Settings) -> bool:
        return self.dry_run or settings.marketplace.kind == "mock"

    @property
    def started(self) -> bool:
        return (self / LEDGER).exists()

    @contextmanager
    def ledger(self) -> Iterator[Ledger]:
        if not self.started:
            rehearsed = not self.dry_run and Folder(self.directory, dry_run=True).started
            raise InputError(
                f"{self.directory} has not been {'rehearsed' if self.dry_run else 'run'} yet."
                + " For its rehearsal, add --dry-run." * rehearsed
            )
        with closing(Ledger(self / LEDGER)) as ledger:
            yield ledger

    @contextmanager
    def locked(self, wait_seconds: float = 0.5) -> Iterator[None]:
        """The wait outlasts a look by `running`. The system frees a killed process's lock."""
        lock = FileLock(self / _LOCK)
        try:
            lock.acquire(wait_seconds)
        except Timeout:
            raise Busy(
                f"Another turkorch process is already running {self.directory}. "
                "`status`, `export`, `pause` and `cancel` work beside it."
            ) from None
        try:
            yield
        finally:
            lock.release()

    @property
    def running(self) -> bool:
        if not (self / _LOCK).parent.exists():
            return False
        try:
            with self.locked(0):
                return False
        except Busy:
            return True

    def discard_simulation(self) -> None:
        for name in OUTPUTS:
            if (path := self / name).is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def move_to_rehearsal(self) -> None:
        """Make room for real results. The mock's take the place of any earlier rehearsal."""
        rehearsal = Folder(self.directory, dry_run=True)
        with rehearsal.locked():
            if rehearsal.started:
                rehearsal.discard_simulation()
            for name in OUTPUTS:
                if (self / name).exists():
                    (self / name).replace(rehearsal / name)
