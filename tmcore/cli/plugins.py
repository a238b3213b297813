"""The ``plugins`` command and those under it. Each imports its work when it runs."""

from typing import Annotated, Any

import typer
from typer import Argument
from typer.core import TyperGroup


class _ShowByDefault(TyperGroup):
    """Reads ``plugins hog`` as ``plugins show hog``."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and (args[0] in self.commands or args[0].startswith("-"))
        return super().parse_args(ctx, args if named else ["show", *args])


app = typer.Typer(
    cls=_ShowByDefault,
    help="List the installed components, or show one's settings.",
    subcommand_metavar="[NAME] | COMMAND [ARGS]...",
    rich_markup_mode=None,
)


@app.command()
def show(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Show this component's settings.")] = None,
) -> None:
    """List the components, or one's settings. The default."""
    from tmcore.cli import listing

    listing.show(name)
