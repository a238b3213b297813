"""Encoders and readers for tables."""

from typing import Any

from tmcore import Encoder, Register, hookimpl
from tmcore_tabular.numeric import Flatten, Thermometer


@hookimpl
def tmcore_register_encoders(register: Register[type[Encoder[Any]]]) -> None:
    register("flatten", Flatten)
    register("thermometer", Thermometer)
