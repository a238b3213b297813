"""The ready team specs: each YAML file in ``specs/``, by its stem."""

from pathlib import Path

from tmcore import Register, hookimpl


@hookimpl
def tmcore_register_specs(register: Register[Path]) -> None:
    for path in sorted((Path(__file__).parent / "specs").glob("*.yaml")):
        register(path.stem, path)
