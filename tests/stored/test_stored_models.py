import numpy as np
import pytest

import tmcore
from tests.stored.examples import FOLDER, INPUTS, Y
from tmcore.storage.archive import FORMAT


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_model_predicts_as_it_did_and_trains_on(version, name):
    path, x = FOLDER / f"format-{version}" / f"{name}.tmc", INPUTS[name]
    team, expected = tmcore.load(path), np.load(path.with_suffix(".npy"))
    assert expected.std() > 0
    assert np.allclose(team.class_sums(x), expected)
    assert not np.allclose(team.partial_fit(x, Y).class_sums(x), expected)
