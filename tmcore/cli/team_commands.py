"""The commands that work with fitted members. Each imports its work when it runs."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tmcore.cli.options import Json, Source, Target

app = typer.Typer()


@app.command()
def compose(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Model files.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to save the team.")],
    combiner: Annotated[
        str | None, Option(metavar="NAME", help="By default sum; for regression, mean.")
    ] = None,
    data: Source = None,
    target: Target = None,
    as_json: Json = False,
) -> None:
    """Join fitted models into one team, with no training. With --data, calibrate and score it too."""
    from tmcore.cli import composing

    composing.compose_models(models, out, combiner, data, target, as_json)
