"""XCSF: an evolving population of rules, for regression, classification and reinforcement learning."""

from typing import Any

from tmcore import Action, Condition, Prediction, Register, hookimpl
from tmcore_xcsf.actions.integer import IntegerAction
from tmcore_xcsf.actions.neural import NeuralAction
from tmcore_xcsf.agent import XCSFAgent
from tmcore_xcsf.callbacks import Callback, Checkpoint, EarlyStopping
from tmcore_xcsf.classifier import XCSFClassifier
from tmcore_xcsf.conditions.dgp import Graph
from tmcore_xcsf.conditions.dummy import Dummy
from tmcore_xcsf.conditions.gp_tree import Tree
from tmcore_xcsf.conditions.hyperellipsoid import Hyperellipsoid
from tmcore_xcsf.conditions.hyperrectangle import Hyperrectangle
from tmcore_xcsf.conditions.neural import NeuralCondition
from tmcore_xcsf.conditions.rule_dgp import RuleGraph
from tmcore_xcsf.conditions.rule_neural import RuleNetwork
from tmcore_xcsf.conditions.ternary import Ternary
from tmcore_xcsf.environments import make_environment
from tmcore_xcsf.plots import plot_history, plot_rules
from tmcore_xcsf.predictions.constant import Constant
from tmcore_xcsf.predictions.neural import NeuralPrediction
from tmcore_xcsf.predictions.nlms import Nlms
from tmcore_xcsf.predictions.rls import Rls
from tmcore_xcsf.regressor import XCSFRegressor
from tmcore_xcsf.worlds import Maze

__all__ = [
    "Callback",
    "Checkpoint",
    "EarlyStopping",
    "Maze",
    "XCSFAgent",
    "XCSFClassifier",
    "XCSFRegressor",
    "make_environment",
    "plot_history",
    "plot_rules",
]


@hookimpl
def tmcore_register_learners(register: Register[Any]) -> None:
    register("xcsf", XCSFClassifier, XCSFRegressor, XCSFAgent)


@hookimpl
def tmcore_register_conditions(register: Register[type[Condition[Any]]]) -> None:
    register("dummy", Dummy)
    register("hyperrectangle", Hyperrectangle)
    register("hyperellipsoid", Hyperellipsoid)
    register("neural", NeuralCondition)
    register("gp-tree", Tree)
    register("dgp", Graph)
    register("ternary", Ternary)
    register("rule-dgp", RuleGraph)
    register("rule-neural", RuleNetwork)


@hookimpl
def tmcore_register_actions(register: Register[type[Action[Any]]]) -> None:
    register("integer", IntegerAction)
    register("neural", NeuralAction)


@hookimpl
def tmcore_register_predictions(register: Register[type[Prediction[Any]]]) -> None:
    register("constant", Constant)
    register("nlms", Nlms)
    register("rls", Rls)
    register("neural", NeuralPrediction)
