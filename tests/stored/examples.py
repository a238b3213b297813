"""Small teams and their inputs. ``python -m tests.stored.examples`` stores them, once for each new format."""

from pathlib import Path

import numpy as np
import pandas as pd

import tmcore
from tmcore.storage.archive import FORMAT

FOLDER = Path(__file__).parent
_random = np.random.RandomState(0)  # its stream never changes
Y = np.arange(60) % 3
_TABLE = pd.DataFrame({"size": _random.normal(Y, 0.5).round(2), "kind": np.array(["a", "b"])[Y % 2]})
_TONES = np.sin(np.outer(0.3 + 0.4 * Y, np.arange(2000))) + _random.normal(0, 0.3, (60, 2000))
INPUTS = {
    "images": (_random.randint(0, 150, (60, 8, 8, 3)) + 50 * Y[:, None, None, None]).astype(np.uint8),
    "table": _TABLE,
    "regression": _TABLE,
    "text": [f"{['tea time', 'free prize', 'call home'][y]} {n % 7}" for n, y in enumerate(Y)],
    "sound": _TONES,
}


def _tsetlin(encoder, **settings):
    return {"encoder": encoder, "learner": {"type": "tsetlin", "clauses": 10, **settings}}


_XCSF = {"encoder": "table-numbers", "learner": {"type": "xcsf", "pop_size": 30, "trials": 500}}
MEMBERS = {
    "images": [
        _tsetlin("hog"),
        _tsetlin("adaptive-threshold", patch=3),
        _tsetlin("color-thermometer", patch=2),
    ],
    "table": [_tsetlin("table"), _XCSF],
    "regression": [_tsetlin("table"), _XCSF],
    "text": [_tsetlin("word-ngrams"), _tsetlin("character-ngrams")],
    "sound": [_tsetlin("mel-bands", patch=[24, 2]), _tsetlin("mfcc", patch=[13, 2])],
}

if __name__ == "__main__":
    for name, x in INPUTS.items():
        task = "regression" if name == "regression" else "classification"
        team = tmcore.Team(MEMBERS[name], task=task, seed=1, epochs=5, validation=0.2).fit(x, Y)
        team.save(FOLDER / f"format-{FORMAT}" / f"{name}.tmc")
        np.save(FOLDER / f"format-{FORMAT}" / f"{name}.npy", team.class_sums(x))
