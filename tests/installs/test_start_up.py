"""``--help`` answers in half a second because of what it leaves unimported."""

import subprocess
import sys

import pytest

HELP = """
import sys
from tmcore.cli import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""
SLOW = {"jinja2", "matplotlib", "numba", "numpy", "pandas", "pluggy", "scipy", "sklearn", "yaml"}


@pytest.mark.parametrize("command", ["", "train", "plugins new"])
def test_help_imports_no_slow_library_and_no_plugin(command):
    line = [sys.executable, "-c", HELP, *command.split(), "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = set(done.stderr.split())
    assert "Usage: tmcore" in done.stdout and "tmcore.cli.commands" in imported
    assert [name for name in imported if name in SLOW or name.startswith("tmcore_")] == []
