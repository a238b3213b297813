"""Tiny components, written as a third party would, for testing the core without compiling."""

import time

import numpy as np
from pydantic import Field

import tmcore
from tmcore import Combiner, Encoder, Settings, SupervisedLearner, hookimpl


class ColumnsSettings(Settings):
    start: int = Field(0, ge=0)
    step: int = Field(1, ge=1)


class Columns(Encoder[ColumnsSettings]):
    gives_bits = False

    def fit(self, x, y):
        self.mean = np.asarray(x, float).mean(axis=0)

    def transform(self, x):
        return (np.asarray(x, float) - self.mean)[:, self.settings.start :: self.settings.step]


class PerceptronSettings(Settings):
    rate: float = Field(0.1, gt=0)
    pause: float = Field(0, ge=0)
    random_state: int | None = None


class Perceptron(SupervisedLearner[PerceptronSettings]):
    task = "classification"

    def partial_fit(self, x, y, classes=None):
        targets = y.reshape(len(y), -1) if classes is None else np.eye(len(classes))[y]
        x = np.c_[x, np.ones(len(x))]
        if not hasattr(self, "weights_"):
            self.weights_ = np.zeros((x.shape[1], targets.shape[1]))
            self.reseed(self.random_state)
        for row in self.random_.permutation(len(x)):
            self.weights_ += (
                self.rate * np.outer(x[row], targets[row] - x[row] @ self.weights_) / (x[row] @ x[row])
            )
            time.sleep(self.pause) if self.pause else None
            tmcore.advance(1 / len(x))
        return self

    def class_sums(self, x):
        return (np.c_[x, np.ones(len(x))][:, :, None] * self.weights_).sum(axis=1)

    def reseed(self, random_state):
        self.random_ = np.random.default_rng(random_state)

    def get_state(self):
        return {"weights": self.weights_, "random": self.random_.bit_generator.state}

    def set_state(self, state):
        self.weights_, self.random_ = state["weights"], np.random.default_rng()
        self.random_.bit_generator.state = state["random"]


class LeastSquares(Perceptron):
    task = "regression"


class BestMember(Combiner[Settings]):
    learns = True

    def fit(self, sums, y):
        self.rows = len(y)
        self.best = int((sums.argmax(axis=2) == y).mean(axis=1).argmax())

    def combine(self, sums):
        return sums[self.best]


@hookimpl
def tmcore_register_encoders(register):
    register("columns", Columns)


@hookimpl
def tmcore_register_learners(register):
    register("perceptron", Perceptron, LeastSquares)


@hookimpl
def tmcore_register_combiners(register):
    register("best-member", BestMember)


def member(name, start=0, **learner):
    encoder = {"type": "columns", "start": start, "step": 2}
    return {"name": name, "encoder": encoder, "learner": {"type": "perceptron", **learner}}


def team(*members, **settings):
    members = list(members) or [member("even"), member("odd", 1)]
    return tmcore.Team.from_spec({"seed": 1, "epochs": 2, "members": members, **settings})


def blobs(rows=120, classes=3, seed=0, noise=0.5):
    y = np.arange(rows) % classes
    centres = np.random.default_rng(99).normal(size=(10, 8))
    return centres[y] + noise * np.random.default_rng(seed).normal(size=(rows, 8)), y
