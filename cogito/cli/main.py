"""The `cogito` command: its subcommands, and the exit status of each kind of ending."""

import errno
import gc
import io
import signal
import sys
from typing import Annotated, Any, TextIO

import typer

from cogito.cli import catalog, examine, files, query, research

# Between collections. At Python's 700, those take much of the time of imports and large queries.
YOUNG_OBJECTS = 100_000

app = typer.Typer(
    help="Examine a neural memory beside three controls, and get a verdict.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module, names in (
    (examine, "exam sweep check audit stretch"),
    (catalog, "designs gates new"),
    (query, "verdicts show compare board"),
    (files, "report export import_ prune"),
    (research, "loop status brief submit"),
):
    for name in names.split():
        app.command(name.rstrip("_"))(getattr(module, name))


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cogito {version('cogito')}, with torch {version('torch')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


class Stopped(BaseException):
    """By a signal. It is no SystemExit, which a user's task may raise."""


def _stop(number: int, frame: object) -> None:
    raise Stopped(number)


class _Unbreakable(io.FileIO):
    """Output that nobody reads any more is dropped, so that `| head` ends no job."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != errno.EPIPE and not (error.errno == errno.EIO and self.name == 2):
                raise
            return len(data)


def _unbreakable(stream: TextIO) -> TextIO:
    """In UTF-8, since the locale may have no ± or bars."""
    raw = io.BufferedWriter(_Unbreakable(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(raw, "utf-8", "backslashreplace", line_buffering=stream is sys.stderr)


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    if sys.stdout is sys.__stdout__ and sys.stdout and sys.stderr:
        sys.stdout, sys.stderr = _unbreakable(sys.stdout), _unbreakable(sys.stderr)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        app()
    except Stopped as stopped:
        print("Stopped. Finished trials are kept: the same command goes on.", file=sys.stderr)
        sys.exit(128 + stopped.args[0])
    except Exception as error:
        from cogito.specs.base import InfrastructureError, InputError

        if not isinstance(error, InputError | InfrastructureError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
