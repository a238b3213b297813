"""Normalizers and combiners: how members' class sums become the team's."""

from typing import Any

from tmcore import Combiner, Normalizer, Register, hookimpl
from tmcore_fusion.combiners import Mean, Sum, Vote
from tmcore_fusion.joint.combiner import Joint
from tmcore_fusion.normalizers import ExampleRange, Range, Unchanged
from tmcore_fusion.scores import Margin, Rank, Softmax, ZScore
from tmcore_fusion.trust import Trust
from tmcore_fusion.weighted import Weighted


@hookimpl
def tmcore_register_normalizers(register: Register[type[Normalizer[Any]]]) -> None:
    register("range", Range)
    register("example-range", ExampleRange)
    register("none", Unchanged)
    register("z-score", ZScore)
    register("softmax", Softmax)
    register("rank", Rank)
    register("margin", Margin)


@hookimpl
def tmcore_register_combiners(register: Register[type[Combiner[Any]]]) -> None:
    register("sum", Sum)
    register("mean", Mean)
    register("weighted", Weighted)
    register("vote", Vote)
    register("xcsf", Trust)
    register("joint", Joint)
