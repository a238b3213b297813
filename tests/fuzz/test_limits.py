"""Past each limit of docs/limits.md, the refusal is clear and comes under a cap on memory and time."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
QUICK = ["spec aliases", "spec cycle", "model size", "model method", "npz shape", "csv line", "picture"]


@pytest.mark.parametrize("names", [QUICK, pytest.param(None, marks=pytest.mark.long)], ids=["quick", "long"])
def test_input_past_a_limit_is_refused(names, tmp_path):
    from tests.fuzz.excess import CASES

    names = names or list(CASES)
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # each reserves memory
    child = subprocess.run(
        [sys.executable, "-m", "tests.fuzz.excess", *names],
        cwd=tmp_path,
        env=os.environ | threads | {"PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    refusals = dict(map(json.loads, child.stdout.splitlines()))
    assert child.returncode == 0, f"after {list(refusals)[-1:]}: {child.stderr}"
    assert [name for name in names if not re.search(CASES[name][1], refusals.get(name, ""))] == [], refusals
