"""Commands whose options have an order: filters, and the layers of a picture."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

import click

from tack.cli.filters import KINDS, Step


class OrderedOption(click.Option):
    """An option whose every use is kept, so that its place among the others can count."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options["count" if options.pop("is_switch", False) else "multiple"] = True
        super().__init__(*args, **options)


class FilteringCommand(click.Command):
    """A command with an option for each filter. Its function gets `steps`, in the order given."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.params += [
            OrderedOption(
                [f"--{kind.__name__.lower()}"],
                type=kind.parse,
                metavar=kind.FORM,
                help=kind.__doc__,
            )
            for kind in KINDS
        ]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, order = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        given: dict[click.Parameter, Any] = {}
        for option in self.params:
            if isinstance(option, OrderedOption):
                values = ctx.params.pop(str(option.name))
                given[option] = itertools.repeat(True) if option.count else iter(values)
        uses = [(str(option.name), next(given[option])) for option in order if option in given]
        ctx.params |= self.arranged(uses)
        return rest

    def arranged(self, uses: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        """The function's arguments, from the name and value of each use of an ordered option."""
        return {"steps": [step for _, step in uses]}


class LayeredCommand(FilteringCommand):
    """Its function gets `layers`: for each, its `steps` and its other options' last values."""

    def arranged(self, uses: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        layers: list[dict[str, Any]] = [{"steps": []}]
        for name, value in uses:
            if name == "layer":
                layers.append({"steps": []})
            elif isinstance(value, Step):
                layers[-1]["steps"].append(value)
            elif name == "hidden_blocks":
                layers[-1][name] = (*layers[-1].get(name, ()), value)
            else:
                layers[-1][name] = value
        return {"layers": layers}
