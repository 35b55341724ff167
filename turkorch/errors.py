"""Errors that are shown to users as messages, never as tracebacks."""

from collections.abc import Iterable
from difflib import get_close_matches

PROBLEMS_SHOWN = 30


class TurkorchError(Exception):
    """Something outside the program went wrong, such as a full disk or a silent marketplace."""

    exit_status = 1


class InputError(TurkorchError, ValueError):
    """The user's input is wrong. Each problem names its file, row or key."""

    exit_status = 2

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        hidden = len(self.problems) - PROBLEMS_SHOWN
        rest = [f"... and {hidden:,} more problems"] if hidden > 0 else []
        return "\n".join([*self.problems[:PROBLEMS_SHOWN], *rest])


def suggestion(given: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, to append to a message; empty if none is near."""
    nearest = get_close_matches(given.lower(), list(choices), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
