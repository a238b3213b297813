"""``tmcore compose``."""

from pathlib import Path
from typing import Any

from tmcore.bars import progress_bars
from tmcore.cli.paths import check_output
from tmcore.cli.results import print_result
from tmcore.composing import compose
from tmcore.evaluation import as_dataset, evaluate
from tmcore.models import as_team


def compose_models(
    paths: list[Path], out: Path, combiner: str | None, data: str | None, target: str | None, as_json: bool
) -> None:
    check_output(out, [data])
    with progress_bars():
        teams = [as_team(path) for path in paths]
        dataset = as_dataset(teams[0], data, target) if data else None
        team = compose(teams, combiner, dataset)
        summary: dict[str, Any] = {"joined": list(team.members_), "model": str(out)}
        if dataset:
            summary |= evaluate(team.set_params(data=data), dataset).summary()
        elif team.task == "classification":
            summary["calibrated"] = False
        team.save(out)
    print_result(summary, as_json)
