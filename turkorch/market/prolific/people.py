"""Prolific's participants as the market's workers."""

import hashlib
import re

_PROLIFIC_ID = re.compile("[0-9a-f]{24}")


def worker_id(participant: str) -> str:
    """The Requester API wants an A, then capitals and digits."""
    if not re.fullmatch("[0-9a-z]{1,63}", participant):
        participant = hashlib.sha256(participant.encode()).hexdigest()[:32]
    return "A" + participant.upper()


def participant_id(worker: str) -> str | None:
    """The participant whom a worker id names, if it has the form of Prolific's."""
    participant = worker[1:].lower()
    return participant if _PROLIFIC_ID.fullmatch(participant) else None
