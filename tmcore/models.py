"""Save, load and compose models."""

import copy
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from tmcore.choices import build
from tmcore.discovery import catalog
from tmcore.errors import ModelFileError, SpecError
from tmcore.learner import Learner
from tmcore.member import Member
from tmcore.paths import FilePath, user_path
from tmcore.roster import Roster, check_compatible, enlist, shared_target
from tmcore.spec.checking import SET_BY_TEAM
from tmcore.spec.document import SpecDocument
from tmcore.storage.archive import read_archive, reading, write_archive
from tmcore.storage.records import component_record, restore_component
from tmcore.team import Team


def save(model: Team | Learner[Any], path: FilePath, environment: str | None = None) -> None:
    """Save a team, or a fitted learner alone. An agent's ``environment`` is what ``tmcore evaluate`` plays."""
    if isinstance(model, Team):
        model.save(path)
    else:
        record = component_record("learners", model)
        write_archive(user_path(path), {"kind": "learner", "learner": record, "environment": environment})


def load(path: FilePath) -> Any:
    """The team or the learner in a model file. Loading runs no code from the file."""
    return load_with_environment(user_path(path))[0]


def load_with_environment(path: Path) -> tuple[Any, str | None]:
    with reading(path):
        contents = read_archive(path)
        if contents["kind"] == "learner":
            return restore_component("learners", contents["learner"]), contents["environment"]
        if contents["kind"] != "team":
            raise ModelFileError(f"{path} is a {contents['kind']}, not a finished model.")
        team = Team(**contents["spec"])
        team.roster_ = Roster.restore(contents["roster"])
        if team.task != team.roster_.members[0].learner.task:
            raise ValueError("its members do not do its task")
        return team, None


def as_team(model: Team | FilePath) -> Team:
    team = load(model) if isinstance(model, str | PathLike) else model
    if not isinstance(team, Team):
        raise ModelFileError(f"This needs a team, but {model} is a {type(team).__name__} alone.")
    return team


def compose(models: Iterable[Team | FilePath], combiner: Any = None) -> Team:
    """Join the members of fitted teams or model files, with no data and no training.

    Each member keeps its own fitted normalizer. The given teams are left as they are.
    """
    if isinstance(models, str | PathLike | Team):
        raise SpecError("compose takes a list of teams or model files.")
    teams = [copy.deepcopy(model) if isinstance(model, Team) else as_team(model) for model in models]
    if not teams:
        raise SpecError("compose needs at least one team or model file.")
    taken: set[str] = set()
    members = [enlist(member, taken) for team in teams for member in team.roster.members]
    first = teams[0]
    check_compatible(members)
    if len({member.normalizer.rescales for member in members}) > 1:
        raw = next(member.name for member in members if not member.normalizer.rescales)
        raise SpecError(
            f"The sums of '{raw}' are not normalised, so they would drown the other members'. "
            "Name the models as 'file:' members of one spec, and train that to give them one normalizer."
        )
    spec = {
        "name": "composed",
        "task": first.task,
        "seed": first.seed,
        "members": [_member_spec(member) for member in members],
        "normalizer": _choice("normalizers", members[0].normalizer),
        "combiner": combiner,
    }
    class_names = {label: name for team in teams for label, name in team.roster.class_names.items()}
    chosen = SpecDocument(spec).check().combiner
    if (joiner := build("combiners", chosen)).learns:
        raise SpecError(f"The combiner '{chosen['type']}' needs data. Train a spec with 'file:' members.")
    team = Team(**spec)
    team.roster_ = Roster(
        members, joiner, class_names=class_names, target=shared_target([t.roster.target for t in teams])
    )
    return team


def _choice(kind: str, component: Any) -> dict[str, Any]:
    settings = component.settings.model_dump(
        mode="json", exclude=set(SET_BY_TEAM if kind == "learners" else ())
    )
    return {"type": catalog().entry_of(kind, component).name, **settings}


def _member_spec(member: Member) -> dict[str, Any]:
    """What would train this member again, so that a composed team can be cloned."""
    parts = {"encoder": _choice("encoders", member.encoder), "learner": _choice("learners", member.learner)}
    return {"name": member.name, **parts, "epochs": member.epochs}
