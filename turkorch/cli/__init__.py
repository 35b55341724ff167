"""The command line: parse, call, print."""

import io
import logging
import signal
import sys
from typing import Annotated

import typer

from turkorch import __version__
from turkorch.cli import aggregate, checking, market, preparing, running
from turkorch.cli.output import progress
from turkorch.errors import TurkorchError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

for command in (
    preparing.demo,
    preparing.init,
    preparing.preview,
    preparing.plan,
    preparing.gold,
    running.run,
    running.status,
    running.pause,
    running.cancel,
    running.pay,
    checking.export,
    checking.audit,
    checking.report,
    checking.reconcile,
    aggregate.aggregate,
):
    app.command()(command)
app.add_typer(market.app, name="market")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"turkorch {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Get a data set labelled by a crowd, to a target error, for the least money."""


def main() -> None:
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may be outside the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="turkorch")
    except TurkorchError as error:
        progress(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        progress(f"{error.filename or 'turkorch'}: {error.strerror or error}")
        sys.exit(1)
