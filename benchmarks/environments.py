"""Virtual environments for the peers, whose requirements clash with ours."""

import subprocess
import sys
import venv
from pathlib import Path

PEERS = Path(__file__).parent / ".peers"


def peer_python(name: str, *install_steps: list[str]) -> Path:
    """The interpreter of ``benchmarks/.peers/NAME``, which is made on first use.

    Each step holds the arguments of one ``pip install``. A failed install is tried again next time.
    """
    folder = PEERS / name
    python, receipt = folder / "bin" / "python", folder / "installed.txt"
    if receipt.exists() and receipt.read_text() == repr(install_steps):
        return python
    print(f"Installing the peers in {folder}", file=sys.stderr)
    if not python.exists():
        venv.create(folder, with_pip=True)
    for step in install_steps:
        subprocess.run([python, "-m", "pip", "install", "--quiet", *step], check=True, stdout=sys.stderr)
    receipt.write_text(repr(install_steps))
    return python
