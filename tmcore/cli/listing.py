"""``tmcore plugins``."""

import inspect
import sys
from pathlib import Path

import yaml
from pydantic.fields import FieldInfo
from rich import box
from rich.table import Column, Table

from tmcore.cli.results import plain_console
from tmcore.components import Specialization
from tmcore.discovery import KINDS, Entry, catalog
from tmcore.errors import PluginError, SpecError, suggest
from tmcore.spec.document import SpecDocument

_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def show(name: str | None) -> None:
    entries = [entry for kind in KINDS for entry in catalog().entries(kind)]
    if name is None:
        table = _table("Kind", "Name", "Package", "Description")
        for entry in entries:
            table.add_row(entry.kind[:-1], entry.name, entry.package, _description(entry))
        plain_console().print(table)
    elif matches := [entry for entry in entries if entry.name == name]:
        for entry in matches:
            _show_one(entry)
    else:
        raise PluginError(
            f"No component is named '{name}'. {suggest(name, {entry.name for entry in entries})}"
        )
    for fault in catalog().faults:
        print(f"Warning: {fault}", file=sys.stderr)


def _table(*headings: str) -> Table:
    columns = [Column(heading, no_wrap=heading in ("Kind", "Name", "Setting")) for heading in headings]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)


def _description(entry: Entry) -> str:
    if isinstance(entry.value, Specialization):
        return entry.value.description
    if isinstance(entry.value, Path):
        try:
            return str(SpecDocument(entry.value).values.get("description", ""))
        except SpecError as error:
            return str(error)
    return (inspect.getdoc(entry.value) or "").partition("\n")[0].replace("``", "`")


def _show_one(entry: Entry) -> None:
    print(f"{entry.kind[:-1]} {entry.name}, from {entry.package}: {_description(entry)}")
    if isinstance(entry.value, Specialization):
        print(
            yaml.safe_dump({"encoder": entry.value.encoder, "learner": entry.value.learner}, sort_keys=False)
        )
    elif isinstance(entry.value, Path):
        print(entry.value.read_text(encoding="utf-8"))
    for variant in entry.variants:
        if fields := getattr(getattr(variant, "settings_type", None), "model_fields", None):
            table = _table("Setting", "Default", "Bounds", "Description")
            for setting, field in fields.items():
                default = "required" if field.is_required() else field.get_default(call_default_factory=True)
                table.add_row(setting, str(default), _bounds(field), field.description)
            if len(entry.variants) > 1:
                print(f"For {variant.task}:")
            plain_console().print(table)


def _bounds(field: FieldInfo) -> str:
    limits = [
        (sign, getattr(limit, name, None)) for limit in field.metadata for name, sign in _BOUNDS.items()
    ]
    return ", ".join(f"{sign} {value}" for sign, value in limits if value is not None)
