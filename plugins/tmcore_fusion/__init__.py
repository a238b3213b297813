"""Normalizers and combiners: how members' class sums become the team's."""

from typing import Any

from tmcore import Combiner, Normalizer, Register, hookimpl
from tmcore_fusion.combiners import Mean, Sum
from tmcore_fusion.normalizers import ExampleRange, Range, Unchanged


@hookimpl
def tmcore_register_normalizers(register: Register[type[Normalizer[Any]]]) -> None:
    register("range", Range)
    register("example-range", ExampleRange)
    register("none", Unchanged)


@hookimpl
def tmcore_register_combiners(register: Register[type[Combiner[Any]]]) -> None:
    register("sum", Sum)
    register("mean", Mean)
