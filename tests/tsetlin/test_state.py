import pickle

import numpy as np
import pytest
from sklearn.base import clone

from tests.tsetlin.states import same
from tmcore_tsetlin import TsetlinClassifier, TsetlinRegressor


@pytest.fixture(params=[TsetlinClassifier, TsetlinRegressor])
def model(request, bars, patch):
    return request.param(clauses=20, patch=patch, epochs=2, random_state=0).fit(*bars)


def test_training_goes_on_exactly_from_a_state_or_a_pickle(model, bars):
    restored = clone(model)
    restored.set_state(model.get_state())
    unbroken = clone(model).set_params(epochs=4).fit(*bars)

    for copy in (restored, pickle.loads(pickle.dumps(model))):
        assert (copy.predict(bars[0]) == model.predict(bars[0])).all()
        assert same(copy.partial_fit(*bars).partial_fit(*bars), unbroken)


def test_predicting_changes_nothing_and_no_data_is_kept(model, bars):
    before, pickled = model.get_state(), pickle.dumps(model)
    model.predict(bars[0])
    more_data = clone(model).fit(np.tile(bars[0], (3, 1, 1)), np.tile(bars[1], 3))

    assert same(before, model)
    assert pickle.dumps(model) == pickled
    assert len(pickle.dumps(more_data)) == len(pickled)


def test_a_state_is_a_copy(model, bars):
    state = model.get_state()
    kept = pickle.loads(pickle.dumps(state))
    model.partial_fit(*bars)

    assert same(state, kept)


def test_the_literal_order_is_the_documented_one():
    """A 2×2 patch of two channels in a 4×3 image: 8 bits, 2 row features, 1 column feature, then negations."""
    automata = np.zeros((1, 2, 22), np.uint8)
    automata[0, 0, [5, 9, 11 + 10]] = 128  # bit (row 1, column 0, channel 1), row > 1, and not column > 0
    weights = np.array([[3, -1]], np.int32)
    model = TsetlinClassifier(clauses=2, patch=2)
    model.set_state(
        {
            "example_shape": [4, 3, 2],
            "automata": automata,
            "weights": weights,
            "feature_names": None,
            "seed": 0,
            "passes": 0,
            "classes": [0],
        }
    )

    sums = model.class_sums(np.eye(24).reshape(24, 4, 3, 2)).reshape(4, 3, 2)
    assert np.argwhere(sums).tolist() == [[3, 0, 1]]


DAMAGE = {
    "example_shape": [[8, 9], [], [8, 0], [-8, -8], [8.0, 8], "88", [10**9, 10**9], None],
    "automata": [
        lambda a: a[:, :, 1:],
        lambda a: a[:, 1:],
        lambda a: a[1:],
        lambda a: a.astype(int),
        [1],
        None,
    ],
    "weights": [
        lambda w: w[:, 1:],
        lambda w: w * 0,
        lambda w: np.full_like(w, -(2**31)),
        lambda w: w * 1.0,
        None,
    ],
    "feature_names": [["a"], "ab", 3],
    "seed": [-1, 0.5, "0", None],
    "passes": [-1, True, None],
    "classes": [lambda c: c[::-1], lambda c: c * 0, lambda c: c[1:], [], [0, 1, {}], None],
    "target_range": [lambda r: r[::-1], lambda r: r + np.inf, lambda r: r[1:], np.zeros((2, 0)), "a", None],
}


def test_a_damaged_state_is_refused_and_changes_nothing(model):
    state = model.get_state()

    for name in state:
        with pytest.raises(ValueError, match=name):
            model.set_state({key: value for key, value in state.items() if key != name})
        for damage in DAMAGE[name]:
            with pytest.raises(ValueError, match=r"should|patch|missing"):
                model.set_state({**state, name: damage(state[name]) if callable(damage) else damage})
    assert same(state, model)
