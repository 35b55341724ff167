"""The public face of a campaign. Each method imports what it needs, so that `status` is quick."""

import logging
import os
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from turkorch.campaign.folder import REHEARSAL, REPORT, Folder, Say
from turkorch.campaign.results.status import Status, read_status
from turkorch.campaign.settings.model import Settings
from turkorch.campaign.settings.reading import (
    SETTINGS_FILE,
    SettingsError,
    parse_settings,
    read_settings,
)
from turkorch.errors import InputError
from turkorch.money import parse_amount

if TYPE_CHECKING:
    import polars as pl

Location = str | os.PathLike[str]

_log = logging.getLogger("turkorch")


class Campaign:
    """A folder with a `campaign.toml`. Every method reads the files anew."""

    def __init__(self, folder: Folder, progress: Say) -> None:
        self._folder, self._say = folder, progress

    @classmethod
    def open(cls, path: Location, *, dry_run: bool = False, progress: Say = _log.info) -> Self:
        """With `dry_run`, every method is about the rehearsal. `progress` gets each message."""
        directory = Path(path)
        if directory.name == SETTINGS_FILE:
            directory = directory.parent
        if directory.name == REHEARSAL and not (directory / SETTINGS_FILE).exists():
            directory, dry_run = directory.parent, True
        campaign = cls(Folder(directory, dry_run), progress)
        campaign._working_settings(quietly=True)
        return campaign

    @classmethod
    def init(
        cls,
        path: Location,
        *,
        example: str = "text",
        tasks: Location | None = None,
        labels: Sequence[str] | None = None,
        question: str | None = None,
        budget: float | None = None,
        target_error: float | None = None,
        prove: bool = False,
    ) -> Self:
        """Write a commented campaign, with sample tasks unless you name your own."""
        from turkorch.campaign.commands.scaffold import write_campaign

        write_campaign(
            Path(path),
            example,
            Path(tasks) if tasks else None,
            labels=labels,
            question=question,
            budget=budget,
            target_error=target_error,
            prove=prove or None,
        )
        return cls.open(path)

    @classmethod
    def demo(cls, path: Location = "demo", *, progress: Say = _log.info) -> Self:
        """Run a whole campaign on simulated workers, ending in labels and a report."""
        from turkorch.campaign.commands.scaffold import write_demo

        write_demo(Path(path))
        campaign = cls.open(path, progress=progress)
        campaign.run()
        campaign.report()
        return campaign

    def output(self, name: str) -> Path:
        """Where a result such as "labels.csv" is written."""
        return self._folder / name

    def read_settings(self) -> Settings:
        try:
            return read_settings(self._folder.directory)
        except SettingsError as error:
            from turkorch.campaign.inputs.reading import read_inputs

            try:
                if error.usable:
                    read_inputs(self._folder, error.usable, starting=True)
            except InputError as more:
                raise InputError(*error.problems, *more.problems) from error
            raise

    def preview(self) -> Path:
        """Check all the input, and write the page that a worker gets."""
        from turkorch.campaign.commands.own_labels import preview_page
        from turkorch.files import replacing

        page = preview_page(self._folder, self.read_settings())
        with replacing(path := self._folder.directory / "preview.html") as scratch:
            scratch.write_text(page, "utf-8")
        return path

    def plan(self) -> dict[str, Any]:
        """Forecast cost and error under each policy. Spends nothing."""
        from turkorch.campaign.commands.planning import plan_campaign

        return plan_campaign(self._folder, self.read_settings())

    def run(
        self,
        *,
        dry_run: bool = False,
        yes: bool = False,
        once: bool = False,
        reopen: bool = False,
        confirm: Callable[[str], bool] | None = None,
    ) -> Status:
        """Run or resume. Real money needs `yes`, or a `confirm` that accepts the stated cost."""
        from turkorch.campaign.commands.running import run_campaign

        def agrees(cost: str) -> bool:
            if confirm and not yes:
                return confirm(cost)
            self._say(cost)
            return yes

        folder = Folder(self._folder.directory, dry_run or self._folder.dry_run)
        settings = self.read_settings()
        run_campaign(folder, settings, agrees, self._say, once=once, reopen=reopen)
        return read_status(folder, settings)

    def status(self) -> Status:
        return read_status(self._folder, self._working_settings())

    def pause(self) -> Status:
        """Take the open HITs off offer until the next `run`."""
        from turkorch.campaign.commands.stepping_in import halt

        halt(self._folder, self._working_settings(quietly=True), "paused", self._say)
        return self.status()

    def cancel(self) -> Status:
        """Buy nothing more. Work that is submitted later is collected and paid by `run`."""
        from turkorch.campaign.commands.stepping_in import halt

        halt(self._folder, self._working_settings(quietly=True), "cancelled", self._say)
        return self.status()

    def pay(self, worker: str, amount: str | Decimal, reason: str) -> Status:
        """Pay one person out of the budget, such as someone whose HIT broke."""
        from turkorch.campaign.commands.stepping_in import pay

        pay(self._folder, self.read_settings(), worker, parse_amount(amount), reason, self._say)
        return self.status()

    def reconcile(self) -> list[str]:
        """Every difference between the ledger and the marketplace."""
        from turkorch.campaign.commands.reconciling import reconcile
        from turkorch.campaign.venues.marketplaces import open_session

        folder, settings = self._folder, self.read_settings()
        with (
            folder.ledger() as ledger,
            folder.locked(),
            open_session(folder, settings, ledger, self._say) as session,
        ):
            return reconcile(session)

    def labels(self) -> "pl.DataFrame":
        """The labels so far, as `export` writes them."""
        from turkorch.campaign.results.exporting import labels_frame
        from turkorch.campaign.results.labels import infer_results

        with self._folder.ledger() as ledger:
            return labels_frame(ledger, infer_results(self._folder, self.read_settings(), ledger))

    def export(self, output: Location | None = None, *, answers: Location | None = None) -> Path:
        """Write the labels so far, by default to labels.csv; and each answer too, if asked."""
        from turkorch.campaign.results.exporting import export

        paths = (Path(path) if path else None for path in (output, answers))
        return export(self._folder, self.read_settings(), *paths, say=self._say)

    def audit(
        self, size: int | None = None, *, again: bool = False, browser: Say | None = None
    ) -> Status:
        """Draw a blind sample into audit.csv, or score it once it is filled in.

        With `browser`, the sample is served as a page, and `browser` is called with its link.
        """
        from turkorch.campaign.commands.auditing import audit

        audit(self._folder, self.read_settings(), size, again, browser, self._say)
        return self.status()

    def gold(self, browser: Say, size: int = 50, *, unsettled: bool = False) -> Path:
        """Label random tasks, or the unsettled ones, on a page, and add them to the gold file."""
        from turkorch.campaign.commands.own_labels import label_gold

        return label_gold(self._folder, self.read_settings(), size, unsettled, browser, self._say)

    def report(self) -> dict[str, Any]:
        """Write report.html, and return its figures."""
        from turkorch.report.page import write_report

        return write_report(self._folder, self.read_settings(), self._folder / REPORT)

    def _working_settings(self, *, quietly: bool = False) -> Settings:
        """A mistake in the file must not keep anyone from stopping a campaign that is under way."""
        try:
            return self.read_settings()
        except InputError as mistake:
            if not self._folder.started:
                raise
            with self._folder.ledger() as ledger:
                if (text := ledger.fact("settings")) is None:
                    raise
            if not quietly:
                self._say(f"{mistake}\nGoing by the settings of the last run.")
            return parse_settings(text, ledger.path)
