import subprocess
import tarfile
import zipfile
from pathlib import PurePosixPath

import pytest


@pytest.fixture(scope="module")
def tracked(checkout):
    return set(subprocess.check_output(["git", "ls-files"], cwd=checkout, text=True).splitlines())


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(archives, tracked):
    packaged = {
        name.removeprefix("plugins/").removeprefix("registry/")
        for name in tracked
        if name.startswith(("tmcore/", "plugins/", "registry/"))
    }
    with zipfile.ZipFile(archives[".whl"]) as wheel:
        names = set(wheel.namelist())
    metadata = {name for name in names if ".dist-info/" in name}

    assert names - metadata == packaged
    assert any(name.endswith("/LICENSE") for name in metadata)
    assert {f"{name.partition('/')[0]}/py.typed" for name in packaged} <= names
    assert {PurePosixPath(name).suffix for name in names} >= {".pyi", ".yaml", ".html", ".jinja"}


def test_the_source_archive_holds_the_project_and_no_leftovers(archives, tracked):
    with tarfile.open(archives[".gz"]) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    folders = ("tmcore/", "plugins/", "registry/", "tests/", "docs/", "benchmarks/")
    assert names - tracked == {"PKG-INFO"}
    assert names >= {name for name in tracked if name.startswith(folders)} | {"README.md", "LICENSE"}
