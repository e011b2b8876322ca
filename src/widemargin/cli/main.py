"""The `widemargin` command. Each subcommand imports its work only when it runs."""

import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from widemargin.base.errors import InputError
from widemargin.cli.models import evaluate, predict, train
from widemargin.cli.output import printable

# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Catch these before Click does, which would give both the status of bad input."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            _fail("interrupted", _INTERRUPTED)
        except BrokenPipeError:
            # Python flushes once more as it exits, and would complain of the same pipe.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(_PIPE_CLOSED)


@click.group(
    cls=_Group,
    commands=[train, predict, evaluate],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="widemargin", prog_name="widemargin")
def command() -> None:
    """Train and tune exact support vector machines in seconds.

    Try: widemargin train example:chess
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command. Whatever the user can mend ends in one line and a non-zero status."""
    try:
        command.main(arguments, prog_name="widemargin", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory; use fewer rows or columns")


def _fail(message: str, status: int = 1) -> NoReturn:
    click.echo(f"error: {printable(message)}", err=True)
    sys.exit(status)
