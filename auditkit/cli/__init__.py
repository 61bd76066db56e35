"""The command line. Any module here that defines `register(app)` adds its commands."""

import importlib
import io
import pkgutil
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from auditkit.cli.terminal import EXIT_ERROR, complain
from auditkit.errors import AuditError

_DEBUG = "--debug"
_EXIT_INTERRUPTED = 130


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def auditkit(
        debug: Annotated[bool, typer.Option(_DEBUG, help="Show a traceback on errors.")] = False,
    ) -> None:
        """Audit a decision model against a policy."""

    for found in pkgutil.iter_modules(__path__, f"{__name__}."):
        if register := getattr(importlib.import_module(found.name), "register", None):
            register(app)
    return app


def main(arguments: list[str] | None = None) -> None:
    given = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A name that the terminal cannot show must not end an audit.
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), _terminate_as_interrupt():
            warnings.showwarning = lambda message, *_, **__: complain("Warning", str(message))
            _invoke([word for word in given if word != _DEBUG])
    except KeyboardInterrupt:
        complain("Stopped", "interrupted before the end.")
        sys.exit(_EXIT_INTERRUPTED)
    except Exception as problem:
        # Python's own exit code for a crash is 1, which would read as a failed audit.
        if _DEBUG in given:
            traceback.print_exc()
        crash = f"{type(problem).__name__}: {problem} (run with {_DEBUG} for the traceback)"
        complain("Error", str(problem) if isinstance(problem, AuditError) else crash)
        sys.exit(EXIT_ERROR)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """A cancelled job then stops its workers and tidies up, as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _invoke(words: list[str]) -> None:
    try:
        build_app()(words, prog_name="auditkit")
    except SystemExit as stop:
        # Typer swallows an interrupt, and turns some crashes into exit code 1.
        cause = stop.__context__
        if isinstance(cause, typer.Exit | typer.Abort):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt | EOFError | BrokenPipeError):
            raise cause from None
        raise
