"""One line on a registered component, for listings and editors."""

import inspect
from pathlib import Path

from tmcore.components import Specialization
from tmcore.discovery import Entry
from tmcore.errors import SpecError
from tmcore.spec.document import SpecDocument


def describe(entry: Entry) -> str:
    if isinstance(entry.value, Specialization):
        return entry.value.description
    if isinstance(entry.value, Path):
        try:
            return str(SpecDocument(entry.value).values.get("description", ""))
        except SpecError as error:
            return str(error)
    return (inspect.getdoc(entry.value) or "").partition("\n")[0].replace("``", "`")
