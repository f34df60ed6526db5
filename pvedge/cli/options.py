"""The arguments and options that several commands share."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)
COUNT = click.IntRange(min=1)


def refuse_repeats(ctx: click.Context, args: list[str]) -> None:
    """Refuse two values for an option that takes one. click would keep the last, and say nothing."""
    params = ctx.command.params
    singles = [each for each in params if isinstance(each, click.Option) and not each.multiple]
    twins = [copy(each) for each in params]
    for twin in twins:
        twin.multiple = isinstance(twin, click.Option)
    collector = click.Command(ctx.command.name, params=twins)
    # Whatever else is wrong with the call is reported when the command itself parses it.
    given, _, _ = collector.make_parser(click.Context(collector, resilient_parsing=True)).parse_args(
        list(args)
    )
    for option in singles:
        first, *others = given.get(option.name or "", [None])
        if any(option.process_value(ctx, each) != option.process_value(ctx, first) for each in others):
            name = "/".join((*option.opts, *option.secondary_opts))
            raise click.UsageError(f"{name} takes one value, and was given different ones: keep one.", ctx)


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _box(_ctx: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        x0, y0, x1, y1 = map(int, text.strip("[]() ").replace(",", " ").split())
    except ValueError:
        raise click.BadParameter("give four whole numbers of pixels, such as 400,300,900,700.") from None
    return (x0, y0, x1, y1)


model = click.argument("model", type=PATH)
models = click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=PATH)
photos = click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=PATH)
output = click.option(
    "-o", "--output", metavar="MODEL", required=True, type=PATH, help="The model file to write."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
backend = click.option(
    "--backend", default="auto", metavar="NAME", help="What runs the model; `pvedge info` lists the choices."
)
threads = click.option(
    "--threads", type=COUNT, metavar="N", help="CPU threads.  [default: every usable core]"
)
expect = click.option("--expect", type=COUNT, metavar="N", help="Tablets that each photo must hold.")
annotate = click.option("--annotate", metavar="DIR", type=PATH, help="Write marked-up pictures to DIR.")
bit_depth = click.option(
    "--bit-depth",
    type=click.IntRange(8, 16),
    metavar="N",
    help="Bits that the camera fills in a 16-bit file, such as 12.",
)
area = click.option(
    "--area",
    metavar="X0,Y0,X1,Y1",
    callback=_box,
    help="Search only this box, to leave out a wall or a rail.",
)
framing = _together(
    click.option("--cropped", is_flag=True, help="Each photo is one tablet already."),
    click.option(
        "--region", metavar="X0,Y0,X1,Y1", callback=_box, help="A fixed box that holds the one tablet."
    ),
    area,
)
rig = _together(
    click.option("--rig", is_flag=True, help="The camera and the background never change: learn them."),
    click.option(
        "--length-mm", type=float, metavar="MM", help="With --rig: a good tablet's length, to measure by."
    ),
)
class_names = _together(
    click.option(
        "--normal", metavar="NAME", multiple=True, help="A folder or label that means good tablets."
    ),
    click.option(
        "--defective", metavar="NAME", multiple=True, help="A folder or label that means bad tablets."
    ),
)
measuring = _together(framing, class_names, backend, threads, bit_depth, as_json)
