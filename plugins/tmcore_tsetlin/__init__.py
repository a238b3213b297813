"""Tsetlin machines, flat and convolutional, on bit-packed SIMD kernels."""

from typing import Any

from tmcore import Register, SupervisedLearner, hookimpl
from tmcore_tsetlin.classifier import TsetlinClassifier
from tmcore_tsetlin.coalesced import CoalescedClassifier
from tmcore_tsetlin.multilabel import MultiLabelClassifier
from tmcore_tsetlin.regressor import TsetlinRegressor

__all__ = ["CoalescedClassifier", "MultiLabelClassifier", "TsetlinClassifier", "TsetlinRegressor"]


@hookimpl
def tmcore_register_learners(register: Register[type[SupervisedLearner[Any]]]) -> None:
    register("tsetlin", TsetlinClassifier, TsetlinRegressor)
    register("coalesced", CoalescedClassifier)
    register("multi-label", MultiLabelClassifier)
