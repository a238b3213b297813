"""Find the installed plugins, and look their components up by name."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import pluggy

from tmcore import hookspecs
from tmcore.errors import PluginError, suggest

_HOOK_PREFIX = "tmcore_register_"
KINDS = tuple(name.removeprefix(_HOOK_PREFIX) for name in vars(hookspecs) if name.startswith(_HOOK_PREFIX))


@dataclass(frozen=True)
class Entry:
    """One registered name. Only learners have more than one variant: a class for each task."""

    kind: str
    name: str
    variants: tuple[Any, ...]
    package: str

    @property
    def value(self) -> Any:
        return self.variants[0]


class Catalog:
    """Everything that the plugins offer, and the faults of those that could not be loaded."""

    def __init__(self, entry_points: Iterable[metadata.EntryPoint]) -> None:
        self._entries: dict[str, dict[str, list[Entry]]] = {kind: {} for kind in KINDS}
        self._broken: list[str] = []
        for point in sorted(entry_points, key=lambda point: point.name):
            package = point.dist.name if point.dist else point.module
            try:
                self.add(point.load(), package)
            except (Exception, SystemExit) as error:
                self._broken.append(
                    f"Plugin '{point.name}' of package {package} is broken: {type(error).__name__}: {error}"
                )

    def add(self, plugin: object, package: str) -> None:
        """Take all the components of a module or object with hooks or, if one hook fails, none."""
        manager = pluggy.PluginManager("tmcore")
        manager.add_hookspecs(hookspecs)
        manager.register(plugin)
        manager.check_pending()
        offered: list[Entry] = []

        def register(kind: str, name: str, *variants: Any) -> None:
            if not isinstance(name, str) or not variants:
                raise TypeError("call register(name, component)")
            offered.append(Entry(kind, name, variants, package))

        for kind in KINDS:
            getattr(manager.hook, _HOOK_PREFIX + kind)(register=functools.partial(register, kind))
        for entry in offered:
            self._entries[entry.kind].setdefault(entry.name, []).append(entry)

    def entries(self, kind: str) -> list[Entry]:
        return [entry for _, rivals in sorted(self._entries[kind].items()) for entry in rivals]

    def find(self, kind: str, name: str) -> Entry:
        rivals = self._entries[kind].get(name)
        if rivals is None:
            advice = " ".join([suggest(name, self._entries[kind]), *self._broken])
            raise PluginError(f"no {kind[:-1]} is named '{name}'. {advice}")
        if len(rivals) > 1:
            raise PluginError(_clash(rivals))
        return rivals[0]

    def entry_of(self, kind: str, component: object) -> Entry:
        """The entry under which the component's class is registered."""
        for entry in self.entries(kind):
            if type(component) in entry.variants:
                return entry
        raise PluginError(f"{type(component).__name__} is not among the registered {kind}.")

    @property
    def faults(self) -> list[str]:
        """A sentence for each broken plugin, and for each name that is registered twice."""
        clashes = [rivals for names in self._entries.values() for rivals in names.values() if len(rivals) > 1]
        return self._broken + [_clash(rivals) for rivals in clashes]


def _clash(rivals: list[Entry]) -> str:
    packages = " and by ".join(entry.package for entry in rivals)
    return (
        f"The {rivals[0].kind[:-1]} '{rivals[0].name}' is registered by {packages}. Uninstall or rename one."
    )


@functools.cache
def catalog() -> Catalog:
    """The installed plugins, loaded on first use."""
    return Catalog(metadata.entry_points(group="tmcore"))
