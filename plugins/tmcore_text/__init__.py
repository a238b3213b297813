"""Encoders and readers for text."""

from typing import Any

from tmcore import Encoder, Reader, Register, hookimpl
from tmcore_text.encoders import CharacterGrams, WordGrams
from tmcore_text.folder import TextFolderReader
from tmcore_text.lines import LinesReader


@hookimpl
def tmcore_register_encoders(register: Register[type[Encoder[Any]]]) -> None:
    register("word-ngrams", WordGrams)
    register("character-ngrams", CharacterGrams)


@hookimpl
def tmcore_register_readers(register: Register[type[Reader]]) -> None:
    register("text-lines", LinesReader)
    register("text-folder", TextFolderReader)
