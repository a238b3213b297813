import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LEFTOVERS = ["birds.csv", "digits.tmc", "digits.study", "site/index.html", "tmcore/__pycache__/kernel.nbi"]


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A new git repository of the working tree, with the files that use leaves lying in one."""
    if not shutil.which("git"):
        pytest.skip("git is absent")
    folder = tmp_path_factory.mktemp("checkout")
    git = ["git", "-c", "user.name=tests", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["--work-tree", ROOT, "add", "-A"], ["commit", "-m", "Copy"], ["reset", "--hard"]):
        subprocess.run([*git, *step], cwd=folder, check=True, capture_output=True)
    for name in LEFTOVERS:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("private")
    return folder


@pytest.fixture(scope="session")
def archives(checkout, tmp_path_factory):
    """The wheel and the source archive, by suffix."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-d", folder], cwd=checkout, check=True)
    return {path.suffix: path for path in folder.iterdir()}
