"""Join fitted members into a new team."""

import copy
from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np

from tmcore.choices import build
from tmcore.discovery import catalog
from tmcore.errors import DataError, SpecError
from tmcore.evaluation import DataLike, as_dataset
from tmcore.member import Member
from tmcore.models import as_team
from tmcore.paths import FilePath
from tmcore.roster import Roster, check_compatible, enlist, shared_target
from tmcore.sources import Dataset
from tmcore.spec.checking import SET_BY_TEAM
from tmcore.spec.document import SpecDocument
from tmcore.splits import TEST_SHARE, Role, Split, set_aside
from tmcore.team import Team
from tmcore.teamwork import fit_teamwork
from tmcore.threads import thread_count


def compose(
    models: Iterable[Team | FilePath],
    combiner: Any = None,
    data: DataLike | None = None,
    target: str | None = None,
) -> Team:
    """Join the members of fitted teams or model files, with no training. The given teams stay as they are.

    Each member keeps its own fitted normalizer. ``data`` is for a combiner that is fitted, and to
    calibrate the team on the members' validation rows.
    """
    if isinstance(models, str | PathLike | Team):
        raise SpecError("compose takes a list of teams or model files.")
    teams = [copy.deepcopy(model) if isinstance(model, Team) else as_team(model) for model in models]
    if not teams:
        raise SpecError("compose needs at least one team or model file.")
    team = _joined(teams, combiner)
    if data is not None:
        dataset = as_dataset(team, data, target)
        if split := _split_for(team, dataset):
            fit_teamwork(team.roster_, dataset.x, dataset.y, split, thread_count(team.n_jobs))
    elif team.roster_.combiner_is_fitted_to_data:
        name = catalog().entry_of("combiners", team.roster_.combiner).name
        raise SpecError(f"The combiner '{name}' needs data. Give the members' own, with --data or data=.")
    return team


def _joined(teams: list[Team], combiner: Any) -> Team:
    taken: set[str] = set()
    members = [enlist(member, taken) for team in teams for member in team.roster.members]
    check_compatible(members)
    if len({member.normalizer.rescales for member in members}) > 1:
        raw = next(member.name for member in members if not member.normalizer.rescales)
        raise SpecError(
            f"The sums of '{raw}' are not normalised, so they would drown the other members'. "
            "Name the models as 'file:' members of one spec, and train that to give them one normalizer."
        )
    spec = {
        "name": "composed",
        "task": teams[0].task,
        "seed": teams[0].seed,
        "members": [_member_spec(member) for member in members],
        "normalizer": _choice("normalizers", members[0].normalizer),
        "combiner": combiner,
    }
    team = Team(**spec)
    team.roster_ = Roster(
        members,
        build("combiners", SpecDocument(spec).check().combiner),
        class_names={label: name for team in teams for label, name in team.roster.class_names.items()},
        target=shared_target([team.roster.target for team in teams]),
    )
    return team


def _split_for(team: Team, data: Dataset) -> Split | None:
    """The members' own split of this data. Data that is new to them goes to the combiner, less test rows."""
    roster, whole = team.roster_, Split.all_training(data.x, data.y)
    if splits := roster.splits_of(whole.fingerprint, len(data.y)):
        held = np.any([split.roles == Role.TEST for split in splits], axis=0)
        return splits[0].with_role(np.flatnonzero(held), Role.TEST)
    if not roster.combiner_is_fitted_to_data:
        return None
    if (roster.truth(data.y) < 0).any():
        raise DataError(f"The data has labels that no member knows. They know {roster.output_names}.")
    if roster.combiner.learns:
        whole = whole.with_role(whole.rows(Role.TRAIN), Role.VALIDATION)
    share = TEST_SHARE if data.y_test is None else 0
    return whole.with_role(set_aside(data.y, team.task, share, Role.TEST), Role.TEST)


def _choice(kind: str, component: Any) -> dict[str, Any]:
    settings = component.settings.model_dump(
        mode="json", exclude=set(SET_BY_TEAM if kind == "learners" else ())
    )
    return {"type": catalog().entry_of(kind, component).name, **settings}


def _member_spec(member: Member) -> dict[str, Any]:
    """What would train this member again, so that a composed team can be cloned."""
    parts = {"encoder": _choice("encoders", member.encoder), "learner": _choice("learners", member.learner)}
    if member.augmentation.changes:
        parts["augment"] = member.augmentation.model_dump()
    return {"name": member.name, **parts, "epochs": member.epochs}
