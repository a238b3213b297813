"""The commands that work with fitted members. Each imports its work when it runs."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tmcore.cli import library_commands
from tmcore.cli.options import Json, Source, Target

app = typer.Typer()
app.add_typer(library_commands.app, name="library")


@app.command()
def compose(
    models: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="Model files, or entries such as library:hog and 'library:*'."),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="Where to save the team.")],
    combiner: Annotated[
        str | None, Option(metavar="NAME", help="By default sum; for regression, mean.")
    ] = None,
    best: Annotated[
        int | None, Option(min=1, metavar="K", help="Join only the K members that do best together.")
    ] = None,
    max_megabytes: Annotated[
        float | None, Option(metavar="MB", help="Choose members whose files add up to no more than this.")
    ] = None,
    max_microseconds: Annotated[
        float | None,
        Option(metavar="US", help="Choose members that predict a row in this time, on one core."),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the score against the team's size: .png, .svg or .pdf."),
    ] = None,
    data: Source = None,
    target: Target = None,
    as_json: Json = False,
) -> None:
    """Join fitted models into one team, with no training. With --data, calibrate and score it too."""
    from tmcore.cli import composing

    search = composing.Search(best, max_megabytes, max_microseconds, plot)
    composing.compose_models(models, out, combiner, data, target, search, as_json)
