"""The `pvedge` command: a thin layer over the public functions."""

import io
import sys
from importlib import import_module
from typing import NoReturn

import click

from pvedge.cli.options import refuse_repeats
from pvedge.cli.output import fail
from pvedge.errors import GateError, PvedgeError

# A command's module is imported only when it is called, so each starts as fast as it can.
_COMMANDS = {
    "demo": "demo:demo",
    "teach": "teach:teach",
    "train": "train:train",
    "import": "train:import_",
    "inspect": "inspect:inspect",
    "watch": "watch:watch",
    "log": "log:log",
    "locate": "locate:locate",
    "screen": "screen:screen",
    "evaluate": "evaluate:evaluate",
    "threshold": "threshold:threshold",
    "export": "export:export",
    "optimize": "optimize:optimize",
    "bench": "bench:bench",
    "info": "info:info",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, name = _COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"pvedge.cli.{module}"), name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(click.Context(command, ctx, name), rest)
        return name, command, rest


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="pvedge", prog_name="pvedge")
def pvedge() -> None:
    """Inspect pharmaceutical tablets, from a phone photo to a verdict.

    Exit status: 0 done, and everything inspected is normal; 1 something is not normal, or a gate refused;
    2 the call or the set-up is wrong.
    """


def main(args: list[str] | None = None) -> NoReturn:
    """Run a command, and turn every expected failure into one line and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(pvedge.main(args, prog_name="pvedge", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "pvedge"
        fail(f"{' '.join(error.format_message().split())} See `{command} --help`.", 2)
    except GateError as error:
        fail(str(error), 1)
    except (PvedgeError, OSError) as error:
        fail(str(error), 2)
    except MemoryError:
        fail("there is too little memory for this job: give it fewer photos or --threads", 2)
    except click.Abort:
        fail("interrupted", 130)
