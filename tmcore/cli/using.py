"""``tmcore evaluate`` and ``tmcore compose``."""

from pathlib import Path
from typing import Any

from tmcore.bars import progress_bars
from tmcore.cli.paths import check_output
from tmcore.cli.results import print_result
from tmcore.composing import compose
from tmcore.discovery import catalog
from tmcore.errors import ModelFileError, TmcoreError
from tmcore.evaluation import SplitName, as_dataset, evaluate
from tmcore.learner import Agent
from tmcore.models import as_team, load_with_environment
from tmcore.reinforcement import agent_summary
from tmcore.team import Team


def source_for(given: str | None, trained_on: str | None) -> str:
    if source := given or trained_on:
        return source
    raise TmcoreError("The model does not name its data. Give some with --data.")


def evaluate_model(
    path: Path,
    data: str | None,
    target: str | None,
    split: SplitName | None,
    threads: int | None,
    as_json: bool,
) -> None:
    with progress_bars():
        model, environment = load_with_environment(path)
        if isinstance(model, Agent):
            if split or target:
                raise TmcoreError("An agent is scored on new episodes, so --split and --target do not apply.")
            name = catalog().entry_of("learners", model).name
            summary = agent_summary(model, name, source_for(data, environment))
        elif isinstance(model, Team):
            model.set_params(n_jobs=threads or -1)
            summary = evaluate(model, source_for(data, model.data), split, target).summary()
        else:
            raise ModelFileError(
                f"{path} holds a {type(model).__name__} alone. Use it from Python, or in a team."
            )
    print_result(summary, as_json)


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
