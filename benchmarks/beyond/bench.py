"""Small members on part of CIFAR-10's training images, scored on another part. The test images are not read."""

import functools
import hashlib
import json
import time
from pathlib import Path

import numpy as np

import tmcore

PAPER = ["hog", "threshold-10x10", "thermometers-3x3", "thermometers-4x4"]
CLAUSES, EPOCHS = 500, 4
CACHE = Path(__file__).parent / ".members"


@functools.cache
def images():
    """25,000 to fit on, of which a fifth are validation rows, and 10,000 others to score."""
    data = tmcore.load_data("cifar10")
    order = np.random.RandomState(0).permutation(len(data.y))
    return [(data.x[rows], data.y[rows]) for rows in (order[:25_000], order[-10_000:])]


def member(specialization, learner=None, **keys):
    """A fitted team of one. Its ``description`` holds the CPU seconds that it took, encoding included."""
    entry = {"specialization": specialization, "learner": {"clauses": CLAUSES, **(learner or {})}, **keys}
    path = CACHE / f"{hashlib.sha256(json.dumps(entry).encode()).hexdigest()[:16]}.tmc"
    if not path.exists():
        team = tmcore.Team([entry], seed=1, epochs=EPOCHS, validation=0.2, n_jobs=1)
        team.fit(*(part[:200] for part in images()[0]))  # compiles
        start = time.process_time()
        team.fit(*images()[0]).set_params(description=f"{time.process_time() - start:.1f}")
        CACHE.mkdir(exist_ok=True)
        team.save(path)
    return path


def seconds(path):
    return tmcore.load(path).description


def joined(paths, combiner="joint", normalizer=None):
    members = [{"file": str(path), "name": path.stem} for path in paths]
    team = tmcore.Team(members, validation=0.2, normalizer=normalizer, combiner=combiner, n_jobs=1)
    return team.fit(*images()[0])


def scores(team):
    """The plain sum's accuracy and the team's, as percentages."""
    summary = tmcore.evaluate(team, images()[1]).summary()
    return [f"{100 * summary.get(name, summary['accuracy']):.1f}" for name in ("plain_sum", "accuracy")]


def table(headings, rows):
    print("\n| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
