"""`run`: check everything, get a yes, and start or resume the loop."""

import secrets
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from turkorch.campaign.folder import LABELS, LEDGER, Folder, Say
from turkorch.campaign.inputs import changes
from turkorch.campaign.inputs.known_answers import read_gold_labels
from turkorch.campaign.inputs.reading import NO_LOCAL_IMAGES, Inputs, read_inputs
from turkorch.campaign.ledger.accounts import read_accounts
from turkorch.campaign.ledger.store import Ledger, digest
from turkorch.campaign.loop.steps import Loop, lift_stop
from turkorch.campaign.results.exporting import export_labels
from turkorch.campaign.results.labels import SOURCE_COLUMN
from turkorch.campaign.results.pilot import review_pilot
from turkorch.campaign.settings.model import Settings
from turkorch.campaign.settings.reading import SETTINGS_FILE
from turkorch.campaign.venues.marketplaces import identity, open_session, refuse_other_kind
from turkorch.campaign.venues.session import Session
from turkorch.errors import InputError
from turkorch.files import read_text
from turkorch.money import Cents, format_amount


@dataclass(frozen=True)
class _Past:
    """What the folder's ledger means for this run."""

    salt: str
    goes_on: bool = False
    confirmed: Cents = 0
    committed: Cents = 0
    rehearsed: str | None = None  # a digest of what a dry run was started with


def run_campaign(
    folder: Folder,
    settings: Settings,
    confirm: Callable[[str], bool],
    say: Say,
    *,
    once: bool,
    reopen: bool,
) -> None:
    simulated = folder.simulates(settings)
    if once and settings.marketplace.kind == "prolific" and not simulated:
        raise InputError("--once: participants need the site, which is up only while `run` runs.")
    began = time.time()
    with folder.locked():
        past = _read_past(folder, settings)
        starting = not past.goes_on or folder.dry_run
        inputs = read_inputs(folder, settings, past.salt, starting=starting)
        rehearsed = _digest(settings, inputs) if folder.dry_run else None
        goes_on = past.goes_on and past.rehearsed == rehearsed
        if goes_on:
            with folder.ledger() as ledger:
                changes.refuse_corrupting_changes(ledger, settings, inputs)
        if not simulated and settings.budget > past.confirmed:
            _get_a_yes(settings, past, confirm)
        with folder.ledger() if goes_on else _new_ledger(folder, settings, past.salt) as ledger:
            text = read_text(folder.directory / SETTINGS_FILE)
            ledger.note(confirmed_budget=settings.budget, rehearsed=rehearsed, settings=text)
            for news in changes.adopt(ledger, settings, inputs):
                say(news)
        with folder.ledger() as ledger:
            ids = ledger.task_ids()
            gold = read_gold_labels(folder.directory, settings.gold, settings.labels, ids)
            with open_session(folder, settings, ledger, say) as session:
                _check_marketplace(session, inputs, once)
                lift_stop(session, unpause=not once, reopen=reopen, since=began)
                Loop(session, inputs.pages, gold).run(once=once)
            if stop := ledger.fact("stop"):
                export_labels(folder, settings, ledger, say)
                if stop.get("after_pilot"):
                    say(review_pilot(folder, settings))


def _read_past(folder: Folder, settings: Settings) -> _Past:
    fresh = _Past(salt=secrets.token_hex(16))
    if not folder.started:
        labels = folder / LABELS
        if labels.exists() and SOURCE_COLUMN not in read_text(labels).partition("\n")[0]:
            raise InputError(
                f"{labels} exists, but there is no {LEDGER} beside it. Restore the ledger to go "
                f"on with that campaign, or move {LABELS} away to start a new one."
            )
        return fresh
    with folder.ledger() as ledger:
        ledger.verify()
        turns_real = ledger.fact("simulated") and not folder.simulates(settings)
        if turns_real or not changes.has_begun(ledger):
            return fresh
        refuse_other_kind(ledger, folder, settings)
        committed = read_accounts(ledger).committed
        confirmed, rehearsed = ledger.fact("confirmed_budget"), ledger.fact("rehearsed")
        return _Past(ledger.salt, True, confirmed, committed, rehearsed)


def _digest(settings: Settings, inputs: Inputs) -> str:
    """A dry run resumes if this is unchanged, and otherwise starts afresh."""
    cells = [task.cells for task in inputs.file.tasks]
    return digest(settings.model_dump(mode="json"), cells, inputs.gold.tolist())


def _get_a_yes(settings: Settings, past: _Past, confirm: Callable[[str], bool]) -> None:
    marketplace = settings.marketplace
    where = marketplace.endpoint_url if marketplace.kind == "endpoint" else marketplace.kind
    cost = (
        f"This buys real work ({where}). In the worst case it costs "
        f"{format_amount(settings.budget - past.committed)}{' more' * bool(past.committed)}, "
        "fees and bonuses included."
    )
    if not confirm(cost):
        raise InputError("Not confirmed, so nothing was posted. To go ahead, run with --yes.")


def _new_ledger(folder: Folder, settings: Settings, salt: str) -> AbstractContextManager[Ledger]:
    simulated = folder.simulates(settings)
    if folder.started:
        with folder.ledger() as old:
            was_simulated = old.fact("simulated")
        if was_simulated and simulated:
            folder.discard_simulation()
        elif was_simulated:
            folder.move_to_rehearsal()
    marketplace = identity(folder, settings)
    return Ledger.creating(folder / LEDGER, salt=salt, simulated=simulated, marketplace=marketplace)


def _check_marketplace(session: Session, inputs: Inputs, once: bool) -> None:
    venue, settings = session.venue, session.settings
    if once and venue.hosted and not venue.simulate:
        session.say("The market stops with this step. Keep `turkorch market serve` running for it.")
    if not venue.extension and inputs.pages.local_images(range(len(inputs.file.tasks))):
        raise InputError(f"{inputs.file.table.source}: {NO_LOCAL_IMAGES}")
    for name in settings.own_qualifications if venue.pool_requirements is None else ():
        if not session.requester.has_qualification(name):
            raise InputError(f"qualifications: the marketplace has none with the id {name!r}")
    if unseen := set(settings.excluded) - set(session.ledger.worker_ids()):
        session.say(f"exclude_workers: no work has come from {', '.join(sorted(unseen))} so far.")
    if (balance := session.requester.balance()) < (needed := session.uncommitted()):
        session.say(
            f"Warning: the account's balance of {format_amount(balance)} is less than the "
            f"{format_amount(needed)} left in the budget. The run stops if the funds run out."
        )
