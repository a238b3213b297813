"""Image encoders, and the specialists of the TM Composites paper."""

from typing import Any

from tmcore import Encoder, Register, Specialization, hookimpl
from tmcore_vision.filter_bank import FilterBank
from tmcore_vision.hog import Hog
from tmcore_vision.thermometer import ColorThermometer
from tmcore_vision.threshold import AdaptiveThreshold

__all__ = ["AdaptiveThreshold", "ColorThermometer", "FilterBank", "Hog"]


@hookimpl
def tmcore_register_encoders(register: Register[type[Encoder[Any]]]) -> None:
    register("hog", Hog)
    register("adaptive-threshold", AdaptiveThreshold)
    register("color-thermometer", ColorThermometer)
    register("filter-bank", FilterBank)


@hookimpl
def tmcore_register_specializations(register: Register[Specialization]) -> None:
    machine = {"type": "tsetlin", "clauses": 2000, "max_literals": 32}
    register(
        "hog",
        Specialization(
            "Shapes: histograms of oriented gradients over the whole image.",
            "hog",
            {**machine, "T": 50, "s": 10.0, "weighted": False},
        ),
    )
    register(
        "threshold-10x10",
        Specialization(
            "Outlines and textures: adaptive thresholds in 10×10 patches.",
            "adaptive-threshold",
            {**machine, "T": 500, "s": 10.0, "patch": 10, "weighted": True},
        ),
    )
    for side in (3, 4):
        register(
            f"thermometers-{side}x{side}",
            Specialization(
                f"Colours: eight levels of each channel in {side}×{side} patches.",
                "color-thermometer",
                {**machine, "T": 1500, "s": 2.5, "patch": side, "weighted": True},
            ),
        )
