import numpy as np
import pandas as pd
import pytest

import tmcore
from tests.toys import blobs, member, team
from tmcore.evaluation import select_rows
from tmcore.experiments import cross_validate, train_and_hold_out
from tmcore.splits import Role, fold_numbers, set_aside

pytestmark = pytest.mark.usefixtures("toys")
X, Y = blobs(150)
DATA = tmcore.Dataset(X, Y)


def rows_of(fitted, split):
    return {tuple(row) for row in tmcore.evaluate(fitted, DATA, split).rows.x}


def test_the_share_is_stratified_and_leaves_each_class_a_training_row():
    y = np.repeat([0, 1, 2], [100, 10, 1])
    assert np.bincount(y[set_aside(y, "classification", 0.2, Role.TEST)], minlength=3).tolist() == [20, 2, 0]
    assert np.bincount(np.delete(y, set_aside(y, "classification", 0.999, Role.TEST))).tolist() == [1, 1, 1]


def test_folds_are_stratified_and_shuffled_by_the_seed():
    numbers = fold_numbers(Y, "classification", 5, seed=1)
    assert {tuple(np.bincount(Y[numbers == fold])) for fold in range(5)} == {(10, 10, 10)}
    assert not np.array_equal(numbers, fold_numbers(Y, "classification", 5, seed=2))


def test_the_three_splits_are_apart_and_encoders_see_training_rows_alone():
    fitted = team(validation=0.25)
    train_and_hold_out(fitted, DATA)
    train, validation, test = (rows_of(fitted, split) for split in ("train", "validation", None))
    assert [len(train), len(validation), len(test), len(train | validation | test)] == [90, 30, 30, 150]
    assert np.allclose(fitted.members_["odd"].encoder.mean, np.mean(list(train), axis=0))


def test_models_with_different_seeds_hold_out_the_same_rows():
    first, second = team(seed=1), team(seed=2)
    train_and_hold_out(first, DATA)
    train_and_hold_out(second, DATA, limit=60)
    assert len(rows_of(second, "train")) == 60
    assert rows_of(tmcore.compose([first, second]), None) == rows_of(first, "test")


def test_rows_that_any_member_trained_on_are_never_called_held_out(tmp_path):
    careful, greedy = team(member("a")), team(member("b")).fit(X, Y)
    train_and_hold_out(careful, DATA)
    composed = tmcore.compose([careful, greedy])
    assert "own training data" in tmcore.evaluate(composed, DATA).rows.description
    with pytest.raises(tmcore.DataError, match="no test rows"):
        tmcore.evaluate(composed, DATA, "test")
    greedy.save(tmp_path / "b.tmc")
    with pytest.raises(tmcore.DataError, match="member from a file"):
        train_and_hold_out(team({"file": tmp_path / "b.tmc"}), DATA)


def test_rows_are_no_longer_held_out_after_training_on_unknown_batches():
    fitted = team()
    train_and_hold_out(fitted, DATA)
    fitted.partial_fit(X[:75], Y[:75])
    assert "own training data" in tmcore.evaluate(fitted, DATA).rows.description


def test_more_training_never_calibrates_on_a_members_training_rows():
    composed = tmcore.compose([team(member("a"), validation=0.3).fit(X, Y), team(member("b")).fit(X, Y)])
    assert not composed.partial_fit(X, Y).calibrated_


def test_the_same_values_in_another_type_are_the_same_data():
    fitted, whole = team(), np.round(X * 10)
    train_and_hold_out(fitted, tmcore.Dataset(whole, Y))
    assert len(tmcore.evaluate(fitted, (np.asfortranarray(whole.astype(np.int8)), Y)).truth) == 30


@pytest.mark.parametrize(
    "edit", [np.s_[::-1], np.s_[1:], np.s_[::2]], ids=["reversed", "shortened", "halved"]
)
def test_an_edited_copy_of_the_training_data_is_never_taken_for_unseen(edit):
    fitted, other, edited = team(), team(member("other")), tmcore.Dataset(X[edit], Y[edit])
    train_and_hold_out(fitted, DATA)
    train_and_hold_out(other, edited)
    for model in (fitted, tmcore.compose([fitted, other])):
        assert "own training data" in tmcore.evaluate(model, edited).rows.description
        with pytest.raises(tmcore.DataError, match="has changed"):
            tmcore.evaluate(model, edited, "test")
    with pytest.raises(tmcore.DataError, match="same rows"):
        train_and_hold_out(team(), DATA, edited)


@pytest.mark.parametrize(
    "edit",
    [
        lambda t: t.assign(note="x" + t.index.astype(str)),
        lambda t: t.drop(columns="c"),
        lambda t: t.assign(a=-t.a),
    ],
)
def test_a_table_keeps_its_held_out_rows_when_a_few_columns_change(edit):
    fitted, table = team(), pd.DataFrame(X, columns=list("abcdefgh"))
    held = train_and_hold_out(fitted, tmcore.Dataset(table, Y))
    assert select_rows(fitted.roster, tmcore.Dataset(edit(table), Y)).x.index.equals(held.x.index)
    other = table.assign(**{name: -table[name] for name in "abcd"})
    assert len(select_rows(fitted.roster, tmcore.Dataset(other, Y)).y) == 150


def test_new_draws_of_a_few_distinct_rows_are_not_a_copy():
    x, new = (np.random.default_rng(seed).integers(2, size=(200, 3)) for seed in (0, 1))
    assert (
        len(train_and_hold_out(team(), tmcore.Dataset(x, x[:, 0]), tmcore.Dataset(new, new[:, 0])).y) == 200
    )


def test_other_data_is_scored_whole_and_labels_match_by_spelling():
    fitted = team().fit(X, Y)
    x, y = blobs(seed=1)
    evaluation = tmcore.evaluate(fitted, (x, y.astype(str)))
    assert (len(evaluation.truth), evaluation.score) == (120, fitted.score(x, y))
    with pytest.raises(tmcore.DataError, match="team's classes"):
        tmcore.evaluate(fitted, (x, y + 10))


def test_cross_validation_scores_every_row_once_and_cannot_learn_noise():
    noise = tmcore.Dataset(np.random.default_rng(0).normal(size=(150, 400)), Y)
    summary = cross_validate(team(epochs=10), noise, 5)
    assert (summary["rows"], len(summary["folds"])) == (150, 5)
    assert summary["accuracy"] < 0.5 < 0.9 < team(epochs=10).fit(noise.x, Y).score(noise.x, Y)
