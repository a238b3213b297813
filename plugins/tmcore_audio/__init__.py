"""Sound encoders, and specialists that slide along time."""

from typing import Any

from tmcore import Encoder, Register, Specialization, hookimpl
from tmcore_audio.encoders import MelBands, MelChanges, Mfcc

__all__ = ["MelBands", "MelChanges", "Mfcc"]


@hookimpl
def tmcore_register_encoders(register: Register[type[Encoder[Any]]]) -> None:
    register("mel-bands", MelBands)
    register("mel-changes", MelChanges)
    register("mfcc", Mfcc)


@hookimpl
def tmcore_register_specializations(register: Register[Specialization]) -> None:
    machine = {"type": "tsetlin", "clauses": 400, "T": 400, "s": 5.0, "weighted": True, "max_literals": 32}
    for name, rows, description in (
        ("mel-bands", 24, "Sound: the loudness of each mel band, sliding along time."),
        ("mel-changes", 24, "Sound: onsets and decays in each mel band, sliding along time."),
        ("mfcc", 13, "Sound: the outline of the spectrum, sliding along time."),
    ):
        register(name, Specialization(description, name, {**machine, "patch": [rows, 8]}))
