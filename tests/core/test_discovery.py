import sys
from importlib.metadata import EntryPoint

import pytest

import tmcore
from tmcore.discovery import Catalog

HOOK = "from tmcore import hookimpl\n@hookimpl\ndef tmcore_register_{}(register):\n    {}\n"
MODULES = {
    "good_plugin": HOOK.format("encoders", "register('a', int); register('b', float)"),
    "rival_plugin": HOOK.format("encoders", "register('a', str)"),
    "crashing_plugin": "import a_package_that_is_absent",
    "exiting_plugin": "raise SystemExit(3)",
    "failing_hook_plugin": HOOK.format("encoders", "register('c', int); 1 / 0"),
    "misspelt_hook_plugin": HOOK.format("encodrs", "pass"),
}


@pytest.fixture
def discover(tmp_path, monkeypatch):
    for name, source in MODULES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda *names: Catalog(EntryPoint(name, name, "tmcore") for name in names)
    for name in MODULES:
        sys.modules.pop(name, None)


@pytest.mark.parametrize("broken", list(MODULES)[2:])
def test_a_broken_plugin_is_named_and_the_rest_work(discover, broken):
    found = discover(broken, "good_plugin")
    assert [entry.name for entry in found.entries("encoders")] == ["a", "b"]
    assert [broken in fault for fault in found.faults] == [True]


def test_a_name_registered_twice_names_both_packages(discover):
    found = discover("good_plugin", "rival_plugin")
    with pytest.raises(tmcore.PluginError, match="good_plugin and by rival_plugin"):
        found.find("encoders", "a")
    assert found.find("encoders", "b").value is float
