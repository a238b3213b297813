"""Train on a source, holding out its test rows; or cross-validate on it."""

from typing import Any

import numpy as np
from sklearn.base import clone

from tmcore.errors import DataError
from tmcore.evaluation import Selection, score_rows, select_rows
from tmcore.rows import fingerprint, take
from tmcore.sources import Dataset
from tmcore.splits import TEST_SHARE, Role, Split, fold_numbers, set_aside
from tmcore.storage.checkpoints import Checkpoints
from tmcore.team import Team


def train_and_hold_out(
    team: Team,
    data: Dataset,
    test: Dataset | None = None,
    limit: int | None = None,
    checkpoints: Checkpoints | None = None,
    history: bool = False,
) -> Selection:
    """Fit ``team``, and return the test rows: those of ``test``, the source's own, or a held-out share."""
    split = _all_training(data)
    if test is None and data.y_test is None:
        held = set_aside(data.y, team.task, TEST_SHARE, Role.TEST)
        if len(held) < 2:
            raise DataError(f"{len(data.y)} rows are too few to hold any out for testing. Give --test.")
        split = split.with_role(held, Role.TEST)
        rows = Selection(take(data.x, held), data.y[held], f"the {len(held):,} held-out test rows")
    else:
        rows = _test_rows(test or data, data)
    watch = (rows.x, rows.y) if history else None
    team.fit_split(data.x, data.y, _limited(split, data, team, limit), checkpoints, watch, rows.x)
    team.roster.class_names, team.roster.target = data.class_names, data.target
    return rows if test or data.y_test is not None else _unseen(team, data)


def cross_validate(team: Team, data: Dataset, folds: int, limit: int | None = None) -> dict[str, Any]:
    """The summary of ``folds`` clones, each scored on its own fold of the source's training rows."""
    if folds > len(data.y) // 2:
        raise DataError(f"{len(data.y)} rows are too few for {folds} folds.")
    numbers, whole = fold_numbers(data.y, team.task, folds, team.seed or 0), _all_training(data)
    summaries = []
    for fold in range(folds):
        split = whole.with_role(np.flatnonzero(numbers == fold), Role.TEST)
        model = clone(team).fit_split(data.x, data.y, _limited(split, data, team, limit))
        model.roster.class_names = data.class_names
        evaluation = score_rows(model, _unseen(model, Dataset(data.x, data.y)))
        summaries.append(evaluation.summary())
    return _pooled(summaries, evaluation.metric)


def train_on_all(team: Team, data: Dataset, limit: int | None, checkpoints: Checkpoints) -> None:
    team.fit_split(data.x, data.y, _limited(_all_training(data), data, team, limit), checkpoints)
    team.roster.class_names, team.roster.target = data.class_names, data.target


def _all_training(data: Dataset) -> Split:
    return Split(fingerprint(data.x, data.y), np.full(len(data.y), Role.TRAIN, np.uint8))


def _test_rows(test: Dataset, data: Dataset) -> Selection:
    if test.y_test is not None:
        return Selection(
            test.x_test, test.y_test, f"the {len(test.y_test):,} rows of the source's test split"
        )
    if len(test.y) == len(data.y) and fingerprint(test.x, test.y) == fingerprint(data.x, data.y):
        raise DataError(
            "--test holds the same rows as --data. Leave it out, and a fifth of them are held out."
        )
    return Selection(test.x, test.y, f"all {len(test.y):,} rows of the test source")


def _unseen(team: Team, data: Dataset) -> Selection:
    """The held-out rows, less any that a member from a file was trained on."""
    try:
        return select_rows(team.roster, data, "test")
    except DataError:
        raise DataError("A member from a file was trained on all the held-out rows. Give --test.") from None


def _limited(split: Split, data: Dataset, team: Team, limit: int | None) -> Split:
    """A stratified sample rather than the first rows, which are often of one class."""
    rows = split.rows(Role.TRAIN)
    if limit is None or limit >= len(rows):
        return split
    return split.with_role(
        rows[set_aside(data.y[rows], team.task, 1 - limit / len(rows), Role.UNUSED)], Role.UNUSED
    )


def _pooled(summaries: list[dict[str, Any]], metric: str) -> dict[str, Any]:
    rows = sum(summary["rows"] for summary in summaries)
    pooled = {
        metric: float(np.mean([summary[metric] for summary in summaries])),
        "members": {
            name: float(np.mean([s["members"][name] for s in summaries])) for name in summaries[0]["members"]
        },
        "folds": [summary[metric] for summary in summaries],
        "rows": rows,
        "scored": f"{rows:,} rows, by {len(summaries)}-fold cross-validation",
    }
    if metric == "accuracy":
        names = dict.fromkeys(name for summary in summaries for name in summary["recall"])
        counts = {name: [summary["class_rows"].get(name, 0) for summary in summaries] for name in names}
        pooled["class_rows"] = {name: sum(counts[name]) for name in names}
        pooled["recall"] = {
            name: float(np.average([s["recall"].get(name, 0) for s in summaries], weights=counts[name]))
            for name in names
        }
    return pooled
