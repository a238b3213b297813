"""Components as the plain records that files hold. A record names a registered component, never code."""

from typing import Any

from tmcore.arrays import State
from tmcore.choices import build
from tmcore.discovery import catalog
from tmcore.errors import PluginError


def component_record(kind: str, component: Any) -> State:
    entry = catalog().entry_of(kind, component)
    return {
        "type": entry.name,
        "package": entry.package,
        "task": component.task if kind == "learners" else None,
        "settings": component.settings.model_dump(mode="json", exclude={"n_jobs"}),
        "state": component.get_state(),
    }


def restore_component(kind: str, record: State) -> Any:
    name = record["type"]
    if not any(entry.name == name for entry in catalog().entries(kind)):
        need = (
            f"The model needs the {kind[:-1]} '{name}'. Install or upgrade the package {record['package']}."
        )
        raise PluginError(" ".join([need, *catalog().faults]))
    component = build(kind, {**record["settings"], "type": name}, record["task"])
    component.set_state(record["state"])
    return component
