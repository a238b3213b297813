"""``tmcore plugins``."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python
from rich import box
from rich.table import Column, Table

from tmcore.cli.results import plain_console
from tmcore.components import Specialization
from tmcore.descriptions import describe
from tmcore.discovery import KINDS, Entry, catalog
from tmcore.errors import PluginError, suggest
from tmcore.settings import Settings
from tmcore.spec.json_schema import spec_schema

_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def show(name: str | None) -> None:
    """Everything; or the components of one name; or those of one kind or package."""
    entries = [entry for kind in KINDS for entry in catalog().entries(kind)]
    named = [entry for entry in entries if entry.name == name]
    listed = [entry for entry in entries if name in (None, entry.kind, entry.kind[:-1], entry.package)]
    for entry in named:
        _show_one(entry)
    if listed and not named:
        table = _table("Kind", "Name", "Package", "Description")
        for entry in listed:
            table.add_row(entry.kind[:-1], entry.name, entry.package, describe(entry))
        plain_console().print(table)
    _warn_of_faults()
    if name is not None and not (named or listed):
        raise PluginError(f"No component is named '{name}'. {suggest(name, {each.name for each in entries})}")


def print_schema() -> None:
    print(json.dumps(spec_schema(), indent=1))
    _warn_of_faults()


def _warn_of_faults() -> None:
    for fault in catalog().faults:
        print(f"Warning: {fault}", file=sys.stderr)


def _table(*headings: str) -> Table:
    whole = ("Kind", "Name", "Package", "Setting")
    columns = [Column(heading, no_wrap=heading in whole, overflow="fold") for heading in headings]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)


def _show_one(entry: Entry) -> None:
    print(f"{entry.kind[:-1]} {entry.name}, from {entry.package}: {describe(entry)}")
    if isinstance(entry.value, Specialization):
        parts = {"encoder": entry.value.encoder, "learner": entry.value.learner}
        print(yaml.safe_dump(to_jsonable_python(parts), sort_keys=False))
    elif isinstance(entry.value, Path):
        print(entry.value.read_text(encoding="utf-8"))
    for variant in entry.variants:
        if rows := list(_rows(getattr(variant, "settings_type", Settings))):
            table = _table("Setting", "Default", "Values", "Description")
            for row in rows:
                table.add_row(*row)
            if entry.kind == "learners":
                print(f"For {variant.task}:")
            plain_console().print(table)


def _rows(settings_type: type[Settings], prefix: str = "") -> Iterator[tuple[str, str, str, str | None]]:
    """Settings that are nested one deep, such as a network's layers, follow their owner."""
    for name, field in settings_type.model_fields.items():
        yield prefix + name, _default(field), _values(field), field.description
        for part in _within(field.annotation):
            if not prefix and isinstance(part, type) and issubclass(part, Settings):
                yield from _rows(part, f"{name}.")


def _within(annotation: Any) -> Iterator[Any]:
    """A type, and all that it is made of."""
    yield annotation
    for argument in get_args(annotation):
        yield from _within(argument)


def _default(field: FieldInfo) -> str:
    """As a spec would write it."""
    if field.is_required():
        return "required"
    value = _plain(field.get_default(call_default_factory=True))
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10**6).strip()[1:-1]


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.model_dump(mode="json", exclude_defaults=True)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return to_jsonable_python(value, fallback=str)


def _values(field: FieldInfo) -> str:
    limits = [
        (sign, getattr(limit, name, None)) for limit in field.metadata for name, sign in _BOUNDS.items()
    ]
    literals = [part for part in _within(field.annotation) if get_origin(part) is Literal]
    options = [str(option) for literal in literals for option in get_args(literal)]
    return ", ".join([*options, *(f"{sign} {value:,.10g}" for sign, value in limits if value is not None)])
