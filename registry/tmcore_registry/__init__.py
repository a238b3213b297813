"""The ready team specs, each a YAML file in ``specs/``; and the library of fitted specialists."""

from pathlib import Path
from typing import TYPE_CHECKING

from tmcore import Register, hookimpl

if TYPE_CHECKING:
    from tmcore import Library


@hookimpl
def tmcore_register_specs(register: Register[Path]) -> None:
    for path in sorted((Path(__file__).parent / "specs").glob("*.yaml")):
        register(path.stem, path)


@hookimpl
def tmcore_open_library(location: str | None) -> "Library | None":
    from tmcore_registry.library import open_plain_library

    return open_plain_library(location)
