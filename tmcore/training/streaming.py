"""One more pass over a batch: what ``Team.partial_fit`` does."""

import time

import numpy as np

from tmcore.arrays import Array, Rows
from tmcore.data.fingerprints import Fingerprint
from tmcore.data.labels import class_indices, classes_of
from tmcore.data.rows import take
from tmcore.data.splits import Role, Split
from tmcore.errors import DataError, SpecError
from tmcore.member import Encoded, Member, blaming
from tmcore.refitting import RuleCombiner
from tmcore.roster import Roster
from tmcore.spec.schema import TeamPlan
from tmcore.training.recruiting import recruit, require_room
from tmcore.training.teamwork import fit_teamwork


def start_stream(plan: TeamPlan, x: Rows, y: Array, classes: Array | None, threads: int) -> Roster:
    """Untrained members, whose encoders are fitted to the first batch."""
    if plan.settings.task == "classification":
        classes = classes_of(y if classes is None else classes)
    roster = recruit(plan, x, y, classes, threads)
    if roster.combiner_is_fitted_to_data:
        raise SpecError(
            f"The combiner '{plan.combiner['type']}' is fitted after the members: start with fit."
        )
    require_room(roster.members, x, len(roster.members))
    return roster


def one_more_pass(roster: Roster, x: Rows, y: Array, threads: int) -> None:
    """Every member reads the batch before any learns from it, so a refusal changes nothing.

    Given the data that it was fitted on, the team keeps the same validation rows out and calibrates
    again. Any other batch might hold those rows, or its test rows, so they no longer count as held out.
    """
    split = _known_split(roster, x, y)
    refits_rules = isinstance(roster.combiner, RuleCombiner)
    if split is None and (refits_rules or not roster.combined):
        raise SpecError(
            "The combiner must be fitted again after this pass, which takes the data that fit was given. "
            "To learn from other batches, go on with tmcore.compose([team])."
        )
    rows = np.arange(len(y)) if split is None else split.rows(Role.TRAIN)
    batch = take(x, rows)
    if roster.classes is not None and (unknown := y[class_indices(y, roster.classes) < 0]).size:
        raise DataError(
            f"The label {unknown[0].item()!r} is not among the team's classes, {roster.classes.tolist()}. "
            "Give every class as classes= in the first call of partial_fit."
        )
    truth = roster.truth(y[rows])
    lessons = [(member, *_lesson(roster, member, batch, truth, threads)) for member in roster.members]
    roster.calibration = roster.history = None
    roster.combined &= not refits_rules
    roster.split = roster.split and (split or roster.split.spent())
    if split is None:
        roster.inherited = [earlier.spent() for earlier in roster.inherited]
    for member, examples, targets in lessons:
        member.key, member.tally, member.split = "", None, split or (member.split and member.split.spent())
        if len(targets):
            _learn(member, examples, targets)
    if split:
        fit_teamwork(roster, x, y, split, threads)


def _known_split(roster: Roster, x: Rows, y: Array) -> Split | None:
    if not any(member.split and len(member.split.roles) == len(y) for member in roster.members):
        return None
    data = Fingerprint.of(x, y)
    if not (splits := roster.splits_of(data, len(y))):
        return None
    used = roster.trained_on(data, len(y)) | (splits[0].roles != Role.VALIDATION)
    return splits[0].with_role(np.flatnonzero(used), Role.TRAIN)


def _lesson(roster: Roster, member: Member, x: Rows, truth: Array, threads: int) -> tuple[Encoded, Array]:
    """The encoded rows whose classes the member knows, and their targets, once it has checked them."""
    views = member.augmentation.training_views(len(truth), member.epochs)
    encoded = member.encode(member.check_input(x), threads, views)
    if roster.classes is None or member.classes is None:
        targets = truth.reshape(len(truth), *member.target_shape)
    else:
        own = class_indices(roster.classes[truth], member.classes)
        encoded, targets = take(encoded, np.flatnonzero(own >= 0)), own[own >= 0]
    if len(targets):
        with blaming(member.name):
            member.learner.check_batch(encoded, targets)
    return encoded, targets


def _learn(member: Member, encoded: Encoded, y: Array) -> None:
    start = time.perf_counter()
    with blaming(member.name):
        member.learner.partial_fit(encoded, y, None if member.classes is None else np.arange(member.outputs))
    member.seconds += time.perf_counter() - start
    member.epochs += 1
    member.normalizer.partial_fit(member.sums_of_encoded(encoded[member.scale_sample(len(encoded))]))
    member.scaled = True
